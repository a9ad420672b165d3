/*
 * All the cores that serve, each with a whole stack of its own (core.h). Core 0 has the link and
 * the console. It steers each TCP flow to one core, sends on the others' frames, and writes their
 * lines. The kernel, urmqtt-hosted and the simulator each run this loop on every core:
 *
 *     for (;;) {
 *         crew_begin_round()
 *         on core 0: crew_receive() each frame that has arrived
 *         deadline = crew_poll()
 *         if the deadline has not come, and crew_may_sleep():
 *             sleep until then, until wake(), or on core 0 until the link has a frame or room again
 *     }
 */
#pragma once

#include "kernel/base/fabric.h"
#include "kernel/base/link.h"
#include "kernel/base/log.h"
#include "kernel/ops/heritage.h"

struct crew;
struct csprng;
struct disk;
struct sandbox;
struct task;
struct watch;

/* What the machine lends. All of it must outlive the crew. */
struct crew_machine {
    /* Core 0's. Each other core gets its own, made after these. */
    struct heap *heap;
    struct log *log;
    struct clock *clock;
    struct csprng *random;
    struct link *link;

    unsigned count;     /* from 1 to MESH_MAX_CORES */
    fabric_waker *wake; /* not needed for one core */

    /* For the store, which runs on the last core; all NULL in live mode. See store.h. */
    struct task *task;
    struct disk *disk;
    struct sandbox *sandbox;

    struct watch *watches;    /* one for each core, or NULL */
    struct heritage heritage; /* with the configuration; its memory becomes the crew's */
    struct bytes diagnosis;   /* the JSON of diag-serve, or empty */

    void (*before_ready)(void); /* or NULL */
};

/* The least memory that so many cores take beyond what one takes. */
size_t crew_cost(unsigned count);

/*
 * Core 0 builds every core's stack, before any other core runs.
 * On NULL, `why` holds the reason to give after "refusing to serve: ", and no frame was sent.
 */
struct crew *crew_start(const struct crew_machine *machine, struct writer *why);

/* The clock of the last core, by which the store's disk and sandbox must go. */
const struct clock *crew_store_clock(const struct crew *crew);

enum crew_opening {
    CREW_OPENING, /* call again, at once or when the disk has something */
    CREW_REFUSED, /* with the reason in `why` */
    CREW_OPEN
};

/* With a disk, core 0 calls this after crew_start() until the store is read. No other may run yet.
 */
enum crew_opening crew_open_store(struct crew *crew, struct clock now, struct writer *why);

/* The same before crew_stop(), once no core runs its loop: false when the store has stopped. */
bool crew_close_store(struct crew *crew, struct clock now);

/* `index` is that of the core that calls. */
void crew_begin_round(struct crew *crew, unsigned index, struct clock now);

/* The frame may be changed, and is not needed afterwards. */
void crew_receive(struct crew *crew, struct buffer frame, enum link_checksum checksum);

/*
 * Does a bounded amount of work. Announces "URMQTT READY" once every core can take a client.
 * Returns when it must be called again, on that core's clock, or CLOCK_NEVER.
 */
uint64_t crew_poll(struct crew *crew, unsigned index);

/* On core 0, after crew_poll(): an operator has asked for it. All that was promised is on disk. */
bool crew_wants_restart(const struct crew *crew);

/* If true, wake() will be called as soon as another core has work for this one. */
bool crew_may_sleep(struct crew *crew, unsigned index);

/* On core 0, whose generator has new entropy: the others get a seed from it. */
void crew_reseed(struct crew *crew);

/* Only for that core to use, or for anyone while no core runs. */
struct heap *crew_heap(struct crew *crew, unsigned index);
struct log *crew_log(struct crew *crew, unsigned index);

/* Once no core runs its loop any more: drops every connection and gives all memory back. */
void crew_stop(struct crew *crew);
