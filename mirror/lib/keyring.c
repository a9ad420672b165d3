#include "mirror/lib/keyring.h"

#include "cfgformat/text.h"
#include "urmqtt-config/lib/lines.h"
#include "urmqtt-config/lib/minisign.h"
#include "urmqtt-config/lib/version.h"

static struct bytes read_word(struct reader *in)
{
    in->rest = without_outer_space(in->rest);
    return read_bytes(in, min_of(bytes_find(in->rest, ' '), bytes_find(in->rest, '\t')));
}

static struct bytes read_range_end(struct reader *in)
{
    struct bytes word = read_word(in);
    if (bytes_equal(word, BYTES("*"))) {
        return (struct bytes){0};
    }
    reader_require(in, release_tag_is_valid(word));
    return word;
}

/* What is wrong with the line, or NULL. */
static const char *read_entry(struct bytes line, struct keyring_entry *out)
{
    struct reader in = reader_of(line);
    struct writer unheard = writer_counting();
    *out = (struct keyring_entry){0};
    if (!verifying_key_read(read_word(&in), &out->key, &unheard)) {
        return "this is no public key; give minisign's line, or 64 hexadecimal digits";
    }
    if (reader_more(&in)) {
        out->first = read_range_end(&in);
        out->last = read_range_end(&in);
    }
    if (!reader_done(&in)) {
        return "a key is followed by nothing, or by its first and last tag, with * for an open end";
    }
    if (out->first.size > 0 && !keyring_entry_covers(out, out->first)) {
        return "the first tag is newer than the last";
    }
    return NULL;
}

static bool is_key_file(struct bytes text)
{
    const uint8_t der_of_ed25519[] = {0x30, 0x2a}; /* RFC 8410 4: a SEQUENCE of 42 bytes */
    return bytes_start_with(text, BYTES_OF(der_of_ed25519)) ||
           bytes_start_with(without_outer_space(text), BYTES("-----BEGIN"));
}

bool keyring_read(struct bytes text, struct keyring *out, struct writer *why)
{
    *out = (struct keyring){0};
    struct reader in = reader_of(text);
    read_if(&in, BYTES("\xef\xbb\xbf"));
    if (is_key_file(in.rest)) {
        return verifying_key_read(in.rest, &out->entries[out->count++].key, why);
    }
    for (unsigned number = 1; reader_more(&in); number++) {
        struct bytes line = read_line(&in);
        line = without_outer_space(bytes_head(line, bytes_find(line, '#')));
        if (line.size == 0 || bytes_start_with(line, BYTES("untrusted comment:"))) {
            continue;
        }
        if (out->count == KEYRING_MAX_COUNT) {
            return refuse(why, "line %u: a ring holds at most %d keys", number, KEYRING_MAX_COUNT);
        }
        const char *problem = read_entry(line, &out->entries[out->count++]);
        if (problem != NULL) {
            return refuse(why, "line %u: %s", number, problem);
        }
    }
    return out->count > 0 || refuse(why, "it holds no key");
}

bool keyring_entry_covers(const struct keyring_entry *entry, struct bytes tag)
{
    return (entry->first.size == 0 || version_compare(entry->first, tag) <= 0) &&
           (entry->last.size == 0 || version_compare(tag, entry->last) <= 0);
}

bool keyring_open_release(const struct keyring *ring, struct bytes checksums,
                          struct bytes signature, struct bytes tag, struct release *out,
                          struct writer *why)
{
    const struct verifying_key *candidate = NULL;
    bool signed_out_of_range = false;
    for (size_t i = 0; i < ring->count; i++) {
        const struct keyring_entry *entry = &ring->entries[i];
        struct writer unheard = writer_counting();
        struct bytes comment;
        bool signs = minisign_verify(signature, &entry->key, checksums, &comment, &unheard);
        if (!keyring_entry_covers(entry, tag)) {
            signed_out_of_range |= signs;
        } else if (signs) {
            return release_open(checksums, signature, &entry->key, tag, out, why);
        } else {
            candidate = &entry->key;
        }
    }
    if (signed_out_of_range) {
        return refuse(why, "the tag is outside the range of the key that signed it");
    }
    if (candidate == NULL) {
        return refuse(why, "no key of the ring covers this tag");
    }
    /* This fails as well, and says why. */
    return release_open(checksums, signature, candidate, tag, out, why);
}
