/*
 * Resumption by ticket (RFC 8446 2.2), always with a new key exchange. A ticket that will not do is
 * passed over, and the full handshake then says what is wrong with the certificate, if anything is.
 */
#include <sodium/crypto_verify_32.h>

#include "kernel/tls/flight.h"

enum {
    MAX_TICKETS_TRIED = 4,
    PROOF_LIFETIME_S = 7 * 24 * 3600, /* 4.6.1: a chain of resumptions should end */
};

static void add_list(struct transcript *hash, struct config_list list)
{
    transcript_add(hash, bytes_at(&list.count, sizeof list.count));
    for (size_t i = 0; i < list.count; i++) {
        transcript_add(hash, list.items[i]);
    }
}

/*
 * A ticket has no room for certificates, so their path cannot be sought again. While these settings
 * stay, the search would end the same; so a ticket opens under no others.
 */
struct digest tls_trust_digest(const struct config *config)
{
    const uint8_t choices[] = {config->tls_identity_field, config->tls_client_auth};
    struct transcript hash;
    transcript_start(&hash);
    transcript_add(&hash, BYTES_OF(choices));
    add_list(&hash, config->trust_operational);
    add_list(&hash, config->trust_bootstrap);
    return transcript_hash(&hash);
}

/* For how many more seconds the client may resume. */
static uint64_t time_left(const struct tls_server *server, const struct ticket *ticket)
{
    const struct clock *clock = server->clock;
    uint64_t age_s = (clock->now_ms - min_of(ticket->proved_at_ms, clock->now_ms)) / 1000;
    int64_t not_after = ticket->admission.path.not_after;
    if (age_s >= PROOF_LIFETIME_S || clock->unix_s >= not_after) {
        return 0;
    }
    return min_of(PROOF_LIFETIME_S - age_s, (uint64_t)not_after - (uint64_t)clock->unix_s);
}

static bool is_good(const struct tls_server *server, struct bytes sealed, struct ticket *ticket)
{
    struct chain_policy policy =
        chain_policy_of(server->config, server->parts.issuers.anchors, server->clock->unix_s);
    return ticket_open(&server->ticket_keys, BYTES_OF(server->trust.bytes), sealed, ticket) &&
           time_left(server, ticket) > 0 && chain_path_stands(&policy, &ticket->admission.path);
}

/* 4.2.11.2: the binder covers the ClientHello up to the list of binders, which ends it. */
static bool check_binder(struct tls_step *step, struct bytes message, struct bytes binders,
                         struct bytes binder, const struct digest *psk)
{
    struct transcript partial = step->pending.handshake->transcript;
    transcript_add(&partial, bytes_head(message, message.size - 2 - binders.size));
    struct digest expected = key_schedule_binder(psk, &partial);
    return (binder.size == DIGEST_SIZE && crypto_verify_32(binder.data, expected.bytes) == 0) ||
           tls_fail(step, ALERT_DECRYPT_ERROR, "the client does not hold the key of its ticket");
}

static bool adopt(struct tls_step *step, const struct ticket *ticket)
{
    struct tls_handshake *handshake = step->pending.handshake;
    handshake->claim = heap_allocate(step->server->heap, sizeof *handshake->claim);
    if (handshake->claim == NULL) {
        return tls_fail_for_memory(step);
    }
    handshake->claim->admission = ticket->admission;
    handshake->claim->terms = standing_terms(step->server);
    handshake->proved_at_ms = ticket->proved_at_ms;
    handshake->is_resumed = true;
    return true;
}

bool tls_try_resumption(struct tls_step *step, struct bytes message, struct tls_choice *choice,
                        struct ticket *ticket)
{
    struct tls_handshake *handshake = step->pending.handshake;
    const struct client_hello *hello = &choice->hello;
    handshake->proved_at_ms = step->server->clock->now_ms;
    handshake->wants_ticket = step->server->config->tls_resumption &&
                              bytes_contain(hello->psk_modes, TLS_PSK_WITH_KEY_EXCHANGE);
    if (!handshake->wants_ticket) {
        return true;
    }
    struct reader identities = reader_of(hello->psk_identities);
    struct reader binders = reader_of(hello->psk_binders);
    for (unsigned i = 0; i < MAX_TICKETS_TRIED && reader_more(&identities); i++) {
        struct bytes sealed = read_prefixed(&identities, 2);
        read_be32(&identities); /* its age, which matters only for early data */
        struct bytes binder = read_prefixed(&binders, 1);
        if (is_good(step->server, sealed, ticket)) {
            choice->ticket_index = i;
            return check_binder(step, message, hello->psk_binders, binder, &ticket->psk) &&
                   adopt(step, ticket);
        }
    }
    return true;
}

/* 4.6.1. A connection gets one ticket, so its nonce can be empty. */
static void write_ticket(struct flight *flight, struct tls_server *server,
                         const struct ticket *ticket)
{
    struct writer *out = flight_begin_message(flight, TLS_NEW_SESSION_TICKET);
    write_be32(out, min_of(time_left(server, ticket), TICKET_LIFETIME_S));
    write_be32(out, (uint32_t)csprng_u64(server->random)); /* ticket_age_add */
    write_prefixed(out, 1, BYTES(""));
    struct length_prefix length = write_length_begin(out, 2);
    ticket_seal(&server->ticket_keys, BYTES_OF(server->trust.bytes), ticket, server->random, out);
    write_length_end(out, length);
    write_prefixed(out, 2, BYTES("")); /* extensions */
    flight_end_message(flight);
}

void tls_send_ticket(struct tls_step *step)
{
    struct tls_handshake *handshake = step->pending.handshake;
    struct ticket ticket = {
        .proved_at_ms = handshake->proved_at_ms,
        .admission = handshake->claim->admission,
    };
    if (handshake->wants_ticket && time_left(step->server, &ticket) > 0) {
        key_schedule_resumption_psk(&handshake->master_secret, &handshake->transcript, &ticket.psk);
        struct flight flight = flight_of(step);
        write_ticket(&flight, step->server, &ticket);
        flight_send(step, writer_bytes(&flight.out));
        wipe(&ticket.psk, sizeof ticket.psk);
    }
}
