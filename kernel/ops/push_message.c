#include "kernel/ops/push_message.h"

#include <sodium/crypto_generichash_blake2b.h>
#include <sodium/crypto_sign_ed25519.h>

#include "cfgformat/text.h"

void push_description_write(struct writer *out, const struct push_description *description)
{
    write_u8(out, description->flags);
    write_bytes(out, description->boot_id);
    write_bytes(out, description->seal);
    write_bytes(out, description->fingerprint);
    write_prefixed(out, 1, description->release);
    write_prefixed(out, 1, description->signer);
}

bool push_description_parse(struct bytes body, struct push_description *out)
{
    struct reader in = reader_of(body);
    out->flags = read_u8(&in);
    out->boot_id = read_bytes(&in, PUSH_BOOT_ID_SIZE);
    out->seal = read_bytes(&in, IMAGE_SEAL_SIZE);
    out->fingerprint = read_bytes(&in, DIGEST_SIZE);
    out->release = read_prefixed(&in, 1);
    out->signer = read_prefixed(&in, 1);
    out->blob = read_rest(&in);
    return reader_ok(&in) && text_is_printable(out->release);
}

void push_piece_write(struct writer *out, struct push_piece piece)
{
    write_be32(out, piece.total_size);
    write_be32(out, piece.offset);
    write_bytes(out, piece.data);
}

bool push_piece_parse(struct bytes payload, struct push_piece *out)
{
    struct reader in = reader_of(payload);
    out->total_size = read_be32(&in);
    out->offset = read_be32(&in);
    out->data = read_rest(&in);
    return out->data.size > 0 && out->offset + (uint64_t)out->data.size <= out->total_size;
}

void release_proof_write(struct writer *out, const struct release_proof *proof)
{
    write_u8(out, proof->is_prehashed);
    write_bytes(out, proof->signature);
    write_prefixed(out, 2, proof->menu_choice);
    write_bytes(out, proof->checksums);
}

bool release_proof_parse(struct bytes upload, struct release_proof *out)
{
    struct reader in = reader_of(upload);
    out->is_prehashed = read_u8(&in) != 0;
    out->signature = read_bytes(&in, BLOB_SIGNATURE_SIZE);
    out->menu_choice = read_prefixed(&in, 2);
    out->checksums = read_rest(&in);
    return out->checksums.size > 0;
}

static bool is_signed(const struct release_proof *proof, struct bytes key)
{
    uint8_t hash[crypto_generichash_blake2b_BYTES_MAX];
    struct bytes message = proof->checksums;
    if (proof->is_prehashed) {
        crypto_generichash_blake2b(hash, sizeof hash, message.data, message.size, NULL, 0);
        message = BYTES_OF(hash);
    }
    return crypto_sign_ed25519_verify_detached(proof->signature.data, message.data, message.size,
                                               key.data) == 0;
}

/* However the lines are laid out, and in either case. */
static bool lists(struct bytes checksums, struct digest digest)
{
    uint8_t hex[2 * DIGEST_SIZE];
    struct writer out = writer_of(BUFFER_OF(hex));
    write_hex(&out, BYTES_OF(digest.bytes));
    for (size_t start = 0; start + sizeof hex <= checksums.size; start++) {
        size_t same = 0;
        while (same < sizeof hex && (checksums.data[start + same] | ('a' - 'A')) == hex[same]) {
            same++;
        }
        if (same == sizeof hex) {
            return true;
        }
    }
    return false;
}

/* The three parts cannot overlap the directory that locates them, so the digest covers that too. */
bool release_proof_holds(const struct release_proof *proof, struct bytes key,
                         const struct image *image, struct buffer file, struct writer *why)
{
    if (!is_signed(proof, key)) {
        return refuse(why, "the release is not signed by update.release_key");
    }
    struct extent choice = image->parts[IMAGE_MENU_CHOICE];
    image_configure(image, file, NULL);
    bytes_copy(file.data + choice.offset, bytes_head(proof->menu_choice, choice.size));
    return lists(proof->checksums, digest_of(bytes_of_buffer(file))) ||
           refuse(why, "the image is not that release's template plus a configuration");
}

bool push_suits_trial(const struct config *config, struct writer *why)
{
    if (config->storage_mode == CONFIG_STORAGE_RAM) {
        return refuse(why, "with storage.mode = \"ram\" the trial could not be confirmed");
    }
    return config->boot_entry != CONFIG_BOOT_DIAGNOSTIC ||
           refuse(why, "with boot.entry = \"diagnostic\" the trial would never serve");
}
