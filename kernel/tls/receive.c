/* A function that returns false has failed the step, unless it says otherwise. */
#include <assert.h>

#include "kernel/base/spares.h"
#include "kernel/tls/framing.h"
#include "kernel/tls/tls12.h"

/* Records */

static const char *meaning_of(enum tls_alert alert)
{
    switch (alert) {
    case ALERT_CLOSE_NOTIFY:
        return ": it closed before the handshake was done";
    case ALERT_UNKNOWN_CA:
        return ": it does not trust the CA that issued tls.cert";
    case ALERT_CERTIFICATE_EXPIRED:
        return ": by its clock, tls.cert has expired or is not yet valid";
    case ALERT_BAD_CERTIFICATE:
    case ALERT_UNSUPPORTED_CERTIFICATE:
    case ALERT_CERTIFICATE_REVOKED:
    case ALERT_CERTIFICATE_UNKNOWN:
        return ": it rejects tls.cert; check its CA file and the host name that it uses";
    default:
        return "";
    }
}

/* 6: whatever the level says, all but two are fatal. TLS 1.2 goes by the level. */
static bool on_alert(struct tls_step *step, struct buffer content)
{
    if (content.size != 2) {
        return tls_fail(step, ALERT_DECODE_ERROR, "the client sent a malformed alert");
    }
    uint8_t alert = content.data[1];
    if (alert == ALERT_CLOSE_NOTIFY && step->connection->stage == STAGE_OPEN) {
        step->event = TLS_CLOSED;
        return true;
    }
    bool is_warning = step->connection->is_tls12 && content.data[0] == TLS_LEVEL_WARNING &&
                      alert != ALERT_CLOSE_NOTIFY;
    return alert == ALERT_USER_CANCELED || is_warning ||
           tls_fail(step, ALERT_NONE, "the client sent alert %u%s", alert, meaning_of(alert));
}

static bool dispatch(struct tls_step *step, struct record record, bool was_protected)
{
    enum tls_stage stage = step->connection->stage;
    bool is_amid_message = step->pending.message.held.size > 0;
    if (record.type == TLS_CONTENT_ALERT) {
        return on_alert(step, record.content);
    }
    if (record.type == TLS_CONTENT_HANDSHAKE && step->connection->is_tls12 && was_protected) {
        return tls_fail(step, ALERT_NO_RENEGOTIATION,
                        "the client tried to renegotiate, which the broker never does");
    }
    if (record.type == TLS_CONTENT_HANDSHAKE && record.content.size > 0) {
        return tls_on_handshake(step, record.content);
    }
    if (record.type == TLS_CONTENT_APPLICATION_DATA && stage == STAGE_OPEN && !is_amid_message) {
        step->data = record.content;
        step->event = record.content.size > 0 ? TLS_DATA : TLS_NEED_MORE;
        return true;
    }
    /* D.4: dropped, from the first ClientHello until Finished. */
    if (record.type == TLS_CONTENT_CHANGE_CIPHER_SPEC && step->pending.handshake != NULL &&
        !step->connection->is_tls12 && !was_protected && !is_amid_message &&
        bytes_equal(bytes_of_buffer(record.content), BYTES("\x01"))) {
        return true;
    }
    return tls_fail(step, ALERT_UNEXPECTED_MESSAGE,
                    "the client sent an unexpected record, of type %u and %zu bytes", record.type,
                    record.content.size);
}

/* Records that cost us work and bring nothing: empty ones, KeyUpdates, ChangeCipherSpec. */
static bool count_if_fruitless(struct tls_step *step, enum tls_content type)
{
    struct tls_connection *connection = step->connection;
    bool is_handshaking = type == TLS_CONTENT_HANDSHAKE && connection->stage != STAGE_OPEN;
    if (step->event != TLS_NEED_MORE || is_handshaking) {
        connection->fruitless_records = 0;
        return true;
    }
    unsigned count = connection->fruitless_records + 1U;
    connection->fruitless_records = count;
    return count <= TLS_MAX_FRUITLESS_RECORDS ||
           tls_fail(step, ALERT_UNEXPECTED_MESSAGE,
                    "the client sent more than %d records in a row without data",
                    TLS_MAX_FRUITLESS_RECORDS);
}

