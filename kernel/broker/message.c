#include "kernel/broker/message.h"

#include "kernel/base/spares.h"

struct message *message_create(struct heap *heap, const struct mqtt_publish *publish,
                               uint64_t now_ms)
{
    size_t room = publish->topic.size + publish->properties.all.size + publish->payload.size;
    struct message *message = spares_take(heap, offsetof(struct message, text) + room);
    if (message == NULL) {
        return NULL;
    }
    struct writer text = writer_of((struct buffer){message->text, room});
    write_bytes(&text, publish->topic);
    mqtt_write_passed_on(&text, &publish->properties);
    message->properties_size = text.size - publish->topic.size;
    write_bytes(&text, publish->payload);

    message->references = 1;
    message->expires = mqtt_has_property(&publish->properties, MQTT_MESSAGE_EXPIRY);
    message->expiry_s = mqtt_property_or(&publish->properties, MQTT_MESSAGE_EXPIRY, 0);
    message->published_ms = now_ms;
    message->payload_size = publish->payload.size;
    message->topic_size = publish->topic.size;
    message->qos = publish->qos;
    message->retain = publish->retain;
    return message;
}

struct message *message_copy(struct heap *heap, const struct message *original)
{
    size_t size = offsetof(struct message, text) + message_text_size(original);
    struct message *copy = spares_take(heap, size);
    if (copy != NULL) {
        size_t skipped = offsetof(struct message, expiry_s);
        bytes_copy((uint8_t *)copy + skipped, bytes_after(bytes_at(original, size), skipped));
        copy->references = 1;
    }
    return copy;
}

void message_release(struct heap *heap, struct message *message)
{
    if (message != NULL && --message->references == 0) {
        spares_put(heap, message);
    }
}
