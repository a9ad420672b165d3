/*
 * A connection to a running broker, over mutual TLS 1.3 and with an empty client id.
 *
 * Each function that fails has given the call its error, and has ended the connection. What the
 * broker sends is someone else's text: print it through write_printable() or write_escaped().
 */
#pragma once

#include "cfgformat/digest.h"
#include "urmqtt-config/cli/passphrase.h"

#define REMOTE_OPTIONS                                                                         \
    {"host", "HOST", "the broker's name or address", .required = true},                        \
        {"port", "PORT", "its TLS port; the default is 8883"},                                 \
        {"cafile", "FILE", "the CA of the broker's certificate"},                              \
        {"pin", "KEY",                                                                         \
         "trust only this key of the broker, whatever its CA, name and dates: the SHA-256 of " \
         "its SubjectPublicKeyInfo, or a certificate or key file"},                            \
        {"cert", "FILE", "your certificate", .required = true},                                \
        {"key", "FILE", "its private key", .required = true}, PASSPHRASE_OPTION,               \
        {"timeout", "SECONDS", "how long to wait for the broker; the default is 30"}

#define REMOTE_EXAMPLE \
    " --host mqtt.example.org --cafile ca.pem --cert operator.pem --key operator.key"

enum {
    REMOTE_MAX_TIMEOUT_S = 3600,
    REMOTE_FOREVER = 0,
};

struct remote;

/* Connects as REMOTE_OPTIONS say. Unless it gives EXIT_DONE, there is nothing to close. */
enum exit_status remote_open(struct call *call, struct remote **out);
void remote_close(struct remote *remote);

/* Publishes to a reserved topic, and waits for the answer, which lasts until the next call. */
bool remote_ask(struct remote *remote, const char *topic, struct bytes payload,
                struct bytes *answer);

/* The same, but it waits for `seconds` if that is more than --timeout. */
bool remote_ask_patiently(struct remote *remote, const char *topic, struct bytes payload,
                          unsigned seconds, struct bytes *answer);

/* The largest payload that the broker says it takes on that topic; SIZE_MAX if it does not say. */
size_t remote_max_payload(const struct remote *remote, const char *topic);

/* Following topics. */

struct remote_message {
    const char *topic;
    struct bytes payload;
    bool is_retained;
};

enum remote_event {
    REMOTE_MESSAGE,
    REMOTE_QUIET,   /* none came within the time given */
    REMOTE_STOPPED, /* by SIGINT, or nobody reads stdout any more: no error */
    REMOTE_FAILED,
};

/* At QoS 0. From now on the first SIGINT is only noted, for remote_receive(). */
bool remote_subscribe(struct remote *remote, const char *filter);

/*
 * Prints what is in call->out, and waits for a message, which lasts until the next call. A broker
 * that has died is noticed within twice --timeout.
 */
enum remote_event remote_receive(struct remote *remote, unsigned patience_ms,
                                 struct remote_message *message);

/* Across a change of the broker's key, and a reboot. */

/* The DER of --cert, leaf first. It lies in the call's arena. */
struct config_list remote_own_chain(const struct remote *remote);

/* What --pin takes, for the key of a certificate in DER. False, with no error, if it is none. */
bool remote_pin_of(struct bytes certificate, struct digest *pin);

/* Later connections trust this key, and no other. */
void remote_set_pin(struct remote *remote, struct digest pin);

/* Whether the broker went away within that time. Neither outcome is an error. */
bool remote_await_end(struct remote *remote, unsigned seconds);

/*
 * Ends any connection, and tries for a new one until `seconds` have passed. Only the last failure
 * is reported. A host of NULL and a port of 0 stay as they were.
 */
bool remote_reconnect(struct remote *remote, const char *host, uint16_t port, unsigned seconds);
