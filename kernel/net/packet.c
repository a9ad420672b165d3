#include "kernel/net/packet.h"

#include "cfgformat/reader.h"
#include "kernel/net/checksum.h"

enum {
    WORD_SIZE = 4, /* the unit of header lengths */

    IPV4_VERSION = 4,
    IPV4_DONT_FRAGMENT = 0x4000,
    IPV4_TIME_TO_LIVE = 64,

    /* IPv4 and TCP lay out their options alike. */
    OPTION_END = 0,
    OPTION_PADDING = 1,
    OPTION_HEADER_SIZE = 2,
    IPV4_OPTION_LOOSE_ROUTE = 131,
    IPV4_OPTION_STRICT_ROUTE = 137,
    TCP_OPTION_SEGMENT_SIZE = 2,
    TCP_OPTION_WINDOW_SHIFT = 3,
    TCP_OPTION_SACK_PERMITTED = 4,
    TCP_OPTION_SACK = 5,

    IPV4_CHECKSUM_OFFSET = 10,
    ICMP_CHECKSUM_OFFSET = 2,
    UDP_CHECKSUM_OFFSET = 6,
    TCP_CHECKSUM_OFFSET = 16,
};

/* Hardware type and protocol, then the sizes of their addresses. */
#define ARP_FOR_IPV4_ON_ETHERNET BYTES("\x00\x01\x08\x00\x06\x04")

struct option {
    uint8_t kind;
    struct bytes value;
};

/* False at the end of the list, and where it is malformed; then the reader has failed. */
static bool read_option(struct reader *in, struct option *out)
{
    do {
        out->kind = reader_more(in) ? read_u8(in) : OPTION_END;
    } while (out->kind == OPTION_PADDING);
    if (out->kind == OPTION_END) {
        return false;
    }
    size_t size = read_u8(in);
    reader_require(in, size >= OPTION_HEADER_SIZE);
    out->value = read_bytes(in, size - OPTION_HEADER_SIZE);
    return reader_ok(in);
}

static void put_checksum(struct writer *out, size_t offset, uint16_t checksum)
{
    if (writer_ok(out)) {
        store_be(out->data + offset, sizeof checksum, checksum);
    }
}

static bool is_station(const uint8_t *link_address)
{
    return (link_address[0] & 1) == 0; /* IEEE 802.3: the first bit marks a group */
}

bool ethernet_parse(struct bytes frame, struct ethernet_frame *out)
{
    struct reader in = reader_of(frame);
    out->destination = read_bytes(&in, LINK_ADDRESS_SIZE).data;
    out->source = read_bytes(&in, LINK_ADDRESS_SIZE).data;
    out->type = read_be16(&in);
    out->payload = read_rest(&in);
    return reader_ok(&in) && is_station(out->source);
}

void ethernet_write_header(struct writer *out, const struct ethernet_frame *frame)
{
    write_bytes(out, bytes_at(frame->destination, LINK_ADDRESS_SIZE));
    write_bytes(out, bytes_at(frame->source, LINK_ADDRESS_SIZE));
    write_be16(out, frame->type);
}

/* RFC 826 */
bool arp_parse(struct bytes packet, struct arp_packet *out)
{
    struct reader in = reader_of(packet);
    reader_require(&in, read_if(&in, ARP_FOR_IPV4_ON_ETHERNET));
    out->operation = read_be16(&in);
    reader_require(&in, out->operation == ARP_REQUEST || out->operation == ARP_REPLY);
    out->sender_link_address = read_bytes(&in, LINK_ADDRESS_SIZE).data;
    out->sender = read_be32(&in);
    out->target_link_address = read_bytes(&in, LINK_ADDRESS_SIZE).data;
    out->target = read_be32(&in);
    return reader_ok(&in) && is_station(out->sender_link_address);
}

void arp_write(struct writer *out, const struct arp_packet *packet)
{
    write_bytes(out, ARP_FOR_IPV4_ON_ETHERNET);
    write_be16(out, packet->operation);
    write_bytes(out, bytes_at(packet->sender_link_address, LINK_ADDRESS_SIZE));
    write_be32(out, packet->sender);
    write_bytes(out, bytes_at(packet->target_link_address, LINK_ADDRESS_SIZE));
    write_be32(out, packet->target);
}

/* RFC 7126 4.3, 4.4: source routes are dropped. Other options ask nothing of a host. */
static bool ipv4_options_are_harmless(struct bytes options)
{
    struct reader in = reader_of(options);
    for (struct option option; read_option(&in, &option);) {
        reader_require(&in, option.kind != IPV4_OPTION_LOOSE_ROUTE &&
                                option.kind != IPV4_OPTION_STRICT_ROUTE);
    }
    return reader_ok(&in);
}

