/*
 * One core's latest refusals, for an operator to ask for. A repeat only counts. When there is no
 * place left, the kind that has the most gives up its oldest, so a flood displaces only itself.
 */
#pragma once

#include "kernel/access/access.h"

enum {
    REFUSALS_KEPT = 32,
    REFUSAL_MAX_NAME_SIZE = 128,
    REFUSAL_MAX_CAUSE_SIZE = 320,
};

/* Whom a line is about: an identity, an address, or both. */
struct label {
    struct bytes name;
    enum proof proof;
    uint32_t address;
};

struct refusal_kind {
    uint8_t places;
};

struct refusal {
    struct refusal_kind *kind;
    const struct config_key *key; /* or NULL */
    uint64_t latest_ms;
    uint64_t count;
    uint32_t address;
    uint16_t cause_size;
    uint8_t name_size;
    uint8_t proof;
    uint8_t name[REFUSAL_MAX_NAME_SIZE];
    uint8_t cause[REFUSAL_MAX_CAUSE_SIZE];
};

/* All zeros is empty. The items are in no order. */
struct refusals {
    size_t count;
    struct refusal items[REFUSALS_KEPT];
};

/* The name and the cause are cut to fit. */
void refusals_add(struct refusals *refusals, struct refusal_kind *kind, struct label who,
                  const struct config_key *key, struct bytes cause, uint64_t now_ms);