static bool has_keys(const struct tls_step *step)
{
    return step->connection->stage >= STAGE_CERTIFICATE;
}

/* 4.2.10: our tickets allow no early data, so any that comes is passed over until our keys are
 * used. */
static bool skip_early_data(struct tls_step *step, size_t size)
{
    struct tls_handshake *handshake = step->pending.handshake;
    if (handshake == NULL || handshake->skippable_early_data < size) {
        return tls_fail(step, has_keys(step) ? ALERT_BAD_RECORD_MAC : ALERT_UNEXPECTED_MESSAGE,
                        "a record from the client does not decrypt");
    }
    handshake->skippable_early_data -= size;
    return true;
}

/* False, with the step not yet failed, if it does not decrypt. */
static bool open_record(struct tls_step *step, struct buffer whole, struct record *record)
{
    struct tls_connection *connection = step->connection;
    struct record_layer *records = &step->server->records;
    if (!has_keys(step)) {
        return false;
    }
    return connection->is_tls12
               ? tls12_record_open(records->engine, &connection->receiving, whole, record)
               : record_open(records, &connection->receiving, connection->cipher, whole, record);
}

static bool on_record(struct tls_step *step, struct buffer whole)
{
    struct tls_connection *connection = step->connection;
    struct record record = {whole.data[0], whole};
    buffer_take(&record.content, TLS_RECORD_HEADER_SIZE);
    if (connection->stage == STAGE_12_CHANGE_CIPHER && record.type != TLS_CONTENT_ALERT) {
        return tls12_on_change_cipher_spec(step, bytes_of_buffer(whole));
    }
    if (connection->stage == STAGE_12_FINISHED) {
        return tls12_on_finished(step, bytes_of_buffer(whole));
    }
    bool is_protected =
        connection->is_tls12 ? has_keys(step) : record.type == TLS_CONTENT_APPLICATION_DATA;
    if (is_protected) {
        if (!open_record(step, whole, &record)) {
            return skip_early_data(step, whole.size);
        }
        size_t overhead =
            connection->is_tls12 ? tls12_record_overhead(connection->cipher) : TLS_RECORD_OVERHEAD;
        if (whole.size > TLS_MAX_PLAINTEXT_SIZE + overhead) {
            return tls_fail(step, ALERT_RECORD_OVERFLOW, "a record holds more than %d bytes",
                            TLS_MAX_PLAINTEXT_SIZE);
        }
        if (step->pending.handshake != NULL) {
            step->pending.handshake->skippable_early_data = 0;
        }
    }
    return dispatch(step, record, is_protected) && count_if_fruitless(step, record.type);
}

static bool refuse_other_protocol(struct tls_step *step, struct bytes start)
{
    enum {
        MQTT_CONNECT = 0x10
    };
    if (start.data[0] == MQTT_CONNECT) {
        return tls_fail(step, ALERT_NONE,
                        "the client speaks MQTT without TLS, and network.mqtt_tls_port needs TLS");
    }
    return tls_fail(step, ALERT_NONE, "the client does not speak TLS: it began with \"%.*s\"",
                    BYTES_ARG(start));
}

static bool may_come(const struct tls_step *step, enum tls_content type)
{
    const struct tls_connection *connection = step->connection;
    if (connection->is_tls12) { /* in which a protected record shows its true type */
        return type >= TLS_CONTENT_CHANGE_CIPHER_SPEC && type <= TLS_CONTENT_APPLICATION_DATA;
    }
    switch (type) {
    case TLS_CONTENT_HANDSHAKE:
        return !has_keys(step);
    case TLS_CONTENT_ALERT: /* OpenSSL rejects a certificate before it turns to its keys */
        return !has_keys(step) ||
               (connection->stage < STAGE_OPEN && connection->receiving.sequence == 0);
    default:
        return type == TLS_CONTENT_APPLICATION_DATA || type == TLS_CONTENT_CHANGE_CIPHER_SPEC;
    }
}

