#include "kernel/broker/inquiry.h"

#include "kernel/broker/replies.h"
#include "kernel/broker/session.h"

enum {
    MAX_UNREAD_ANSWERS_COST = 256 * 1024
};

/* It belongs to the core that answers. */
struct answer_parcel {
    struct letter letter;
    struct mqtt_publish publish;
    uint8_t text[];
};

static void on_inquiry(struct broker *broker, struct letter *letter)
{
    list_append(&broker->inquiries, &CONTAINER_OF(letter, struct inquiry, letter)->node);
}

bool inquiry_begin(struct broker *broker, struct client *client, struct message *message)
{
    struct label who = session_label(client->session);
    size_t own_receipt = message_cost(message);
    if (replies_cost(client) > MAX_UNREAD_ANSWERS_COST + own_receipt) {
        client_expel(broker, client, MQTT_QUOTA_EXCEEDED, NULL,
                     "it asks on, and does not read the answers");
        return true;
    }
    struct inquiry *inquiry = heap_allocate(broker->heap, sizeof *inquiry + who.name.size);
    if (inquiry == NULL || !client_begin_errand(broker, client, &inquiry->errand)) {
        heap_free(broker->heap, inquiry);
        return false;
    }
    bytes_copy(inquiry->name, who.name);
    inquiry->who =
        (struct label){bytes_at(inquiry->name, who.name.size), who.proof, client->address};
    inquiry->message = message_share(message);
    inquiry->topic = message_topic(message);
    inquiry->payload = message_payload(message);
    inquiry->origin = broker->mesh->index;
    post_send(broker, 0, &inquiry->letter, on_inquiry);
    return true;
}

struct inquiry *inquiry_take(struct broker *broker)
{
    struct list *node = list_pop(&broker->inquiries);
    return node != NULL ? CONTAINER_OF(node, struct inquiry, node) : NULL;
}

static void deliver(struct broker *broker, struct client *client, const struct mqtt_publish *answer)
{
    struct mqtt_delivery delivery = {.version = client->version, .publish = *answer};
    size_t size = mqtt_delivery_size(&delivery);
    uint32_t most = client_annex(client)->max_packet_size;
    if (size > (most != 0 ? most : MQTT_MAX_PACKET_SIZE)) {
        client_expel(broker, client, MQTT_PACKET_TOO_LARGE, NULL,
                     "the answer has %zu bytes, which is more than it takes", size);
        return;
    }
    struct writer packet = writer_of((struct buffer){replies_reserve(broker, client, size), size});
    size_t offset = 0;
    if (packet.data != NULL) {
        mqtt_write_delivery(&packet, &delivery, &offset);
    } else {
        client_expel_for_memory(broker, client);
    }
}

static void on_parcel_back(struct broker *broker, struct letter *letter)
{
    heap_free(broker->heap, CONTAINER_OF(letter, struct answer_parcel, letter));
}

static void on_end(struct broker *broker, struct letter *letter)
{
    struct inquiry *inquiry = CONTAINER_OF(letter, struct inquiry, letter);
    struct client *client = inquiry->errand.client;
    if (client != NULL && inquiry->lacks_memory) {
        client_expel_for_memory(broker, client);
    } else if (client != NULL && inquiry->answer != NULL) {
        deliver(broker, client, &inquiry->answer->publish);
    }
    if (inquiry->answer != NULL) {
        post_send(broker, letter->sender, &inquiry->answer->letter, on_parcel_back);
    }
    client_end_errand(broker, &inquiry->errand);
    message_release(&broker->messages, inquiry->message);
    heap_free(broker->heap, inquiry);
}

void inquiry_end(struct broker *broker, struct inquiry *inquiry)
{
    post_send(broker, inquiry->origin, &inquiry->letter, on_end);
}

struct writer inquiry_draft_answer(struct broker *broker, struct inquiry *inquiry,
                                   struct bytes topic, size_t size)
{
    struct answer_parcel *parcel = heap_allocate(broker->heap, sizeof *parcel + topic.size + size);
    if (parcel == NULL) {
        return writer_counting();
    }
    bytes_copy(parcel->text, topic);
    parcel->publish.topic = bytes_at(parcel->text, topic.size);
    parcel->publish.payload = bytes_at(parcel->text + topic.size, size);
    inquiry->answer = parcel;
    return writer_of((struct buffer){parcel->text + topic.size, size});
}

void inquiry_answer(struct broker *broker, struct inquiry *inquiry, struct bytes topic,
                    struct bytes payload)
{
    struct writer answer = inquiry_draft_answer(broker, inquiry, topic, payload.size);
    write_bytes(&answer, payload);
    inquiry->lacks_memory = answer.data == NULL;
    inquiry_end(broker, inquiry);
}
