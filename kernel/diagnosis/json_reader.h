/*
 * Takes JSON (RFC 8259) apart, value by value, with no memory of its own.
 *
 *     for (bool more = json_read_open(json, '{'); more; more = json_read_next(json, '}')) {
 *         json_read_name(json, &name);
 *         json_skip_value(json);
 *     }
 *
 * The first fault sticks, and ends every such loop.
 */
#pragma once

#include "cfgformat/text.h"

enum {
    JSON_READER_MAX_DEPTH = 16 /* within a value that is skipped */
};

struct json_reader {
    struct reader in;
    struct writer *why;
    size_t left_at_fault; /* how many bytes were still unread */
};

/* Unless there has been a fault already, this is the one. */
void json_read_fail(struct json_reader *json, const char *format, ...) PRINTF_LIKE(2);

/* Takes that word or mark, and the space before it, if it comes next. */
bool json_read_if(struct json_reader *json, const char *token);

/* Each says whether a member or an item follows. */
bool json_read_open(struct json_reader *json, char opening);
bool json_read_next(struct json_reader *json, char closing);

/* As UTF-8. A name is read with its colon. */
void json_read_text(struct json_reader *json, struct writer *out);
void json_read_name(struct json_reader *json, struct writer *out);

/* A whole number that fits, without sign, fraction or exponent. */
uint64_t json_read_number(struct json_reader *json);

bool json_read_boolean(struct json_reader *json);

/* It checks all but the grammar of numbers. */
void json_skip_value(struct json_reader *json);

/* Nothing but space may be left. */
void json_read_end(struct json_reader *json);
