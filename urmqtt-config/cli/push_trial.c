/* From a broker's restart to the end of its trial: within `push`, and as commands of their own. */
#include <stdio.h>
#include <time.h>

#include "urmqtt-config/cli/push.h"

enum {
    BOOT_ALLOWANCE_S = 60, /* for the firmware and the loader, before the trial's own time runs */
    DEFAULT_PORT = 8883
};

struct whereabouts {
    const char *host; /* or NULL */
    uint64_t port;    /* or 0 */
};

static const char *address_of(struct call *call, const struct config *config)
{
    return call_format(call, IPV4_FORMAT, IPV4_ARG(config_address(config->network_address)));
}

/* It follows a change only of what it has reached directly: a name or a forwarded port stays. */
static struct whereabouts whereabouts_of(const struct push *push)
{
    struct call *call = push->call;
    const struct config *old = &push->running.configuration.blob.config;
    const struct config *new = &push->next.blob.config;
    struct whereabouts where = {option_value(call, "new-host")};
    uint64_t port = DEFAULT_PORT;
    option_number(call, "port", 1, UINT16_MAX, &port);
    if (where.host == NULL && new->network_mode == CONFIG_NETWORK_STATIC &&
        strcmp(option_value(call, "host"), address_of(call, old)) == 0) {
        where.host = address_of(call, new);
    }
    if (port == old->network_mqtt_tls_port) {
        where.port = new->network_mqtt_tls_port;
    }
    option_number(call, "new-port", 1, UINT16_MAX, &where.port);
    return where;
}

static int64_t seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

/* The old boot may answer once more, and may end in the middle of that. */
static bool find_next_boot(struct push *push, struct push_description *found)
{
    struct diagnostics *diagnostics = push->call->diagnostics;
    struct remote *remote = push->line.remote;
    struct whereabouts where = whereabouts_of(push);
    int64_t deadline =
        seconds_now() + BOOT_ALLOWANCE_S + (int64_t)push->next.blob.config.update_trial_timeout_s;
    remote_await_end(remote, 2);
    for (int64_t left; (left = deadline - seconds_now()) > 0;) {
        diagnostics->count = diagnostics->errors = 0;
        if (!remote_reconnect(remote, where.host, where.port, left)) {
            return false;
        }
        if (push_ask_description(push, found) &&
            !bytes_equal(found->boot_id, push->running.description.boot_id)) {
            return true;
        }
        if (!remote_await_end(remote, 1) && diagnostics->errors > 0) {
            return false; /* it is there, and refuses us */
        }
    }
    return diagnose_error(diagnostics, NOWHERE, "the broker did not restart");
}

bool push_see_trial_through(struct push *push)
{
    struct call *call = push->call;
    struct digest pin;
    struct push_description found;
    if (remote_pin_of(push->next.blob.config.tls_cert.items[0], &pin)) {
        remote_set_pin(push->line.remote, pin);
    }
    if (!call_flush(call)) {
        return false;
    }
    fputs("the broker restarts on trial; waiting for it\n", stderr);
    if (!find_next_boot(push, &found)) {
        return diagnose_error(
            call->diagnostics, NOWHERE,
            "the trial is not confirmed, so the broker returns to the image before; "
            "if it does not, reset the machine");
    }
    if (!(found.flags & PUSH_IS_TRIAL)) {
        return diagnose_error(
            call->diagnostics, NOWHERE,
            "the trial failed, and the broker has returned to the image before, with "
            "its data; its console showed why");
    }
    if (!bytes_equal(found.fingerprint, BYTES_OF(push->next.blob.fingerprint.bytes))) {
        return diagnose_error(call->diagnostics, NOWHERE,
                              "the broker tries what someone else has pushed");
    }
    return control_line_order(&push->line, CONTROL_CONFIRM, BYTES(""), &(struct control_result){0});
}

static enum exit_status order(struct call *call, enum control_command command, const char *done)
{
    struct control_line line;
    enum exit_status status = control_line_open(call, &line);
    if (status != EXIT_DONE) {
        return status;
    }
    struct control_result result = {0};
    bool is_done = control_line_order(&line, command, BYTES(""), &result);
    control_line_close(&line);
    if (is_done && option_given(call, "json")) {
        control_line_report(call, &result, done);
    } else if (is_done) {
        write_format(call->out, "%s\n", done);
    }
    return exit_status_of(is_done);
}

static enum exit_status confirm(struct call *call)
{
    return order(call, CONTROL_CONFIRM, "confirmed: the broker boots this image from now on");
}

static enum exit_status rollback(struct call *call)
{
    return order(call, CONTROL_ROLL_BACK,
                 "the broker restarts into the image before, with the configuration that it had");
}

COMMAND(control_confirm) = {
    .name = "control confirm",
    .group = GROUP_OPERATE,
    .summary = "keep the image that a broker runs on trial",
    .description = "`push` does this by itself. Use it after `push --no-confirm`, or where `push` "
                   "could not reach the broker again.",
    .options = {CONTROL_OPTIONS, JSON_OPTION},
    .examples = {{"control confirm " CONTROL_EXAMPLE, "Your own checks have passed."}},
    .run = confirm,
};

COMMAND(control_rollback) = {
    .name = "control rollback",
    .group = GROUP_OPERATE,
    .summary = "restart a broker into the image that it ran before",
    .description =
        "That is the one before the last push that rebooted, with the configuration that "
        "it had then: its CAs, revocation list and control key too. Data, and what `control` has "
        "ordered, stay as they are now. A second rollback "
        "undoes the first. During a trial, it ends the trial.",
    .options = {CONTROL_OPTIONS, JSON_OPTION},
    .examples = {{"control rollback " CONTROL_EXAMPLE, "The new release misbehaves."}},
    .run = rollback,
};
