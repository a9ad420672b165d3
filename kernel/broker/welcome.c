#include "kernel/access/topic_limit.h"
#include "kernel/broker/absence.h"
#include "kernel/broker/connect.h"
#include "kernel/broker/outbox.h"
#include "kernel/broker/publish.h"
#include "kernel/broker/replies.h"
#include "kernel/broker/reserve.h"

enum {
    MAX_CONNACK_SIZE = 64
};

/* What a session needs, gathered before anything is changed, so that a refusal harms nobody. */
struct attempt {
    struct broker *broker;
    struct client *client;
    const struct mqtt_connect *connect;
    const struct admitted *admitted;
    struct session *fresh;
    struct message *will;
    bool takes_boot_inflight;
    uint64_t earlier_number; /* of a stored session with the same names */
};

static struct label label_of(const struct attempt *attempt)
{
    const struct subject *who = &attempt->admitted->who;
    return (struct label){who->names.identity, who->proof, attempt->client->address};
}

static enum mqtt_reason lack_memory(const struct attempt *attempt, const char *what)
{
    tally_refusal(attempt->broker, label_of(attempt), CONFIG_KEY(memory_min_free_mb),
                  "refused: there is no room for its %s", what);
    return MQTT_SERVER_UNAVAILABLE;
}

static enum mqtt_reason prepare_will(struct attempt *attempt)
{
    struct broker *broker = attempt->broker;
    struct mqtt_publish will = attempt->connect->will;
    const struct config_key *limit = access_topic_limit(broker->config, will.topic);
    if (limit != NULL) {
        tally_refusal(broker, session_label(attempt->fresh), limit,
                      "refused: its will's topic is too long");
        return MQTT_TOPIC_NAME_INVALID;
    }
    if (!publish_check_retain(broker, attempt->fresh, attempt->connect->version, &will)) {
        return MQTT_RETAIN_NOT_SUPPORTED;
    }
    if (!publish_is_allowed(broker, attempt->fresh, will.topic) || filter_is_reserved(will.topic)) {
        if (broker->config->acl_denied_publish == CONFIG_DENIED_PUBLISH_DROP) {
            return MQTT_SUCCESS;
        }
        tally_refusal(broker, session_label(attempt->fresh), CONFIG_KEY(acl_denied_publish),
                      "refused: its will's topic is forbidden");
        return MQTT_NOT_AUTHORIZED;
    }
    if (will.payload.size + will.properties.all.size <= FRAMER_SMALL_PACKET_SIZE ||
        reserve_allows(broker, RESERVE_FOR_GROWING)) {
        attempt->will = message_create(&broker->messages, &will, broker->clock->now_ms);
    }
    return attempt->will != NULL ? MQTT_SUCCESS : lack_memory(attempt, "will");
}

static uint32_t asked_expiry_s(const struct attempt *attempt)
{
    const struct mqtt_connect *connect = attempt->connect;
    if (connect->version == MQTT_5) {
        return mqtt_property_or(&connect->properties, MQTT_SESSION_EXPIRY, 0);
    }
    return connect->clean_start ? 0 : attempt->broker->config->limits_default_session_expiry_s;
}

/* Under acl.client_id = "identity", nobody could come back for the session of an assigned id. */
static void set_persistence(const struct attempt *attempt, struct session *session)
{
    const struct config *config = attempt->broker->config;
    session->asked_to_persist = asked_expiry_s(attempt) > 0;
    session->may_persist =
        (session->proof != PROOF_PLAIN || config->plaintext_persistent_sessions) &&
        (!attempt->admitted->has_assigned_id || config->acl_client_id == CONFIG_CLIENT_ID_ANY);
    session_set_expiry(attempt->broker, session, asked_expiry_s(attempt));
}

