#include "kernel/diagnosis/speed.h"

#include "kernel/crypto/aead.h"
#include "kernel/crypto/curve.h"
#include "kernel/crypto/key_exchange.h"

enum {
    CORE_MS = 100,
    DISK_MS = 250,
    MAX_MEMORY_SIZE = 64 << 20,
    MIN_MEMORY_SIZE = 4 * SPEED_CHUNK_SIZE,
    CACHE_LINE_SIZE = 64,
    HOPS_PER_ROUND = 4096,
    RECORD_SIZE = 16 << 10, /* the largest of TLS */
    PAGE_SIZE = 4096,
    COPY_SKEW = 17 * PAGE_SIZE + 17 * CACHE_LINE_SIZE /* or both sides share sets of each cache */
};

/* Keeps the compiler from leaving out the work that made it. */
static void use(uint64_t result)
{
    __asm__ volatile("" : : "r"(result) : "memory");
}

/* Where this round's chunk starts, going round and round in `size` bytes. */
static uint64_t chunk_offset(const struct stopwatch *watch, uint64_t size)
{
    return (watch->rounds - 1) % max_of(1, size / SPEED_CHUNK_SIZE) * SPEED_CHUNK_SIZE;
}

static uint64_t sum_of_chunk(const uint64_t *words)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < SPEED_CHUNK_SIZE / sizeof *words; i++) {
        sum += words[i];
    }
    return sum;
}

/* Each line names the next, by a congruence of full period that no prefetcher follows. */
static uint64_t latency_ns(struct speed_bench *bench, uint64_t *words, size_t size)
{
    const size_t stride = CACHE_LINE_SIZE / sizeof *words;
    size_t lines = size / CACHE_LINE_SIZE;
    for (size_t line = 0; line < lines; line++) {
        words[line * stride] = ((line * 1664525 + 1013904223) & (lines - 1)) * stride;
    }
    uint64_t index = 0;
    struct stopwatch watch = stopwatch_start(bench->now_ms, CORE_MS);
    while (stopwatch_wants_more(&watch)) {
        for (int hop = 0; hop < HOPS_PER_ROUND; hop++) {
            index = words[index];
        }
        use(index);
    }
    return max_of(1, 1000 * 1000 * 1000 / stopwatch_rate(&watch, HOPS_PER_ROUND));
}

static void measure_memory(struct speed_bench *bench, uint8_t *memory, size_t size,
                           struct report_memory *out)
{
    out->measured_bytes = size;
    memset(memory, 1, size); /* a host may back a page only when it is first written */
    struct stopwatch watch = stopwatch_start(bench->now_ms, CORE_MS);
    while (stopwatch_wants_more(&watch)) {
        use((uintptr_t)memset(memory + chunk_offset(&watch, size), 2, SPEED_CHUNK_SIZE));
    }
    out->fill_bytes_per_s = stopwatch_rate(&watch, SPEED_CHUNK_SIZE);

    for (watch = stopwatch_start(bench->now_ms, CORE_MS); stopwatch_wants_more(&watch);) {
        uint8_t *from = memory + chunk_offset(&watch, size / 2);
        use((uintptr_t)memcpy(from + size / 2 - COPY_SKEW, from, SPEED_CHUNK_SIZE));
    }
    out->copy_bytes_per_s = stopwatch_rate(&watch, SPEED_CHUNK_SIZE);

    for (watch = stopwatch_start(bench->now_ms, CORE_MS); stopwatch_wants_more(&watch);) {
        use(sum_of_chunk((const uint64_t *)(memory + chunk_offset(&watch, size))));
    }
    out->read_bytes_per_s = stopwatch_rate(&watch, SPEED_CHUNK_SIZE);
    out->latency_ns = latency_ns(bench, (uint64_t *)memory, size);
}

void speed_of_memory(struct speed_bench *bench, struct heap *heap, struct report_memory *out)
{
    for (size_t size = MAX_MEMORY_SIZE; size >= MIN_MEMORY_SIZE; size /= 2) {
        uint8_t *memory = heap_allocate_pages(heap, size);
        if (memory != NULL) {
            measure_memory(bench, memory, size, out);
            heap_free(heap, memory);
            return;
        }
    }
}

static uint64_t speed_of_sealing(struct speed_bench *bench, const struct aead_engine *engine,
                                 enum aead_cipher cipher)
{
    struct aead_key key = {.cipher = cipher};
    struct buffer record = {bench->chunk, RECORD_SIZE + AEAD_TAG_SIZE};
    struct stopwatch watch = stopwatch_start(bench->now_ms, CORE_MS);
    while (stopwatch_wants_more(&watch)) {
        aead_seal(engine, &key, BYTES(""), record);
    }
    return stopwatch_rate(&watch, RECORD_SIZE);
}

static uint64_t speed_of_x25519(struct speed_bench *bench)
{
    struct key_exchange exchange;
    key_exchange_start(&exchange, GROUP_X25519, bench->random);
    struct writer share = writer_of(BUFFER_OF(bench->chunk));
    key_exchange_write_share(&share, &exchange);
    uint8_t secret[KEY_EXCHANGE_SECRET_SIZE];
    struct stopwatch watch = stopwatch_start(bench->now_ms, CORE_MS);
    while (stopwatch_wants_more(&watch)) {
        if (!key_exchange_finish(&exchange, writer_bytes(&share), secret)) {
            return 0;
        }
    }
    return stopwatch_rate(&watch, 1);
}

