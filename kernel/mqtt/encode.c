#include "kernel/mqtt/encode.h"

#include "kernel/mqtt/fields.h"

void mqtt_write_header(struct writer *out, enum mqtt_type type, uint8_t flags, size_t body_size)
{
    write_u8(out, type << 4 | flags);
    mqtt_write_varint(out, body_size);
}

/* MQTT 3.1.1, 3.2.2.3: a return code is the index of its reason here. */
static uint8_t return_code(enum mqtt_reason reason)
{
    static const uint8_t reasons[] = {
        MQTT_SUCCESS,
        MQTT_UNSUPPORTED_VERSION,
        MQTT_CLIENT_ID_NOT_VALID,
        MQTT_SERVER_UNAVAILABLE,
        MQTT_BAD_USER_NAME_OR_PASSWORD,
        MQTT_NOT_AUTHORIZED,
    };
    return min_of(bytes_find(BYTES_OF(reasons), reason), sizeof reasons - 1);
}

void mqtt_write_connack(struct writer *out, enum mqtt_version version,
                        const struct mqtt_connack *connack)
{
    size_t size = connack->properties.size;
    mqtt_write_header(out, MQTT_CONNACK, 0,
                      version == MQTT_5 ? 2 + mqtt_varint_size(size) + size : 2);
    write_u8(out, connack->session_present && version != MQTT_3_1);
    if (version == MQTT_5) {
        write_u8(out, connack->reason);
        mqtt_write_varint(out, size);
        write_bytes(out, connack->properties);
    } else {
        write_u8(out, return_code(connack->reason));
    }
}

void mqtt_write_acknowledgement(struct writer *out, enum mqtt_version version, enum mqtt_type type,
                                struct mqtt_acknowledgement acknowledgement)
{
    bool has_reason = version == MQTT_5 && acknowledgement.reason != MQTT_SUCCESS;
    mqtt_write_header(out, type, type == MQTT_PUBREL ? MQTT_FLAGS_OF_REQUEST : 0, 2 + has_reason);
    write_be16(out, acknowledgement.packet_id);
    if (has_reason) {
        write_u8(out, acknowledgement.reason);
    }
}

void mqtt_write_outcomes(struct writer *out, enum mqtt_version version, enum mqtt_type type,
                         uint16_t packet_id, struct bytes outcomes)
{
    bool is_5 = version == MQTT_5;
    size_t count = is_5 || type == MQTT_SUBACK ? outcomes.size : 0;
    mqtt_write_header(out, type, 0, 2 + is_5 + count);
    write_be16(out, packet_id);
    if (is_5) {
        mqtt_write_varint(out, 0);
    }
    for (size_t i = 0; i < count; i++) {
        write_u8(out, is_5 ? outcomes.data[i] : min_of(outcomes.data[i], MQTT_FAILURE));
    }
}

void mqtt_write_disconnect(struct writer *out, enum mqtt_reason reason)
{
    mqtt_write_header(out, MQTT_DISCONNECT, 0, 2);
    write_u8(out, reason);
    mqtt_write_varint(out, 0);
}

/* A PUBLISH, as the pieces that are its message's and the few bytes that stand between them. */
struct layout {
    struct bytes parts[5];
    size_t size; /* of them all */
    uint8_t before_topic[8];
    uint8_t after_topic[24];
};

static void write_own_properties(struct writer *out, const struct mqtt_delivery *delivery)
{
    if (delivery->expires) {
        mqtt_write_property(out, MQTT_MESSAGE_EXPIRY, delivery->expiry_s);
    }
    if (delivery->subscription_id != 0) {
        mqtt_write_property(out, MQTT_SUBSCRIPTION_ID, delivery->subscription_id);
    }
}

static void lay_out(const struct mqtt_delivery *delivery, struct layout *layout)
{
    const struct mqtt_publish *publish = &delivery->publish;
    struct bytes passed_on = delivery->version == MQTT_5 ? publish->properties.all : BYTES("");
    struct writer after = writer_of(BUFFER_OF(layout->after_topic));
    if (publish->qos > 0) {
        write_be16(&after, publish->packet_id);
    }
    if (delivery->version == MQTT_5) {
        struct writer own = writer_counting();
        write_own_properties(&own, delivery);
        mqtt_write_varint(&after, own.size + passed_on.size);
        write_own_properties(&after, delivery);
    }
    uint8_t flags = (publish->duplicate ? MQTT_FLAG_DUPLICATE : 0) |
                    publish->qos << MQTT_FLAGS_QOS_SHIFT | (publish->retain ? MQTT_FLAG_RETAIN : 0);
    struct writer before = writer_of(BUFFER_OF(layout->before_topic));
    size_t rest_size = publish->topic.size + after.size + passed_on.size + publish->payload.size;
    mqtt_write_header(&before, MQTT_PUBLISH, flags, 2 + rest_size);
    write_be16(&before, publish->topic.size);

    layout->size = before.size + rest_size;
    layout->parts[0] = writer_bytes(&before);
    layout->parts[1] = publish->topic;
    layout->parts[2] = writer_bytes(&after);
    layout->parts[3] = passed_on;
    layout->parts[4] = publish->payload;
}

size_t mqtt_delivery_size(const struct mqtt_delivery *delivery)
{
    struct layout layout;
    lay_out(delivery, &layout);
    return layout.size;
}

bool mqtt_write_delivery(struct writer *out, const struct mqtt_delivery *delivery, size_t *offset)
{
    struct layout layout;
    lay_out(delivery, &layout);
    bool goes_whole = *offset == 0 && layout.size <= writer_room(out);
    if (goes_whole) {
        uint8_t *next = write_reserve(out, layout.size);
        for (size_t i = 0; i < COUNT_OF(layout.parts); next += layout.parts[i++].size) {
            bytes_copy(next, layout.parts[i]);
        }
        *offset = layout.size;
        return true;
    }
    size_t start = 0;
    for (size_t i = 0; i < COUNT_OF(layout.parts); start += layout.parts[i++].size) {
        struct bytes unsent = bytes_after(layout.parts[i], *offset - start);
        struct bytes fitting = bytes_head(unsent, writer_room(out));
        write_bytes(out, fitting);
        *offset += fitting.size;
        if (fitting.size < unsent.size) {
            return false;
        }
    }
    return true;
}
