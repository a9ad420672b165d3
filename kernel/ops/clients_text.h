/* Both ends of $SYS/ask/clients: the question, and the lines of its answer. */
#pragma once

#include "kernel/ops/fields.h"

struct clients_question {
    struct bytes identity;
    struct bytes prefix; /* of the identity */
    struct bytes only;   /* one of the next three, or empty for all */
    struct bytes cursor;
};

#define CLIENTS_CONNECTED "connected"
#define CLIENTS_AWAY "away"
#define CLIENTS_REFUSED "refused"

void clients_question_write(struct writer *out, const struct clients_question *question);
bool clients_question_read(struct bytes text, struct clients_question *question,
                           struct writer *room, struct writer *why);

enum clients_line_kind {
    CLIENTS_LINE_CONNECTED,
    CLIENTS_LINE_AWAY,
    CLIENTS_LINE_REFUSED,
    CLIENTS_LINE_END,
    CLIENTS_LINE_KINDS
};

/* Each kind has the members that its table in clients_text.c names. */
struct clients_line {
    enum clients_line_kind kind;
    struct bytes identity;
    struct bytes proof;
    struct bytes address;
    int64_t time; /* last seen, last refused, or at the end the present */
    union {
        struct {
            struct bytes client_id;
            struct bytes version;
            uint64_t keep_alive_s;
            uint64_t expires_in_s;
            uint64_t subscriptions;
            uint64_t queued;
            uint64_t in_flight;
            uint64_t queued_bytes;
        };
        struct {
            struct bytes key;
            struct bytes cause;
            uint64_t count;
        };
        struct bytes cursor; /* empty after the last page */
    };
};

/* For the line's kind. */
const struct field *clients_line_fields(enum clients_line_kind kind);

void clients_line_write(struct writer *out, const struct clients_line *line);

/* Passes over lines of a kind that it does not know. */
bool clients_line_read(struct reader *in, struct clients_line *line, struct writer *room,
                       struct writer *why);
