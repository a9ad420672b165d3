#include "kernel/ops/clients_text.h"

#define OF_LINE(member) FIELD(clients_line, member)

static const struct field question_fields[] = {
    FIELD(clients_question, identity),
    FIELD(clients_question, prefix),
    FIELD(clients_question, only),
    FIELD(clients_question, cursor),
    {0},
};

static const struct {
    const char *name;
    struct field fields[12];
} kinds[CLIENTS_LINE_KINDS] = {
    [CLIENTS_LINE_CONNECTED] = {CLIENTS_CONNECTED,
                                {OF_LINE(identity), OF_LINE(proof), OF_LINE(client_id),
                                 OF_LINE(address), OF_LINE(version), OF_LINE(keep_alive_s),
                                 OF_LINE(time), OF_LINE(subscriptions), OF_LINE(queued),
                                 OF_LINE(in_flight), OF_LINE(queued_bytes)}},
    [CLIENTS_LINE_AWAY] = {CLIENTS_AWAY,
                           {OF_LINE(identity), OF_LINE(proof), OF_LINE(client_id),
                            OF_LINE(expires_in_s), OF_LINE(time), OF_LINE(subscriptions),
                            OF_LINE(queued), OF_LINE(in_flight), OF_LINE(queued_bytes)}},
    [CLIENTS_LINE_REFUSED] = {CLIENTS_REFUSED,
                              {OF_LINE(identity), OF_LINE(proof), OF_LINE(address), OF_LINE(time),
                               OF_LINE(count), OF_LINE(key), OF_LINE(cause)}},
    [CLIENTS_LINE_END] = {"end", {OF_LINE(time), OF_LINE(cursor)}},
};

/* CLIENTS_LINE_KINDS if there is none. */
static enum clients_line_kind kind_named(struct bytes name)
{
    enum clients_line_kind kind = 0;
    while (kind < CLIENTS_LINE_KINDS && !bytes_equal(name, bytes_of_string(kinds[kind].name))) {
        kind++;
    }
    return kind;
}

void clients_question_write(struct writer *out, const struct clients_question *question)
{
    fields_write(out, "", question_fields, question);
}

bool clients_question_read(struct bytes text, struct clients_question *question,
                           struct writer *room, struct writer *why)
{
    *question = (struct clients_question){0};
    return fields_read_question(text, question_fields, question, room, why) &&
           (question->only.size == 0 || kind_named(question->only) < CLIENTS_LINE_END ||
            refuse(why,
                   "only must be " CLIENTS_CONNECTED ", " CLIENTS_AWAY " or " CLIENTS_REFUSED));
}

const struct field *clients_line_fields(enum clients_line_kind kind)
{
    return kinds[kind].fields;
}

void clients_line_write(struct writer *out, const struct clients_line *line)
{
    fields_write(out, kinds[line->kind].name, kinds[line->kind].fields, line);
}

bool clients_line_read(struct reader *in, struct clients_line *line, struct writer *room,
                       struct writer *why)
{
    for (struct bytes name, words; fields_next_line(in, &name, &words, why);) {
        *line = (struct clients_line){.kind = kind_named(name), .time = FIELD_NO_TIME};
        if (line->kind < CLIENTS_LINE_KINDS) {
            return fields_read_answer(words, kinds[line->kind].fields, line, room, why);
        }
    }
    return false;
}
