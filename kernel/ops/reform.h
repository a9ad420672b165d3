/*
 * Changes the rules of a running broker. One letter makes the round of the cores for each step:
 *
 *   1. Each core takes the memory that it will need. If one cannot, nothing changes.
 *   2. The change goes to the disk. If it cannot, nothing changes.
 *   3. Each core takes the new rules, which cannot fail.
 *   4. Each core holds its connections and sessions to them, a few at a time.
 *
 * So whoever gets in after the third round is admitted by the new rules, and the fourth meets all
 * who got in before.
 */
#pragma once

#include "kernel/broker/review.h"
#include "kernel/ops/ops.h"
#include "kernel/store/records.h"

/* A configuration with the registry laid over it. It is one block of core 0's heap. */
struct rulebook {
    struct config config;
    const struct config *base; /* which outlives it */
    struct bytes registry;
    struct bytes lists[];
};

/* It copies the registry. NULL without memory. */
struct rulebook *rulebook_create(const struct ops *ops, const struct config *base,
                                 struct bytes registry);

/* In the store's task, before the disk gets another configuration: retired passwords stay so. */
bool rulebook_save_registry(const struct rulebook *book, struct volume *volume, struct heap *heap,
                            struct writer *why);

enum reform_step {
    REFORM_PREPARE,
    REFORM_CANCEL,
    REFORM_ADOPT,
    REFORM_REVIEW
};

enum reform_outcome {
    REFORM_DONE,
    REFORM_LACKS_MEMORY,
    REFORM_NOT_STORED
};

/* The caller sets the first five fields, and the rest of `review` but for `before`. */
struct reform {
    struct rulebook *next;   /* the reform's to keep or free */
    struct charter *charter; /* likewise: its base, if that is new */
    enum record_number record;
    struct bytes content; /* for that record; empty if there is nothing to store */
    void (*on_end)(struct reform *reform);
    struct review review;

    enum reform_outcome outcome;
    enum reform_step step;
    struct ops *ops;
    struct letter letter;
    struct chore chore;
    struct deposit flush;

    /* For the core that has the letter; zero when it comes. */
    uint64_t cursor;
    bool has_reviewed_connections;
};

/* One at a time. `on_end` runs on core 0, from a letter. */
void reform_begin(struct ops *ops, struct reform *reform);

/* For ops->take_step, once this core has done its part. */
void reform_pass_on(struct broker *broker, struct reform *reform);
