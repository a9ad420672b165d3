#include "kernel/broker/connect.h"

#include "kernel/broker/protocol.h"
#include "kernel/broker/relay.h"
#include "kernel/broker/replies.h"
#include "kernel/broker/session.h"

enum {
    ASSIGNED_ID_RANDOM_SIZE = 9,
    ASSIGNED_ID_SIZE = 23
};

/* A CONNECT under way. It has taken over its client's place at the gate. */
struct application {
    struct errand errand;
    struct admitted admitted; /* it points into the copies below */
    uint32_t address;
    struct login login;

    struct letter letter; /* to the session's core */
    struct relay *near_end;
    struct relay *far_end;

    uint8_t identity[CONFIG_MAX_IDENTITY_SIZE];
    uint8_t assigned_id[ASSIGNED_ID_SIZE];
    uint8_t packet[];
};

void connect_refuse(struct broker *broker, struct client *client, enum mqtt_reason reason)
{
    uint8_t room[MQTT_MAX_ACKNOWLEDGEMENT_SIZE];
    struct writer packet = writer_of(BUFFER_OF(room));
    mqtt_write_connack(&packet, client->version, &(struct mqtt_connack){.reason = reason});
    replies_add(broker, client, writer_bytes(&packet));
    client_close(broker, client);
}

static struct label label_of(const struct application *application)
{
    const struct subject *who = &application->admitted.who;
    return (struct label){who->names.identity, who->proof, application->address};
}

static void refuse_for_memory(struct broker *broker, struct client *client)
{
    connect_turn_away(broker, client, client_label(client), MQTT_SERVER_UNAVAILABLE,
                      CONFIG_KEY(memory_min_free_mb), "memory has run out");
}

static struct gate *gate_of(struct broker *broker, const struct application *application)
{
    return &broker->gates[application->admitted.who.proof == PROOF_PLAIN];
}

static void conclude(struct broker *broker, struct application *application)
{
    gate_end_arrival(gate_of(broker, application), application->address);
    client_end_errand(broker, &application->errand);
    heap_free(broker->heap, application);
}

static void on_answer_from_home(struct broker *broker, struct letter *letter)
{
    struct application *application = CONTAINER_OF(letter, struct application, letter);
    struct client *client = application->errand.client;
    if (application->far_end == NULL) {
        heap_free(broker->heap, application->near_end);
        if (client != NULL) {
            refuse_for_memory(broker, client);
        }
    } else {
        relay_join(broker, application->near_end, client, application->far_end, letter->sender);
        if (client != NULL) {
            heap_free(broker->heap, client->arrival);
            framer_clear(&client->framer, broker->heap);
            client->relay = application->near_end;
            client->has_relay = true;
            client->state = CLIENT_RELAYED;
        }
    }
    conclude(broker, application);
}

static void take_terms(struct client *client, const struct mqtt_connect *connect)
{
    client->version = connect->version;
    client->is_bridge = connect->is_bridge;
    client->keep_alive_s = connect->keep_alive_s;
}

/* On the session's core, whose configuration may have changed since the CONNECT came. */
static void seat(struct broker *broker, struct client *client, struct application *application)
{
    struct admitted *admitted = &application->admitted;
    struct subject *who = &admitted->who;
    who->roles = access_roles(broker->config, who->names.identity, who->proof);
    const struct config_key *key =
        access_bars_staying(broker->config, who,
                            (struct entrance){application->address, admitted->has_assigned_id,
                                              admitted->login != NULL});
    if (key == NULL && admitted->login != NULL && !login_stands(broker, admitted->login)) {
        key = CONFIG_KEY(accounts_file);
    }
    if (key == NULL) {
        welcome(broker, client, admitted);
    } else {
        connect_turn_away(broker, client, label_of(application), MQTT_NOT_AUTHORIZED, key,
                          "it is %s",
                          key == CONFIG_KEY(registry_allow) ? "not on the allowlist" : "shut out");
    }
}

static void on_application(struct broker *broker, struct letter *letter)
{
    struct application *application = CONTAINER_OF(letter, struct application, letter);
    application->far_end = relay_create_guest(broker, application->near_end, letter->sender);
    if (application->far_end != NULL) {
        struct client *guest = application->far_end->client;
        guest->address = application->address;
        guest->is_plain = application->admitted.who.proof == PROOF_PLAIN;
        take_terms(guest, &application->admitted.connect);
        seat(broker, guest, application);
    }
    post_return(broker, letter, on_answer_from_home);
}

/* One that makes this core its home, so that it needs no relay. */
static void assign_id(struct broker *broker, struct application *application)
{
    struct subject *who = &application->admitted.who;
    application->admitted.has_assigned_id = true;
    do {
        uint8_t random[ASSIGNED_ID_RANDOM_SIZE];
        csprng_fill(broker->random, BUFFER_OF(random));
        struct writer id = writer_of(BUFFER_OF(application->assigned_id));
        write_string(&id, "auto-");
        write_hex(&id, BYTES_OF(random));
        who->names.client_id = writer_bytes(&id);
    } while (session_home(broker, who) != broker->mesh->index);
}

/* The identity is proved. True if the application has been sent to the session's core. */
static bool send_home(struct broker *broker, struct application *application)
{
    struct client *client = application->errand.client;
    struct subject *who = &application->admitted.who;
    if (who->names.client_id.size == 0) {
        assign_id(broker, application);
    }
    unsigned home = session_home(broker, who);
    if (home == broker->mesh->index) {
        seat(broker, client, application);
        return false;
    }
    application->near_end = relay_create(broker);
    if (application->near_end == NULL) {
        refuse_for_memory(broker, client);
        return false;
    }
    post_send(broker, home, &application->letter, on_application);
    return true;
}

