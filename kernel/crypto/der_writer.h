/*
 * Writing DER (X.690) through a struct writer, front to back.
 *
 *     size_t pair = der_begin(out, DER_SEQUENCE);
 *     der_put_unsigned(out, r);
 *     der_put_unsigned(out, s);
 *     der_end(out, pair);
 */
#pragma once

#include "kernel/crypto/der.h"

/* Ending moves the content if its length needs more than one byte. */
size_t der_begin(struct writer *out, uint8_t tag);
void der_end(struct writer *out, size_t begun);

/* The same for a BIT STRING of whole bytes. */
size_t der_begin_bits(struct writer *out);

/* A big-endian number without its leading zeros. */
struct bytes der_magnitude(struct bytes big_endian);

void der_put(struct writer *out, uint8_t tag, struct bytes content);
void der_put_true(struct writer *out);
void der_put_unsigned(struct writer *out, struct bytes big_endian);
void der_put_number(struct writer *out, uint64_t number);

/* RFC 5280 4.1.2.5: UTCTime from 1950 to 2049, else GeneralizedTime. The year is at most 9999. */
void der_put_time(struct writer *out, int64_t unix_seconds);
