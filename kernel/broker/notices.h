/*
 * The broker's own messages, under $SYS. They start on core 0, at QoS 0, and so never reach the
 * store or wait for a subscriber.
 *
 * None is in the retained store. A new subscription gets the log's recent lines from its history,
 * and the rest from the noticeboard, which makes each when it is asked for.
 */
#pragma once

#include "kernel/base/log.h"
#include "kernel/broker/message.h"
#include "kernel/broker/receipt.h"

#define TOPIC_CONSOLE_OUT "$SYS/console/out"

enum {
    NOTICES_RECENT_LINES = 100
};

struct notice {
    struct bytes topic; /* empty if there is none at this place */
    struct bytes payload;
    uint8_t room[LOG_MAX_LINE_SIZE]; /* for both */
};

struct noticeboard {
    /* False beyond the last. */
    bool (*read)(const struct noticeboard *board, size_t index, struct notice *out);

    /* Private. */
    uint64_t next_line;
    struct receipt away;
};

/* On core 0, whose log must have a history. Close it only once the brokers have settled. */
void notices_open(struct broker *broker, struct noticeboard *board);
void notices_close(struct broker *broker);

/* False while another core is behind. A letter comes when it has caught up. */
bool notices_have_room(const struct broker *broker);

/* To those who subscribe now. */
void notices_publish(struct broker *broker, const struct notice *notice);

/* Whether the next call has anything to do. Any core may ask. */
bool notices_have_lines(const struct broker *broker);
void notices_publish_lines(struct broker *broker);

/* The loss of such a message must not be logged: that line would be lost in turn. */
static inline bool message_is_log_line(const struct message *message)
{
    return bytes_equal(message_topic(message), BYTES(TOPIC_CONSOLE_OUT));
}

/* ---- For a new subscription, on core 0 ---- */

struct notices_walk {
    uint64_t line;
    uint64_t lines_end;
    size_t index;
};

struct notices_walk notices_walk_begin(const struct broker *broker, struct bytes filter);

/* False at the end. Otherwise `out` has an empty topic, or one that the filter matches. */
bool notices_walk_step(const struct broker *broker, struct notices_walk *walk, struct bytes filter,
                       struct notice *out);

/* NULL without memory. */
struct message *notice_to_message(struct broker *broker, const struct notice *notice);
