/* crypto_bench: the processor time of each operation, by each choice of code and by OpenSSL. */
#include <assert.h>
#include <math.h>
#include <openssl/ec.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <time.h>

#include "kernel/crypto/aead.h"
#include "kernel/crypto/crc32c.h"
#include "kernel/crypto/curve.h"
#include "kernel/crypto/key_exchange.h"
#include "kernel/crypto/p256_table.h"
#include "kernel/crypto/sha256.h"

enum {
    ROUNDS = 60,
    ROUND_US = 1500,
    SMALL_RECORD = 80,
    PAGE = 4096,
    LARGE_RECORD = 16384
};

/* One key of ours and one of OpenSSL's on a curve. Each exchanges with its own share. */
struct party {
    struct key_exchange exchange;
    uint8_t room[KEY_EXCHANGE_MAX_SHARE_SIZE];
    struct writer share;
    EVP_PKEY_CTX *generator;
    EVP_PKEY_CTX *deriver;
};

static struct party parties[2];
static struct csprng generator;
static struct hash hash;
static struct p256_table table;
static uint8_t text[LARGE_RECORD + AEAD_TAG_SIZE];
static uint8_t signatures[2][SIGNATURE_MAX_SIZE];
static size_t signature_sizes[2];
static EVP_PKEY_CTX *signer;
static EVP_PKEY_CTX *verifier;
static EVP_CIPHER_CTX *cipher;
static EVP_MD *digester;

static bool exchange(size_t group)
{
    struct key_exchange fresh;
    key_exchange_start(&fresh, group, &generator);
    struct writer share = writer_of(BUFFER_OF(text));
    key_exchange_write_share(&share, &fresh);
    return key_exchange_finish(&fresh, writer_bytes(&parties[group].share), text);
}

static bool exchange_by_openssl(size_t group)
{
    EVP_PKEY *fresh = NULL;
    size_t size = sizeof text;
    bool is_done = EVP_PKEY_keygen(parties[group].generator, &fresh) == 1 &&
                   EVP_PKEY_derive(parties[group].deriver, text, &size) == 1;
    EVP_PKEY_free(fresh);
    return is_done;
}

static bool sign(size_t unused __attribute__((unused)))
{
    struct writer out = writer_of(BUFFER_OF(signatures[0]));
    bool is_done = curve_sign(KEY_P256, BYTES_OF(parties[GROUP_P256].exchange.scalar), &hash, &out);
    signature_sizes[0] = out.size;
    return is_done;
}

static bool sign_by_openssl(size_t unused __attribute__((unused)))
{
    signature_sizes[1] = sizeof signatures[1];
    return EVP_PKEY_sign(signer, signatures[1], &signature_sizes[1], hash.room, DIGEST_SIZE) == 1;
}

static bool verify(size_t has_table)
{
    struct public_key key = {KEY_P256, .point = writer_bytes(&parties[GROUP_P256].share),
                             .table = has_table ? &table : NULL};
    return curve_verify(&key, &hash, bytes_at(signatures[0], signature_sizes[0]));
}

static bool verify_by_openssl(size_t unused __attribute__((unused)))
{
    return EVP_PKEY_verify(verifier, signatures[1], signature_sizes[1], hash.room, DIGEST_SIZE) ==
           1;
}

static bool fill_table(size_t unused __attribute__((unused)))
{
    return p256_table_fill(&table, writer_bytes(&parties[GROUP_P256].share));
}

static bool seal(size_t size)
{
    aead_seal(aead_fastest_engine(), &(struct aead_key){.cipher = AEAD_AES_128_GCM}, BYTES("five."),
              (struct buffer){text, size + AEAD_TAG_SIZE});
    return true;
}

/* OpenSSL keeps its key schedule, as it does for a connection. */
static bool seal_by_openssl(size_t size)
{
    int written;
    return EVP_EncryptInit_ex(cipher, NULL, NULL, NULL, hash.room) == 1 &&
           EVP_EncryptUpdate(cipher, NULL, &written, hash.room, 5) == 1 &&
           EVP_EncryptUpdate(cipher, text, &written, text, (int)size) == 1 &&
           EVP_EncryptFinal_ex(cipher, text + size, &written) == 1 &&
           EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_GET_TAG, AEAD_TAG_SIZE, text + size) == 1;
}

static bool digest(size_t size)
{
    text[0] = sha256_of(bytes_at(text, size)).bytes[0];
    return true;
}