/* RFC 791 3.1. Returns the size that the header claims for the payload. */
static size_t read_ipv4_header(struct reader *in, struct ipv4_packet *out)
{
    uint8_t version_and_words = read_u8(in);
    size_t header_size = (version_and_words & 0x0f) * WORD_SIZE;
    reader_require(in, version_and_words >> 4 == IPV4_VERSION && header_size >= IPV4_HEADER_SIZE);
    read_u8(in); /* type of service */
    size_t total_size = read_be16(in);
    reader_require(in, total_size >= header_size && total_size <= IPV4_MAX_MTU);
    read_be16(in); /* identification */
    reader_require(in, (read_be16(in) & ~IPV4_DONT_FRAGMENT) == 0);
    read_u8(in); /* time to live */
    out->protocol = read_u8(in);
    out->is_vouched_for = false;
    read_be16(in); /* checksum */
    out->source = read_be32(in);
    out->destination = read_be32(in);
    reader_require(in, ipv4_options_are_harmless(read_bytes(in, header_size - IPV4_HEADER_SIZE)));
    return total_size - header_size;
}

bool ipv4_parse(struct bytes packet, struct ipv4_packet *out)
{
    struct reader in = reader_of(packet);
    size_t payload_size = read_ipv4_header(&in, out);
    struct bytes header = bytes_head(packet, packet.size - in.rest.size);
    out->payload = read_bytes(&in, payload_size);
    return reader_ok(&in) && checksum_of(header) == 0;
}

bool ipv4_parse_quoted(struct bytes quote, struct ipv4_packet *out)
{
    struct reader in = reader_of(quote);
    read_ipv4_header(&in, out);
    out->payload = read_rest(&in);
    return reader_ok(&in);
}

void ipv4_write_header(struct writer *out, const struct ipv4_packet *packet)
{
    size_t start = out->size;
    write_u8(out, IPV4_VERSION << 4 | IPV4_HEADER_SIZE / WORD_SIZE);
    write_u8(out, 0);
    write_be16(out, IPV4_HEADER_SIZE + packet->payload.size);
    write_be16(out, 0); /* RFC 6864 4.1: what is never fragmented needs no identification */
    write_be16(out, IPV4_DONT_FRAGMENT);
    write_u8(out, IPV4_TIME_TO_LIVE);
    write_u8(out, packet->protocol);
    write_be16(out, 0);
    write_be32(out, packet->source);
    write_be32(out, packet->destination);
    put_checksum(out, start + IPV4_CHECKSUM_OFFSET,
                 checksum_of(bytes_after(writer_bytes(out), start)));
}

bool ipv4_is_host_address(uint32_t address)
{
    unsigned network = address >> 24;
    return network != 0 && network != 127 && network < 224;
}

/* RFC 792 */
bool icmp_parse(struct bytes packet, struct icmp_message *out)
{
    struct reader in = reader_of(packet);
    out->type = read_u8(&in);
    out->code = read_u8(&in);
    read_be16(&in); /* checksum */
    out->parameter = read_be32(&in);
    out->payload = read_rest(&in);
    return reader_ok(&in) && checksum_of(packet) == 0;
}

void icmp_write(struct writer *out, const struct icmp_message *message)
{
    write_u8(out, message->type);
    write_u8(out, message->code);
    write_be16(out, 0);
    write_be32(out, message->parameter);
    write_bytes(out, message->payload);
    put_checksum(out, ICMP_CHECKSUM_OFFSET, checksum_of(writer_bytes(out)));
}

/* RFC 768: a checksum of 0 means that the sender made none. */
bool udp_parse(const struct ipv4_packet *packet, struct udp_datagram *out)
{
    struct reader in = reader_of(packet->payload);
    out->source_port = read_be16(&in);
    out->destination_port = read_be16(&in);
    size_t size = read_be16(&in);
    bool needs_check = read_be16(&in) != 0 && !packet->is_vouched_for;
    reader_require(&in, size >= UDP_HEADER_SIZE);
    out->payload = read_bytes(&in, size - UDP_HEADER_SIZE);
    return reader_ok(&in) &&
           (!needs_check || checksum_of_transport(packet->source, packet->destination, IPV4_UDP,
                                                  bytes_head(packet->payload, size)) == 0);
}

void udp_write(struct writer *out, uint32_t source, uint32_t destination,
               const struct udp_datagram *datagram)
{
    write_be16(out, datagram->source_port);
    write_be16(out, datagram->destination_port);
    write_be16(out, UDP_HEADER_SIZE + datagram->payload.size);
    write_be16(out, 0);
    write_bytes(out, datagram->payload);
    uint16_t checksum = checksum_of_transport(source, destination, IPV4_UDP, writer_bytes(out));
    put_checksum(out, UDP_CHECKSUM_OFFSET, checksum != 0 ? checksum : UINT16_MAX);
}

/* RFC 2018 3 */
static bool tcp_parse_blocks(struct bytes option, struct tcp_segment *out)
{
    struct reader in = reader_of(option);
    out->block_count = 0;
    do {
        struct tcp_block *block = &out->blocks[out->block_count++];
        block->start = read_be32(&in);
        block->end = read_be32(&in);
    } while (reader_more(&in) && out->block_count < TCP_MAX_BLOCKS);
    return reader_done(&in);
}

