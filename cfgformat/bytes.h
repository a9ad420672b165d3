/* Views of memory that someone else owns, and integers in network and disk byte order. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))

/* To read. An empty one may have no data pointer. */
struct bytes {
    const uint8_t *data;
    size_t size;
};

/* To write, or to change in place. */
struct buffer {
    uint8_t *data;
    size_t size;
};

/* A string literal without its NUL: BYTES_INIT in a static initialiser, BYTES elsewhere. */
#define BYTES_INIT(literal) {(const uint8_t *)"" literal, sizeof(literal) - 1}
#define BYTES(literal) ((struct bytes)BYTES_INIT(literal))

/* The whole of an array. */
#define BYTES_OF(array) ((struct bytes){(const uint8_t *)(array), sizeof(array)})
#define BUFFER_OF(array) ((struct buffer){(uint8_t *)(array), sizeof(array)})

static inline uint64_t min_of(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_of(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline struct bytes bytes_at(const void *data, size_t size)
{
    return (struct bytes){data, size};
}

static inline struct bytes bytes_of_string(const char *string)
{
    return bytes_at(string, strlen(string));
}

static inline struct bytes bytes_of_buffer(struct buffer buffer)
{
    return bytes_at(buffer.data, buffer.size);
}

/* The first `size` bytes, or all there are. */
static inline struct bytes bytes_head(struct bytes whole, size_t size)
{
    return bytes_at(whole.data, min_of(size, whole.size));
}

/* What follows the first `size` bytes, if anything. */
static inline struct bytes bytes_after(struct bytes whole, size_t size)
{
    size = min_of(size, whole.size);
    return size == 0 ? whole : bytes_at(whole.data + size, whole.size - size);
}

/* Not in constant time. */
static inline bool bytes_equal(struct bytes a, struct bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool bytes_start_with(struct bytes whole, struct bytes prefix)
{
    return bytes_equal(bytes_head(whole, prefix.size), prefix);
}

/* For looking at eight bytes at a time. */
#define IN_EACH_BYTE(byte) ((byte) * UINT64_C(0x0101010101010101))

/* The index of the first such byte, or the size if there is none. */
static inline size_t bytes_find(struct bytes whole, uint8_t byte)
{
    size_t index = 0;
    for (uint64_t word; whole.size - index >= sizeof word; index += sizeof word) {
        memcpy(&word, whole.data + index, sizeof word);
        word ^= IN_EACH_BYTE(byte);
        /* The lowest byte that is zero is the first to borrow. All our targets are little-endian.
         */
        uint64_t borrows = (word - IN_EACH_BYTE(1)) & ~word & IN_EACH_BYTE(0x80);
        if (borrows != 0) {
            return index + __builtin_ctzll(borrows) / 8;
        }
    }
    while (index < whole.size && whole.data[index] != byte) {
        index++;
    }
    return index;
}

static inline bool bytes_contain(struct bytes whole, uint8_t byte)
{
    return bytes_find(whole, byte) < whole.size;
}

static inline void bytes_copy(void *destination, struct bytes source)
{
    if (source.size > 0) {
        memcpy(destination, source.data, source.size);
    }
}

/* Zeroes a secret, in a way that the compiler may not leave out. */
static inline void wipe(void *secret, size_t size)
{
    memset(secret, 0, size);
    __asm__ volatile("" : : "r"(secret) : "memory");
}

static inline uint64_t load_be(const uint8_t *source, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++) {
        value = value << 8 | source[i];
    }
    return value;
}

static inline uint64_t load_le(const uint8_t *source, size_t size)
{
    uint64_t value = 0;
    for (size_t i = size; i > 0; i--) {
        value = value << 8 | source[i - 1];
    }
    return value;
}

static inline void store_be(uint8_t *destination, size_t size, uint64_t value)
{
    for (size_t i = size; i > 0; i--, value >>= 8) {
        destination[i - 1] = (uint8_t)value;
    }
}

static inline void store_le(uint8_t *destination, size_t size, uint64_t value)
{
    for (size_t i = 0; i < size; i++, value >>= 8) {
        destination[i] = (uint8_t)value;
    }
}
