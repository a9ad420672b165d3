#include "kernel/access/access.h"
#include "urmqtt-config/cli/remote.h"
#include "urmqtt-config/cli/status_text.h"

static bool print(struct call *call, struct bytes answer)
{
    return status_write(call->out, answer, option_given(call, "json")) ||
           diagnose_error(call->diagnostics, NOWHERE, "the broker gave no status, but: %.*s",
                          BYTES_ARG(bytes_head(answer, 200)));
}

static enum exit_status status(struct call *call)
{
    struct remote *remote;
    enum exit_status opened = remote_open(call, &remote);
    if (opened != EXIT_DONE) {
        return opened;
    }
    struct bytes answer;
    bool is_done =
        remote_ask(remote, TOPIC_QUESTIONS "status", BYTES(""), &answer) && print(call, answer);
    remote_close(remote);
    return exit_status_of(is_done);
}

COMMAND(status) = {
    .name = "status",
    .group = GROUP_OPERATE,
    .summary = "show a running broker's health at a glance",
    .description = "Asks a running broker for its present figures. It needs an identity in "
                   "acl.operator_ids.\n"
                   "With --json it prints every metric, named as under $SYS/broker/. The exit "
                   "status says whether the broker answered, not whether it is well.",
    .options = {JSON_OPTION, REMOTE_OPTIONS},
    .examples = {{"status --host mqtt.example.org --cafile ca.pem --cert operator.pem "
                  "--key operator.key",
                  "See whether anything needs attention."}},
    .run = status,
};
