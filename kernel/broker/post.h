/*
 * How the broker's cores work together: they send each other letters.
 *
 * A letter is part of a block that one core allocates and, in the end, frees. Sending it lends the
 * block, and all that it points to, until the receiver sends it back. So the way back is at once
 * the answer, the credit and the release, and sending needs no memory and cannot fail.
 *
 * One core's letters to another, answers included, are opened in the order in which they were sent.
 * A core may write to itself.
 */
#pragma once

#include <stdint.h>

#include "kernel/base/mesh.h"

struct broker;
struct letter;

/* Runs on the receiver, from the top of its loop. */
typedef void letter_fn(struct broker *broker, struct letter *letter);

struct letter {
    struct letter *next;
    letter_fn *open;
    uint8_t sender;
};

/* All that one turn of the loop has for a core takes a single place in the ring to it. */
struct post {
    struct bundle {
        struct letter *first;
        struct letter *last;
    } bundles[MESH_MAX_CORES];
    uint64_t waiting; /* a bit for each bundle that is not empty */

    struct letter *unopened[MESH_MAX_CORES]; /* the rest of a bundle from each */
    unsigned first_sender;
    bool was_hurried; /* in the last turn, so that there may be more to open */
};

void post_send(struct broker *broker, unsigned receiver, struct letter *letter, letter_fn *open);

static inline void post_return(struct broker *broker, struct letter *letter, letter_fn *open)
{
    post_send(broker, letter->sender, letter, open);
}

/* Opens what has come, until the watch hurries it. False if there was nothing. */
bool post_receive(struct broker *broker);

/* Hands the bundles to the rings. Returns when to try again or to receive; or CLOCK_NEVER. */
uint64_t post_flush(struct broker *broker);

/* For `while (cores != 0)`. */
static inline unsigned take_lowest_core(uint64_t *cores)
{
    unsigned core = __builtin_ctzll(*cores);
    *cores &= *cores - 1;
    return core;
}

static inline uint64_t core_bit(unsigned core)
{
    return UINT64_C(1) << core;
}
