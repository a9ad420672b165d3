#include "kernel/ops/probes.h"

static void read_figures(const struct broker *broker, struct core_figures *out)
{
    const struct gate *gates = broker->gates;
    *out = (struct core_figures){
        .traffic = broker->traffic,
        .connections = gates[false].connections + gates[true].connections,
        .waiting_handshakes = gates[false].present.waiters,
        .sessions = broker->sessions.count,
        .heap_used = spares_aside(broker->heap),
        .message_count = broker->messages.count,
        .message_bytes = broker->messages.payload_bytes,
        .retained_count = broker->retained.count,
        .retained_bytes = broker->retained.bytes,
        .tls_failures = broker->tally.tls_failures.count,
        .violations = broker->tally.violations,
        .overruns = broker->watch != NULL ? broker->watch->overruns : 0,
    };
    for (size_t i = 0; i < CONFIG_KEY_COUNT; i++) {
        out->refusals[i] = broker->tally.causes[i].count;
    }
}

static void on_probe_back(struct broker *broker __attribute__((unused)), struct letter *letter)
{
    struct probe *probe = CONTAINER_OF(letter, struct probe, letter);
    probe->latest = probe->fresh;
    probe->is_away = false;
}

static void on_probe(struct broker *broker, struct letter *letter)
{
    struct probe *probe = CONTAINER_OF(letter, struct probe, letter);
    broker->log->level = probe->log_level;
    read_figures(broker, &probe->fresh);
    post_return(broker, letter, on_probe_back);
}

void probes_send(struct broker *broker, struct probe *probes)
{
    read_figures(broker, &probes[0].latest);
    for (unsigned core = 1; core < broker->mesh->count; core++) {
        struct probe *probe = &probes[core];
        if (!probe->is_away) {
            probe->is_away = true;
            probe->log_level = broker->log->level;
            post_send(broker, core, &probe->letter, on_probe);
        }
    }
}

unsigned probes_count_silent(const struct broker *broker, const struct probe *probes)
{
    unsigned count = 0;
    for (unsigned core = 0; core < broker->mesh->count; core++) {
        count += probes[core].is_away;
    }
    return count;
}

void probes_add_up(const struct broker *broker, const struct probe *probes,
                   struct core_figures *sum)
{
    union numbers {
        struct core_figures named;
        uint64_t all[sizeof(struct core_figures) / sizeof(uint64_t)];
    } total = {0};
    for (unsigned core = 0; core < broker->mesh->count; core++) {
        union numbers part = {probes[core].latest};
        for (size_t i = 0; i < COUNT_OF(total.all); i++) {
            total.all[i] += part.all[i];
        }
    }
    *sum = total.named;
}