static void on_login(struct broker *broker, struct letter *letter)
{
    struct application *application = CONTAINER_OF(letter, struct application, login.letter);
    struct client *client = application->errand.client;
    enum login_outcome outcome = application->login.outcome;
    gate_end_login(gate_of(broker, application), application->address);
    if (outcome != LOGIN_PASSED) {
        bool is_locked = outcome == LOGIN_LOCKED_OUT;
        tally_refusal(broker, label_of(application),
                      is_locked ? CONFIG_KEY(accounts_max_failed_logins)
                                : CONFIG_KEY(accounts_file),
                      is_locked ? "refused: it is locked out at this address"
                                : "refused: the user name or password is wrong");
    }
    if (client != NULL && outcome != LOGIN_PASSED) {
        connect_refuse(broker, client, MQTT_BAD_USER_NAME_OR_PASSWORD);
    } else if (client != NULL && send_home(broker, application)) {
        return;
    }
    conclude(broker, application);
}

static void on_admitted(struct broker *broker, struct letter *letter)
{
    struct application *application = CONTAINER_OF(letter, struct application, letter);
    if (application->errand.client == NULL || !send_home(broker, application)) {
        conclude(broker, application);
    }
}

static void apply(struct broker *broker, struct client *client, struct mqtt_packet packet,
                  struct admission admission)
{
    struct application *application =
        heap_allocate(broker->heap, sizeof *application + packet.body.size);
    if (application == NULL || !client_begin_errand(broker, client, &application->errand)) {
        heap_free(broker->heap, application);
        refuse_for_memory(broker, client);
        return;
    }
    client->is_arriving = false;
    application->address = client->address;
    bytes_copy(application->identity, admission.identity);
    bytes_copy(application->packet, packet.body);
    packet.body.data = application->packet;

    struct mqtt_connect *connect = &application->admitted.connect;
    mqtt_parse_connect(packet, connect);
    struct bytes identity = bytes_at(application->identity, admission.identity.size);
    application->admitted.who =
        (struct subject){{identity, connect->client_id}, .proof = client->arrival->proof};
    if (admission.verdict == ADMISSION_NEEDS_PASSWORD) {
        application->login =
            (struct login){identity, connect->password, client->address, .on_outcome = on_login};
        application->admitted.login = &application->login;
        gate_begin_login(gate_of(broker, application), application->address);
        login_submit(broker, &application->login);
    } else {
        post_send(broker, broker->mesh->index, &application->letter, on_admitted);
    }
}

static void admit(struct broker *broker, struct client *client, struct mqtt_packet packet,
                  const struct mqtt_connect *connect)
{
    static const uint8_t reasons[] = {
        [ADMISSION_BAD_LOGIN] = MQTT_BAD_USER_NAME_OR_PASSWORD,
        [ADMISSION_BAD_CLIENT_ID] = MQTT_CLIENT_ID_NOT_VALID,
        [ADMISSION_FORBIDDEN] = MQTT_NOT_AUTHORIZED,
    };
    struct label label = client_label(client);
    struct applicant applicant = {
        .proof = label.proof,
        .certified_name = label.name,
        .address = client->address,
        .client_id = connect->client_id,
        .has_user_name = connect->has_user_name,
        .user_name = connect->user_name,
    };
    uint8_t room[LOG_MAX_LINE_SIZE / 2];
    struct writer why = writer_of(BUFFER_OF(room));
    struct admission admission = access_admit(broker->config, &applicant, &why);
    if (reasons[admission.verdict] == MQTT_SUCCESS) {
        apply(broker, client, packet, admission);
    } else {
        connect_turn_away(broker, client, label, reasons[admission.verdict], admission.key, "%.*s",
                          BYTES_ARG(writer_bytes(&why)));
    }
}

enum mqtt_reason connect_handle(struct broker *broker, struct client *client,
                                struct mqtt_packet packet)
{
    struct mqtt_connect connect;
    enum mqtt_reason verdict = mqtt_parse_connect(packet, &connect);
    struct label label = client_label(client);
    if (verdict == MQTT_UNSUPPORTED_VERSION) {
        connect_turn_away(broker, client, label, verdict, NULL,
                          "it speaks MQTT protocol level %u; use 3.1, 3.1.1 or 5.0",
                          connect.version);
        return MQTT_SUCCESS;
    }
    if (connect.version == MQTT_5 && !broker->config->mqtt5_enabled) {
        connect_turn_away(broker, client, label, MQTT_UNSUPPORTED_VERSION,
                          CONFIG_KEY(mqtt5_enabled), "it speaks MQTT 5.0");
        return MQTT_SUCCESS;
    }
    if (verdict != MQTT_SUCCESS && connect.version != MQTT_5) {
        return verdict;
    }
    take_terms(client, &connect);
    if (verdict != MQTT_SUCCESS) {
        connect_turn_away(broker, client, label, verdict, NULL, "it sent a malformed CONNECT");
    } else if (mqtt_has_property(&connect.properties, MQTT_AUTHENTICATION_METHOD)) {
        connect_turn_away(broker, client, label, MQTT_BAD_AUTHENTICATION_METHOD, NULL,
                          "it asks for enhanced authentication, of which there is none");
    } else if (connect.client_id.size == 0 && !connect.clean_start && connect.version != MQTT_5) {
        connect_turn_away(broker, client, label, MQTT_CLIENT_ID_NOT_VALID, NULL,
                          "a persistent session needs a client id");
    } else if (connect.client_id.size == 0 && connect.version == MQTT_3_1) {
        connect_turn_away(broker, client, label, MQTT_CLIENT_ID_NOT_VALID, NULL,
                          "MQTT 3.1 needs a client id");
    } else {
        admit(broker, client, packet, &connect);
    }
    return MQTT_SUCCESS;
}
