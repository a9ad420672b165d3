/* libmosquitto speaks MQTT. The waiting is done here, so that each wait has a deadline. */
#include "urmqtt-config/cli/remote.h"

#include <errno.h>
#include <mosquitto.h>
#include <mqtt_protocol.h>
#include <openssl/err.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "kernel/access/access.h"
#include "urmqtt-config/cli/files.h"
#include "urmqtt-config/cli/remote_tls.h"

enum {
    DEFAULT_PORT = 8883,
    DEFAULT_TIMEOUT_S = 30,
    PROBE_INTERVAL_MS = 10000,
    ATTEMPT_LIMIT_MS = 10000,
    RETRY_INTERVAL_MS = 250,
    MAX_UNTAKEN_SIZE = 64 * 1024 * 1024,
    PUBLISH_OVERHEAD = 10, /* fixed header, topic length, packet id and property length */
    /*
     * libmosquitto is never let ping, as it would give up on a broker that is busy with an answer.
     * The broker allows one and a half of these, which outlasts every wait.
     */
    KEEP_ALIVE_S = REMOTE_MAX_TIMEOUT_S,
};

struct received {
    struct received *next;
    struct remote_message message;
    size_t size;
    char text[];
};

/* What ends with a connection. */
struct link {
    struct mosquitto *client;
    int failure; /* MOSQ_ERR_... */
    int failure_errno;
    bool is_secure; /* the handshake has finished */
    bool is_accepted;
    bool is_subscribed;
    bool is_acknowledged; /* the latest SUBSCRIBE or probe */
    int refusal;          /* the reason code of whichever packet said no */
    int farewell;         /* that of the broker's DISCONNECT */
    uint32_t max_packet_size;
    uint64_t probed_ms;

    bool awaits_answer;
    struct received *answer;
    struct received *first, *last; /* the messages that wait for remote_receive() */
    size_t untaken_size;
};

struct remote {
    struct call *call;
    const char *host;
    uint16_t port;
    uint64_t timeout_ms;
    int version;
    struct remote_tls tls;
    struct link link;
    struct received *lent; /* what the caller was given last */
    struct writer why;
};

static volatile sig_atomic_t is_interrupted;

static uint64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * UINT64_C(1000) + now.tv_nsec / 1000000;
}

static uint64_t ms_until(uint64_t deadline_ms)
{
    return deadline_ms - min_of(deadline_ms, now_ms());
}

static void on_connack(struct mosquitto *client, void *context, int reason, int flags,
                       const mosquitto_property *properties)
{
    (void)client, (void)flags;
    struct link *link = context;
    link->is_accepted = reason == 0;
    link->refusal = reason;
    mosquitto_property_read_int32(properties, MQTT_PROP_MAXIMUM_PACKET_SIZE, &link->max_packet_size,
                                  false);
}

static void on_puback(struct mosquitto *client, void *context, int id, int reason,
                      const mosquitto_property *properties)
{
    (void)client, (void)id, (void)properties;
    if (reason >= MQTT_RC_UNSPECIFIED) {
        ((struct link *)context)->refusal = reason;
    }
}

static void on_suback(struct mosquitto *client, void *context, int id, int count, const int *codes)
{
    (void)client, (void)id;
    struct link *link = context;
    link->is_acknowledged = true;
    if (count > 0 && codes[0] >= MQTT_RC_UNSPECIFIED) {
        link->refusal = codes[0];
    }
}

static void on_unsuback(struct mosquitto *client, void *context, int id)
{
    (void)client, (void)id;
    ((struct link *)context)->is_acknowledged = true;
}

static void on_disconnect(struct mosquitto *client, void *context, int reason)
{
    (void)client;
    if (reason >= MQTT_RC_UNSPECIFIED) {
        ((struct link *)context)->farewell = reason;
    }
}

static bool is_answer(struct bytes topic)
{
    return bytes_start_with(topic, BYTES(TOPIC_ANSWERS)) ||
           bytes_equal(topic, BYTES(TOPIC_CONTROL_ANSWER));
}

