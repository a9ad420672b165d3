/*
 * TLS 1.3 without its handshake, which would be nearly all the work for a million devices.
 *
 * The program is linked with --wrap=tls_receive. A device's greeting then opens its connection with
 * a known traffic secret, and from there on the broker's real record layer runs: it cannot tell
 * that all have the same secret. The devices' side of AES-128-GCM is OpenSSL's.
 */
#pragma once

#include "cfgformat/reader.h"
#include "cfgformat/writer.h"

void records_write_greeting(struct writer *out, struct bytes identity);

void records_seal(struct writer *out, uint64_t sequence, struct bytes content);

/* The content of the next record, which lasts until the next call. */
struct bytes records_open(struct reader *in, uint64_t sequence);
