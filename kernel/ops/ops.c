#include "kernel/ops/ops.h"

#include <inttypes.h>

#include "cfgformat/rules.h"
#include "kernel/ops/control.h"
#include "kernel/ops/enrolment.h"
#include "kernel/ops/monitor.h"
#include "kernel/ops/questions.h"
#include "kernel/ops/timekeeper.h"

enum {
    RESTART_DELAY_MS = 500
};

const struct config *ops_prepare(struct ops *ops, struct csprng *random)
{
    struct heritage *heritage = &ops->heritage;
    const struct config *base = &heritage_blob(heritage)->config;
    if (config_enrols(base)) {
        ops->enrolment = heap_allocate(ops->heap, sizeof *ops->enrolment);
        if (ops->enrolment == NULL) {
            return NULL;
        }
        enrolment_init(ops->enrolment, random);
    }
    ops->rulebook = rulebook_create(ops, base, bytes_of_buffer(heritage->registry));
    heap_free(ops->heap, heritage->registry.data);
    heritage->registry = (struct buffer){0};
    return ops->rulebook != NULL ? &ops->rulebook->config : NULL;
}

static void announce_digest(struct log *log, const char *label, const struct digest *digest)
{
    uint8_t room[2 * DIGEST_SIZE];
    struct writer hex = writer_of(BUFFER_OF(room));
    write_hex(&hex, BYTES_OF(digest->bytes));
    log_announce(log, "%s %.*s", label, BYTES_ARG(writer_bytes(&hex)));
}

void ops_announce_fingerprint(struct log *log, const struct blob *blob)
{
    announce_digest(log, "config: fingerprint", &blob->fingerprint);
}

static void tell_of_heritage(const struct ops *ops)
{
    struct log *log = ops->broker->log;
    const struct slots *slots = &ops->heritage.slots;
    if (ops->rulebook->registry.size > 1) {
        log_info(log, "control: earlier commands are in force; `control list` shows them");
    }
    if (slots->is_trial) {
        log_warning(log, "update: this image is on trial, and has %" PRIu64 " s to be confirmed",
                    ops->broker->config->update_trial_timeout_s);
    }
    if (slots->follows_failed_trial) {
        log_warning(log, "update: a trial was not confirmed, so this is the image before it");
    }
    if (ops->enrolment != NULL) {
        log_announce(log, "enrolment: there is no tls.key; give the first push this as --pin");
        announce_digest(log, "enrolment: key fingerprint", &ops->enrolment->pin);
    }
}

bool ops_start(struct ops *ops)
{
    ops->control = heap_allocate(ops->heap, sizeof *ops->control);
    if (ops->control != NULL) {
        control_init(ops->control, ops);
    }
    ops->timekeeper = timekeeper_create(ops);
    ops->monitor = monitor_create(ops);
    tell_of_heritage(ops);
    return ops->control != NULL && ops->timekeeper != NULL && ops->monitor != NULL;
}

static void dispatch(struct ops *ops, struct inquiry *inquiry)
{
    if (bytes_equal(inquiry->topic, BYTES(TOPIC_CONTROL))) {
        control_take(ops->control, inquiry);
    } else if (bytes_equal(inquiry->topic, BYTES(TOPIC_CONSOLE_IN)) ||
               bytes_equal(inquiry->topic, BYTES(TOPIC_QUESTIONS "status"))) {
        monitor_take(ops->monitor, inquiry);
    } else {
        questions_take(ops->broker, inquiry);
    }
}

uint64_t ops_poll(struct ops *ops)
{
    for (struct inquiry *inquiry; (inquiry = inquiry_take(ops->broker)) != NULL;) {
        dispatch(ops, inquiry);
    }
    uint64_t deadline = control_poll(ops->control);
    deadline =
        min_of(deadline, min_of(timekeeper_poll(ops->timekeeper), monitor_poll(ops->monitor)));
    return ops->restart_at_ms != 0 ? min_of(deadline, ops->restart_at_ms) : deadline;
}

void ops_restart_soon(struct ops *ops)
{
    if (ops->restart_at_ms == 0) {
        ops->restart_at_ms = ops->broker->clock->now_ms + RESTART_DELAY_MS;
    }
}

void ops_halt(struct ops *ops)
{
    if (ops->control != NULL) {
        control_halt(ops->control);
    }
    if (ops->monitor != NULL) {
        monitor_halt(ops->monitor);
    }
}

void ops_destroy(struct ops *ops)
{
    monitor_destroy(ops->monitor);
    timekeeper_destroy(ops->timekeeper);
    if (ops->control != NULL) {
        control_destroy(ops->control);
    }
    heap_free(ops->heap, ops->control);
    heap_free(ops->heap, ops->rulebook);
    heap_free(ops->heap, ops->enrolment);
    heritage_free(&ops->heritage, ops->heap);
}
