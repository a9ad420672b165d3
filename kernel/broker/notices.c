#include "kernel/broker/notices.h"

#include "kernel/base/history.h"
#include "kernel/broker/fan_out.h"

enum {
    MAX_VISITS_AWAY = 128,
    LINES_PER_TURN = 16
};

void notices_open(struct broker *broker, struct noticeboard *board)
{
    board->next_line = broker->log->history->end;
    board->away = (struct receipt){.holds = 1}; /* so it only counts, and is never settled */
    broker->retained.noticeboard = board;
}

void notices_close(struct broker *broker)
{
    broker->retained.noticeboard = NULL;
}

bool notices_have_room(const struct broker *broker)
{
    return broker->retained.noticeboard->away.holds <= MAX_VISITS_AWAY;
}

struct message *notice_to_message(struct broker *broker, const struct notice *notice)
{
    struct mqtt_publish publish = {
        .topic = notice->topic,
        .payload = notice->payload,
        .retain = !bytes_equal(notice->topic, BYTES(TOPIC_CONSOLE_OUT)),
    };
    return message_create(&broker->messages, &publish, broker->clock->now_ms);
}

/* False without memory. */
static bool publish(struct broker *broker, const struct notice *notice)
{
    struct receipt *away = &broker->retained.noticeboard->away;
    struct message *message = notice_to_message(broker, notice);
    struct journey *journey = message != NULL ? journey_begin(broker, message, away, false) : NULL;
    message_release(&broker->messages, message);
    if (journey == NULL) {
        return false;
    }
    journey_depart(broker, journey);
    fan_out(broker, journey);
    journey_report(broker, journey);
    return true;
}

void notices_publish(struct broker *broker, const struct notice *notice)
{
    publish(broker, notice); /* if it is lost, the next refresh makes up for it */
}

static void read_line(const struct broker *broker, uint64_t number, struct notice *out)
{
    out->topic = BYTES(TOPIC_CONSOLE_OUT);
    out->payload = history_read(broker->log->history, number, out->room).whole;
}

bool notices_have_lines(const struct broker *broker)
{
    const struct noticeboard *board = broker->retained.noticeboard;
    return board != NULL && board->next_line < broker->log->history->end &&
           notices_have_room(broker);
}

void notices_publish_lines(struct broker *broker)
{
    uint64_t *next = &broker->retained.noticeboard->next_line;
    for (int i = 0; i < LINES_PER_TURN && notices_have_lines(broker); i++) {
        struct notice notice;
        broker->traffic.lines_dropped += history_catch_up(broker->log->history, next);
        read_line(broker, (*next)++, &notice);
        broker->traffic.lines_dropped += !publish(broker, &notice);
    }
}

struct notices_walk notices_walk_begin(const struct broker *broker, struct bytes filter)
{
    const struct noticeboard *board = broker->retained.noticeboard;
    if (board == NULL || !filter_covers(filter, BYTES(TOPIC_CONSOLE_OUT), NULL)) {
        return (struct notices_walk){0};
    }
    return (struct notices_walk){
        .line = board->next_line - min_of(board->next_line, NOTICES_RECENT_LINES),
        .lines_end = board->next_line,
    };
}

/* The lines come first, as they do not wait for a slow reader. */
bool notices_walk_step(const struct broker *broker, struct notices_walk *walk, struct bytes filter,
                       struct notice *out)
{
    const struct noticeboard *board = broker->retained.noticeboard;
    if (board == NULL) {
        return false;
    }
    history_catch_up(broker->log->history, &walk->line);
    if (walk->line < walk->lines_end) {
        read_line(broker, walk->line++, out);
        return true;
    }
    if (!board->read(board, walk->index++, out)) {
        return false;
    }
    if (out->topic.size > 0 && !filter_covers(filter, out->topic, NULL)) {
        out->topic = BYTES("");
    }
    return true;
}
