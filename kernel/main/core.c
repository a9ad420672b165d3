#include "kernel/main/core.h"

#include <inttypes.h>

#include "kernel/main/connection.h"
#include "kernel/ops/reform.h"
#include "kernel/store/store.h"

enum {
    BUCKETS_PER_LETTER = 16,
    SPARES_SHARE = 16 /* of the memory that is free beyond memory.min_free_mb, for all cores */
};

struct core {
    struct core_machine machine;
    struct config config; /* the one in force, which all its layers point at */
    struct net *net;
    struct tls_server *tls;
    struct broker broker;
    struct listener listener;
    struct ops *ops;     /* on core 0 */
    struct store *store; /* on the last core, if there is one */
    struct spares spares;
    bool has_broker;
};

static bool start_layers(struct core *core, const struct config *config, struct writer *why)
{
    const struct core_machine *machine = &core->machine;
    struct heap *heap = machine->heap;
    core->tls =
        tls_server_create(config, heap, machine->random, machine->clock, machine->common_seed, why);
    if (core->tls == NULL) {
        return false;
    }
    const struct net_machine net_machine = {
        .heap = heap,
        .log = machine->log,
        .clock = machine->clock,
        .random = machine->random,
        .link = machine->link,
        .other_cores = machine->mesh->count - 1,
        .is_follower = machine->mesh->index > 0,
    };
    core->net = net_create(&net_machine, config);
    core->broker.config = config;
    core->broker.heap = heap;
    core->broker.log = machine->log;
    core->broker.clock = machine->clock;
    core->broker.random = machine->random;
    core->broker.mesh = machine->mesh;
    core->broker.watch = machine->watch;
    core->broker.common_seed = machine->common_seed;
    core->broker.ledger.has_database = machine->has_disk;
    core->broker.ledger.has_journal = store_is_wanted(config, machine->has_disk);
    core->has_broker = true;
    bool has_memory = broker_init(&core->broker);

    size_t free_mb = heap_available(heap) >> 20;
    if (core->net == NULL || !has_memory || free_mb < config->memory_min_free_mb) {
        return refuse(why,
                      "%zu MB of memory are free, and memory.min_free_mb is %" PRIu64
                      "; give the machine more",
                      free_mb, config->memory_min_free_mb);
    }
    listener_start(&core->listener, core->net, core->tls, &core->broker);
    log_info(machine->log, "mqtt: %.*s listens on port %" PRIu64, BYTES_ARG(config->name),
             config->network_mqtt_tls_port);
    if (config->plaintext_enabled) {
        log_warning(machine->log, "mqtt: port %" PRIu64 " serves without TLS (plaintext.enabled)",
                    config->plaintext_port);
    }
    if (!machine->has_disk) {
        log_info(machine->log,
                 "mqtt: sessions and retained messages are in RAM, and end at a reboot");
    }
    return true;
}

struct core *core_start(const struct core_machine *machine, const struct config *config,
                        struct writer *why)
{
    struct core *core = heap_allocate(machine->heap, sizeof *core);
    if (core == NULL) {
        write_string(why, "there is too little memory to start; give the machine more");
        return NULL;
    }
    core->machine = *machine;
    machine->heap->spares = &core->spares;
    core->config = *config;
    if (!start_layers(core, &core->config, why)) {
        core_halt(core);
        while (core_settle(core)) {
        }
        core_destroy(core);
        return NULL;
    }
    return core;
}

void core_receive(struct core *core, struct buffer frame, enum link_checksum checksum)
{
    watch_enter(core->machine.watch, "a frame");
    net_receive(core->net, frame, checksum);
}

static void tend_spares(struct core *core)
{
    const struct core_machine *machine = &core->machine;
    size_t available = heap_available(machine->heap);
    size_t beyond = available - min_of(available, core->config.memory_min_free_mb << 20);
    spares_tend(machine->heap, beyond / SPARES_SHARE / machine->mesh->count,
                machine->clock->now_ms);
}

uint64_t core_poll(struct core *core)
{
    struct watch *watch = core->machine.watch;
    uint64_t deadline = CLOCK_NEVER;
    watch_enter(watch, "the network's timers");
    net_run_timers(core->net);
    broker_run(&core->broker);
    if (core->ops != NULL) {
        watch_enter(watch, "the operators' services");
        deadline = ops_poll(core->ops);
    }
    listener_serve(&core->listener);
    watch_enter(watch, "sending frames");
    deadline = min_of(deadline, net_flush(core->net));
    if (core->store != NULL) {
        watch_enter(watch, "the store");
        deadline = min_of(deadline, store_poll(core->store));
    }
    watch_enter(watch, "sending letters");
    deadline = min_of(deadline, broker_flush(&core->broker));
    tend_spares(core);
    return deadline;
}

struct reviewer {
    struct core *core;
    struct review *review;
};

static void visit_connection(void *context, struct table_node *node)
{
    const struct reviewer *reviewer = context;
    listener_review(&reviewer->core->listener, CONTAINER_OF(node, struct tcp_connection, by_peer),
                    reviewer->review);
}

static void visit_session(void *context, struct table_node *node)
{
    const struct reviewer *reviewer = context;
    review_session(&reviewer->core->broker, reviewer->review,
                   CONTAINER_OF(node, struct session, node));
}

/* False once it has met them all. */
static bool review_some(struct core *core, struct reform *reform)
{
    struct reviewer reviewer = {core, &reform->review};
    for (int i = 0; i < BUCKETS_PER_LETTER && core->net != NULL; i++) {
        if (!reform->has_reviewed_connections) {
            reform->has_reviewed_connections =
                !tcp_scan(core->net, &reform->cursor, visit_connection, &reviewer);
        } else if (!table_scan(&core->broker.sessions, &reform->cursor, visit_session, &reviewer)) {
            return false;
        }
    }
    return core->net != NULL;
}

void core_take_step(struct broker *broker, struct letter *letter)
{
    struct core *core = CONTAINER_OF(broker, struct core, broker);
    struct reform *reform = CONTAINER_OF(letter, struct reform, letter);
    if (reform->step == REFORM_PREPARE) {
        if (!tls_server_prepare(core->tls, &reform->next->config)) {
            reform->outcome = REFORM_LACKS_MEMORY;
        }
    } else if (reform->step == REFORM_ADOPT) {
        core->config = reform->next->config;
        tls_server_adopt(core->tls);
    } else if (reform->step == REFORM_REVIEW && review_some(core, reform)) {
        post_send(broker, broker->mesh->index, letter, core_take_step);
        return;
    } else {
        tls_server_settle(core->tls);
    }
    reform_pass_on(broker, reform);
}

struct net *core_net(struct core *core)
{
    return core->net;
}

struct broker *core_broker(struct core *core)
{
    return &core->broker;
}

void core_run_ops(struct core *core, struct ops *ops)
{
    core->ops = ops;
}

void core_run_store(struct core *core, struct store *store)
{
    core->store = store;
}

void core_halt(struct core *core)
{
    if (core->has_broker) {
        ledger_close(&core->broker);
    }
    net_destroy(core->net);
    core->net = NULL;
}

bool core_settle(struct core *core)
{
    return core->has_broker && broker_settle(&core->broker);
}

void core_destroy(struct core *core)
{
    if (core->has_broker) {
        broker_destroy(&core->broker);
    }
    tls_server_destroy(core->tls);
    spares_release(core->machine.heap);
    core->machine.heap->spares = NULL;
    heap_free(core->machine.heap, core);
}