static bool digest_by_openssl(size_t size)
{
    return EVP_Digest(text, size, text, NULL, digester, NULL) == 1;
}

static bool checksum(size_t size)
{
    text[0] = crc32c(0, bytes_at(text, size));
    return true;
}

static const struct row {
    const char *name;
    size_t argument;
    bool (*ours)(size_t argument);
    bool (*openssl)(size_t argument);
    bool needs_baseline;
} rows[] = {
    {"X25519: a new share and the secret", GROUP_X25519, exchange, exchange_by_openssl, false},
    {"P-256: the same", GROUP_P256, exchange, exchange_by_openssl, false},
    {"ECDSA P-256: signing", 0, sign, sign_by_openssl, false},
    {"Verifying", false, verify, verify_by_openssl, false},
    {"Making a key's table", 0, fill_table, NULL, true},
    {"Verifying with it", true, verify, NULL, true},
    {"AES-128-GCM: sealing 80 bytes", SMALL_RECORD, seal, seal_by_openssl, false},
    {"Sealing 16 KiB", LARGE_RECORD, seal, seal_by_openssl, false},
    {"SHA-256 of 4 KiB", PAGE, digest, digest_by_openssl, false},
    {"CRC-32C of 4 KiB", PAGE, checksum, NULL, false},
};

static EVP_PKEY *prepare_party(enum key_exchange_group group, EVP_PKEY *key)
{
    struct party *party = &parties[group];
    key_exchange_start(&party->exchange, group, &generator);
    party->share = writer_of(BUFFER_OF(party->room));
    key_exchange_write_share(&party->share, &party->exchange);
    party->generator = EVP_PKEY_CTX_new(key, NULL);
    party->deriver = EVP_PKEY_CTX_new(key, NULL);
    EVP_PKEY_keygen_init(party->generator);
    EVP_PKEY_derive_init(party->deriver);
    EVP_PKEY_derive_set_peer(party->deriver, key);
    return key;
}

/* A failure here fails the operation that depends on it. */
static void prepare(void)
{
    hash = hash_of(HASH_SHA256, BYTES("sample"));
    csprng_mix(&generator, hash_bytes(&hash));
    prepare_party(GROUP_X25519, EVP_PKEY_Q_keygen(NULL, NULL, "X25519"));
    EVP_PKEY *key = prepare_party(GROUP_P256, EVP_EC_gen("P-256"));
    signer = EVP_PKEY_CTX_new(key, NULL);
    verifier = EVP_PKEY_CTX_new(key, NULL);
    EVP_PKEY_sign_init(signer);
    EVP_PKEY_verify_init(verifier);
    cipher = EVP_CIPHER_CTX_new();
    EVP_EncryptInit_ex(cipher, EVP_aes_128_gcm(), NULL, hash.room, NULL);
    digester = EVP_MD_fetch(NULL, "SHA256", NULL);
}

static double processor_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e6 * (double)now.tv_sec + (double)now.tv_nsec / 1e3;
}

static double cost_us(bool (*operation)(size_t argument), size_t argument)
{
    double start = processor_us();
    size_t calls = 0;
    for (size_t batch = 1; processor_us() - start < ROUND_US; batch *= 2) {
        for (size_t i = 0; i < batch; i++, calls++) {
            bool is_done = operation(argument);
            assert(is_done);
        }
    }
    return (processor_us() - start) / (double)calls;
}

/* The columns take turns, and the best round of each counts. */
static void print_row(const struct row *row)
{
    const unsigned sets[] = {0, INSTRUCTIONS_BASELINE, instructions_present()};
    double best[] = {NAN, NAN, NAN, NAN};
    for (size_t round = 0; round < ROUNDS; round++) {
        for (size_t i = row->needs_baseline; i < COUNT_OF(sets); i++) {
            instructions_use(sets[i]);
            best[i] = fmin(best[i], cost_us(row->ours, row->argument));
        }
        if (row->openssl != NULL) {
            best[COUNT_OF(sets)] = fmin(best[COUNT_OF(sets)], cost_us(row->openssl, row->argument));
        }
    }
    printf("| %s |", row->name);
    for (size_t i = 0; i < COUNT_OF(best); i++) {
        printf(isnan(best[i]) ? " |" : best[i] < 10 ? " %.2f |" : " %.0f |", best[i]);
    }
    putchar('\n');
}

int main(void)
{
    prepare();
    puts("| µs | Portable | Baseline | All instructions | OpenSSL |\n|---|---|---|---|---|");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        print_row(&rows[i]);
    }
    return 0;
}
