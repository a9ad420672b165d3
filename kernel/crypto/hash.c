#include "kernel/crypto/hash.h"

#include "kernel/crypto/sha256.h"

static const struct {
    const br_hash_class *class;
    size_t size;
} algorithms[] = {
    [HASH_SHA256] = {&sha256_class, br_sha256_SIZE},
    [HASH_SHA384] = {&br_sha384_vtable, br_sha384_SIZE},
    [HASH_SHA512] = {&br_sha512_vtable, br_sha512_SIZE},
};

size_t hash_size(enum hash_algorithm algorithm)
{
    return algorithms[algorithm].size;
}

const br_hash_class *hash_class(enum hash_algorithm algorithm)
{
    return algorithms[algorithm].class;
}

struct hash hash_of(enum hash_algorithm algorithm, struct bytes message)
{
    struct hash hash = {.algorithm = algorithm};
    const br_hash_class *class = hash_class(algorithm);
    br_hash_compat_context context;
    class->init(&context.vtable);
    class->update(&context.vtable, message.data, message.size);
    class->out(&context.vtable, hash.room);
    return hash;
}

struct bytes hash_bytes(const struct hash *hash)
{
    return bytes_at(hash->room, hash_size(hash->algorithm));
}
