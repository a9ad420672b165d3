/*
 * timing_bench [SECONDS [portable|baseline]]: does the time of an operation depend on its secret?
 *
 * The method is dudect's (Reparaz, Balasch and Verbauwhede, "Dude, is my code constant time?").
 * Calls with one fixed secret and with random ones are timed, and Student's t compares them. Unlike
 * there they come in pairs, each in a random order, because a shared machine's speed drifts.
 * It exits with 1 if an operation leaks, or if a control that must leak is not seen to.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "kernel/crypto/aead.h"
#include "kernel/crypto/curve.h"
#include "kernel/crypto/hkdf.h"
#include "kernel/crypto/key_exchange.h"
#include "kernel/crypto/p256_point.h"
#include "tests/unit/dice.h"

enum {
    PAIRS = 500, /* in a batch */
    SECRET_SIZE = 32,
    TEXT_SIZE = 75,
    LEAKING_T = 10 /* dudect's bound */
};

/* The widest gaps come from interruptions. Each test caps a batch's at one of these quantiles. */
static const unsigned caps_percent[] = {10, 30, 50, 70, 90};

struct call {
    uint8_t secret[SECRET_SIZE];
    uint8_t public_part[SECRET_SIZE]; /* random in both classes */
};

/* As a scalar it is 1, so all its windows but one are zero. As a tag it is right but for the end.
 */
static const uint8_t fixed_secret[SECRET_SIZE] = {[SECRET_SIZE - 1] = 1};
static uint8_t peer_point[P256_POINT_SIZE];
static uint8_t output[2 * TEXT_SIZE];
static uint8_t sealed[TEXT_SIZE + AEAD_TAG_SIZE];
static const struct aead_key sealing_key = {.cipher = AEAD_AES_128_GCM};

static void p256_share(const struct call *call)
{
    struct writer out = writer_of(BUFFER_OF(output));
    curve_write_public_point(&out, KEY_P256, BYTES_OF(call->secret));
}

static void p256_secret(const struct call *call)
{
    curve_shared_secret(KEY_P256, BYTES_OF(call->secret), BYTES_OF(peer_point), output);
}

static void p256_signature(const struct call *call)
{
    struct hash hash = {.algorithm = HASH_SHA256};
    memcpy(hash.room, call->public_part, SECRET_SIZE);
    struct writer out = writer_of(BUFFER_OF(output));
    curve_sign(KEY_P256, BYTES_OF(call->secret), &hash, &out);
}

static void p256_inverse(const struct call *call)
{
    struct p256_number nonce = p256_number_read(BYTES_OF(call->secret));
    p256_invert(&nonce, &p256_order);
}

static struct key_exchange x25519_of(const struct call *call)
{
    struct key_exchange exchange = {.group = GROUP_X25519};
    memcpy(exchange.scalar, call->secret, SECRET_SIZE);
    return exchange;
}

static void x25519_share(const struct call *call)
{
    struct key_exchange exchange = x25519_of(call);
    struct writer out = writer_of(BUFFER_OF(output));
    key_exchange_write_share(&out, &exchange);
}

static void x25519_secret(const struct call *call)
{
    struct key_exchange exchange = x25519_of(call);
    key_exchange_finish(&exchange, BYTES_OF(call->public_part), output);
}

static void hmac(const struct call *call)
{
    hmac_of(BYTES_OF(call->secret), BYTES_OF(call->public_part));
}

static void gcm_seal(const struct call *call)
{
    struct aead_key key = {.cipher = AEAD_AES_128_GCM};
    memcpy(key.key, call->secret, SECRET_SIZE);
    memcpy(output, call->secret, SECRET_SIZE);
    aead_seal(aead_fastest_engine(), &key, BYTES("head"), (struct buffer){output, sizeof sealed});
}

static void gcm_refusal(const struct call *call)
{
    memcpy(output, sealed, sizeof sealed);
    for (size_t i = 0; i < AEAD_TAG_SIZE; i++) {
        output[TEXT_SIZE + i] ^= call->secret[SECRET_SIZE - AEAD_TAG_SIZE + i];
    }
    aead_open(aead_fastest_engine(), &sealing_key, BYTES(""),
              (struct buffer){output, sizeof sealed});
}

static void gcm_refusal_at_first_difference(const struct call *call)
{
    gcm_refusal(call);
    const volatile uint8_t *tag = output + TEXT_SIZE;
    for (size_t i = 0; i < AEAD_TAG_SIZE && tag[i] == sealed[TEXT_SIZE + i]; i++) {
    }
}

/* It adds one point operation to about 300. */
static void p256_secret_with_a_branch(const struct call *call)
{
    p256_secret(call);
    struct p256_jacobian point = {p256_prime.one, p256_prime.one, p256_prime.one};
    if (call->secret[SECRET_SIZE / 2] != 0) {
        p256_point_double(&point, &point);
    }
}

