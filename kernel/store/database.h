/*
 * The kernel's side of SQLite, which runs in a sandbox and reaches the disk through calls that are
 * checked here. Every function returns when it is done.
 *
 * A fault or an overrun of 30 s restarts the program from the WAL. The fifth in a minute, or with
 * no commit in between, fails the database for good.
 */
#pragma once

#include "cfgformat/schema.h"
#include "kernel/base/sandbox.h"
#include "kernel/store/volume.h"

struct database;

/* All of it must outlive the database. */
struct database_machine {
    const struct config *config;
    struct heap *heap;
    struct log *log;
    const struct clock *clock; /* it moves on during calls */
    struct volume *volume;
    struct sandbox *sandbox;
};

/*
 * Creates the database on a new volume, or recovers and checks it. If the check fails and
 * storage.auto_restore allows it, restores the newer good backup, and logs what was lost.
 */
struct database *database_open(const struct database_machine *machine, struct writer *why);

/* NULL is ignored. It writes nothing, so to the disk it is the same as a power cut. */
void database_close(struct database *database);

/*
 * Gives all that is stored, as whole changes of change.h, in pieces. They come from the sandbox, so
 * their meaning is unchecked. The order is: CHANGE_CLOCK; all sessions; their subscriptions and
 * exchanges; CHANGE_RECEIVED for each queued entry without a message; each message with its uses.
 */
typedef void database_load_fn(void *context, struct bytes changes);
bool database_load(struct database *database, database_load_fn *take, void *context,
                   struct writer *why);

enum database_outcome {
    DATABASE_DONE,
    DATABASE_RETRY, /* nothing of it is stored: the program was restarted, or the log emptied */
    DATABASE_FULL,  /* nothing of it is stored; one that only removes fits, if the log holds it */
    DATABASE_FAILED /* for good */
};

/*
 * One transaction is any number of database_add(), with whole changes of any total size, and then
 * database_commit(). What goes wrong is told there. DATABASE_DONE means that it is flushed.
 * One that changes nothing does not flush the disk.
 */
void database_add(struct database *database, struct bytes changes);
enum database_outcome database_commit(struct database *database);

/* A safe guess at how many bytes of changes that add something the next transaction may hold. */
uint64_t database_room(const struct database *database);

/* In bytes of its pages. The capacity leaves out the reserve for changes that only remove. */
uint64_t database_used(const struct database *database);
uint64_t database_capacity(const struct database *database);

/*
 * Between transactions: does a few milliseconds of the checkpoint, backup, scrubbing or expiry that
 * is due. Returns when to call it again, which may be now.
 */
uint64_t database_upkeep(struct database *database);
