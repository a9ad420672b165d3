/*
 * timing_bench [SECONDS [portable|baseline]]: does the time of an operation depend on its secret?
 *
 * The method is dudect's (Reparaz, Balasch and Verbauwhede, "Dude, is my code constant time?").
 * Calls with one fixed secret and with random ones are shuffled, and Welch's t compares their
 * times. It exits with 1 if an operation leaks, or if a control that must leak is not seen to.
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
    BATCH_SIZE = 1000,
    SECRET_SIZE = 32,
    TEXT_SIZE = 75,
    LEAKING_T = 10 /* dudect's bound */
};

/* The slowest calls were interrupted. Each test caps a batch's times at one of these quantiles. */
static const unsigned caps_per_mille[] = {100, 300, 500, 700, 900, 990};

struct call {
    uint8_t secret[SECRET_SIZE];
    uint8_t public_part[SECRET_SIZE]; /* random in both classes */
    bool is_fixed;
    double ns;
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

static int compare_times(const void *a, const void *b)
{
    double difference = *(const double *)a - *(const double *)b;
    return (difference > 0) - (difference < 0);
}

/* All input is ready before the first call, so that making it is no part of any time. */
static void time_batch(const struct operation *operation, struct dice *dice, struct call *calls)
{
    for (struct call *call = calls; call < calls + BATCH_SIZE; call++) {
        dice_fill(dice, BUFFER_OF(call->secret));
        dice_fill(dice, BUFFER_OF(call->public_part));
        call->secret[0] &= 0x7f; /* below the order */
        call->is_fixed = dice_percent(dice, 50);
        if (call->is_fixed) {
            memcpy(call->secret, fixed_secret, SECRET_SIZE);
        }
    }
    for (struct call *call = calls; call < calls + BATCH_SIZE; call++) {
        int64_t start = now_ns();
        operation->run(call);
        call->ns = (double)(now_ns() - start);
    }
}

struct moments {
    double count, sum, sum_of_squares;
};

/* Times count from the batch's median, since a shared machine's speed drifts. */
static void add_batch(struct moments tests[][2], const struct call *calls)
{
    double sorted[BATCH_SIZE];
    for (size_t i = 0; i < BATCH_SIZE; i++) {
        sorted[i] = calls[i].ns;
    }
    qsort(sorted, BATCH_SIZE, sizeof *sorted, compare_times);
    for (size_t test = 0; test < COUNT_OF(caps_per_mille); test++) {
        double longest = sorted[BATCH_SIZE * caps_per_mille[test] / 1000];
        for (const struct call *call = calls; call < calls + BATCH_SIZE; call++) {
            struct moments *class = &tests[test][call->is_fixed];
            double ns = fmin(call->ns, longest) - sorted[BATCH_SIZE / 2];
            *class = (struct moments){class->count + 1, class->sum + ns,
                                      class->sum_of_squares + ns * ns};
        }
    }
}

static double mean_of(const struct moments *class)
{
    return class->sum / class->count;
}

static double variance_of_mean(const struct moments *class)
{
    return (class->sum_of_squares / class->count - pow(mean_of(class), 2)) / (class->count - 1);
}

static bool behaves_as_it_must(const struct operation *operation, double seconds)
{
    static struct call calls[BATCH_SIZE];
    struct moments tests[COUNT_OF(caps_per_mille)][2] = {0};
    struct dice dice = {(uint64_t)now_ns()};
    for (clock_t start = clock(); (double)(clock() - start) < seconds * CLOCKS_PER_SEC;) {
        time_batch(operation, &dice, calls);
        add_batch(tests, calls);
    }
    double largest = 0;
    double gap_ns = 0;
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        double gap = fabs(mean_of(&tests[i][0]) - mean_of(&tests[i][1]));
        double t = gap / sqrt(variance_of_mean(&tests[i][0]) + variance_of_mean(&tests[i][1]));
        if (t > largest) {
            largest = t;
            gap_ns = gap;
        }
    }
    bool leaks = largest > LEAKING_T;
    printf("| %s | %.0f | %.1f | %.2f | %s |\n", operation->name,
           tests[0][0].count + tests[0][1].count, largest, gap_ns, leaks ? "leaks" : "none seen");
    fflush(stdout);
    return leaks == operation->must_leak;
}

int main(int count, char **arguments)
{
    double seconds = count > 1 ? strtod(arguments[1], NULL) : 5;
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

    puts("| Operation | Calls | Largest t | Its gap, ns | Leak |\n|---|---|---|---|---|");
    bool is_as_expected = true;
    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        is_as_expected &= behaves_as_it_must(&operations[i], seconds);
    }
    return !is_as_expected;
}