/* 5.1: the version is not looked at, except to tell another protocol. */
static bool check_record_header(struct tls_step *step, struct bytes header, size_t length)
{
    enum tls_content type = header.data[0];
    bool is_first = step->connection->stage == STAGE_HELLO && step->pending.message.held.size == 0;
    if (is_first && (header.data[1] != TLS_VERSION_1_2 >> 8 || !may_come(step, type))) {
        return refuse_other_protocol(step, header);
    }
    if (!may_come(step, type)) {
        return tls_fail(step, ALERT_UNEXPECTED_MESSAGE,
                        "the client sent an unprotected record of type %u", type);
    }
    size_t limit =
        type == TLS_CONTENT_APPLICATION_DATA ? TLS_MAX_CIPHERTEXT_SIZE : TLS_MAX_PLAINTEXT_SIZE;
    return length <= limit || tls_fail(step, ALERT_RECORD_OVERFLOW,
                                       "a record has %zu bytes; the limit is %zu", length, limit);
}

static void read_until_event(struct tls_step *step, struct buffer *input)
{
    static const struct framing records = {TLS_RECORD_HEADER_SIZE, 2, check_record_header};
    struct spool *spool = &step->pending.record;
    struct buffer record;
    while (step->event == TLS_NEED_MORE && framing_next(step, &records, spool, input, &record)) {
        /* The data must outlive this call, and the spool must not. */
        if (spool->held.size > 0) {
            record.data = memcpy(step->server->rejoined_record, record.data, record.size);
            spool_clear(spool, step->server->heap);
        }
        on_record(step, record);
    }
}

/* The step's end */

static void store_pending(struct tls_step *step)
{
    struct tls_connection *connection = step->connection;
    struct tls_pending *pending = &step->pending;
    struct heap *heap = step->server->heap;
    bool is_needed = pending->handshake != NULL || pending->record.held.size > 0 ||
                     pending->message.held.size > 0;
    if (is_needed && step->event != TLS_FAILED && step->event != TLS_CLOSED) {
        if (connection->pending == NULL) {
            connection->pending = spares_take(heap, sizeof *connection->pending);
        }
        if (connection->pending != NULL) {
            *connection->pending = *pending;
            return;
        }
        (void)tls_fail_for_memory(step);
    }
    if (is_needed || connection->pending != NULL) {
        tls_drop_pending(pending, heap);
        spares_put(heap, connection->pending);
        connection->pending = NULL;
    }
}

static void conclude(struct tls_step *step)
{
    struct tls_connection *connection = step->connection;
    if (step->event == TLS_FAILED) {
        if (step->alert != ALERT_NONE && !connection->has_closed) {
            tls_write_alert(step->server, connection, step->alert, &step->reply);
        }
        tls_free(step->server, connection);
        connection->stage = STAGE_FAILED;
    } else if (step->event == TLS_CLOSED) {
        tls_drop_keys(step->server, connection, &connection->receiving);
        connection->stage = STAGE_CLOSED;
    }
}

enum tls_event tls_receive(struct tls_server *server, struct tls_connection *connection,
                           struct buffer *input, struct tls_result *result)
{
    *result = (struct tls_result){0};
    if (connection->stage >= STAGE_CLOSED) {
        input->size = 0;
        return connection->stage == STAGE_CLOSED ? TLS_CLOSED : TLS_FAILED;
    }
    ticket_keys_advance(&server->ticket_keys, server->clock->now_ms);
    struct tls_step step = {
        .server = server,
        .connection = connection,
        .pending = connection->pending != NULL ? *connection->pending : (struct tls_pending){0},
        .reply = writer_of(server->parts.reply),
        .why = writer_of(BUFFER_OF(server->reason)),
    };
    read_until_event(&step, input);
    store_pending(&step);
    conclude(&step);

    assert(writer_ok(&step.reply));
    result->reply = writer_bytes(&step.reply);
    result->why = writer_bytes(&step.why);
    if (step.event == TLS_ESTABLISHED) {
        const struct tls_admission *admission = &server->admission;
        result->identity = bytes_at(admission->identity.text, admission->identity.size);
        result->is_bootstrap = admission->path.is_bootstrap;
        result->is_resumed = step.is_resumed;
    } else if (step.event == TLS_DATA) {
        result->data = step.data;
    }
    return step.event;
}
