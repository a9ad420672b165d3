/*
 * Counts and logs what the broker refuses or discards, by the key that governs it.
 *
 * Each key has its own share of the log, and so have the failures of TLS, so that a noisy cause
 * cannot hide a rare one. What is left out is summed up in a line of its own.
 */
#pragma once

#include "kernel/base/log.h"
#include "kernel/base/rate.h"
#include "kernel/broker/refusals.h"

struct broker;

struct tally {
    struct cause {
        uint64_t count;
        uint64_t unlogged;
        struct budget lines;
        struct budget memories;
        struct refusal_kind kind;
    } causes[CONFIG_KEY_COUNT], tls_failures, keyless;
    uint64_t violations;      /* refusals that no key governs, such as of a malformed packet */
    uint64_t summary_due_ms;  /* 0 while none is owed */
    struct refusals refusals; /* the warnings, whatever the log's level */
};

/* With a key, this counts, and the line ends in the key's name. */
void tally_note(struct broker *broker, enum log_level level, struct label who,
                const struct config_key *key, const char *format, ...) PRINTF_LIKE(5);

#define tally_refusal(broker, who, key, ...) tally_note(broker, LOG_WARNING, who, key, __VA_ARGS__)

/* `outcome` is what became of the client, as in "refused". */
void tally_tls_failure(struct broker *broker, uint32_t address, const char *outcome,
                       struct bytes why);

/* Writes the summary if it is due. Returns when it will be, or CLOCK_NEVER. */
uint64_t tally_sum_up(struct broker *broker);

/* A client's text for "%.*s", cut so that the rest of the line still fits. */
#define EXCERPT_ARG(text) BYTES_ARG(bytes_head(text, 128))
