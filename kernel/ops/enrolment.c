#include "kernel/ops/enrolment.h"

#include <assert.h>

#include "kernel/crypto/curve.h"
#include "kernel/crypto/der_writer.h"

/* Whole elements: RFC 5480 2.1.1, RFC 5758 3.2 and RFC 5280 4.1.2.4. */
#define P256_KEY \
    BYTES("\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07")
#define ECDSA_WITH_SHA256 BYTES("\x30\x0a\x06\x08\x2a\x86\x48\xce\x3d\x04\x03\x02")
#define NAME                                                     \
    BYTES("\x30\x1b\x31\x19\x30\x17\x06\x03\x55\x04\x03\x0c\x10" \
          "urMQTT enrolment")

#define NO_EXPIRY INT64_C(253402300799) /* RFC 5280 4.1.2.5 */

enum {
    SCALAR_SIZE = 32
};

/* RFC 5958 around RFC 5915. */
static void write_key(struct writer *out, struct bytes scalar)
{
    size_t info = der_begin(out, DER_SEQUENCE);
    der_put_number(out, 0);
    write_bytes(out, P256_KEY);
    size_t wrapper = der_begin(out, DER_OCTET_STRING);
    size_t key = der_begin(out, DER_SEQUENCE);
    der_put_number(out, 1);
    der_put(out, DER_OCTET_STRING, scalar);
    der_end(out, key);
    der_end(out, wrapper);
    der_end(out, info);
}

static struct digest write_public_key(struct writer *out, struct bytes scalar)
{
    size_t start = out->size;
    size_t info = der_begin(out, DER_SEQUENCE);
    write_bytes(out, P256_KEY);
    size_t point = der_begin_bits(out);
    curve_write_public_point(out, KEY_P256, scalar);
    der_end(out, point);
    der_end(out, info);
    return digest_of(bytes_after(writer_bytes(out), start));
}

/* Version 1, and signed by itself: a client can only pin it. */
static void write_certificate(struct writer *out, struct enrolment *enrolment, struct bytes scalar)
{
    size_t certificate = der_begin(out, DER_SEQUENCE);
    size_t signed_part = der_begin(out, DER_SEQUENCE);
    der_put_number(out, 1);
    write_bytes(out, ECDSA_WITH_SHA256);
    write_bytes(out, NAME);
    size_t validity = der_begin(out, DER_SEQUENCE);
    der_put_time(out, 0);
    der_put_time(out, NO_EXPIRY);
    der_end(out, validity);
    write_bytes(out, NAME);
    enrolment->pin = write_public_key(out, scalar);
    der_end(out, signed_part);

    struct hash hash = hash_of(HASH_SHA256, bytes_after(writer_bytes(out), certificate));
    write_bytes(out, ECDSA_WITH_SHA256);
    size_t signature = der_begin_bits(out);
    curve_sign(KEY_P256, scalar, &hash, out);
    der_end(out, signature);
    der_end(out, certificate);
}

void enrolment_init(struct enrolment *enrolment, struct csprng *random)
{
    uint8_t scalar[SCALAR_SIZE];
    do {
        csprng_fill(random, BUFFER_OF(scalar));
    } while (!curve_scalar_is_valid(KEY_P256, BYTES_OF(scalar)));
    struct writer key = writer_of(BUFFER_OF(enrolment->key_room));
    struct writer certificate = writer_of(BUFFER_OF(enrolment->certificate_room));
    write_key(&key, BYTES_OF(scalar));
    write_certificate(&certificate, enrolment, BYTES_OF(scalar));
    wipe(scalar, sizeof scalar);
    assert(writer_ok(&key) && writer_ok(&certificate));
    enrolment->key = writer_bytes(&key);
    enrolment->certificate = writer_bytes(&certificate);
}

void enrolment_lay_over(const struct enrolment *enrolment, struct config *config)
{
    config->tls_cert = (struct config_list){&enrolment->certificate, 1};
    config->tls_key = enrolment->key;

    /* Only an operational certificate is left as a proof, and no name is exempt from the list. */
    config->tls_client_auth = CONFIG_CLIENT_AUTH_CERTIFICATE;
    config->trust_bootstrap = (struct config_list){0};
    config->plaintext_allow_from = (struct config_list){0};
    config->acl_operator_ids = (struct config_list){0};
    config->registry_mode = CONFIG_REGISTRY_ALLOWLIST;
    config->registry_allow = config->control_service_ids;
}