/* 3.2.2.3. What is left out has the standard's default. */
static void write_terms(struct writer *out, const struct attempt *attempt,
                        const struct session *session)
{
    const struct config *config = attempt->broker->config;
    bool is_plain = session->proof == PROOF_PLAIN;
    if (session->expiry_s != asked_expiry_s(attempt)) {
        mqtt_write_property(out, MQTT_SESSION_EXPIRY, session->expiry_s);
    }
    mqtt_write_property(out, MQTT_RECEIVE_MAXIMUM, config->mqtt5_receive_maximum);
    mqtt_write_property(out, MQTT_MAXIMUM_PACKET_SIZE,
                        is_plain ? config->plaintext_max_packet_size
                                 : config->limits_max_packet_size);
    if (config->mqtt5_topic_alias_maximum > 0) {
        mqtt_write_property(out, MQTT_TOPIC_ALIAS_MAXIMUM, config->mqtt5_topic_alias_maximum);
    }
    if (is_plain && !config->plaintext_retain) {
        mqtt_write_property(out, MQTT_RETAIN_AVAILABLE, false);
    }
    if (!config->mqtt5_shared_subscriptions) {
        mqtt_write_property(out, MQTT_SHARED_SUBSCRIPTION_AVAILABLE, false);
    }
    if (attempt->admitted->has_assigned_id) {
        write_u8(out, MQTT_ASSIGNED_CLIENT_ID);
        write_prefixed(out, 2, attempt->admitted->who.names.client_id);
    }
}

static void write_connack(struct writer *out, const struct attempt *attempt,
                          const struct session *session, bool session_present)
{
    uint8_t room[MAX_CONNACK_SIZE];
    struct writer terms = writer_of(BUFFER_OF(room));
    write_terms(&terms, attempt, session);
    mqtt_write_connack(out, attempt->connect->version,
                       &(struct mqtt_connack){MQTT_SUCCESS, session_present, writer_bytes(&terms)});
}

static enum mqtt_reason prepare_annex(struct attempt *attempt)
{
    struct broker *broker = attempt->broker;
    const struct mqtt_properties *asked = &attempt->connect->properties;
    uint32_t max_packet_size = mqtt_property_or(asked, MQTT_MAXIMUM_PACKET_SIZE, 0);
    uint32_t receive_maximum = mqtt_property_or(asked, MQTT_RECEIVE_MAXIMUM, UINT16_MAX);
    if (receive_maximum >= CONFIG_KEY(limits_max_inflight_qos1)->maximum) {
        receive_maximum = 0;
    } else if (receive_maximum >= broker->boot_inflight &&
               broker->boot_inflight >= broker->config->limits_max_inflight_qos1) {
        attempt->takes_boot_inflight = true; /* which saves most clients an annex */
        receive_maximum = 0;
    }
    if (attempt->will == NULL && max_packet_size == 0 && receive_maximum == 0) {
        return MQTT_SUCCESS;
    }
    struct writer connack = writer_counting();
    write_connack(&connack, attempt, attempt->fresh, false);
    if (max_packet_size != 0 && connack.size > max_packet_size) {
        tally_refusal(broker, session_label(attempt->fresh), NULL,
                      "refused: it takes no packet as large as the CONNACK");
        return MQTT_PACKET_TOO_LARGE;
    }
    struct annex *annex = client_provide_annex(broker, attempt->client);
    if (annex == NULL) {
        return lack_memory(attempt, "session");
    }
    annex->will = attempt->will;
    annex->will_delay_s = mqtt_property_or(&attempt->connect->will.properties, MQTT_WILL_DELAY, 0);
    annex->max_packet_size = max_packet_size;
    annex->receive_maximum = receive_maximum;
    return MQTT_SUCCESS;
}

static enum mqtt_reason prepare(struct attempt *attempt)
{
    if (ledger_is_far_behind(attempt->broker)) {
        tally_refusal(attempt->broker, label_of(attempt), CONFIG_KEY(storage_mode),
                      "refused: the store is far behind");
        return MQTT_SERVER_UNAVAILABLE;
    }
    attempt->fresh = session_create(attempt->broker, &attempt->admitted->who);
    if (attempt->fresh == NULL) {
        return lack_memory(attempt, "session");
    }
    set_persistence(attempt, attempt->fresh);
    enum mqtt_reason reason = attempt->connect->has_will ? prepare_will(attempt) : MQTT_SUCCESS;
    return reason == MQTT_SUCCESS ? prepare_annex(attempt) : reason;
}

