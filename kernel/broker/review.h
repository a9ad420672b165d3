/*
 * Holds those who are in to a configuration that has just changed, and ends the sessions that an
 * operator names. The owner passes each session of each core to review_session().
 */
#pragma once

#include "kernel/broker/client.h"
#include "kernel/broker/session.h"

struct review {
    const struct config *before;
    bool rights_differ; /* review_rights_differ() */
    bool trust_differs; /* review_trust_differs() */

    /* The sessions to end: of this identity, however it was proved, and with this client id. */
    struct bytes doomed_identity;  /* empty for none */
    struct bytes doomed_client_id; /* empty for any */

    const struct errand *asker; /* if its client has to go, it gets its answer first */

    size_t disconnected;
    size_t ended;
};

/* Whether any client may publish or read otherwise than before, with the same roles. */
bool review_rights_differ(const struct config *before, const struct config *after);

/* Whether a certificate that was good may be refused now. */
bool review_trust_differs(const struct config *before, const struct config *after);

/* It may destroy this session, and no other. */
void review_session(struct broker *broker, struct review *review, struct session *session);

/* For a client that this key shuts out now. */
void review_disconnect(struct broker *broker, struct review *review, struct client *client,
                       const struct config_key *key);
