#include <inttypes.h>

#include "kernel/broker/broker.h"

enum {
    SUMMARY_DELAY_MS = 10000
};

static const struct rate lines_per_cause = {.count = 20, .period_ms = 10000};

/* Beyond this, a flood costs no formatting. */
static const struct rate memories_per_cause = {.count = 200, .period_ms = 1000};

static void write_label(struct writer *out, struct label who)
{
    static const char *const proofs[] = {
        [PROOF_CERTIFICATE] = "",
        [PROOF_BOOTSTRAP] = " (bootstrap)",
        [PROOF_PASSWORD] = " (password)",
        [PROOF_PLAIN] = " (plain)",
    };
    if (who.name.size > 0) {
        write_format(out, "%.*s%s%s", EXCERPT_ARG(who.name), proofs[who.proof],
                     who.address != 0 ? " at " : "");
    }
    if (who.address != 0) {
        write_format(out, IPV4_FORMAT, IPV4_ARG(who.address));
    }
}

/* False if its line is left out. */
static bool count(struct broker *broker, struct cause *cause)
{
    struct tally *tally = &broker->tally;
    cause->count++;
    if (budget_spend(&cause->lines, lines_per_cause, broker->clock->now_ms)) {
        return true;
    }
    cause->unlogged++;
    if (tally->summary_due_ms == 0) {
        tally->summary_due_ms = broker->clock->now_ms + SUMMARY_DELAY_MS;
    }
    return false;
}

static void remember(struct broker *broker, struct cause *cause, struct label who,
                     const struct config_key *key, const char *format, va_list arguments)
{
    uint64_t now_ms = broker->clock->now_ms;
    if (budget_spend(&cause->memories, memories_per_cause, now_ms)) {
        uint8_t room[REFUSAL_MAX_CAUSE_SIZE];
        struct writer text = writer_of(BUFFER_OF(room));
        write_format_list(&text, format, arguments);
        refusals_add(&broker->tally.refusals, &cause->kind, who, key, writer_bytes(&text), now_ms);
    }
}

PRINTF_LIKE(3)
static void remember_tls_failure(struct broker *broker, uint32_t address, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    remember(broker, &broker->tally.tls_failures, (struct label){.address = address}, NULL, format,
             arguments);
    va_end(arguments);
}

void tally_note(struct broker *broker, enum log_level level, struct label who,
                const struct config_key *key, const char *format, ...)
{
    struct tally *tally = &broker->tally;
    struct cause *cause = key != NULL ? &tally->causes[key - config_keys] : &tally->keyless;
    tally->violations += key == NULL && level == LOG_WARNING;
    va_list arguments;
    if (level <= LOG_WARNING) {
        va_start(arguments, format);
        remember(broker, cause, who, key, format, arguments);
        va_end(arguments);
    }
    if ((key != NULL && !count(broker, cause)) || level > broker->log->level) {
        return;
    }
    uint8_t room[LOG_MAX_LINE_SIZE];
    struct writer line = writer_of(BUFFER_OF(room));
    write_label(&line, who);
    write_string(&line, ": ");
    va_start(arguments, format);
    write_format_list(&line, format, arguments);
    va_end(arguments);
    if (key != NULL) {
        write_format(&line, " (%s)", key->name);
    }
    log_write(broker->log, level, "mqtt: %.*s", BYTES_ARG(writer_bytes(&line)));
}

void tally_tls_failure(struct broker *broker, uint32_t address, const char *outcome,
                       struct bytes why)
{
    remember_tls_failure(broker, address, "%s by TLS: %.*s", outcome, BYTES_ARG(why));
    if (count(broker, &broker->tally.tls_failures)) {
        log_warning(broker->log, "tls: " IPV4_FORMAT ": %s: %.*s", IPV4_ARG(address), outcome,
                    BYTES_ARG(why));
    }
}

static void sum_up(struct broker *broker, struct cause *cause, const char *layer, const char *name)
{
    if (cause->unlogged > 0) {
        log_warning(broker->log,
                    "%s: %" PRIu64 " more cases were not logged, of %" PRIu64
                    " so far on core %u (%s)",
                    layer, cause->unlogged, cause->count, broker->mesh->index, name);
        cause->unlogged = 0;
    }
}

uint64_t tally_sum_up(struct broker *broker)
{
    struct tally *tally = &broker->tally;
    if (tally->summary_due_ms == 0) {
        return CLOCK_NEVER;
    }
    if (tally->summary_due_ms > broker->clock->now_ms) {
        return tally->summary_due_ms;
    }
    for (size_t i = 0; i < CONFIG_KEY_COUNT; i++) {
        sum_up(broker, &tally->causes[i], "mqtt", config_keys[i].name);
    }
    sum_up(broker, &tally->tls_failures, "tls", "failed handshakes and records");
    tally->summary_due_ms = 0;
    return CLOCK_NEVER;
}
