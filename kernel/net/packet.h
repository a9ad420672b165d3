/*
 * The formats on the wire. A parser is false for what is malformed or damaged, and its result
 * points into its input. Whom a packet is from and for is left to the caller.
 */
#pragma once

#include "cfgformat/writer.h"
#include "kernel/base/link.h"

enum {
    ETHERNET_HEADER_SIZE = 14,
    ETHERNET_MIN_FRAME_SIZE = 60,
    ETHERNET_IPV4 = 0x0800,
    ETHERNET_ARP = 0x0806,
};

#define ETHERNET_BROADCAST ((const uint8_t *)"\xff\xff\xff\xff\xff\xff")

struct ethernet_frame {
    const uint8_t *destination;
    const uint8_t *source;
    uint16_t type;
    struct bytes payload;
};

bool ethernet_parse(struct bytes frame, struct ethernet_frame *out);
void ethernet_write_header(struct writer *out, const struct ethernet_frame *frame);

enum {
    ARP_REQUEST = 1,
    ARP_REPLY = 2,
};

struct arp_packet {
    uint16_t operation;
    const uint8_t *sender_link_address;
    uint32_t sender;
    const uint8_t *target_link_address;
    uint32_t target;
};

bool arp_parse(struct bytes packet, struct arp_packet *out);
void arp_write(struct writer *out, const struct arp_packet *packet);

enum {
    IPV4_HEADER_SIZE = 20,
    IPV4_MIN_MTU = 576,
    IPV4_MAX_MTU = LINK_MAX_FRAME_SIZE - ETHERNET_HEADER_SIZE,
    IPV4_ICMP = 1,
    IPV4_TCP = 6,
    IPV4_UDP = 17,
};

#define IPV4_BROADCAST UINT32_MAX

struct ipv4_packet {
    uint32_t source;
    uint32_t destination;
    uint8_t protocol;
    struct bytes payload;
    bool is_vouched_for; /* by the link, so that TCP and UDP need not check; no parser sets it */
};

/* Fragments and source routes are refused too. */
bool ipv4_parse(struct bytes packet, struct ipv4_packet *out);

/* The start of a packet as an ICMP error quotes it; the payload is what there is of it. */
bool ipv4_parse_quoted(struct bytes quote, struct ipv4_packet *out);

/* Of the payload, only the size is used. */
void ipv4_write_header(struct writer *out, const struct ipv4_packet *packet);

/* RFC 1122 3.2.1.3: not "this network", loopback, multicast, reserved or broadcast. */
bool ipv4_is_host_address(uint32_t address);

static inline uint32_t ipv4_mask(unsigned prefix_length)
{
    return (uint32_t)(UINT64_MAX << (32 - prefix_length));
}

enum {
    ICMP_ECHO_REPLY = 0,
    ICMP_UNREACHABLE = 3,
    ICMP_ECHO_REQUEST = 8,
    ICMP_FRAGMENTATION_NEEDED = 4, /* a code of ICMP_UNREACHABLE */
};

struct icmp_message {
    uint8_t type;
    uint8_t code;
    uint32_t parameter; /* an echo's identifier and number, or the next hop's MTU */
    struct bytes payload;
};

bool icmp_parse(struct bytes packet, struct icmp_message *out);

/* `out` must be empty, here and for UDP and TCP: the checksum covers all of it. */
void icmp_write(struct writer *out, const struct icmp_message *message);

enum {
    UDP_HEADER_SIZE = 8
};

struct udp_datagram {
    uint16_t source_port;
    uint16_t destination_port;
    struct bytes payload;
};

bool udp_parse(const struct ipv4_packet *packet, struct udp_datagram *out);
void udp_write(struct writer *out, uint32_t source, uint32_t destination,
               const struct udp_datagram *datagram);

enum {
    TCP_HEADER_SIZE = 20,
    TCP_FIN = 0x01,
    TCP_SYN = 0x02,
    TCP_RST = 0x04,
    TCP_PSH = 0x08,
    TCP_ACK = 0x10,
    TCP_MAX_WINDOW_SHIFT = 14,
    TCP_MAX_BLOCKS = 4,
    TCP_BLOCKS_HEADER_SIZE = 4,
    TCP_BLOCK_SIZE = 8,
};

/* They count only in a SYN. */
struct tcp_options {
    uint16_t segment_size; /* 0 if not given */
    bool scales_windows;
    uint8_t window_shift;
    bool permits_sack;
};

/* RFC 2018 3 */
struct tcp_block {
    uint32_t start;
    uint32_t end;
};

struct tcp_segment {
    uint16_t source_port;
    uint16_t destination_port;
    uint32_t sequence;
    uint32_t acknowledgement;
    uint8_t flags;
    uint16_t window;
    struct tcp_options options;
    uint8_t block_count; /* none are written beside options */
    struct tcp_block blocks[TCP_MAX_BLOCKS];
    struct bytes payload;
};

bool tcp_parse(const struct ipv4_packet *packet, struct tcp_segment *out);

/* Write the header, then the payload from wherever it is, then seal the whole. */
void tcp_write_header(struct writer *out, const struct tcp_segment *segment);
void tcp_seal(struct writer *out, uint32_t source, uint32_t destination);

/* In place of that, for a link that finishes checksums. */
void tcp_begin_seal(struct writer *out, uint32_t source, uint32_t destination);
