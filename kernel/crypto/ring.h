/*
 * What we call of ring 0.17.14, which declares most of it only in Rust. Assembly has no kCFI type,
 * so none of it may be called through a pointer. Each group names the instructions that it needs.
 */
#pragma once

#include <ring_core_generated/prefix_symbols.h>

#include "kernel/base/instructions.h"

/* ---- INSTRUCTIONS_BASELINE: P-256. It uses ADX and AVX2 by itself, if they are in use. ---- */

enum {
    P256_LIMBS = 4
};

/* The least significant limb comes first. */
struct p256_number {
    uint64_t limbs[P256_LIMBS];
};

/* Coordinates are times 2^256: Montgomery's form. */
struct p256_affine {
    struct p256_number x, y;
};

/* (x / z^2, y / z^3), or the point at infinity if z is 0. */
struct p256_jacobian {
    struct p256_number x, y, z;
};

/* a * b / 2^256, modulo the prime and modulo the order. Inputs are reduced, and may be `out`. */
void p256_mul_mont(struct p256_number *out, const struct p256_number *a,
                   const struct p256_number *b);
void p256_sqr_mont(struct p256_number *out, const struct p256_number *a);
void p256_scalar_mul_mont(struct p256_number *out, const struct p256_number *a,
                          const struct p256_number *b);
void p256_scalar_sqr_rep_mont(struct p256_number *out, const struct p256_number *a, uint64_t times);

void p256_point_double(struct p256_jacobian *out, const struct p256_jacobian *a);
void p256_point_add(struct p256_jacobian *out, const struct p256_jacobian *a,
                    const struct p256_jacobian *b);

/* Gives a wrong answer if `a` and `b` are the same point. */
void p256_point_add_affine(struct p256_jacobian *out, const struct p256_jacobian *a,
                           const struct p256_affine *b);

void p256_point_mul(struct p256_jacobian *out, const struct p256_number *scalar,
                    const struct p256_number *x, const struct p256_number *y);
void p256_point_mul_base(struct p256_jacobian *out, const struct p256_number *scalar);
void p256_point_mul_base_vartime(struct p256_jacobian *out, const struct p256_number *scalar);

/* In constant time. A truth is all ones. */
uint64_t LIMBS_are_zero(const uint64_t *a, size_t count);
uint64_t LIMBS_less_than(const uint64_t *a, const uint64_t *b, size_t count);
void LIMBS_reduce_once(uint64_t *a, const uint64_t *modulus, size_t count);
void LIMBS_add_mod(uint64_t *out, const uint64_t *a, const uint64_t *b, const uint64_t *modulus,
                   size_t count);
void LIMBS_sub_mod(uint64_t *out, const uint64_t *a, const uint64_t *b, const uint64_t *modulus,
                   size_t count);

/* ---- INSTRUCTIONS_ADX: X25519 ---- */

void x25519_scalar_mult_adx(uint8_t out[32], const uint8_t scalar[32], const uint8_t point[32]);

/* ---- SHA-256: INSTRUCTIONS_BASELINE, and INSTRUCTIONS_SHA256. The count is at least 1. ---- */

void sha256_block_data_order_nohw(uint32_t state[8], const uint8_t *blocks, size_t count);
void sha256_block_data_order_hw(uint32_t state[8], const uint8_t *blocks, size_t count);

/* ---- INSTRUCTIONS_AES. No size or count may be 0, and each is of whole blocks. ---- */

enum {
    AES_BLOCK_SIZE = 16
};

struct aes_schedule {
    uint32_t round_keys[60];
    unsigned rounds;
};

struct ghash_powers {
    _Alignas(16) uint64_t halves[32];
};

/* The counter is the last 4 bytes of its block, big-endian, and is left as it was. */
void aes_hw_ctr32_encrypt_blocks(const uint8_t *in, uint8_t *out, size_t count,
                                 const struct aes_schedule *schedule, const uint8_t *counter);
void gcm_init_clmul(struct ghash_powers *powers, const uint64_t key[2]);

/* x86_64 */
int aes_hw_set_encrypt_key_alt(const uint8_t *key, unsigned bits, struct aes_schedule *schedule);
void gcm_ghash_clmul(uint8_t *sum, const struct ghash_powers *powers, const uint8_t *in,
                     size_t size);

/* aarch64. The two kernels advance the counter. */
int aes_hw_set_encrypt_key(const uint8_t *key, unsigned bits, struct aes_schedule *schedule);
void gcm_gmult_clmul(uint8_t *sum, const struct ghash_powers *powers);
void aes_gcm_enc_kernel(const uint8_t *in, uint64_t bits, uint8_t *out, uint8_t *sum,
                        uint8_t *counter, const struct aes_schedule *schedule,
                        const struct ghash_powers *powers);
void aes_gcm_dec_kernel(const uint8_t *in, uint64_t bits, uint8_t *out, uint8_t *sum,
                        uint8_t *counter, const struct aes_schedule *schedule,
                        const struct ghash_powers *powers);
