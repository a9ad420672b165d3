#include "urmqtt-config/lib/pki_signing.h"

#include "cfgformat/digest.h"
#include "cfgformat/text.h"
#include "kernel/crypto/der_writer.h"
#include "urmqtt-config/lib/key_form.h"
#include "urmqtt-config/lib/oid.h"
#include "urmqtt-config/lib/pem.h"

struct pki_extension pki_extension_begin(struct writer *out, struct bytes oid, bool is_critical)
{
    struct pki_extension extension = {.whole = der_begin(out, DER_SEQUENCE)};
    der_put(out, DER_OID, oid);
    if (is_critical) {
        der_put_true(out);
    }
    extension.value = der_begin(out, DER_OCTET_STRING);
    return extension;
}

void pki_extension_end(struct writer *out, struct pki_extension extension)
{
    der_end(out, extension.value);
    der_end(out, extension.whole);
}

/* RFC 7093, section 2, method 1. */
void pki_write_key_id(struct writer *out, uint8_t tag, const struct public_key *key)
{
    uint8_t room[KEY_FORM_MAX_PUBLIC_SIZE];
    struct writer bits = writer_of(BUFFER_OF(room));
    key_form_write_public_bits(&bits, key);
    der_put(out, tag, bytes_at(digest_of(writer_bytes(&bits)).bytes, PKI_KEY_ID_SIZE));
}

void pki_write_authority_key_id(struct writer *out, const struct certificate *authority)
{
    struct pki_extension extension = pki_extension_begin(out, BYTES(OID_AUTHORITY_KEY_ID), false);
    size_t identifier = der_begin(out, DER_SEQUENCE);
    if (authority->subject_key_id.size > 0) {
        der_put(out, DER_IMPLICIT(0), authority->subject_key_id);
    } else {
        pki_write_key_id(out, DER_IMPLICIT(0), &authority->key);
    }
    der_end(out, identifier);
    pki_extension_end(out, extension);
}

static const struct {
    struct bytes oid;
    struct signature_algorithm algorithm;
} schemes[] = {
    [KEY_P256] = {BYTES_INIT(OID_ECDSA_WITH_SHA256), {SIGNATURE_ECDSA, HASH_SHA256, 0}},
    [KEY_P384] = {BYTES_INIT(OID_ECDSA_WITH_SHA384), {SIGNATURE_ECDSA, HASH_SHA384, 0}},
    [KEY_RSA] = {BYTES_INIT(OID_RSA_WITH_SHA256), {SIGNATURE_RSA_PKCS1, HASH_SHA256, 0}},
};

void pki_write_algorithm(struct writer *out, const struct private_key *signer)
{
    size_t algorithm = der_begin(out, DER_SEQUENCE);
    der_put(out, DER_OID, schemes[signer->type].oid);
    if (signer->type == KEY_RSA) {
        der_put(out, DER_NULL, BYTES(""));
    }
    der_end(out, algorithm);
}

bool pki_sign(struct writer *out, size_t envelope, const struct private_key *signer,
              struct writer *why)
{
    if (writer_room(out) < PKI_ENVELOPE_SIZE) {
        return refuse(why, "it would be too large; use fewer or shorter names");
    }
    struct bytes signed_part = bytes_after(writer_bytes(out), envelope);
    pki_write_algorithm(out, signer);
    size_t signature = der_begin_bits(out);
    if (!private_key_sign(signer, schemes[signer->type].algorithm, signed_part, BYTES(""), out)) {
        return refuse(why, "the CA's key is damaged; get a fresh copy of the file");
    }
    der_end(out, signature);
    der_end(out, envelope);
    return true;
}

static void write_blocks(struct writer *out, const char *label, struct config_list items)
{
    for (size_t i = 0; i < items.count; i++) {
        pem_write(out, label, items.items[i]);
    }
}

struct bytes pki_armour(struct arena *arena, const char *label, struct config_list items)
{
    struct writer out = writer_counting();
    write_blocks(&out, label, items);
    struct buffer room = {arena_allocate(arena, out.size, 1), out.size};
    if (room.data == NULL) {
        return BYTES("");
    }
    out = writer_of(room);
    write_blocks(&out, label, items);
    return writer_bytes(&out);
}
