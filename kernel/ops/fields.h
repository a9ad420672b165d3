/*
 * The text of questions and answers, as docs/questions.md gives it: words like `size=12` and
 * `topic="a b"`. A table of fields says which members of a struct they stand for.
 */
#pragma once

#include "cfgformat/text.h"

#define FIELD_NO_TIME INT64_MIN

enum field_type {
    FIELD_NUMBER, /* uint64_t */
    FIELD_TIME,   /* int64_t, in milliseconds since 1970 */
    FIELD_TEXT,   /* struct bytes */
};

/* A table ends in one that is all zeros. */
struct field {
    const char *name;
    enum field_type type;
    size_t offset;
};

#define FIELD(owner, member)               \
    {#member,                              \
     _Generic(((struct owner *)0)->member, \
         uint64_t: FIELD_NUMBER,           \
         int64_t: FIELD_TIME,              \
         struct bytes: FIELD_TEXT),        \
     offsetof(struct owner, member)}

/* A line that begins with `kind`, unless that is empty. Empty texts and FIELD_NO_TIME are left out.
 */
void fields_write(struct writer *out, const char *kind, const struct field *fields,
                  const void *object);

/*
 * Sets the members that `words` names. Texts go to `room`, and take no more than the words.
 * A question's unknown field is an error, and an answer's is passed over.
 */
bool fields_read_question(struct bytes words, const struct field *fields, void *object,
                          struct writer *room, struct writer *why);
bool fields_read_answer(struct bytes words, const struct field *fields, void *object,
                        struct writer *room, struct writer *why);

/* Takes an answer's next line. False, with the reason, at its end and for an error's line. */
bool fields_next_line(struct reader *in, struct bytes *kind, struct bytes *words,
                      struct writer *why);

void fields_write_error(struct writer *out, struct bytes text);

/* Decimal digits. Fails the reader if there are none, or if they make more than `most`. */
uint64_t fields_read_number(struct reader *in, uint64_t most);