static void on_message(struct mosquitto *client, void *context, const struct mosquitto_message *in)
{
    (void)client;
    struct link *link = context;
    struct bytes topic = bytes_of_string(in->topic != NULL ? in->topic : "");
    struct bytes payload = bytes_at(in->payload, in->payloadlen);
    bool answers = link->awaits_answer && (is_answer(topic) || !link->is_subscribed);
    if (!answers && !link->is_subscribed) {
        return;
    }
    size_t size = sizeof(struct received) + topic.size + 1 + payload.size;
    struct received *copy = link->untaken_size + size <= MAX_UNTAKEN_SIZE ? calloc(1, size) : NULL;
    if (copy == NULL) {
        link->failure = MOSQ_ERR_NOMEM;
        return;
    }
    char *payload_copy = copy->text + topic.size + 1;
    bytes_copy(copy->text, topic);
    bytes_copy(payload_copy, payload);
    copy->message =
        (struct remote_message){copy->text, bytes_at(payload_copy, payload.size), in->retain};
    copy->size = size;
    if (answers) {
        link->answer = copy;
        link->awaits_answer = false;
    } else {
        *(link->first != NULL ? &link->last->next : &link->first) = copy;
        link->last = copy;
        link->untaken_size += size;
    }
}

/* The first failure sticks. */
static bool note(struct link *link, int result)
{
    if (link->failure == MOSQ_ERR_SUCCESS) {
        link->failure = result;
        link->failure_errno = errno;
    }
    return link->failure == MOSQ_ERR_SUCCESS;
}

static void hang_up(struct link *link)
{
    if (link->is_accepted && link->failure == MOSQ_ERR_SUCCESS) {
        mosquitto_disconnect(link->client);
    }
    mosquitto_destroy(link->client);
    free(link->answer);
    for (struct received *next; link->first != NULL; link->first = next) {
        next = link->first->next;
        free(link->first);
    }
    *link = (struct link){.failure = MOSQ_ERR_NO_CONN};
}

/* Waits for the socket, for SIGINT, or for `output` to lose its reader. */
static short await_socket(const struct link *link, short events, int output, uint64_t deadline_ms)
{
    sigset_t interrupt;
    sigset_t usual;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigprocmask(SIG_BLOCK, &interrupt, &usual);
    struct pollfd watched[] = {{mosquitto_socket(link->client), events}, {output, 0}};
    uint64_t wait_ms = output >= 0 && is_interrupted ? 0 : ms_until(deadline_ms);
    struct timespec wait = {(time_t)(wait_ms / 1000), (long)(wait_ms % 1000 * 1000000)};
    ppoll(watched, COUNT_OF(watched), &wait, &usual);
    sigprocmask(SIG_SETMASK, &usual, NULL);
    return watched[0].revents;
}

/* One turn of input and output. False once the connection has failed or the deadline has passed. */
static bool turn(struct link *link, int output, uint64_t deadline_ms)
{
    if (link->failure != MOSQ_ERR_SUCCESS || now_ms() >= deadline_ms) {
        return false;
    }
    SSL *tls = mosquitto_ssl_get(link->client);
    if (tls == NULL || mosquitto_socket(link->client) < 0) {
        return note(link, MOSQ_ERR_CONN_LOST);
    }
    link->is_secure |= SSL_is_init_finished(tls);
    bool writes = link->is_secure ? mosquitto_want_write(link->client) : SSL_want_write(tls);
    short happened = await_socket(link, POLLIN | POLLRDHUP | (writes ? POLLOUT : 0), output,
                                  SSL_pending(tls) > 0 ? 0 : deadline_ms);
    /* Reading comes first: a write to a broker that has left would hide its last words. */
    ERR_clear_error();
    if (!note(link, mosquitto_loop_read(link->client, 1)) || mosquitto_socket(link->client) < 0) {
        return note(link, MOSQ_ERR_CONN_LOST);
    }
    link->is_secure |= SSL_is_init_finished(mosquitto_ssl_get(link->client));
    if ((happened & (POLLERR | POLLHUP | POLLRDHUP)) == 0) {
        return note(link, mosquitto_loop_write(link->client, 1));
    }
    /* In a handshake, libmosquitto takes a reset for a reason to go on waiting. */
    return link->is_secure || note(link, MOSQ_ERR_CONN_LOST);
}

static void explain_failure(struct remote *remote)
{
    const struct link *link = &remote->link;
    struct writer *why = &remote->why;
    if (remote_tls_explain(&remote->tls, why)) {
        return;
    }
    if (link->farewell != 0) {
        write_format(why, "the broker ended the connection: %s; its log says why",
                     mosquitto_reason_string(link->farewell));
    } else if (link->failure == MOSQ_ERR_SUCCESS) {
        write_string(why, link->is_accepted
                              ? "the broker did not answer in time; try a longer --timeout"
                              : "the handshake did not finish in time; check that this is the "
                                "broker's TLS port, or try a longer --timeout");
    } else if (link->failure == MOSQ_ERR_NOMEM) {
        write_format(why, "the broker sent more than the %d MiB that are kept",
                     MAX_UNTAKEN_SIZE >> 20);
    } else if (link->failure == MOSQ_ERR_OVERSIZE_PACKET) {
        write_format(why, "the broker takes packets of only %u bytes; raise limits.max_packet_size",
                     link->max_packet_size);
    } else if (!link->is_secure) {
        write_string(why, "the TLS 1.3 handshake failed; check that this is the broker's TLS port");
    } else if (link->failure == MOSQ_ERR_PROTOCOL || link->failure == MOSQ_ERR_MALFORMED_PACKET) {
        write_string(why, "what came is not MQTT; check --host and --port");
    } else {
        write_string(why, "the connection was lost; see whether the broker runs, and read its log");
    }
}

