/* One core's whole stack, from Ethernet frames to MQTT sessions. crew.h runs one on each core. */
#pragma once

#include "kernel/base/heap.h"
#include "kernel/base/link.h"
#include "kernel/base/log.h"
#include "kernel/base/mesh.h"

struct broker;
struct config;
struct core;
struct csprng;
struct letter;
struct net;
struct ops;
struct store;
struct watch;

/* What the machine lends to the core. All of it must outlive the core. */
struct core_machine {
    struct heap *heap;
    struct log *log;
    const struct clock *clock;
    struct csprng *random;
    struct link *link;
    struct mesh *mesh;
    struct watch *watch;        /* or NULL */
    const uint8_t *common_seed; /* 32 secret bytes, the same on every core; for core_start() only */
    bool has_disk;
};

/*
 * `config` comes from configuration_load(), and must outlive the core.
 * On NULL, `why` holds the reason to give after "refusing to serve: ", and no frame was sent.
 */
struct core *core_start(const struct core_machine *machine, const struct config *config,
                        struct writer *why);

/* Handles one frame to the end. The frame is decrypted in place, and not needed afterwards. */
void core_receive(struct core *core, struct buffer frame, enum link_checksum checksum);

/*
 * Runs the timers that are due and sends what is waiting. Returns when it must be called again, on
 * the clock's now_ms, or CLOCK_NEVER.
 */
uint64_t core_poll(struct core *core);

struct net *core_net(struct core *core);
struct broker *core_broker(struct core *core);

/* For ops->take_step. */
void core_take_step(struct broker *broker, struct letter *letter);

/* From now on this core polls that too. */
void core_run_ops(struct core *core, struct ops *ops);
void core_run_store(struct core *core, struct store *store);

/*
 * The end comes in three steps, each on all cores before the next. The first drops every
 * connection. The second sends home what was lent, and is repeated until no core's is true.
 */
void core_halt(struct core *core);
bool core_settle(struct core *core);
void core_destroy(struct core *core);
