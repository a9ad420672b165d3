/* A connection to a running broker, over mutual TLS and with an empty client id. */
#pragma once

#include "urmqtt-config/cli/command.h"

#define REMOTE_OPTIONS                                                              \
    {"host", "HOST", "the broker's name or address", .required = true},             \
        {"port", "PORT", "its TLS port; the default is 8883"},                      \
        {"cafile", "FILE", "the CA of the broker's certificate", .required = true}, \
        {"cert", "FILE", "your certificate", .required = true},                     \
        {"key", "FILE", "its private key", .required = true},                       \
        {"timeout", "SECONDS", "how long to wait for the broker; the default is 30"}

struct remote;

/* Each function that fails has given the call its error. */

/* Connects as REMOTE_OPTIONS say. Unless it gives EXIT_DONE, there is nothing to close. */
enum exit_status remote_open(struct call *call, struct remote **out);
void remote_close(struct remote *remote);

/* Publishes to a reserved topic, and waits for the answer, which lasts until the next call. */
bool remote_ask(struct remote *remote, const char *topic, struct bytes payload,
                struct bytes *answer);
