#include "tests/bench/simulator/records.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "kernel/tls/engine.h"
#include "tests/bench/simulator/stand.h"

static const uint8_t secret[TLS_SECRET_SIZE] = "one secret for all the devices";

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
typeof(tls_receive) __real_tls_receive, __wrap_tls_receive;

enum tls_event __wrap_tls_receive(struct tls_server *server, struct tls_connection *connection,
                                  struct buffer *input, struct tls_result *result)
{
    if (connection->stage != STAGE_HELLO || input->size == 0) {
        return __real_tls_receive(server, connection, input, result);
    }
    memcpy(connection->receiving.secret, secret, sizeof secret);
    memcpy(connection->sending.secret, secret, sizeof secret);
    connection->cipher = AEAD_AES_128_GCM;
    connection->stage = STAGE_OPEN;
    size_t size = buffer_take(input, 1).data[0];
    *result = (struct tls_result){.identity = bytes_of_buffer(buffer_take(input, size))};
    return TLS_ESTABLISHED;
}
/* NOLINTEND(bugprone-reserved-identifier) */

void records_write_greeting(struct writer *out, struct bytes identity)
{
    write_prefixed(out, 1, identity);
}

/* RFC 8446 7.3. `label` is a whole HkdfLabel, and then HKDF's counter. */
static struct digest expand(struct bytes label)
{
    struct digest out;
    HMAC(EVP_sha256(), secret, sizeof secret, label.data, label.size, out.bytes, NULL);
    return out;
}

static EVP_CIPHER_CTX *begin_record(uint64_t sequence, const uint8_t *header, bool seals)
{
    static EVP_CIPHER_CTX *context;
    static struct digest iv;
    if (context == NULL) {
        context = EVP_CIPHER_CTX_new();
        iv = expand(BYTES("\0\14\10tls13 iv\0\1"));
        struct digest key = expand(BYTES("\0\20\11tls13 key\0\1"));
        EVP_CipherInit_ex(context, EVP_aes_128_gcm(), NULL, key.bytes, NULL, seals);
    }
    struct digest nonce = iv;
    uint8_t *low = nonce.bytes + AEAD_NONCE_SIZE - sizeof sequence;
    store_be(low, sizeof sequence, load_be(low, sizeof sequence) ^ sequence);
    EVP_CipherInit_ex(context, NULL, NULL, NULL, nonce.bytes, seals);
    EVP_CipherUpdate(context, NULL, &(int){0}, header, TLS_RECORD_HEADER_SIZE);
    return context;
}

void records_seal(struct writer *out, uint64_t sequence, struct bytes content)
{
    const uint8_t *header = out->data + out->size;
    write_bytes(out, BYTES("\x17\3\3"));
    write_be16(out, content.size + 1 + AEAD_TAG_SIZE);
    uint8_t *text = out->data + out->size;
    write_bytes(out, content);
    write_u8(out, TLS_CONTENT_APPLICATION_DATA);
    uint8_t *tag = write_reserve(out, AEAD_TAG_SIZE);
    if (!writer_ok(out)) {
        give_up("a device's record is too long");
    }
    EVP_CIPHER_CTX *context = begin_record(sequence, header, true);
    EVP_CipherUpdate(context, text, &(int){0}, text, (int)content.size + 1);
    EVP_CipherFinal_ex(context, tag, &(int){0});
    EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, AEAD_TAG_SIZE, tag);
}

struct bytes records_open(struct reader *in, uint64_t sequence)
{
    static uint8_t room[FRAME_ROOM];
    struct bytes header = read_bytes(in, 3);
    struct bytes sealed = read_prefixed(in, 2);
    if (sealed.size <= AEAD_TAG_SIZE) {
        give_up("a segment from the broker does not hold whole records");
    }
    int size = (int)sealed.size - AEAD_TAG_SIZE;
    EVP_CIPHER_CTX *context = begin_record(sequence, header.data, false);
    EVP_CipherUpdate(context, room, &(int){0}, sealed.data, size);
    EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, AEAD_TAG_SIZE, (void *)&sealed.data[size]);
    if (EVP_CipherFinal_ex(context, room + size, &(int){0}) != 1 ||
        room[size - 1] != TLS_CONTENT_APPLICATION_DATA) {
        give_up("a record from the broker is not authentic data");
    }
    return bytes_at(room, size - 1);
}
