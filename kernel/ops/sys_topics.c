#include "kernel/ops/sys_topics.h"

#include <assert.h>

#define METRICS_PREFIX "$SYS/broker/"

enum {
    METRICS_PER_TURN = 32
};

static_assert(sizeof METRICS_PREFIX + METRIC_MAX_NAME_SIZE + sizeof(struct census){0}.health <=
                  sizeof(struct notice){0}.room,
              "the longest fits");

static bool read_metric(const struct sys_topics *topics, size_t index, struct notice *out)
{
    struct metric metric;
    if (topics->census == NULL || !metrics_read(topics->census, index, &metric)) {
        return false;
    }
    struct writer text = writer_of(BUFFER_OF(out->room));
    out->topic = BYTES("");
    if (metric.kind != METRIC_ABSENT) {
        write_format(&text, METRICS_PREFIX "%s", metric.name);
        out->topic = writer_bytes(&text);
        metric_write_value(&text, &metric);
        write_string(&text, metric.kind == METRIC_SECONDS ? " seconds" : "");
        out->payload = bytes_after(writer_bytes(&text), out->topic.size);
    }
    return true;
}

static bool read_board(const struct noticeboard *board, size_t index, struct notice *out)
{
    const struct sys_topics *topics = CONTAINER_OF(board, struct sys_topics, board);
    if (index > 0) {
        return read_metric(topics, index - 1, out);
    }
    out->payload = topics->ops->diagnosis;
    out->topic = out->payload.size > 0 ? BYTES("$SYS/diag/report") : BYTES("");
    return true;
}

void sys_topics_open(struct sys_topics *topics, const struct ops *ops)
{
    topics->ops = ops;
    topics->board.read = read_board;
    notices_open(ops->broker, &topics->board);
}

void sys_topics_refresh(struct sys_topics *topics, const struct census *census)
{
    topics->census = census;
    topics->next = 0;
    topics->is_publishing = true;
}

uint64_t sys_topics_poll(struct sys_topics *topics)
{
    struct broker *broker = topics->ops->broker;
    notices_publish_lines(broker);
    for (int i = 0; topics->is_publishing && notices_have_room(broker); i++) {
        if (i == METRICS_PER_TURN) {
            return broker->clock->now_ms;
        }
        struct notice notice;
        topics->is_publishing = read_metric(topics, topics->next++, &notice);
        if (topics->is_publishing && notice.topic.size > 0) {
            notices_publish(broker, &notice);
        }
    }
    return CLOCK_NEVER;
}
