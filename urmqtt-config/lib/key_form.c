#include "urmqtt-config/lib/key_form.h"

#include <bearssl.h>

#include "cfgformat/text.h"
#include "kernel/crypto/der_writer.h"

enum {
    SEC1_VERSION = 1,
    P256_SCALAR_SIZE = 32,
    P384_SCALAR_SIZE = 48,
    WRAPPING_SIZE = 256, /* the most that PKCS#8, padding and a point add to any input */
};

/* What all the forms have in common. */
struct bare_key {
    enum key_type type;
    struct bytes secret; /* a curve's scalar, or a whole RSAPrivateKey */
};

static void write_algorithm(struct writer *out, enum key_type type)
{
    size_t algorithm = der_begin(out, DER_SEQUENCE);
    if (type == KEY_RSA) {
        der_put(out, DER_OID, BYTES(OID_RSA));
        der_put(out, DER_NULL, BYTES(""));
    } else {
        der_put(out, DER_OID, BYTES(OID_EC_PUBLIC_KEY));
        der_put(out, DER_OID, type == KEY_P256 ? BYTES(OID_P256) : BYTES(OID_P384));
    }
    der_end(out, algorithm);
}

/* Empty unless the scalar lies between zero and the order of the curve. */
static struct bytes point_of(enum key_type type, struct bytes scalar,
                             uint8_t room[KEY_FORM_MAX_POINT_SIZE])
{
    const br_ec_impl *curves = &br_ec_all_m31;
    int curve = type == KEY_P256 ? BR_EC_secp256r1 : BR_EC_secp384r1;
    size_t size;
    const uint8_t *order = curves->order(curve, &size);
    if (scalar.size == 0 || scalar.size > size ||
        (scalar.size == size && memcmp(scalar.data, order, size) >= 0)) {
        return BYTES("");
    }
    return bytes_at(room, curves->mulgen(room, scalar.data, scalar.size, curve));
}

/* RFC 5915, section 3. */
static bool write_sec1(struct writer *out, struct bare_key key)
{
    uint8_t room[KEY_FORM_MAX_POINT_SIZE];
    struct bytes scalar = der_magnitude(key.secret);
    struct bytes point = point_of(key.type, scalar, room);
    if (point.size == 0) {
        return false;
    }
    size_t whole = der_begin(out, DER_SEQUENCE);
    der_put_number(out, SEC1_VERSION);
    size_t secret = der_begin(out, DER_OCTET_STRING);
    write_repeated(out, 0,
                   (key.type == KEY_P256 ? P256_SCALAR_SIZE : P384_SCALAR_SIZE) - scalar.size);
    write_bytes(out, scalar);
    der_end(out, secret);
    size_t public_key = der_begin(out, DER_EXPLICIT(1));
    size_t bits = der_begin_bits(out);
    write_bytes(out, point);
    der_end(out, bits);
    der_end(out, public_key);
    der_end(out, whole);
    return true;
}

/* RFC 5958, section 2. */
static bool write_pkcs8(struct writer *out, struct bare_key key)
{
    size_t whole = der_begin(out, DER_SEQUENCE);
    der_put_number(out, 0);
    write_algorithm(out, key.type);
    size_t secret = der_begin(out, DER_OCTET_STRING);
    if (key.type == KEY_RSA) {
        write_bytes(out, key.secret);
    } else if (!write_sec1(out, key)) {
        return false;
    }
    der_end(out, secret);
    der_end(out, whole);
    return true;
}

/* SEC 1 gives the curve alone, so it is dressed as the identifier that the kernel knows. */
static enum key_type type_of_curve(struct bytes parameters)
{
    uint8_t room[32];
    struct writer out = writer_of(BUFFER_OF(room));
    size_t algorithm = der_begin(&out, DER_SEQUENCE);
    der_put(&out, DER_OID, BYTES(OID_EC_PUBLIC_KEY));
    write_bytes(&out, parameters);
    der_end(&out, algorithm);
    struct reader in = reader_of(writer_bytes(&out));
    return writer_ok(&out) ? key_type_read(&in) : KEY_OTHER_CURVE;
}

/* GnuTLS may leave the curve out. A wrong guess cannot match the certificate. */
static enum key_type type_by_size(struct bytes scalar)
{
    size_t size = der_magnitude(scalar).size;
    return size <= P256_SCALAR_SIZE ? KEY_P256 : size <= P384_SCALAR_SIZE ? KEY_P384 : KEY_P521;
}

