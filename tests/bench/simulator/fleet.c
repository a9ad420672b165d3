#include "tests/bench/simulator/fleet.h"

#include <stdlib.h>

#include "cfgformat/text.h"
#include "tests/bench/simulator/records.h"

enum {
    FIRST_ADDRESS = ADDRESS(10, 0, 0, 1),
    DEVICE_PORT = 40000,
    PAYLOAD_SIZE = 64,
    PACKET_ROOM = 256,
    BASE_MEMORY = 32 << 20,
    MEMORY_PER_DEVICE = 1024,

    CONNECT = 0x10,
    PUBLISH_AT_QOS_1 = 0x32,
    PUBACK = 0x40,
    SUBSCRIBE = 0x82,
    PINGREQ = 0xc0,
    CLEAN_SESSION = 0x02,
    HAS_WILL = 0x04,
};

struct device {
    uint32_t send_next;
    uint32_t receive_next;
    uint32_t records_sent;
    uint32_t records_received;
};

struct fleet *fleet_create(struct bytes blob, unsigned core_count, size_t capacity)
{
    struct fleet *fleet = aligned_alloc(_Alignof(struct fleet), sizeof *fleet);
    struct device *devices = calloc(capacity, sizeof *devices);
    if (fleet == NULL || devices == NULL) {
        give_up("there is too little memory for so many devices");
    }
    memset(fleet, 0, sizeof *fleet);
    fleet->name_size = FLEET_SHORTEST_NAME;
    fleet->devices = devices;
    fleet->stand.now = (struct clock){.now_ms = 1000, .unix_s = 1800000000};
    stand_start(&fleet->stand, blob, core_count, BASE_MEMORY + capacity * MEMORY_PER_DEVICE);
    fleet_idle(fleet, 1);
    return fleet;
}

void fleet_idle(struct fleet *fleet, unsigned seconds)
{
    for (; seconds > 0; seconds--) {
        fleet->stand.now.now_ms += 1000;
        fleet_settle(fleet, &(struct stopwatch){0});
    }
}

static void transmit(struct fleet *fleet, size_t index, uint8_t flags, struct bytes payload)
{
    struct device *device = &fleet->devices[index];
    struct frames *inward = &fleet->stand.inward;
    if (inward->count == STAND_MAX_FRAMES) {
        give_up("too many frames are queued");
    }
    inward->each[inward->count++] = frame_of_segment(&(struct segment){
        .peer_address = FIRST_ADDRESS + index,
        .peer_port = DEVICE_PORT,
        .broker_port = BROKER_PORT,
        .sequence = device->send_next,
        .acknowledgement = device->receive_next,
        .flags = flags,
        .window = UINT16_MAX,
        .options = flags == SYN ? BYTES("\2\4\x05\xb4") : BYTES(""),
        .payload = payload,
    });
    device->send_next += payload.size + (flags == SYN);
}

static void send_packet(struct fleet *fleet, size_t index, uint8_t first_byte, struct bytes body)
{
    uint8_t packet_room[PACKET_ROOM];
    struct writer packet = writer_of(BUFFER_OF(packet_room));
    write_u8(&packet, first_byte);
    if (body.size > 127) {
        write_u8(&packet, body.size % 128 | 128);
    }
    write_u8(&packet, body.size > 127 ? body.size / 128 : body.size);
    write_bytes(&packet, body);

    uint8_t record_room[FRAME_ROOM];
    struct writer record = writer_of(BUFFER_OF(record_room));
    records_seal(&record, fleet->devices[index].records_sent++, writer_bytes(&packet));
    transmit(fleet, index, ACK | PSH, writer_bytes(&record));
}

static void write_name(struct writer *out, const struct fleet *fleet, size_t index)
{
    write_string(out, "device-");
    write_repeated(out, '0', fleet->name_size - FLEET_SHORTEST_NAME);
    write_format(out, "%07zu", index);
}

static void write_topic(struct writer *out, const struct fleet *fleet, size_t index,
                        const char *ending)
{
    struct length_prefix length = write_length_begin(out, 2);
    write_string(out, "devices/");
    write_name(out, fleet, index);
    write_string(out, ending);
    write_length_end(out, length);
}

void fleet_join(struct fleet *fleet)
{
    transmit(fleet, fleet->count++, SYN, BYTES(""));
    fleet->awaited += 2;
}

