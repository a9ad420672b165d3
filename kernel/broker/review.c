#include "kernel/broker/review.h"

#include "kernel/broker/outbox_state.h"
#include "kernel/broker/relay.h"

static bool any_differs(const struct config_key *const *keys, size_t count,
                        const struct config *before, const struct config *after)
{
    bool differs = false;
    for (size_t i = 0; i < count; i++) {
        differs |=
            !config_values_equal(keys[i], config_get(before, keys[i]), config_get(after, keys[i]));
    }
    return differs;
}

bool review_rights_differ(const struct config *before, const struct config *after)
{
    const struct config_key *const keys[] = {
        CONFIG_KEY(acl_device_publish),
        CONFIG_KEY(acl_device_subscribe),
        CONFIG_KEY(acl_service_publish),
        CONFIG_KEY(acl_service_subscribe),
        CONFIG_KEY(plaintext_acl_publish),
        CONFIG_KEY(plaintext_acl_subscribe),
        CONFIG_KEY(acl_rule),
    };
    return any_differs(keys, COUNT_OF(keys), before, after);
}

bool review_trust_differs(const struct config *before, const struct config *after)
{
    const struct config_key *const keys[] = {
        CONFIG_KEY(tls_revocation_list),
        CONFIG_KEY(trust_operational),
        CONFIG_KEY(trust_bootstrap),
    };
    return any_differs(keys, COUNT_OF(keys), before, after);
}

/* True if it is the asker, which is then heard no more, and closed after its answer. */
static bool spare(struct broker *broker, const struct review *review, struct client *client)
{
    if (review->asker == NULL || client_annex(client)->errand != review->asker) {
        return false;
    }
    heap_free(broker->heap, client->annex->held);
    client->annex->held = NULL;
    client->annex->has_finished = true;
    return true;
}

void review_disconnect(struct broker *broker, struct review *review, struct client *client,
                       const struct config_key *key)
{
    if (client->state != CLIENT_CLOSED && !spare(broker, review, client)) {
        review->disconnected++;
        if (client->state == CLIENT_RELAYED) {
            client->relay->is_shut_out = true;
        }
        client_expel(broker, client, MQTT_NOT_AUTHORIZED, key, "it is shut out now");
    }
}

static bool is_doomed(const struct review *review, const struct subject *who)
{
    return bytes_equal(who->names.identity, review->doomed_identity) &&
           (review->doomed_client_id.size == 0 ||
            bytes_equal(who->names.client_id, review->doomed_client_id));
}

static void end_session(struct broker *broker, struct review *review, struct session *session)
{
    struct client *client = session_client(session);
    tally_note(broker, LOG_INFO, session_label(session), NULL, "an operator ends the session %.*s",
               EXCERPT_ARG(session_subject(session).names.client_id));
    review->ended++;
    session->expiry_s = 0;
    if (client == NULL) {
        session_destroy(broker, session);
    } else if (!spare(broker, review, client)) {
        review->disconnected++;
        client_dismiss(broker, client, MQTT_ADMINISTRATIVE_ACTION);
    }
}

static void withhold_what_is_forbidden(struct broker *broker, struct session *session)
{
    session->has_other_rights = !session->is_away && client_annex(session->client)->errand != NULL;
    for (struct subscription *each = session->subscriptions; each; each = each->next_of_session) {
        each->needs_checks = true;
    }
    struct outbox *outbox = session->outbox;
    for (struct delivery *each = outbox ? outbox->waiting.first : NULL; each; each = each->next) {
        if (!each->is_replay && each->message != NULL &&
            !session_may_read(broker, session, message_topic(each->message))) {
            each->is_cancelled = outbox->may_have_cancelled = true;
        }
    }
}

static const struct config_key *bars(const struct broker *broker, const struct review *review,
                                     const struct session *session)
{
    struct subject who = session_subject(session);
    if (session->gave_password &&
        !bytes_equal(account_find(review->before->accounts_file, who.names.identity),
                     account_find(broker->config->accounts_file, who.names.identity))) {
        return CONFIG_KEY(accounts_file);
    }
    if (session->client->version == MQTT_5 && !broker->config->mqtt5_enabled) {
        return CONFIG_KEY(mqtt5_enabled);
    }
    return access_bars_staying(broker->config, &who,
                               (struct entrance){session->client->address, session->has_assigned_id,
                                                 session->gave_password});
}

void review_session(struct broker *broker, struct review *review, struct session *session)
{
    struct subject who = session_subject(session);
    if (is_doomed(review, &who)) {
        end_session(broker, review, session);
        return;
    }
    session->roles = access_roles(broker->config, who.names.identity, who.proof);
    if (review->rights_differ || session->roles != who.roles) {
        withhold_what_is_forbidden(broker, session);
    }
    const struct config_key *key = session->is_away ? NULL : bars(broker, review, session);
    if (key != NULL) {
        review_disconnect(broker, review, session->client, key);
    } else if (review->trust_differs && !session->is_away && session->client->is_guest &&
               client_annex(session->client)->has_finished) {
        /* It still works off the input of a connection that has gone, with its certificate. */
        client_close(broker, session->client);
    }
}
