#include "kernel/ops/questions.h"

#include "kernel/ops/fields.h"

enum {
    MAX_NAME_SIZE = 128,
    MAX_REASON_SIZE = 256,
};

static struct bytes name_of(const struct inquiry *inquiry)
{
    return bytes_after(inquiry->topic, BYTES(TOPIC_QUESTIONS).size);
}

void question_refuse(struct broker *broker, struct inquiry *inquiry, struct bytes why)
{
    uint8_t topic_room[sizeof TOPIC_ANSWERS + MAX_NAME_SIZE];
    struct writer topic = writer_of(BUFFER_OF(topic_room));
    write_string(&topic, TOPIC_ANSWERS);
    write_bytes(&topic, name_of(inquiry).size <= MAX_NAME_SIZE ? name_of(inquiry) : BYTES("error"));
    uint8_t room[5 * MAX_REASON_SIZE];
    struct writer answer = writer_of(BUFFER_OF(room));
    fields_write_error(&answer, bytes_head(why, MAX_REASON_SIZE));
    inquiry_answer(broker, inquiry, writer_bytes(&topic), writer_bytes(&answer));
}

void questions_take(struct broker *broker, struct inquiry *inquiry)
{
    if (inquiry->payload.size > QUESTION_MAX_SIZE) {
        question_refuse(broker, inquiry, BYTES("a question has at most 8 KiB"));
    } else if (bytes_equal(name_of(inquiry), BYTES("clients"))) {
        question_of_clients(broker, inquiry);
    } else if (bytes_equal(name_of(inquiry), BYTES("telemetry"))) {
        question_of_records(broker, inquiry);
    } else {
        question_refuse(broker, inquiry,
                        BYTES("there is no such question; ask for status, clients or telemetry"));
    }
}