/* Makes an error of remote->why, or else of the connection's state. It is false. */
static bool fail(struct remote *remote)
{
    if (remote->why.size == 0) {
        explain_failure(remote);
    }
    hang_up(&remote->link);
    diagnose(remote->call->diagnostics, true, NOWHERE, "%s port %u: %.*s", remote->host,
             remote->port, BYTES_ARG(writer_bytes(&remote->why)));
    remote->why.size = 0;
    return false;
}

static bool fail_for_right(struct remote *remote, const char *verb, const char *topic)
{
    int reason = remote->link.refusal;
    if (reason != 0 && reason != MQTT_RC_NOT_AUTHORIZED && reason != MQTT_RC_UNSPECIFIED) {
        write_format(&remote->why, "the broker refuses to let you %s %s: %s; its log says why",
                     verb, topic, mosquitto_reason_string(reason));
    } else {
        write_format(
            &remote->why,
            "you may not %s %s; use an operational certificate whose identity is in %s", verb,
            topic, strcmp(topic, TOPIC_CONTROL) == 0 ? "control.service_ids" : "acl.operator_ids");
    }
    return fail(remote);
}

static void on_alarm(int signal_number)
{
    (void)signal_number;
}

/*
 * Only libmosquitto's blocking connect tells why it failed, and tries each of a name's addresses.
 * The alarm ends each try.
 */
static bool dial(struct remote *remote, uint64_t limit_ms)
{
    struct sigaction before;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, &before);
    struct timeval limit = {(time_t)(limit_ms / 1000), (long)(limit_ms % 1000 * 1000)};
    setitimer(ITIMER_REAL, &(struct itimerval){limit, limit}, NULL);
    struct link *link = &remote->link;
    note(link, mosquitto_connect(link->client, remote->host, remote->port, KEEP_ALIVE_S));
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    sigaction(SIGALRM, &before, NULL);

    if (link->failure == MOSQ_ERR_EAI || link->failure == MOSQ_ERR_INVAL) {
        return refuse(&remote->why, "the name cannot be resolved; check --host");
    }
    if (link->failure == MOSQ_ERR_ERRNO && mosquitto_ssl_get(link->client) == NULL) {
        int error = link->failure_errno == EINTR ? ETIMEDOUT : link->failure_errno;
        return refuse(&remote->why,
                      "the broker is unreachable: %s; check --host, --port and the firewall",
                      strerror(error));
    }
    return link->failure == MOSQ_ERR_SUCCESS;
}

static bool create_client(struct remote *remote)
{
    struct mosquitto *client = mosquitto_new(NULL, true, &remote->link);
    remote->link = (struct link){.client = client};
    if (client == NULL ||
        mosquitto_int_option(client, MOSQ_OPT_SSL_CTX_WITH_DEFAULTS, 0) != MOSQ_ERR_SUCCESS ||
        mosquitto_void_option(client, MOSQ_OPT_SSL_CTX, remote->tls.context) != MOSQ_ERR_SUCCESS) {
        return refuse(&remote->why, "libmosquitto cannot make a TLS client");
    }
    mosquitto_int_option(client, MOSQ_OPT_PROTOCOL_VERSION, remote->version);
    mosquitto_int_option(client, MOSQ_OPT_TCP_NODELAY, 1);
    mosquitto_connect_v5_callback_set(client, on_connack);
    mosquitto_publish_v5_callback_set(client, on_puback);
    mosquitto_subscribe_callback_set(client, on_suback);
    mosquitto_unsubscribe_callback_set(client, on_unsuback);
    mosquitto_disconnect_callback_set(client, on_disconnect);
    mosquitto_message_callback_set(client, on_message);
    return true;
}

