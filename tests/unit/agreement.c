#include "tests/unit/agreement.h"

#include "kernel/crypto/aead.h"
#include "kernel/crypto/crc32c.h"
#include "kernel/crypto/curve.h"
#include "kernel/crypto/hkdf.h"
#include "kernel/crypto/key_exchange.h"
#include "kernel/crypto/p256_table.h"
#include "kernel/crypto/sha256.h"
#include "tests/unit/dice.h"
#include "tests/unit/instruction_sets.h"

enum {
    SIZES_IN_ROUND = 40, /* so the first rounds leave out no size up to 320 */
    LONGEST = 2048,
    MOST_MISALIGNMENT = 16,
    ANSWERS_SIZE = 24 << 10
};

/* An exercise writes all its results. */
struct exercise {
    uint64_t round;
    struct dice dice;
    struct writer answers;
};

static struct buffer random_text(struct exercise *exercise, size_t index, size_t extra)
{
    static uint8_t room[MOST_MISALIGNMENT + LONGEST + AEAD_TAG_SIZE];
    size_t size = index == SIZES_IN_ROUND
                      ? dice_below(&exercise->dice, LONGEST)
                      : exercise->round % AGREEMENT_ROUNDS * SIZES_IN_ROUND + index;
    struct buffer text = {room + dice_below(&exercise->dice, MOST_MISALIGNMENT), size + extra};
    dice_fill(&exercise->dice, text);
    return text;
}

static void write_digest(struct exercise *exercise, struct digest digest)
{
    write_bytes(&exercise->answers, BYTES_OF(digest.bytes));
}

static void exercise_sums(struct exercise *exercise)
{
    for (size_t i = 0; i <= SIZES_IN_ROUND; i++) {
        struct bytes text = bytes_of_buffer(random_text(exercise, i, 0));
        struct bytes head = bytes_head(text, dice_below(&exercise->dice, max_of(text.size, 1)));
        struct bytes tail = bytes_after(text, head.size);
        write_digest(exercise, sha256_of(text));
        write_digest(exercise, hmac_of(head, tail));
        write_be32(&exercise->answers, crc32c(crc32c(0, head), tail));
    }
}

static void exercise_gcm(struct exercise *exercise)
{
    const struct aead_engine *engine = aead_fastest_engine();
    for (size_t i = 0; i <= SIZES_IN_ROUND; i++) {
        struct aead_key key = {
            dice_percent(&exercise->dice, 50) ? AEAD_AES_128_GCM : AEAD_AES_256_GCM, .key = {0}};
        uint8_t room[5 * AES_BLOCK_SIZE];
        dice_fill(&exercise->dice, BUFFER_OF(key.key));
        dice_fill(&exercise->dice, BUFFER_OF(key.nonce));
        dice_fill(&exercise->dice, BUFFER_OF(room));
        struct bytes associated = bytes_at(room, dice_below(&exercise->dice, sizeof room));
        struct buffer message = random_text(exercise, i, AEAD_TAG_SIZE);
        aead_seal(engine, &key, associated, message);
        write_bytes(&exercise->answers, bytes_of_buffer(message));

        message.data[dice_below(&exercise->dice, max_of(message.size, 1))] ^= i % 4 == 1;
        write_u8(&exercise->answers, aead_open(engine, &key, associated, message));
        write_be32(&exercise->answers, crc32c(0, bytes_of_buffer(message)));
    }
}

static void write_secret(struct exercise *exercise, const struct key_exchange *exchange,
                         struct bytes share)
{
    uint8_t secret[KEY_EXCHANGE_SECRET_SIZE];
    bool is_valid = key_exchange_finish(exchange, share, secret);
    write_prefixed(&exercise->answers, 1, bytes_at(secret, is_valid ? sizeof secret : 0));
}

/* Any 32 bytes are a share. The prime less 1 is of small order, and the 18 after it unreduced. */
static void exercise_x25519(struct exercise *exercise)
{
    struct key_exchange exchange = {.group = GROUP_X25519};
    uint8_t share[KEY_EXCHANGE_SECRET_SIZE];
    dice_fill(&exercise->dice, BUFFER_OF(exchange.scalar));
    dice_fill(&exercise->dice, BUFFER_OF(share));
    write_secret(exercise, &exchange, BYTES_OF(share));
    memset(share, 0xff, sizeof share);
    share[0] = 0xec + exercise->round % 20;
    write_secret(exercise, &exchange, BYTES_OF(share));
}

