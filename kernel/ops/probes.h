/* Gathers the figures of all cores, with one letter to each. That also brings it the log level. */
#pragma once

#include "kernel/broker/broker.h"

/* Numbers alone, which add up over the cores. Reading them takes no look at any client. */
struct core_figures {
    struct traffic traffic;
    uint64_t connections;
    uint64_t waiting_handshakes;
    uint64_t sessions;
    uint64_t heap_used;
    uint64_t message_count;
    uint64_t message_bytes;
    uint64_t retained_count;
    uint64_t retained_bytes;
    uint64_t tls_failures;
    uint64_t violations;
    uint64_t overruns;
    uint64_t refusals[CONFIG_KEY_COUNT];
};

/* There is one for each core, zeroed at first. They must last until the brokers have settled. */
struct probe {
    struct letter letter;
    bool is_away;
    struct core_figures latest;

    /* The other core's, while it is away. */
    enum log_level log_level;
    struct core_figures fresh;
};

/* On core 0. Asks each core that does not still owe an answer. */
void probes_send(struct broker *broker, struct probe *probes);

unsigned probes_count_silent(const struct broker *broker, const struct probe *probes);

/* A silent core counts with its last answer. */
void probes_add_up(const struct broker *broker, const struct probe *probes,
                   struct core_figures *sum);