static bool connect_as(struct remote *remote, int version, uint64_t limit_ms)
{
    struct link *link = &remote->link;
    hang_up(link);
    remote->version = version;
    remote->why.size = 0;
    remote_tls_expect(&remote->tls, remote->host);
    if (!create_client(remote) || !dial(remote, limit_ms)) {
        return false;
    }
    uint64_t deadline_ms = now_ms() + limit_ms;
    while (!link->is_accepted && link->refusal == 0 && turn(link, -1, deadline_ms)) {
    }
    link->probed_ms = now_ms();
    link->is_acknowledged = true;
    return link->is_accepted;
}

/* On false, fail() can tell why. */
static bool attempt(struct remote *remote, uint64_t limit_ms)
{
    const struct link *link = &remote->link;
    if (connect_as(remote, MQTT_PROTOCOL_V5, limit_ms) ||
        (link->refusal == MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION && /* mqtt5.enabled = false */
         connect_as(remote, MQTT_PROTOCOL_V311, limit_ms))) {
        return true;
    }
    if (link->refusal != 0) {
        write_format(&remote->why, "the broker does not let you in: %s; its log says why",
                     link->refusal < MQTT_RC_UNSPECIFIED ? mosquitto_connack_string(link->refusal)
                                                         : mosquitto_reason_string(link->refusal));
    }
    return false;
}

enum exit_status remote_open(struct call *call, struct remote **out)
{
    uint64_t port = DEFAULT_PORT;
    uint64_t timeout_s = DEFAULT_TIMEOUT_S;
    if (!option_number(call, "port", 1, UINT16_MAX, &port) ||
        !option_number(call, "timeout", 1, REMOTE_MAX_TIMEOUT_S, &timeout_s)) {
        return EXIT_USAGE;
    }
    if (!option_given(call, "cafile") && !option_given(call, "pin")) {
        return usage_error(call, "%s needs --cafile FILE or --pin KEY", call->command->name);
    }
    struct remote *remote = call_allocate(call, sizeof *remote);
    *remote = (struct remote){
        .call = call,
        .host = option_value(call, "host"),
        .port = port,
        .timeout_ms = timeout_s * 1000,
        .why = writer_of((struct buffer){call_allocate(call, DIAGNOSTIC_MAX_TEXT_SIZE),
                                         DIAGNOSTIC_MAX_TEXT_SIZE}),
    };
    mosquitto_lib_init();
    if (!remote_tls_load(&remote->tls, call) ||
        !(attempt(remote, remote->timeout_ms) || fail(remote))) {
        remote_close(remote);
        return EXIT_FAILED;
    }
    *out = remote;
    return EXIT_DONE;
}

static void lend(struct remote *remote, struct received *received)
{
    free(remote->lent);
    remote->lent = received;
}

void remote_close(struct remote *remote)
{
    hang_up(&remote->link);
    lend(remote, NULL);
    SSL_CTX_free(remote->tls.context);
    mosquitto_lib_cleanup();
}

bool remote_ask_patiently(struct remote *remote, const char *topic, struct bytes payload,
                          unsigned seconds, struct bytes *answer)
{
    struct link *link = &remote->link;
    uint64_t deadline_ms =
        now_ms() + max_of(remote->timeout_ms, 1000 * min_of(seconds, REMOTE_MAX_TIMEOUT_S));
    link->awaits_answer = true;
    note(link, mosquitto_publish(link->client, NULL, topic, (int)min_of(payload.size, INT32_MAX),
                                 payload.data, 1, false));
    while (link->answer == NULL && link->refusal == 0 && turn(link, -1, deadline_ms)) {
    }
    if (link->answer != NULL) {
        lend(remote, link->answer);
        link->answer = NULL;
        *answer = remote->lent->message.payload;
        return true;
    }
    if (link->refusal != 0) {
        return fail_for_right(remote, "publish to", topic);
    }
    explain_failure(remote);
    /* Under acl.denied_publish = "drop", and before MQTT 5.0, a refusal looks like this. */
    if (link->failure == MOSQ_ERR_SUCCESS || remote->version != MQTT_PROTOCOL_V5) {
        write_format(&remote->why, ", and check that you may publish to %s", topic);
    }
    return fail(remote);
}

bool remote_ask(struct remote *remote, const char *topic, struct bytes payload,
                struct bytes *answer)
{
    return remote_ask_patiently(remote, topic, payload, 0, answer);
}

size_t remote_max_payload(const struct remote *remote, const char *topic)
{
    size_t most = remote->link.max_packet_size;
    return most == 0 ? SIZE_MAX : most - min_of(most, PUBLISH_OVERHEAD + strlen(topic));
}

static void on_interrupt(int signal_number)
{
    (void)signal_number;
    is_interrupted = true;
}

