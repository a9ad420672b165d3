#include "kernel/broker/notices.h"
#include "urmqtt-config/cli/remote.h"

/* What is retained for a later subscription comes behind all the recent lines. */
#define END_MARK "$SYS/broker/version"

static bool print_lines(struct call *call, struct remote *remote, unsigned patience_ms)
{
    struct remote_message message;
    enum remote_event event;
    while ((event = remote_receive(remote, patience_ms, &message)) == REMOTE_MESSAGE &&
           strcmp(message.topic, END_MARK) != 0) {
        write_printable(call->out, message.payload);
        write_u8(call->out, '\n');
    }
    if (event == REMOTE_QUIET) {
        return diagnose_error(call->diagnostics, NOWHERE,
                              "the broker did not send " END_MARK ", which marks the end of the "
                              "recent lines; check acl.operator_ids and acl.rule");
    }
    return event != REMOTE_FAILED;
}

static enum exit_status logs(struct call *call)
{
    struct remote *remote;
    enum exit_status status = remote_open(call, &remote);
    if (status != EXIT_DONE) {
        return status;
    }
    uint64_t timeout_s = 30;
    option_number(call, "timeout", 1, REMOTE_MAX_TIMEOUT_S, &timeout_s);
    bool follows = option_given(call, "follow");
    bool is_done = remote_subscribe(remote, TOPIC_CONSOLE_OUT) &&
                   (follows || remote_subscribe(remote, END_MARK)) &&
                   print_lines(call, remote, follows ? REMOTE_FOREVER : timeout_s * 1000);
    remote_close(remote);
    return exit_status_of(is_done);
}

COMMAND(logs) = {
    .name = "logs",
    .group = GROUP_OPERATE,
    .summary = "print a running broker's log",
    .description = "Prints the last 100 lines of a running broker's log. It needs an identity in "
                   "acl.operator_ids.",
    .options = {{"follow", NULL, "go on with each new line, until interrupted"}, REMOTE_OPTIONS},
    .examples = {{"logs --follow --host mqtt.example.org --cafile ca.pem --cert operator.pem "
                  "--key operator.key",
                  "Watch while a device tries to connect."}},
    .run = logs,
};
