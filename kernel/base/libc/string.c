/* Most copies in a broker are short, so the ends overlap instead of being done byte by byte. */
#include <stdint.h>
#include <string.h>

#define UNALIGNED __attribute__((aligned(1), may_alias))

typedef uint8_t chunk __attribute__((vector_size(16))) UNALIGNED;
typedef uint64_t word UNALIGNED;
typedef uint32_t half_word UNALIGNED;

/* For sizes from one `type` to two. Both loads come first, so the areas may overlap. */
#define MOVE_ENDS(type, to, from, size)                              \
    do {                                                             \
        type head = *(const type *)(from);                           \
        type tail = *(const type *)((from) + (size) - sizeof(type)); \
        *(type *)(to) = head;                                        \
        *(type *)((to) + (size) - sizeof(type)) = tail;              \
    } while (0)

static void move_chunks(uint8_t *to, const uint8_t *from, size_t size)
{
    size_t last = size - sizeof(chunk);
    chunk head = *(const chunk *)from;
    chunk tail = *(const chunk *)(from + last);
    if ((uintptr_t)to - (uintptr_t)from >= size) {
        for (size_t i = sizeof(chunk); i < last; i += sizeof(chunk)) {
            *(chunk *)(to + i) = *(const chunk *)(from + i);
        }
    } else {
        for (size_t i = last; i > sizeof(chunk);) {
            i -= sizeof(chunk);
            *(chunk *)(to + i) = *(const chunk *)(from + i);
        }
    }
    *(chunk *)to = head;
    *(chunk *)(to + last) = tail;
}

void *(memmove)(void *destination, const void *source, size_t size)
{
    uint8_t *to = destination;
    const uint8_t *from = source;
    if (size >= sizeof(chunk)) {
        move_chunks(to, from, size);
    } else if (size >= sizeof(word)) {
        MOVE_ENDS(word, to, from, size);
    } else if (size >= sizeof(half_word)) {
        MOVE_ENDS(half_word, to, from, size);
    } else if (size > 0) {
        uint8_t middle = from[size / 2];
        MOVE_ENDS(uint8_t, to, from, size);
        to[size / 2] = middle;
    }
    return destination;
}

void *(memcpy)(void *restrict destination, const void *restrict source, size_t size)
{
    return (memmove)(destination, source, size);
}

void *(memset)(void *destination, int byte, size_t size)
{
    uint8_t *to = destination;
    if (size < sizeof(chunk)) {
        for (size_t i = 0; i < size; i++) {
            to[i] = (uint8_t)byte;
        }
        return destination;
    }
    chunk filled = (chunk){0} + (uint8_t)byte;
    size_t last = size - sizeof(chunk);
    for (size_t i = 0; i < last; i += sizeof(chunk)) {
        *(chunk *)(to + i) = filled;
    }
    *(chunk *)(to + last) = filled;
    return destination;
}

int memcmp(const void *a, const void *b, size_t size)
{
    const uint8_t *left = a;
    const uint8_t *right = b;
    size_t i = 0;
    while (size - i >= sizeof(word) && *(const word *)(left + i) == *(const word *)(right + i)) {
        i += sizeof(word);
    }
    while (i < size && left[i] == right[i]) {
        i++;
    }
    return i < size ? left[i] - right[i] : 0;
}

size_t strlen(const char *string)
{
    size_t size = 0;
    while (string[size] != '\0') {
        size++;
    }
    return size;
}