bool remote_subscribe(struct remote *remote, const char *filter)
{
    struct link *link = &remote->link;
    uint64_t deadline_ms = now_ms() + remote->timeout_ms;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = SA_RESETHAND},
              NULL);
    link->is_subscribed = true;
    link->is_acknowledged = false;
    note(link, mosquitto_subscribe(link->client, NULL, filter, 0));
    while (!link->is_acknowledged && turn(link, -1, deadline_ms)) {
    }
    if (link->refusal != 0) {
        return fail_for_right(remote, "subscribe to", filter);
    }
    return link->is_acknowledged || fail(remote);
}

/*
 * Leaving a subscription that we never had is a ping whose timing is ours. Gives the time at which
 * to call again, or 0 if the broker has not replied within `limit_ms`.
 */
static uint64_t probe(struct link *link, uint64_t interval_ms, uint64_t limit_ms)
{
    if (link->is_acknowledged && now_ms() >= link->probed_ms + interval_ms) {
        link->is_acknowledged = false;
        link->probed_ms = now_ms();
        note(link, mosquitto_unsubscribe(link->client, NULL, "probe"));
    }
    uint64_t due_ms = link->probed_ms + (link->is_acknowledged ? interval_ms : limit_ms);
    return link->is_acknowledged || now_ms() < due_ms ? due_ms : 0;
}

static bool is_stopped(void)
{
    struct pollfd output = {STDOUT_FILENO, 0};
    return is_interrupted || poll(&output, 1, 0) > 0;
}

enum remote_event remote_receive(struct remote *remote, unsigned patience_ms,
                                 struct remote_message *message)
{
    struct link *link = &remote->link;
    struct writer *out = remote->call->out;
    bool printed = descriptor_write(STDOUT_FILENO, writer_bytes(out));
    out->size = 0;
    if (!printed && errno != EPIPE) {
        diagnose(remote->call->diagnostics, true, NOWHERE, "cannot write to standard output: %s",
                 strerror(errno));
        return REMOTE_FAILED;
    }
    uint64_t deadline_ms = patience_ms == REMOTE_FOREVER ? UINT64_MAX : now_ms() + patience_ms;
    /* A probe's reply may lie behind messages, or have waited for a slow reader of stdout. */
    if (!link->is_acknowledged && remote->lent != NULL) {
        link->probed_ms = now_ms();
    }
    lend(remote, NULL);
    while (printed && !is_stopped()) {
        if (link->first != NULL) {
            lend(remote, link->first);
            link->untaken_size -= link->first->size;
            link->first = link->first->next;
            *message = remote->lent->message;
            return REMOTE_MESSAGE;
        }
        uint64_t due_ms =
            probe(link, min_of(PROBE_INTERVAL_MS, remote->timeout_ms), remote->timeout_ms);
        if (due_ms == 0 || link->failure != MOSQ_ERR_SUCCESS) {
            fail(remote);
            return REMOTE_FAILED;
        }
        if (now_ms() >= deadline_ms) {
            return REMOTE_QUIET;
        }
        turn(link, STDOUT_FILENO, min_of(deadline_ms, due_ms));
    }
    return REMOTE_STOPPED;
}

struct config_list remote_own_chain(const struct remote *remote)
{
    return remote->tls.own_chain;
}

void remote_set_pin(struct remote *remote, struct digest pin)
{
    remote->tls.has_pin = true;
    remote->tls.pin = pin;
}

bool remote_await_end(struct remote *remote, unsigned seconds)
{
    struct link *link = &remote->link;
    uint64_t deadline_ms = now_ms() + seconds * UINT64_C(1000);
    while (now_ms() < deadline_ms) {
        uint64_t due_ms = probe(link, RETRY_INTERVAL_MS, ATTEMPT_LIMIT_MS);
        if (due_ms == 0 || link->failure != MOSQ_ERR_SUCCESS) {
            hang_up(link);
            return true;
        }
        turn(link, -1, min_of(deadline_ms, due_ms));
    }
    return false;
}

bool remote_reconnect(struct remote *remote, const char *host, uint16_t port, unsigned seconds)
{
    remote->host = host != NULL ? host : remote->host;
    remote->port = port != 0 ? port : remote->port;
    uint64_t deadline_ms = now_ms() + seconds * UINT64_C(1000);
    for (;;) {
        uint64_t next_ms = now_ms() + RETRY_INTERVAL_MS;
        if (attempt(remote, min_of(ATTEMPT_LIMIT_MS, max_of(ms_until(deadline_ms), 1000)))) {
            return true;
        }
        if (max_of(next_ms, now_ms()) >= deadline_ms) {
            return fail(remote);
        }
        poll(NULL, 0, (int)ms_until(next_ms));
    }
}