static const struct operation {
    const char *name;
    void (*run)(const struct call *call);
    bool must_leak;
} operations[] = {
    {"P-256: a share, or a nonce's point", p256_share, false},
    {"P-256: the shared secret", p256_secret, false},
    {"P-256: a signature, by the key", p256_signature, false},
    {"P-256: a nonce's inverse", p256_inverse, false},
    {"X25519: a share", x25519_share, false},
    {"X25519: the shared secret", x25519_secret, false},
    {"HMAC-SHA-256, by the key", hmac, false},
    {"AES-GCM: sealing, by key and text", gcm_seal, false},
    {"AES-GCM: refusing, by the tag", gcm_refusal, false},
    {"Control: the tag is compared up to its first difference", gcm_refusal_at_first_difference,
     true},
    {"Control: one doubling in P-256 depends on the scalar", p256_secret_with_a_branch, true},
};

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static int compare_widths(const void *a, const void *b)
{
    double difference = fabs(*(const double *)a) - fabs(*(const double *)b);
    return (difference > 0) - (difference < 0);
}

/* For each pair, how much longer the fixed secret took. No input is made between the calls. */
static void time_batch(const struct operation *operation, struct dice *dice, double *gaps_ns)
{
    static struct call calls[2 * PAIRS];
    static int64_t times_ns[2 * PAIRS];
    bool is_fixed_second[PAIRS];
    dice_fill(dice, BUFFER_OF(calls));
    for (size_t pair = 0; pair < PAIRS; pair++) {
        is_fixed_second[pair] = dice_percent(dice, 50);
        memcpy(calls[2 * pair + is_fixed_second[pair]].secret, fixed_secret, SECRET_SIZE);
        calls[2 * pair + !is_fixed_second[pair]].secret[0] &= 0x7f; /* below the order */
    }
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        int64_t start = now_ns();
        operation->run(&calls[i]);
        times_ns[i] = now_ns() - start;
    }
    for (size_t pair = 0; pair < PAIRS; pair++) {
        gaps_ns[pair] = (double)(times_ns[2 * pair + is_fixed_second[pair]] -
                                 times_ns[2 * pair + !is_fixed_second[pair]]);
    }
}

struct moments {
    double sum, sum_of_squares;
};

static void add_batch(struct moments *tests, double *gaps_ns)
{
    qsort(gaps_ns, PAIRS, sizeof *gaps_ns, compare_widths);
    for (size_t test = 0; test < COUNT_OF(caps_percent); test++) {
        double cap = fmax(1, fabs(gaps_ns[PAIRS * caps_percent[test] / 100]));
        for (size_t pair = 0; pair < PAIRS; pair++) {
            double gap = fmax(-1, fmin(gaps_ns[pair] / cap, 1));
            tests[test].sum += gap;
            tests[test].sum_of_squares += gap * gap;
        }
    }
}

static double t_of(struct moments test, double count)
{
    double mean = test.sum / count;
    return fabs(mean) / sqrt((test.sum_of_squares / count - mean * mean) / (count - 1));
}

static bool behaves_as_it_must(const struct operation *operation, double seconds)
{
    struct moments tests[COUNT_OF(caps_percent)] = {0};
    struct dice dice = {(uint64_t)now_ns()};
    size_t pairs = 0;
    for (clock_t start = clock(); (double)(clock() - start) < seconds * CLOCKS_PER_SEC;) {
        double gaps_ns[PAIRS];
        time_batch(operation, &dice, gaps_ns);
        add_batch(tests, gaps_ns);
        pairs += PAIRS;
    }
    double largest = 0;
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        largest = fmax(largest, t_of(tests[i], (double)pairs));
    }
    bool leaks = largest > LEAKING_T;
    printf("| %s | %zu | %.1f | %s |\n", operation->name, pairs, largest,
           leaks ? "leaks" : "none seen");
    fflush(stdout);
    return leaks == operation->must_leak;
}

int main(int count, char **arguments)
{
    double seconds = count > 1 ? strtod(arguments[1], NULL) : 10;
    bool is_portable = count > 2 && strcmp(arguments[2], "portable") == 0;
    bool is_baseline = count > 2 && strcmp(arguments[2], "baseline") == 0;
    if (!(seconds > 0) || count > 2 + (is_portable || is_baseline)) {
        fputs("usage: timing_bench [SECONDS [portable|baseline]]\n", stderr);
        return 2;
    }
    instructions_use(is_portable   ? 0
                     : is_baseline ? INSTRUCTIONS_BASELINE
                                   : instructions_present());
    struct writer point = writer_of(BUFFER_OF(peer_point));
    curve_write_public_point(&point, KEY_P256, BYTES("any scalar"));
    aead_seal(aead_fastest_engine(), &sealing_key, BYTES(""), BUFFER_OF(sealed));

    puts("| Operation | Pairs | Largest t | Leak |\n|---|---|---|---|");
    bool is_as_expected = true;
    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        is_as_expected &= behaves_as_it_must(&operations[i], seconds);
    }
    return !is_as_expected;
}