/* By turns random, tiny, just below the order, and with few bits. */
static void choose_scalar(struct exercise *exercise, uint8_t *scalar)
{
    struct p256_number number = {0};
    uint64_t small = 1 + exercise->round / 4 % 64;
    if (exercise->round % 4 == 0) {
        dice_fill(&exercise->dice, BUFFER_OF(number.limbs));
    } else if (exercise->round % 4 == 1) {
        number.limbs[0] = small;
    } else if (exercise->round % 4 == 2) {
        number = p256_order.value;
        number.limbs[0] -= small;
    } else {
        for (size_t i = 0; i < P256_LIMBS; i++) {
            number.limbs[i] = UINT64_C(1) << dice_below(&exercise->dice, 64);
        }
    }
    p256_number_store(scalar, &number);
}

static void spoil_point(struct exercise *exercise, uint8_t *point)
{
    if (exercise->round % 4 == 0) {
        memset(point + 1, 0, 2 * P256_SIZE);
    } else if (exercise->round % 4 == 1) {
        p256_number_store(point + 1, &p256_prime.value);
    } else {
        point[dice_below(&exercise->dice, P256_POINT_SIZE)] ^= 1 << dice_below(&exercise->dice, 8);
    }
}

static void exercise_p256(struct exercise *exercise)
{
    static struct p256_table table;
    struct key_exchange own = {.group = GROUP_P256};
    choose_scalar(exercise, own.scalar);
    uint8_t point[P256_POINT_SIZE];
    struct writer share = writer_of(BUFFER_OF(point));
    key_exchange_write_share(&share, &own);
    write_bytes(&exercise->answers, BYTES_OF(point));
    write_secret(exercise, &own, BYTES_OF(point));

    struct hash hash = {.algorithm = exercise->round % 3};
    dice_fill(&exercise->dice, BUFFER_OF(hash.room));
    memset(hash.room, 0xff, exercise->round % 2 * 8); /* beyond the order */
    size_t start = exercise->answers.size;
    curve_sign(KEY_P256, BYTES_OF(own.scalar), &hash, &exercise->answers);
    struct bytes signature = bytes_after(writer_bytes(&exercise->answers), start);
    struct public_key key = {KEY_P256, .point = BYTES_OF(point)};
    if (exercise->round / 4 % 2 == 1 && instructions_include(INSTRUCTIONS_BASELINE) &&
        p256_table_fill(&table, key.point)) {
        key.table = &table;
    }
    write_u8(&exercise->answers, curve_verify(&key, &hash, signature));
    hash.room[P256_SIZE - 1] ^= 1;
    write_u8(&exercise->answers, curve_verify(&key, &hash, signature));

    spoil_point(exercise, point);
    write_secret(exercise, &own, BYTES_OF(point));
}

static bool agrees(void (*run)(struct exercise *exercise), uint64_t round)
{
    static uint8_t rooms[2][ANSWERS_SIZE];
    struct bytes portable = {0};
    bool is_same = true;
    INSTRUCTION_SETS_FOR_EACH (set) {
        bool is_portable = instructions_in_use == 0;
        struct exercise exercise = {round, {round}, writer_of(BUFFER_OF(rooms[is_portable]))};
        run(&exercise);
        if (is_portable) {
            portable = writer_bytes(&exercise.answers);
        }
        is_same &= writer_ok(&exercise.answers) && portable.size > 0 &&
                   bytes_equal(writer_bytes(&exercise.answers), portable);
    }
    return is_same;
}

const char *agreement_check(uint64_t round)
{
    return !agrees(exercise_sums, round)     ? "SHA-256 or CRC-32C"
           : !agrees(exercise_gcm, round)    ? "AES-GCM"
           : !agrees(exercise_x25519, round) ? "X25519"
           : !agrees(exercise_p256, round)   ? "P-256"
                                             : NULL;
}