/* The three forms part ways at what follows their version. */
static bool read_bare_key(struct bytes der, struct bare_key *key)
{
    struct reader outer = reader_of(der);
    struct reader in = der_enter(&outer, DER_SEQUENCE);
    der_read_u32(&in);
    if (der_next_is(&in, DER_INTEGER)) {
        *key = (struct bare_key){KEY_RSA, der};
    } else if (der_next_is(&in, DER_OCTET_STRING)) {
        key->secret = der_read(&in, DER_OCTET_STRING).content;
        key->type = der_next_is(&in, DER_EXPLICIT(0)) ? type_of_curve(der_read_any(&in).content)
                                                      : type_by_size(key->secret);
    } else {
        key->type = key_type_read(&in);
        key->secret = der_read(&in, DER_OCTET_STRING).content;
        if (key->type == KEY_P256 || key->type == KEY_P384) {
            struct reader wrapped = reader_of(key->secret);
            struct reader sec1 = der_enter(&wrapped, DER_SEQUENCE);
            der_read_u32(&sec1);
            key->secret = der_read(&sec1, DER_OCTET_STRING).content;
            reader_require(&in, reader_ok(&sec1) && reader_done(&wrapped));
        }
    }
    return reader_ok(&in) && reader_done(&outer);
}

bool key_form_normalise(struct bytes der, struct arena *arena, struct bytes *pkcs8,
                        struct writer *why)
{
    const char *damaged = "the key is damaged; get a fresh copy of the file";
    struct bare_key bare = {0};
    if (!read_bare_key(der, &bare)) {
        return refuse(why, "%s", damaged);
    }
    if (bare.type > KEY_RSA) {
        return public_key_is_usable(&(struct public_key){.type = bare.type}, why);
    }
    size_t size = bare.secret.size + WRAPPING_SIZE;
    struct writer out = writer_of((struct buffer){arena_allocate(arena, size, 1), size});
    if (out.data == NULL) {
        return refuse(why, "out of memory; use fewer or smaller files");
    }
    if (!write_pkcs8(&out, bare)) {
        return refuse(why, "%s", damaged);
    }
    struct private_key key;
    *pkcs8 = writer_bytes(&out);
    return private_key_parse(*pkcs8, &key, why);
}

bool key_form_generate(struct csprng *random, struct arena *arena, struct bytes *pkcs8)
{
    struct buffer room = {arena_allocate(arena, WRAPPING_SIZE, 1), WRAPPING_SIZE};
    if (room.data == NULL) {
        return false;
    }
    /* FIPS 186-5 A.2.2: draw until the scalar is in range, which one in 2^32 is not. */
    uint8_t scalar[P256_SCALAR_SIZE];
    struct writer out;
    do {
        csprng_fill(random, BUFFER_OF(scalar));
        out = writer_of(room);
    } while (!write_pkcs8(&out, (struct bare_key){KEY_P256, BYTES_OF(scalar)}));
    wipe(scalar, sizeof scalar);
    *pkcs8 = writer_bytes(&out);
    return true;
}

struct public_key key_form_public_half(const struct private_key *key,
                                       uint8_t room[KEY_FORM_MAX_POINT_SIZE])
{
    if (key->type == KEY_RSA) {
        return (struct public_key){
            .type = KEY_RSA, .modulus = key->rsa.modulus, .exponent = key->rsa.exponent};
    }
    return (struct public_key){.type = key->type, .point = point_of(key->type, key->scalar, room)};
}

void key_form_write_public_bits(struct writer *out, const struct public_key *key)
{
    if (key->type != KEY_RSA) {
        write_bytes(out, key->point);
        return;
    }
    size_t pair = der_begin(out, DER_SEQUENCE);
    der_put_unsigned(out, key->modulus);
    der_put_unsigned(out, key->exponent);
    der_end(out, pair);
}

void key_form_write_public(struct writer *out, const struct public_key *key)
{
    size_t whole = der_begin(out, DER_SEQUENCE);
    write_algorithm(out, key->type);
    size_t bits = der_begin_bits(out);
    key_form_write_public_bits(out, key);
    der_end(out, bits);
    der_end(out, whole);
}
