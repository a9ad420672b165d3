/* A published message. It never changes, and every queue on a core shares that core's one copy. */
#pragma once

#include "kernel/base/clock.h"
#include "kernel/base/heap.h"
#include "kernel/mqtt/packet.h"

struct message {
    uint32_t references; /* the one field that another core must not read */
    uint32_t expiry_s;
    uint64_t published_ms;
    uint32_t properties_size;
    uint32_t payload_size;
    uint16_t topic_size;
    uint8_t qos;
    bool retain;
    bool expires;
    uint8_t text[]; /* the topic, the properties to pass on, the payload */
};

/* Those that one core holds. */
struct messages {
    struct heap *heap;
    uint64_t count;
    uint64_t payload_bytes;
};

/* Each gives one reference, or NULL. The first leaves all but the payload's size to be filled in.
 */
struct message *message_allocate(struct messages *messages, size_t text_size, size_t payload_size);
struct message *message_create(struct messages *messages, const struct mqtt_publish *publish,
                               uint64_t now_ms);
struct message *message_copy(struct messages *messages, const struct message *original);

/* NULL is ignored. */
void message_release(struct messages *messages, struct message *message);

static inline struct message *message_share(struct message *message)
{
    message->references++;
    return message;
}

static inline struct bytes message_topic(const struct message *message)
{
    return bytes_at(message->text, message->topic_size);
}

static inline struct bytes message_properties(const struct message *message)
{
    return bytes_at(message->text + message->topic_size, message->properties_size);
}

static inline struct bytes message_payload(const struct message *message)
{
    return bytes_at(message->text + message->topic_size + message->properties_size,
                    message->payload_size);
}

static inline size_t message_text_size(const struct message *message)
{
    return (size_t)message->topic_size + message->properties_size + message->payload_size;
}

/* What it counts for against a limit in bytes: its text, and an allowance for bookkeeping. */
static inline size_t message_cost(const struct message *message)
{
    return message_text_size(message) + 64;
}

/* MQTT 5.0, 3.3.2.3.3. An interval of 0 lasts a second, so that those who are there still get it.
 */
static inline uint64_t message_end_ms(const struct message *message)
{
    return message->expires ? message->published_ms + max_of(message->expiry_s, 1) * 1000
                            : CLOCK_NEVER;
}

static inline uint32_t message_seconds_left(const struct message *message, uint64_t now_ms)
{
    uint64_t waited_s = (now_ms - min_of(now_ms, message->published_ms)) / 1000;
    return message->expiry_s - min_of(message->expiry_s, waited_s);
}
