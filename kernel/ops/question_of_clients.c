/*
 * A page of the answer travels from core to core, and gathers each one's refusals and sessions.
 * It comes home to core 0 when it is full, has seen enough, or has been everywhere.
 */
#include <inttypes.h>

#include "kernel/broker/absence.h"
#include "kernel/broker/outbox.h"
#include "kernel/ops/clients_text.h"
#include "kernel/ops/questions.h"

enum {
    PAGE_CAPACITY = 80 * 1024,
    END_LINE_ROOM = 128,
    /* A step is a bucket or a session. In one turn, a core opens up to 64 letters from itself. */
    STEPS_PER_LETTER = 16,
    LETTERS_PER_PAGE = 8192,
    MAX_CLIENT_ID_SIZE = 256,
    STAGES_PER_CORE = 2, /* its refusals, then its sessions */
};

_Static_assert(REFUSALS_KEPT * (4 * (REFUSAL_MAX_NAME_SIZE + REFUSAL_MAX_CAUSE_SIZE) + 256) <
                   PAGE_CAPACITY - END_LINE_ROOM,
               "a core's refusals fit an empty page, though every byte be escaped");

struct survey {
    struct letter letter;
    struct inquiry *inquiry;
    struct clients_question question;
    unsigned stage;
    uint64_t place; /* in the table of sessions */
    unsigned letters;
    bool is_full;
    struct writer page;
    uint8_t room[]; /* for the page, and then the question's texts */
};

/* What one letter sees. */
struct visit {
    struct broker *broker;
    struct survey *survey;
    uint64_t place;
    unsigned steps;
};

static struct bytes proof_name(enum proof proof)
{
    static const char *const names[] = {
        [PROOF_CERTIFICATE] = "certificate",
        [PROOF_BOOTSTRAP] = "bootstrap",
        [PROOF_PASSWORD] = "password",
        [PROOF_PLAIN] = "plain",
    };
    return bytes_of_string(names[proof]);
}

static struct bytes version_name(enum mqtt_version version)
{
    return version == MQTT_5 ? BYTES("5.0") : version == MQTT_3_1 ? BYTES("3.1") : BYTES("3.1.1");
}

#define ADDRESS_TEXT(address) address_text(address, BUFFER_OF((uint8_t[16]){0}))

static struct bytes address_text(uint32_t address, struct buffer room)
{
    struct writer text = writer_of(room);
    if (address != 0) {
        write_format(&text, IPV4_FORMAT, IPV4_ARG(address));
    }
    return writer_bytes(&text);
}

static bool wants_kind(const struct clients_question *question, struct bytes kind)
{
    return question->only.size == 0 || bytes_equal(question->only, kind);
}

static bool wants_identity(const struct clients_question *question, struct bytes identity,
                           size_t size_kept)
{
    return bytes_start_with(identity, bytes_head(question->prefix, size_kept)) &&
           (question->identity.size == 0 ||
            bytes_equal(identity, bytes_head(question->identity, size_kept)));
}

static bool mentions(struct bytes text, struct bytes part)
{
    while (text.size >= part.size && !bytes_start_with(text, part)) {
        text = bytes_after(text, 1);
    }
    return text.size >= part.size;
}

/* A certificate that TLS refuses has proved no identity, but the cause names it. */
static bool wants_refusal(const struct clients_question *question, struct bytes identity,
                          struct bytes cause)
{
    return identity.size > 0
               ? wants_identity(question, identity, REFUSAL_MAX_NAME_SIZE)
               : mentions(cause, question->identity) && mentions(cause, question->prefix);
}

/* Takes back what was written since `start`, unless the last line has room after it. */
static void keep_if_it_fits(struct survey *survey, size_t start)
{
    survey->is_full = writer_room(&survey->page) < END_LINE_ROOM;
    if (survey->is_full) {
        survey->page.size = start;
    }
}

static int64_t time_ago(const struct broker *broker, uint64_t ms)
{
    return clock_unix_ms(broker->clock) - (int64_t)ms;
}

static void list_refusals(struct broker *broker, struct survey *survey)
{
    const struct refusals *refusals = &broker->tally.refusals;
    size_t start = survey->page.size;
    for (size_t i = 0; i < refusals->count; i++) {
        const struct refusal *refusal = &refusals->items[i];
        struct clients_line line = {
            .kind = CLIENTS_LINE_REFUSED,
            .identity = bytes_at(refusal->name, refusal->name_size),
            .proof = refusal->name_size > 0 ? proof_name(refusal->proof) : BYTES(""),
            .address = ADDRESS_TEXT(refusal->address),
            .time = time_ago(broker, broker->clock->now_ms - refusal->latest_ms),
            .key = bytes_of_string(refusal->key != NULL ? refusal->key->name : ""),
            .cause = bytes_at(refusal->cause, refusal->cause_size),
            .count = refusal->count,
        };
        if (wants_refusal(&survey->question, line.identity, line.cause)) {
            clients_line_write(&survey->page, &line);
        }
    }
    keep_if_it_fits(survey, start);
}

/* Each byte from it has set its timer to one and a half keep-alives: MQTT 5.0, 3.1.2.10. */
static int64_t time_last_heard(const struct broker *broker, const struct client *client)
{
    if (client_annex(client)->is_throttled) {
        return time_ago(broker, 0);
    }
    if (client->keep_alive_s == 0 || !timer_is_running(&client->timer)) {
        return FIELD_NO_TIME;
    }
    return time_ago(broker, broker->clock->now_ms + client->keep_alive_s * UINT64_C(1500) -
                                client->timer.due_ms);
}

