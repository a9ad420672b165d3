/* The TLS of a connection to a broker: who we are, whom we trust, and why a handshake failed. */
#pragma once

#include <openssl/ssl.h>

#include "urmqtt-config/cli/remote.h"

struct remote_tls {
    SSL_CTX *context;
    struct config_list own_chain;
    bool has_pin;
    struct digest pin;

    /* Of the latest handshake. */
    const char *host;
    int verdict; /* X509_V_... */
    struct digest key_shown;
    int alert; /* the fatal one that the broker sent, or 0 */
};

/* From REMOTE_OPTIONS; `tls` must not move. SSL_CTX_free() its context, even on false. */
bool remote_tls_load(struct remote_tls *tls, struct call *call);

/* Before each handshake. */
void remote_tls_expect(struct remote_tls *tls, const char *host);

/* False, with nothing written, if neither side has refused the other. */
bool remote_tls_explain(const struct remote_tls *tls, struct writer *why);