static void log_in(struct fleet *fleet, size_t index)
{
    uint8_t name_room[FLEET_LONGEST_NAME];
    struct writer name = writer_of(BUFFER_OF(name_room));
    write_name(&name, fleet, index);

    uint8_t room[PACKET_ROOM];
    struct writer out = writer_of(BUFFER_OF(room));
    records_write_greeting(&out, writer_bytes(&name));
    transmit(fleet, index, ACK | PSH, writer_bytes(&out));

    out.size = 0;
    write_bytes(&out, BYTES("\0\4MQTT\4"));
    write_u8(&out, CLEAN_SESSION | (fleet->has_wills ? HAS_WILL : 0));
    write_be16(&out, FLEET_KEEP_ALIVE_S);
    write_prefixed(&out, 2, writer_bytes(&name));
    if (fleet->has_wills) {
        write_topic(&out, fleet, index, "/status");
        write_prefixed(&out, 2, BYTES("offline"));
    }
    send_packet(fleet, index, CONNECT, writer_bytes(&out));
}

static void subscribe(struct fleet *fleet, size_t index)
{
    uint8_t room[PACKET_ROOM];
    struct writer out = writer_of(BUFFER_OF(room));
    write_be16(&out, 1);
    write_topic(&out, fleet, index, "/cmd/#");
    write_u8(&out, 1);
    send_packet(fleet, index, SUBSCRIBE, writer_bytes(&out));
}

void fleet_ping(struct fleet *fleet, size_t index)
{
    send_packet(fleet, index, PINGREQ, BYTES(""));
    fleet->awaited++;
}

void fleet_command(struct fleet *fleet, size_t sender, size_t receiver)
{
    uint8_t room[PACKET_ROOM];
    struct writer out = writer_of(BUFFER_OF(room));
    write_topic(&out, fleet, receiver, "/cmd/go");
    write_be16(&out, 1 + fleet->devices[sender].records_sent % UINT16_MAX);
    write_repeated(&out, 0, PAYLOAD_SIZE - 8);
    write_be64(&out, receiver);
    send_packet(fleet, sender, PUBLISH_AT_QOS_1, bytes_at(room, out.size));
    fleet->awaited += 2;
}

/* True if it sent an answer. */
static bool take_packet(struct fleet *fleet, size_t index, struct reader *in)
{
    if (fleet->awaited-- == 0) {
        give_up("a device got a packet too many");
    }
    if (read_if(in, BYTES("\x20\2\0\0"))) {
        subscribe(fleet, index);
        return true;
    }
    if (read_if(in, BYTES("\x90\3\0\1\1")) || read_if(in, BYTES("\xd0\0")) ||
        (read_if(in, BYTES("\x40\2")) && read_be16(in) != 0)) {
        return false;
    }
    reader_require(in, read_u8(in) == PUBLISH_AT_QOS_1);
    if (read_u8(in) > 127) {
        read_u8(in);
    }
    read_prefixed(in, 2);
    struct bytes packet_id = read_bytes(in, 2);
    read_bytes(in, PAYLOAD_SIZE - 8);
    if (!reader_require(in, read_be64(in) == index)) {
        give_up("a device got a refusal, or a packet that is not for it");
    }
    send_packet(fleet, index, PUBACK, packet_id);
    return true;
}

static void take_segment(struct fleet *fleet, const struct segment *segment)
{
    size_t index = segment->peer_address - FIRST_ADDRESS;
    struct device *device = &fleet->devices[index];
    if (segment->flags & SYN) {
        device->receive_next = segment->sequence + 1;
        log_in(fleet, index);
        return;
    }
    if ((segment->flags & (FIN | RST)) || segment->sequence != device->receive_next) {
        give_up("the broker closed a connection, or sent a segment twice");
    }
    device->receive_next += segment->payload.size;
    bool has_answered = false;
    for (struct reader records = reader_of(segment->payload); reader_more(&records);) {
        struct reader packets = reader_of(records_open(&records, device->records_received++));
        while (reader_more(&packets)) {
            has_answered |= take_packet(fleet, index, &packets);
        }
    }
    if (segment->payload.size > 0 && !has_answered) {
        transmit(fleet, index, ACK, BYTES(""));
    }
}

void fleet_settle(struct fleet *fleet, struct stopwatch *stopwatch)
{
    struct stand *stand = &fleet->stand;
    do {
        stand_run(stand, stopwatch);
        for (size_t i = 0; i < stand->outward.count; i++) {
            struct segment segment;
            if (frame_read_segment(&stand->outward.each[i], &segment)) {
                take_segment(fleet, &segment);
            }
        }
        stand->outward.count = 0;
    } while (stand->inward.count > 0);
    if (fleet->awaited > 0) {
        give_up("a device got no answer");
    }
}
