#include "kernel/ops/nonce.h"

#include <inttypes.h>
#include <sodium/crypto_verify_16.h>

#include "cfgformat/text.h"
#include "kernel/crypto/hkdf.h"

enum {
    FIELDS_SIZE = 16,
    MAC_SIZE = CONTROL_NONCE_SIZE - FIELDS_SIZE
};

void nonces_init(struct nonces *nonces, struct csprng *random)
{
    *nonces = (struct nonces){0};
    csprng_fill(random, BUFFER_OF(nonces->key.bytes));
}

static struct digest mac_of(const struct nonces *nonces, uint64_t number, uint64_t given_ms,
                            struct bytes identity)
{
    uint8_t room[FIELDS_SIZE + CONFIG_MAX_IDENTITY_SIZE];
    struct writer text = writer_of(BUFFER_OF(room));
    write_be64(&text, number);
    write_be64(&text, given_ms);
    write_bytes(&text, identity);
    return hmac_of(BYTES_OF(nonces->key.bytes), writer_bytes(&text));
}

void nonce_write(struct writer *out, struct nonces *nonces, struct bytes identity, uint64_t now_ms)
{
    struct digest mac = mac_of(nonces, ++nonces->last_number, now_ms, identity);
    write_be64(out, nonces->last_number);
    write_be64(out, now_ms);
    write_bytes(out, bytes_at(mac.bytes, MAC_SIZE));
}

static bool note_as_spent(struct nonces *nonces, uint64_t number)
{
    uint64_t *lowest = nonces->spent;
    for (uint64_t *each = nonces->spent; each < nonces->spent + NONCES_REMEMBERED; each++) {
        if (*each == number) {
            return false;
        }
        lowest = *each < *lowest ? each : lowest;
    }
    if (number < *lowest) {
        return false;
    }
    *lowest = number;
    return true;
}

bool nonce_spend(struct nonces *nonces, struct bytes nonce, struct bytes identity, uint64_t now_ms,
                 uint64_t life_s, struct writer *why)
{
    struct reader in = reader_of(nonce);
    uint64_t number = read_be64(&in);
    uint64_t given_ms = read_be64(&in);
    struct bytes mac = read_bytes(&in, MAC_SIZE);
    struct digest expected = mac_of(nonces, number, given_ms, identity);
    if (!reader_done(&in) || crypto_verify_16(mac.data, expected.bytes) != 0) {
        return refuse(why, "the nonce is of another broker, boot or identity");
    }
    if (now_ms - given_ms > life_s * 1000) {
        return refuse(why, "the nonce is older than the %" PRIu64 " s of control.max_message_age_s",
                      life_s);
    }
    return note_as_spent(nonces, number) || refuse(why, "the nonce has been used");
}
