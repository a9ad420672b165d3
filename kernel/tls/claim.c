/* Who the client says it is, from its certificates until the handshake has proved it. */
#include "kernel/tls/engine.h"

static struct bytes keep(struct writer *room, struct bytes part)
{
    size_t start = room->size;
    write_bytes(room, part);
    return bytes_after(writer_bytes(room), start);
}

static struct tls_claim *claim_with(struct heap *heap, const struct public_key *key)
{
    size_t size = key->point.size + key->modulus.size + key->exponent.size;
    struct tls_claim *claim = heap_allocate(heap, sizeof *claim + size);
    if (claim != NULL) {
        struct writer room = writer_of((struct buffer){claim->key_room, size});
        claim->key.type = key->type;
        claim->key.point = keep(&room, key->point);
        claim->key.modulus = keep(&room, key->modulus);
        claim->key.exponent = keep(&room, key->exponent);
    }
    return claim;
}

bool tls_claim(struct tls_step *step, struct config_list chain)
{
    struct tls_server *server = step->server;
    struct tls_admission admission;
    step->alert = tls_admit(server->config, &server->parts.issuers, chain, server->clock->unix_s,
                            &admission, &step->why);
    if (step->alert != ALERT_NONE) {
        step->event = TLS_FAILED;
        return false;
    }
    struct certificate leaf = {0};
    if (chain.count > 0) {
        certificate_parse(chain.items[0], &leaf);
    }
    struct tls_claim *claim = step->pending.handshake->claim = claim_with(server->heap, &leaf.key);
    if (claim == NULL) {
        return tls_fail_for_memory(step);
    }
    claim->admission = admission;
    claim->terms = standing_terms(server);
    return true;
}

bool tls_fail_for_signature(struct tls_step *step)
{
    const struct tls_identity *identity = &step->pending.handshake->claim->admission.identity;
    return tls_fail(step, ALERT_DECRYPT_ERROR,
                    "the client does not hold the key of its certificate for %.*s: its signature "
                    "is wrong",
                    BYTES_ARG(bytes_at(identity->text, identity->size)));
}

bool tls_confirm_claim(struct tls_step *step)
{
    const struct tls_server *server = step->server;
    const struct tls_claim *claim = step->pending.handshake->claim;
    bool is_too_old =
        step->connection->is_tls12 && server->config->tls_min_version != CONFIG_MIN_VERSION_1_2;
    const struct config_key *key =
        is_too_old ? CONFIG_KEY(tls_min_version)
                   : standing_bars(server, &claim->admission.path, claim->terms);
    return key == NULL ||
           tls_fail(step, ALERT_BAD_CERTIFICATE,
                    "%s has changed during the handshake, and shuts it out", key->name);
}

void tls_establish(struct tls_step *step)
{
    struct tls_handshake *handshake = step->pending.handshake;
    step->server->admission = handshake->claim->admission;
    standing_note(step->server, step->connection, &handshake->claim->admission.path);
    step->is_resumed = handshake->is_resumed;
    tls_drop_handshake(&step->pending, step->server->heap);
    step->connection->stage = STAGE_OPEN;
    step->event = TLS_ESTABLISHED;
}