static void write_session(const struct broker *broker, const struct session *session,
                          struct writer *out)
{
    const struct client *client = session_client(session);
    struct subject who = session_subject(session);
    struct outbox_size queue = outbox_measure(session);
    struct clients_line line = {
        .kind = client != NULL ? CLIENTS_LINE_CONNECTED : CLIENTS_LINE_AWAY,
        .identity = who.names.identity,
        .proof = proof_name(who.proof),
        .address = ADDRESS_TEXT(client != NULL ? client->address : 0),
        .client_id = bytes_head(who.names.client_id, MAX_CLIENT_ID_SIZE),
        .subscriptions = session->subscription_count,
        .queued = queue.waiting,
        .in_flight = queue.in_flight,
        .queued_bytes = queue.bytes,
    };
    if (client != NULL) {
        line.version = version_name(client->version);
        line.keep_alive_s = client->keep_alive_s;
        line.time = time_last_heard(broker, client);
    } else {
        uint64_t left_ms = absence_time_left_ms(broker, session);
        uint64_t whole_ms = session->expiry_s * UINT64_C(1000);
        line.expires_in_s = left_ms / 1000;
        line.time = time_ago(broker, whole_ms - min_of(whole_ms, left_ms));
    }
    clients_line_write(out, &line);
}

static void on_session(void *context, struct table_node *node)
{
    struct visit *visit = context;
    struct survey *survey = visit->survey;
    const struct session *session = CONTAINER_OF(node, struct session, node);
    struct bytes kind =
        session_client(session) != NULL ? BYTES(CLIENTS_CONNECTED) : BYTES(CLIENTS_AWAY);
    visit->steps++;
    if (!survey->is_full && wants_kind(&survey->question, kind) &&
        wants_identity(&survey->question, session_label(session).name, SIZE_MAX)) {
        size_t start = survey->page.size;
        write_session(visit->broker, session, &survey->page);
        keep_if_it_fits(survey, start);
        survey->place = visit->place;
    }
}

/* True once it has seen the last. */
static bool list_some_sessions(struct broker *broker, struct survey *survey)
{
    struct visit visit = {broker, survey, survey->place, 0};
    for (bool has_more = true; visit.steps < STEPS_PER_LETTER && has_more; visit.steps++) {
        has_more = table_scan(&broker->sessions, &visit.place, on_session, &visit);
        if (survey->is_full) {
            return false;
        }
    }
    survey->place = visit.place;
    return visit.place == 0;
}

static bool is_through(const struct broker *broker, const struct survey *survey)
{
    return survey->stage == STAGES_PER_CORE * broker->mesh->count;
}

static void on_home(struct broker *broker, struct letter *letter)
{
    struct survey *survey = CONTAINER_OF(letter, struct survey, letter);
    struct writer cursor = writer_of(BUFFER_OF((uint8_t[32]){0}));
    if (!is_through(broker, survey)) {
        write_format(&cursor, "%u.%" PRIu64, survey->stage, survey->place);
    }
    clients_line_write(&survey->page, &(struct clients_line){.kind = CLIENTS_LINE_END,
                                                             .time = time_ago(broker, 0),
                                                             .cursor = writer_bytes(&cursor)});
    inquiry_answer(broker, survey->inquiry, BYTES(TOPIC_ANSWERS "clients"),
                   writer_bytes(&survey->page));
    heap_free(broker->heap, survey);
}

static void on_arrival(struct broker *broker, struct letter *letter)
{
    struct survey *survey = CONTAINER_OF(letter, struct survey, letter);
    if (survey->stage % STAGES_PER_CORE == 0) {
        if (wants_kind(&survey->question, BYTES(CLIENTS_REFUSED))) {
            list_refusals(broker, survey);
        }
        survey->stage += !survey->is_full;
    } else {
        survey->stage += bytes_equal(survey->question.only, BYTES(CLIENTS_REFUSED)) ||
                         list_some_sessions(broker, survey);
    }
    if (survey->is_full || ++survey->letters == LETTERS_PER_PAGE || is_through(broker, survey)) {
        post_send(broker, 0, letter, on_home);
    } else {
        post_send(broker, survey->stage / STAGES_PER_CORE, letter, on_arrival);
    }
}

static bool read_cursor(const struct broker *broker, struct survey *survey, struct writer *why)
{
    if (survey->question.cursor.size == 0) {
        return true;
    }
    struct reader in = reader_of(survey->question.cursor);
    survey->stage = fields_read_number(&in, STAGES_PER_CORE * broker->mesh->count - 1);
    reader_require(&in, read_u8(&in) == '.');
    survey->place = fields_read_number(&in, UINT64_MAX);
    return reader_done(&in) || refuse(why, "cursor must be as an earlier answer gave it");
}

void question_of_clients(struct broker *broker, struct inquiry *inquiry)
{
    struct survey *survey =
        heap_allocate(broker->heap, sizeof *survey + PAGE_CAPACITY + inquiry->payload.size);
    if (survey == NULL) {
        question_refuse(broker, inquiry, QUESTION_LACKS_MEMORY);
        return;
    }
    survey->inquiry = inquiry;
    survey->page = writer_of((struct buffer){survey->room, PAGE_CAPACITY});
    struct writer texts =
        writer_of((struct buffer){survey->room + PAGE_CAPACITY, inquiry->payload.size});
    struct writer why = writer_of(BUFFER_OF((uint8_t[256]){0}));
    if (clients_question_read(inquiry->payload, &survey->question, &texts, &why) &&
        read_cursor(broker, survey, &why)) {
        post_send(broker, survey->stage / STAGES_PER_CORE, &survey->letter, on_arrival);
    } else {
        heap_free(broker->heap, survey);
        question_refuse(broker, inquiry, writer_bytes(&why));
    }
}
