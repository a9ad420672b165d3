/*
 * Nonces that hold on one broker, until it restarts, for one identity and one command.
 *
 * A nonce carries its own number, time and MAC, so giving one out leaves no trace. Only spending
 * one does, and that takes the control key: a listed identity alone cannot spoil another's nonce.
 */
#pragma once

#include "kernel/crypto/csprng.h"
#include "kernel/ops/control_message.h"

enum {
    NONCES_REMEMBERED = 64
};

struct nonces {
    struct digest key;
    uint64_t last_number;
    uint64_t spent[NONCES_REMEMBERED]; /* the highest; a number below them all counts as spent */
};

void nonces_init(struct nonces *nonces, struct csprng *random);
void nonce_write(struct writer *out, struct nonces *nonces, struct bytes identity, uint64_t now_ms);

/* For a request whose signature holds. */
bool nonce_spend(struct nonces *nonces, struct bytes nonce, struct bytes identity, uint64_t now_ms,
                 uint64_t life_s, struct writer *why);
