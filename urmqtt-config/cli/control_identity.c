/* The control commands for identities, their accounts and their sessions. */
#include "kernel/access/access.h"
#include "kernel/tls/identity.h"
#include "urmqtt-config/cli/control_line.h"
#include "urmqtt-config/cli/new_password.h"

#define PATTERN_OPERAND {"IDENTITY", "exact, or as 'prefix*'"}

static bool would_shut_us_out(const struct control_line *line, struct bytes pattern)
{
    const struct config config = {.registry_deny = {&pattern, 1}};
    struct certificate own;
    bool is_out = false;
    if (certificate_parse(remote_own_chain(line->remote).items[0], &own)) {
        for (uint64_t field = 0; field <= CONFIG_KEY(tls_identity_field)->maximum; field++) {
            struct tls_identity name;
            struct writer unheard = writer_counting();
            is_out |=
                tls_identity_of(&own, field, &name, &unheard) &&
                access_bars(&config, &(struct subject){.names.identity = {name.text, name.size}});
        }
    }
    return is_out;
}

static enum exit_status order(struct call *call, enum control_command command, struct bytes payload,
                              const char *deed)
{
    struct control_line line;
    enum exit_status status = control_line_open(call, &line);
    if (status != EXIT_DONE) {
        return status;
    }
    struct control_result result = {0};
    bool is_done =
        command == CONTROL_DISALLOW && !option_given(call, "force") &&
                would_shut_us_out(&line, payload)
            ? diagnose_error(
                  call->diagnostics, NOWHERE,
                  "that would shut out your own --cert; connect with another, or give --force")
            : control_line_order(&line, command, payload, &result);
    control_line_close(&line);
    const char *name = call->operands.items[0];
    if (is_done && command == CONTROL_DROP && result.ended == 0) {
        is_done = diagnose_error(call->diagnostics, NOWHERE,
                                 "%s has no such session; `" PROGRAM " clients` lists them", name);
    }
    if (is_done) {
        control_line_report(call, &result, call_format(call, "%s %s", deed, name));
    }
    return exit_status_of(is_done);
}

static enum exit_status allow(struct call *call)
{
    return order(call, CONTROL_ALLOW, bytes_of_string(call->operands.items[0]), "allowed");
}

static enum exit_status disallow(struct call *call)
{
    return order(call, CONTROL_DISALLOW, bytes_of_string(call->operands.items[0]), "disallowed");
}

static enum exit_status set_account(struct call *call)
{
    struct bytes line;
    enum exit_status status = new_password_line(call, call->operands.items[0], &line);
    if (status != EXIT_DONE) {
        return status;
    }
    struct writer item = writer_of(
        (struct buffer){call_allocate(call, ACCOUNT_MAX_ITEM_SIZE), ACCOUNT_MAX_ITEM_SIZE});
    struct writer why = REASON_ROOM;
    return account_line_read(line, &item, &why)
               ? order(call, CONTROL_ACCOUNT_SET, writer_bytes(&item), "set the account")
               : exit_status_of(diagnose_reason(call->diagnostics, NOWHERE, &why));
}

static enum exit_status remove_account(struct call *call)
{
    return order(call, CONTROL_ACCOUNT_REMOVE, bytes_of_string(call->operands.items[0]),
                 "removed the account");
}

static enum exit_status drop(struct call *call)
{
    struct bytes identity = bytes_of_string(call->operands.items[0]);
    const char *option = option_value(call, "client-id");
    struct bytes client_id = bytes_of_string(option != NULL ? option : "");
    if (identity.size > CONFIG_MAX_IDENTITY_SIZE) {
        return usage_error(call, "an identity has at most %d bytes", CONFIG_MAX_IDENTITY_SIZE);
    }
    if (option != NULL && client_id.size == 0) {
        return usage_error(call, "--client-id is empty; leave it out to end all its sessions");
    }
    size_t size = 1 + identity.size + client_id.size;
    struct writer payload = writer_of((struct buffer){call_allocate(call, size), size});
    write_prefixed(&payload, 1, identity);
    write_bytes(&payload, client_id);
    return order(call, CONTROL_DROP, writer_bytes(&payload), "dropped");
}

COMMAND(control_allow) = {
    .name = "control allow",
    .group = GROUP_OPERATE,
    .summary = "let an identity into a running broker",
    .description = "Undoes a `control disallow`. Under registry.mode = \"allowlist\", it also adds "
                   "the identity to the allowlist.",
    .operands = {PATTERN_OPERAND},
    .options = {CONTROL_OPTIONS, JSON_OPTION},
    .examples = {{"control allow sensor-7 " CONTROL_EXAMPLE, "Admit a new device."}},
    .run = allow,
};

COMMAND(control_disallow) = {
    .name = "control disallow",
    .group = GROUP_OPERATE,
    .summary = "shut an identity out of a running broker",
    .description =
        "It is disconnected and refused from now on, in either registry.mode and however "
        "it logs in. Its stored session stays, unless you drop that too.",
    .operands = {PATTERN_OPERAND},
    .options = {CONTROL_OPTIONS, {"force", NULL, "even if it shuts you out"}, JSON_OPTION},
    .examples = {{"control disallow sensor-7 " CONTROL_EXAMPLE,
                  "Silence a device that runs wild."}},
    .run = disallow,
};

COMMAND(control_set_account) = {
    .name = "control set-account",
    .group = GROUP_OPERATE,
    .summary = "add an account to a running broker, or change its password",
    .description =
        "The terminal asks for the password twice; or it is the one line of standard "
        "input. Only its hash is sent. Whoever logged in with the old one is disconnected.\n"
        "This holds until a configuration is pushed in which that user's line is another.",
    .operands = {{"USER", "the user name that the client sends"}},
    .options = {ITERATIONS_OPTION, CONTROL_OPTIONS, JSON_OPTION},
    .examples = {{"control set-account shelly-3 " CONTROL_EXAMPLE, "Add a device's account."}},
    .run = set_account,
};

COMMAND(control_remove_account) = {
    .name = "control remove-account",
    .group = GROUP_OPERATE,
    .summary = "remove an account from a running broker",
    .description = "Whoever logged in with it is disconnected. This holds until a configuration is "
                   "pushed in which that user's line is another.",
    .operands = {{"USER", "its user name"}},
    .options = {CONTROL_OPTIONS, JSON_OPTION},
    .examples = {{"control remove-account shelly-3 " CONTROL_EXAMPLE, "Its password has leaked."}},
    .run = remove_account,
};

COMMAND(control_drop) = {
    .name = "control drop",
    .group = GROUP_OPERATE,
    .summary = "end an identity's sessions on a running broker",
    .description = "Disconnects them, and discards their subscriptions and queued messages, on the "
                   "disk too. The client may come back. It fails if there is no such session.",
    .operands = {{"IDENTITY", "whose sessions, however it logged in"}},
    .options = {{"client-id", "ID", "only the session with this client id"},
                CONTROL_OPTIONS,
                JSON_OPTION},
    .examples = {{"control drop sensor-7 " CONTROL_EXAMPLE,
                  "Free the queue of a scrapped device."}},
    .run = drop,
};
