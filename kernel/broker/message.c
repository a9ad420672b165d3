#include "kernel/broker/message.h"

#include "kernel/base/spares.h"

struct message *message_allocate(struct messages *messages, size_t text_size, size_t payload_size)
{
    struct message *message =
        spares_take(messages->heap, offsetof(struct message, text) + text_size);
    if (message != NULL) {
        message->references = 1;
        message->payload_size = payload_size;
        messages->count++;
        messages->payload_bytes += payload_size;
    }
    return message;
}

struct message *message_create(struct messages *messages, const struct mqtt_publish *publish,
                               uint64_t now_ms)
{
    size_t room = publish->topic.size + publish->properties.all.size + publish->payload.size;
    struct message *message = message_allocate(messages, room, publish->payload.size);
    if (message == NULL) {
        return NULL;
    }
    struct writer text = writer_of((struct buffer){message->text, room});
    write_bytes(&text, publish->topic);
    mqtt_write_passed_on(&text, &publish->properties);
    message->properties_size = text.size - publish->topic.size;
    write_bytes(&text, publish->payload);

    message->expires = mqtt_has_property(&publish->properties, MQTT_MESSAGE_EXPIRY);
    message->expiry_s = mqtt_property_or(&publish->properties, MQTT_MESSAGE_EXPIRY, 0);
    message->published_ms = now_ms;
    message->topic_size = publish->topic.size;
    message->qos = publish->qos;
    message->retain = publish->retain;
    return message;
}

struct message *message_copy(struct messages *messages, const struct message *original)
{
    size_t text_size = message_text_size(original);
    struct message *copy = message_allocate(messages, text_size, original->payload_size);
    if (copy != NULL) {
        size_t size = offsetof(struct message, text) + text_size;
        size_t skipped = offsetof(struct message, expiry_s);
        bytes_copy((uint8_t *)copy + skipped, bytes_after(bytes_at(original, size), skipped));
    }
    return copy;
}

void message_release(struct messages *messages, struct message *message)
{
    if (message != NULL && --message->references == 0) {
        messages->count--;
        messages->payload_bytes -= message->payload_size;
        spares_put(messages->heap, message);
    }
}