static void measure_p256(struct speed_bench *bench, const struct hash *hash,
                         struct report_crypto *out)
{
    struct key_exchange key;
    key_exchange_start(&key, GROUP_P256, bench->random);
    uint8_t room[CURVE_MAX_POINT_SIZE];
    struct writer point = writer_of(BUFFER_OF(room));
    key_exchange_write_share(&point, &key);

    struct writer signature = writer_of(BUFFER_OF(bench->chunk));
    struct stopwatch watch = stopwatch_start(bench->now_ms, CORE_MS);
    while (stopwatch_wants_more(&watch)) {
        signature.size = 0;
        if (!curve_sign(KEY_P256, BYTES_OF(key.scalar), hash, &signature)) {
            return;
        }
    }
    out->p256_sign_per_s = stopwatch_rate(&watch, 1);

    struct public_key public_key = {KEY_P256, .point = writer_bytes(&point)};
    for (watch = stopwatch_start(bench->now_ms, CORE_MS); stopwatch_wants_more(&watch);) {
        if (!curve_verify(&public_key, hash, writer_bytes(&signature))) {
            return;
        }
    }
    out->p256_verify_per_s = stopwatch_rate(&watch, 1);
}

void speed_of_crypto(struct speed_bench *bench, struct report_crypto *out)
{
    const struct aead_engine *engine = aead_fastest_engine();
    out->has_hardware_aes = aead_has_hardware_aes(engine);
    out->aes_128_gcm_bytes_per_s = speed_of_sealing(bench, engine, AEAD_AES_128_GCM);
    out->chacha20_poly1305_bytes_per_s = speed_of_sealing(bench, engine, AEAD_CHACHA20_POLY1305);

    struct hash hash = {0};
    struct stopwatch watch = stopwatch_start(bench->now_ms, CORE_MS);
    while (stopwatch_wants_more(&watch)) {
        hash = hash_of(HASH_SHA256, bytes_at(bench->chunk, RECORD_SIZE));
    }
    out->sha256_bytes_per_s = stopwatch_rate(&watch, RECORD_SIZE);
    out->x25519_per_s = speed_of_x25519(bench);
    measure_p256(bench, &hash, out);
}

static uint64_t random_page(struct speed_bench *bench, uint64_t size)
{
    return csprng_u64(bench->random) % max_of(1, size / PAGE_SIZE) * PAGE_SIZE;
}

bool speed_of_reading(struct speed_bench *bench, struct disk *disk, struct report_disk *out)
{
    uint64_t size = disk->geometry.size;
    struct buffer piece = {bench->chunk, min_of(size, SPEED_CHUNK_SIZE)};
    if (size == 0) {
        return true;
    }
    struct stopwatch watch = stopwatch_start(bench->now_ms, DISK_MS);
    while (stopwatch_wants_more(&watch)) {
        if (!disk->read(disk, chunk_offset(&watch, size), piece)) {
            return false;
        }
    }
    out->read_bytes_per_s = stopwatch_rate(&watch, piece.size);

    piece.size = min_of(size, PAGE_SIZE);
    for (watch = stopwatch_start(bench->now_ms, DISK_MS); stopwatch_wants_more(&watch);) {
        if (!disk->read(disk, random_page(bench, size), piece)) {
            return false;
        }
    }
    out->random_reads_per_s = stopwatch_rate(&watch, 1);
    return true;
}

static bool measure_writing(struct speed_bench *bench, struct disk *disk, struct report_disk *out)
{
    csprng_fill(bench->random, BUFFER_OF(bench->chunk)); /* which no disk can compress */
    struct stopwatch watch = stopwatch_start(bench->now_ms, DISK_MS);
    while (stopwatch_wants_more(&watch)) {
        uint64_t offset = out->test_offset + chunk_offset(&watch, out->test_bytes);
        if (!disk->write(disk, offset, BYTES_OF(bench->chunk))) {
            return false;
        }
    }
    if (!disk->flush(disk)) {
        return false;
    }
    out->write_bytes_per_s = stopwatch_rate(&watch, SPEED_CHUNK_SIZE);

    for (watch = stopwatch_start(bench->now_ms, DISK_MS); stopwatch_wants_more(&watch);) {
        uint64_t offset = out->test_offset + random_page(bench, out->test_bytes);
        if (!disk->write(disk, offset, bytes_at(bench->chunk, PAGE_SIZE)) || !disk->flush(disk)) {
            return false;
        }
    }
    out->commits_per_s = stopwatch_rate(&watch, 1);
    return true;
}

bool speed_of_writing(struct speed_bench *bench, struct disk *disk, struct report_disk *out)
{
    bool works = measure_writing(bench, disk, out);
    memset(bench->chunk, 0, sizeof bench->chunk);
    for (uint64_t done = 0; done < out->test_bytes; done += SPEED_CHUNK_SIZE) {
        if (!disk->write(disk, out->test_offset + done, BYTES_OF(bench->chunk))) {
            return false;
        }
    }
    return disk->flush(disk) && works;
}
