/* Whether a client's certificates admit it, and as whom. Nothing here needs a heap or a clock. */
#pragma once

#include "kernel/tls/chain.h"
#include "kernel/tls/protocol.h"

struct tls_identity {
    uint8_t size;
    uint8_t text[CONFIG_MAX_IDENTITY_SIZE];
};

struct tls_admission {
    struct tls_identity identity; /* empty for a client without a certificate */
    struct chain_path path;       /* with is_bootstrap */
};

/* What a server keeps of one configuration's CAs. */
struct tls_issuers {
    struct certificate *anchors; /* each chain_parse_anchor(), in order */
    struct key_tables *tables;
};

/*
 * The handshake's verdict on a chain of DER certificates, the client's own first, at `now` in Unix
 * seconds. An empty chain is a client that shows none. `issuers` only saves time, and may be NULL.
 *
 * ALERT_NONE if the client is admitted. Otherwise `why` has the line for the log, in which the
 * client's text is not yet escaped.
 */
enum tls_alert tls_admit(const struct config *config, const struct tls_issuers *issuers,
                         struct config_list chain, int64_t now, struct tls_admission *admission,
                         struct writer *why);

/* `field` is tls.identity_field. The certificate must have exactly one such name. */
bool tls_identity_of(const struct certificate *leaf, uint64_t field, struct tls_identity *identity,
                     struct writer *why);
