/*
 * The broker's way to the store. A core sends deposits to the store's core, where they wait in that
 * core's inbox until the store takes them, and they come back once they are flushed.
 *
 * One core's deposits take effect in the order in which they were sent. Those that change a
 * retained message also take effect in the order in which the keeper made the changes.
 */
#pragma once

#include "kernel/base/list.h"
#include "kernel/broker/change.h"
#include "kernel/broker/message.h"
#include "kernel/broker/post.h"
#include "kernel/broker/receipt.h"

struct change_sink {
    void (*put)(struct change_sink *sink, const struct change *change);
};

struct deposit {
    struct letter letter;
    struct list node;
    letter_fn *on_return;

    /* Runs on the store's core, perhaps more than once. NULL if there are no changes. */
    void (*write)(const struct deposit *deposit, struct change_sink *sink);
    uint64_t retained_version; /* counts the keeper's changes from 1; or 0 */
    size_t growth;             /* about how much it adds; 0 if a full store must take it too */
    size_t cost;               /* the memory that it holds on to */

    const struct message *telemetry; /* for the journal, or NULL */
    int64_t unix_ms;

    bool is_awaited; /* someone waits for it, so that it is worth a commit at once */
    bool was_stored;
};

/* Other work that needs the disk or the journal. It runs between two commits. */
struct premises;
struct chore {
    struct letter letter;
    struct list node;

    /* In the store's task, with store/premises.h. If false, it runs again after other work. */
    bool (*run)(struct chore *chore, const struct premises *premises);
    letter_fn *on_return;
    bool was_finished; /* not if there is no store, or it has failed or stopped */
};

/* Is told once clock_floor has been read from the disk, and may then set the cores' dates. */
struct floor_listener {
    void (*hear)(struct floor_listener *listener);
};

/* The owner of the broker sets the first two before broker_init(). */
struct ledger {
    bool has_database;
    bool has_journal;
    uint64_t last_number;      /* of this core's sessions and queued messages */
    uint64_t retained_version; /* on the keeper */
    size_t away;               /* deposits that have not come back */
    size_t cost_away;
    struct list journeys; /* that have departed, and not yet made their deposits */

    /* On core 0. */
    int64_t clock_floor; /* the latest date that the disk has seen, in Unix seconds */
    struct floor_listener *floor_listener; /* or NULL */

    /* On the store's core. */
    struct list inbox;
    struct list chores;
    bool is_closed;   /* so that deposits are sent back, unstored, as they come */
    bool is_on_trial; /* so that telemetry does not expire by a configuration that may not stay */
};

void ledger_deposit(struct broker *broker, struct deposit *deposit);
void ledger_submit_chore(struct broker *broker, struct chore *chore);

/* On the store's core. */
void ledger_return_chore(struct broker *broker, struct chore *chore, bool was_finished);
void ledger_answer(struct broker *broker, struct deposit *deposit, bool was_stored);
void ledger_close(struct broker *broker);

enum ledger_urgency {
    LEDGER_ALWAYS,
    LEDGER_IF_ROOM
};

/* Deposits one change. `receipt`, which may be NULL, is held until it is flushed, or fails. */
void ledger_note(struct broker *broker, const struct change *change, enum ledger_urgency urgency,
                 struct receipt *receipt);

/* The memory that they take until they are flushed. */
size_t ledger_cost_of_notes(size_t count, size_t text_size);

/* Greater than any that this core has given, or that was found at boot; and no other core's. */
uint64_t ledger_new_number(struct broker *broker);

/* The same, but other cores may give it too. It is for a queue, which lives on one. */
uint64_t ledger_new_place(struct broker *broker);

/* Whether the store is so far behind that new clients should wait. */
bool ledger_is_behind(const struct broker *broker);

/* Twice as far: they have come through the gates of other cores, and must be turned away. */
bool ledger_is_far_behind(const struct broker *broker);
