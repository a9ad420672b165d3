#include "kernel/crypto/key_exchange.h"

#include <sodium/crypto_scalarmult_curve25519.h>
#include <sodium/utils.h>

#include "kernel/crypto/curve.h"
#include "kernel/crypto/ring.h"

void key_exchange_start(struct key_exchange *exchange, enum key_exchange_group group,
                        struct csprng *random)
{
    exchange->group = group;
    do {
        csprng_fill(random, BUFFER_OF(exchange->scalar));
    } while (group == GROUP_P256 && !curve_scalar_is_valid(KEY_P256, BYTES_OF(exchange->scalar)));
}

void key_exchange_write_share(struct writer *out, const struct key_exchange *exchange)
{
    if (exchange->group == GROUP_P256) {
        curve_write_public_point(out, KEY_P256, BYTES_OF(exchange->scalar));
        return;
    }
    uint8_t share[crypto_scalarmult_curve25519_BYTES];
    crypto_scalarmult_curve25519_base(share, exchange->scalar);
    write_bytes(out, BYTES_OF(share));
}

/* RFC 8446 7.4.2 forbids a result of all zeros, which libsodium refuses by itself. */
static bool finish_x25519(const uint8_t *scalar, const uint8_t *peer_share, uint8_t *secret)
{
#ifdef __x86_64__
    if (instructions_include(INSTRUCTIONS_ADX)) {
        x25519_scalar_mult_adx(secret, scalar, peer_share);
        return !sodium_is_zero(secret, KEY_EXCHANGE_SECRET_SIZE);
    }
#endif
    return crypto_scalarmult_curve25519(secret, scalar, peer_share) == 0;
}

bool key_exchange_finish(const struct key_exchange *exchange, struct bytes peer_share,
                         uint8_t secret[KEY_EXCHANGE_SECRET_SIZE])
{
    if (exchange->group == GROUP_P256) {
        return curve_shared_secret(KEY_P256, BYTES_OF(exchange->scalar), peer_share, secret);
    }
    return peer_share.size == crypto_scalarmult_curve25519_BYTES &&
           finish_x25519(exchange->scalar, peer_share.data, secret);
}
