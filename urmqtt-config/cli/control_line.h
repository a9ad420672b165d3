/* Signed commands to a running broker. Each function that fails has given the call its error. */
#pragma once

#include "kernel/ops/control_message.h"
#include "urmqtt-config/cli/remote.h"
#include "urmqtt-config/lib/signing_key.h"

#define CONTROL_OPTIONS                                                          \
    REMOTE_OPTIONS,                                                              \
    {                                                                            \
        "sign", "KEY", "the private key of control.public_key", .required = true \
    }

#define CONTROL_EXAMPLE                                                                           \
    "--host mqtt.example.org --cafile pki/ca.pem --cert pki/operator.pem --key pki/operator.key " \
    "--sign control.key"

struct control_line {
    struct call *call;
    struct remote *remote;
    const struct signing_key *key;
};

/* Unless it gives EXIT_DONE, there is nothing to close. */
enum exit_status control_line_open(struct call *call, struct control_line *line);
void control_line_close(struct control_line *line);

/* What limits.max_packet_size leaves for a command's payload. */
size_t control_line_max_payload(const struct control_line *line);

/* False if it is refused too. The body lasts until the next call. */
bool control_line_send(struct control_line *line, enum control_command command,
                       struct bytes payload, struct bytes *body);

/* The same for a command that answers with a result, which is added to `sum`. */
bool control_line_order(struct control_line *line, enum control_command command,
                        struct bytes payload, struct control_result *sum);

/* For an answer that cannot be read. It is false. */
bool control_line_is_garbled(struct control_line *line);

/* Prints the result, as --json says. `done` reads as in "revoked 2 certificates". */
void control_line_report(struct call *call, const struct control_result *result, const char *done);