/* Throws out any client that has these names. Returns their session if it goes on, or NULL. */
static struct session *take_over(struct attempt *attempt)
{
    struct broker *broker = attempt->broker;
    const struct subject *who = &attempt->admitted->who;
    struct session *session = session_find(broker, who);
    attempt->earlier_number = session != NULL && session->number != 0
                                  ? session->number
                                  : session_ending_number(broker, who);
    if (session != NULL && !session->is_away) {
        tally_note(broker, LOG_INFO, session_label(session), NULL,
                   "a new connection takes over the client id %.*s",
                   EXCERPT_ARG(who->names.client_id));
        client_dismiss(broker, session->client, MQTT_SESSION_TAKEN_OVER);
        session = session_find(broker, who);
    }
    if (session != NULL && absence_expire_if_due(broker, session)) {
        return NULL; /* its timer was still waiting for its turn */
    }
    if (session != NULL && attempt->connect->clean_start) {
        session_destroy(broker, session);
        return NULL;
    }
    return session;
}

/* It waits until the store has the session, or has let go of the earlier one. False if no memory.
 */
static bool acknowledge(const struct attempt *attempt, const struct session *session)
{
    struct broker *broker = attempt->broker;
    uint8_t room[MAX_CONNACK_SIZE];
    struct writer connack = writer_of(BUFFER_OF(room));
    write_connack(&connack, attempt, session, !session->is_new);
    if (session->number == 0 && attempt->earlier_number == 0) {
        return replies_add(broker, attempt->client, writer_bytes(&connack));
    }
    struct receipt *receipt = replies_defer(broker, attempt->client, writer_bytes(&connack));
    if (session->is_new && attempt->earlier_number != 0) {
        ledger_note(broker,
                    &(struct change){CHANGE_SESSION_END, .session = attempt->earlier_number},
                    LEDGER_ALWAYS, receipt);
    }
    session_record(broker, session, session->is_new ? LEDGER_IF_ROOM : LEDGER_ALWAYS, receipt);
    receipt_release(broker, receipt);
    return receipt != NULL;
}

static void establish(struct attempt *attempt)
{
    struct broker *broker = attempt->broker;
    struct client *client = attempt->client;
    struct session *session = take_over(attempt);
    if (session != NULL) {
        heap_free(broker->heap, attempt->fresh);
        absence_end(broker, session, ABSENCE_ENDED_BY_CLIENT);
        set_persistence(attempt, session);
        session->is_new = false;
    } else {
        session = attempt->fresh;
        session->is_new = true;
        if (broker->ledger.has_database && session->expiry_s > 0) {
            session->number = ledger_new_number(broker);
        }
        session_list(broker, session);
    }
    heap_free(broker->heap, client->arrival);
    client->session = session;
    client->state = CLIENT_CONNECTED;
    session->client = client;
    session->is_away = false;
    session->has_assigned_id = attempt->admitted->has_assigned_id;
    session->takes_boot_inflight = attempt->takes_boot_inflight;
    session->gave_password = attempt->admitted->login != NULL;
    session_count_client(broker, session, true);
    client_restart_keep_alive(broker, client);
    tally_note(broker, LOG_DEBUG, session_label(session), NULL, "connected as %.*s on core %u",
               EXCERPT_ARG(attempt->admitted->who.names.client_id), broker->mesh->index);
    if (!acknowledge(attempt, session) || !outbox_resume(broker, session)) {
        lack_memory(attempt, "CONNACK");
        client_close(broker, client);
    }
}

void welcome(struct broker *broker, struct client *client, const struct admitted *admitted)
{
    struct attempt attempt = {broker, client, &admitted->connect, .admitted = admitted};
    enum mqtt_reason reason = prepare(&attempt);
    if (reason == MQTT_SUCCESS) {
        establish(&attempt);
        return;
    }
    message_release(&broker->messages, attempt.will);
    heap_free(broker->heap, attempt.fresh);
    connect_refuse(broker, client, reason);
}
