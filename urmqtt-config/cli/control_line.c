#include "urmqtt-config/cli/control_line.h"

#include <stdlib.h>

#include "kernel/access/access.h"
#include "urmqtt-config/cli/ed25519_keys.h"

enum {
    PATIENCE_S = 120 /* the command may have to wait for another, and for a slow disk */
};

enum exit_status control_line_open(struct call *call, struct control_line *line)
{
    *line = (struct control_line){call, .key = signing_key_load(call, option_value(call, "sign"))};
    return line->key != NULL ? remote_open(call, &line->remote) : EXIT_FAILED;
}

void control_line_close(struct control_line *line)
{
    remote_close(line->remote);
}

size_t control_line_max_payload(const struct control_line *line)
{
    size_t most = remote_max_payload(line->remote, TOPIC_CONTROL);
    return most - min_of(most, CONTROL_HEADER_SIZE);
}

bool control_line_is_garbled(struct control_line *line)
{
    return diagnose_error(line->call->diagnostics, NOWHERE,
                          "the broker's answer cannot be read; use the " PROGRAM " of its release");
}

static bool ask(struct control_line *line, const struct control_request *request,
                struct bytes *body)
{
    size_t size = CONTROL_HEADER_SIZE + request->payload.size;
    struct writer message = writer_of((struct buffer){malloc(size), size});
    if (message.data == NULL) {
        return diagnose_no_memory(line->call->diagnostics, NOWHERE);
    }
    control_request_write(&message, request, line->key->seed);
    struct bytes answer = {0};
    bool is_patient = request->command != CONTROL_NONCE && !option_given(line->call, "timeout");
    bool was_answered = remote_ask_patiently(line->remote, TOPIC_CONTROL, writer_bytes(&message),
                                             is_patient ? PATIENCE_S : 0, &answer);
    wipe(message.data, size);
    free(message.data);
    if (!was_answered) {
        return false;
    }
    struct reader in = reader_of(answer);
    reader_require(&in, read_u8(&in) == CONTROL_VERSION);
    uint8_t status = read_u8(&in);
    *body = read_rest(&in);
    if (!reader_ok(&in)) {
        return control_line_is_garbled(line);
    }
    return status == CONTROL_DONE || diagnose_error(line->call->diagnostics, NOWHERE,
                                                    "the broker refuses: %.*s", BYTES_ARG(*body));
}

bool control_line_send(struct control_line *line, enum control_command command,
                       struct bytes payload, struct bytes *body)
{
    if (payload.size > control_line_max_payload(line)) {
        return diagnose_error(line->call->diagnostics, NOWHERE,
                              "the broker's limits.max_packet_size is too small for this command");
    }
    uint8_t nonce[CONTROL_NONCE_SIZE];
    if (!ask(line, &(struct control_request){.command = CONTROL_NONCE}, body)) {
        return false;
    }
    if (body->size < sizeof nonce) {
        return control_line_is_garbled(line);
    }
    memcpy(nonce, body->data, sizeof nonce);
    return ask(line, &(struct control_request){command, BYTES_OF(nonce), .payload = payload}, body);
}

bool control_line_order(struct control_line *line, enum control_command command,
                        struct bytes payload, struct control_result *sum)
{
    struct bytes body;
    if (!control_line_send(line, command, payload, &body)) {
        return false;
    }
    struct reader in = reader_of(body);
    struct control_result result = control_result_read(&in);
    sum->has_changed |= result.has_changed;
    sum->is_on_disk = result.is_on_disk;
    sum->disconnected += result.disconnected;
    sum->ended += result.ended;
    return reader_ok(&in) || control_line_is_garbled(line);
}

void control_line_report(struct call *call, const struct control_result *result, const char *done)
{
    if (!result->is_on_disk) {
        diagnose_warning(call->diagnostics, NOWHERE,
                         "the broker has no disk, so this ends at its next boot");
    }
    if (option_given(call, "json")) {
        struct json json = json_of(call->out);
        json_begin_object(&json);
        json_bool(json_key(&json, "changed"), result->has_changed);
        json_bool(json_key(&json, "on_disk"), result->is_on_disk);
        json_number(json_key(&json, "disconnected"), result->disconnected);
        json_number(json_key(&json, "sessions_ended"), result->ended);
        json_end_object(&json);
    } else {
        write_printable(call->out, bytes_of_string(done));
        write_format(call->out, "%s; %u client%s disconnected\n",
                     result->has_changed ? "" : ", which changed nothing", result->disconnected,
                     result->disconnected == 1 ? "" : "s");
    }
}