/* RFC 9293 3.2; RFC 7323 2.3 has a shift that is too large read as the largest. */
static bool tcp_parse_options(struct bytes options, struct tcp_segment *segment)
{
    struct tcp_options *out = &segment->options;
    *out = (struct tcp_options){0};
    segment->block_count = 0;
    struct reader in = reader_of(options);
    for (struct option option; read_option(&in, &option);) {
        struct reader value = reader_of(option.value);
        if (option.kind == TCP_OPTION_SEGMENT_SIZE) {
            out->segment_size = read_be16(&value);
            reader_require(&in, reader_done(&value));
        } else if (option.kind == TCP_OPTION_WINDOW_SHIFT) {
            out->scales_windows = true;
            out->window_shift = min_of(read_u8(&value), TCP_MAX_WINDOW_SHIFT);
            reader_require(&in, reader_done(&value));
        } else if (option.kind == TCP_OPTION_SACK_PERMITTED) {
            out->permits_sack = true;
            reader_require(&in, reader_done(&value));
        } else if (option.kind == TCP_OPTION_SACK) {
            reader_require(&in, tcp_parse_blocks(option.value, segment));
        }
    }
    return reader_ok(&in);
}

/* RFC 9293 3.1 */
bool tcp_parse(const struct ipv4_packet *packet, struct tcp_segment *out)
{
    struct reader in = reader_of(packet->payload);
    out->source_port = read_be16(&in);
    out->destination_port = read_be16(&in);
    reader_require(&in, out->source_port != 0 && out->destination_port != 0);
    out->sequence = read_be32(&in);
    out->acknowledgement = read_be32(&in);
    size_t header_size = (read_u8(&in) >> 4) * WORD_SIZE;
    reader_require(&in, header_size >= TCP_HEADER_SIZE);
    out->flags = read_u8(&in) & (TCP_FIN | TCP_SYN | TCP_RST | TCP_PSH | TCP_ACK);
    out->window = read_be16(&in);
    read_be32(&in); /* checksum and urgent pointer */
    struct bytes options = read_bytes(&in, header_size - TCP_HEADER_SIZE);
    out->payload = read_rest(&in);
    return reader_ok(&in) && tcp_parse_options(options, out) &&
           (packet->is_vouched_for || checksum_of_transport(packet->source, packet->destination,
                                                            IPV4_TCP, packet->payload) == 0);
}

static void write_padded_option(struct writer *out, uint8_t kind, size_t value_size)
{
    write_u8(out, OPTION_PADDING);
    write_u8(out, OPTION_PADDING);
    write_u8(out, kind);
    write_u8(out, OPTION_HEADER_SIZE + value_size);
}

void tcp_write_header(struct writer *out, const struct tcp_segment *segment)
{
    const struct tcp_options *options = &segment->options;
    size_t blocks_size = segment->block_count * TCP_BLOCK_SIZE;
    size_t words = (TCP_HEADER_SIZE + blocks_size) / WORD_SIZE + (blocks_size > 0) +
                   (options->segment_size != 0) + options->scales_windows + options->permits_sack;
    write_be16(out, segment->source_port);
    write_be16(out, segment->destination_port);
    write_be32(out, segment->sequence);
    write_be32(out, segment->acknowledgement);
    write_u8(out, words << 4);
    write_u8(out, segment->flags);
    write_be16(out, segment->window);
    write_be32(out, 0);
    if (options->segment_size != 0) {
        write_u8(out, TCP_OPTION_SEGMENT_SIZE);
        write_u8(out, OPTION_HEADER_SIZE + sizeof options->segment_size);
        write_be16(out, options->segment_size);
    }
    if (options->scales_windows) {
        write_u8(out, OPTION_PADDING);
        write_u8(out, TCP_OPTION_WINDOW_SHIFT);
        write_u8(out, OPTION_HEADER_SIZE + sizeof options->window_shift);
        write_u8(out, options->window_shift);
    }
    if (options->permits_sack) {
        write_padded_option(out, TCP_OPTION_SACK_PERMITTED, 0);
    }
    if (blocks_size > 0) {
        write_padded_option(out, TCP_OPTION_SACK, blocks_size);
    }
    for (size_t i = 0; i < segment->block_count; i++) {
        write_be32(out, segment->blocks[i].start);
        write_be32(out, segment->blocks[i].end);
    }
}

void tcp_seal(struct writer *out, uint32_t source, uint32_t destination)
{
    put_checksum(out, TCP_CHECKSUM_OFFSET,
                 checksum_of_transport(source, destination, IPV4_TCP, writer_bytes(out)));
}

void tcp_begin_seal(struct writer *out, uint32_t source, uint32_t destination)
{
    put_checksum(out, TCP_CHECKSUM_OFFSET,
                 checksum_pseudo_header_sum(source, destination, IPV4_TCP, out->size));
}
