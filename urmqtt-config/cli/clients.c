#include "urmqtt-config/cli/clients.h"

#include <stdlib.h>

#include "kernel/ops/questions.h"
#include "urmqtt-config/cli/remote.h"

enum {
    MAX_LINES = 1 << 22,
    MAX_PAGES = 1 << 16,
    MAX_TEXTS_SIZE = 384 << 20, /* address space, of which only the used part takes memory */
};

struct gathering {
    struct call *call;
    struct client_list list;
    size_t capacity;
    struct writer texts;
    struct clients_question question;
};

static bool refuse_size(struct gathering *gathering)
{
    return diagnose_error(gathering->call->diagnostics, NOWHERE,
                          "the list is too long to hold; narrow it with --prefix or --only");
}

static bool add(struct gathering *gathering, const struct clients_line *line)
{
    struct client_list *list = &gathering->list;
    if (list->count == gathering->capacity) {
        gathering->capacity = max_of(64, 2 * gathering->capacity);
        struct clients_line *lines = gathering->capacity <= MAX_LINES
                                         ? realloc(list->lines, gathering->capacity * sizeof *lines)
                                         : NULL;
        if (lines == NULL) {
            return refuse_size(gathering);
        }
        list->lines = lines;
    }
    list->lines[list->count++] = *line;
    return true;
}

static bool take_page(struct gathering *gathering, struct bytes page)
{
    if (page.size > writer_room(&gathering->texts)) {
        return refuse_size(gathering);
    }
    struct reader in = reader_of(page);
    struct writer why = REASON_ROOM;
    for (struct clients_line line; clients_line_read(&in, &line, &gathering->texts, &why);) {
        if (line.kind == CLIENTS_LINE_END) {
            gathering->list.now = line.time;
            gathering->question.cursor = line.cursor;
            return true;
        }
        if (!add(gathering, &line)) {
            return false;
        }
    }
    return diagnose_reason(gathering->call->diagnostics, NOWHERE, &why);
}

static bool gather(struct gathering *gathering, struct remote *remote)
{
    for (unsigned pages = 0; pages < MAX_PAGES; pages++) {
        uint8_t room[QUESTION_MAX_SIZE];
        struct writer question = writer_of(BUFFER_OF(room));
        clients_question_write(&question, &gathering->question);
        struct bytes page;
        if (!remote_ask(remote, TOPIC_QUESTIONS "clients", writer_bytes(&question), &page) ||
            !take_page(gathering, page)) {
            return false;
        }
        if (gathering->question.cursor.size == 0) {
            return true;
        }
    }
    return refuse_size(gathering);
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_texts(struct bytes a, struct bytes b)
{
    size_t shared = min_of(a.size, b.size);
    int order = shared > 0 ? memcmp(a.data, b.data, shared) : 0;
    return order != 0 ? order : COMPARE(a.size, b.size);
}

static int compare_lines(const void *first, const void *second)
{
    const struct clients_line *a = first;
    const struct clients_line *b = second;
    if (a->kind != b->kind) {
        return COMPARE(a->kind, b->kind);
    }
    if (a->kind == CLIENTS_LINE_REFUSED) {
        return COMPARE(a->time, b->time);
    }
    int order = compare_texts(a->identity, b->identity);
    order = order != 0 ? order : compare_texts(a->client_id, b->client_id);
    return order != 0 ? order : compare_texts(a->proof, b->proof);
}

static struct bytes option_text(const struct call *call, const char *name)
{
    return bytes_of_string(option_given(call, name) ? option_value(call, name) : "");
}

static enum exit_status clients(struct call *call)
{
    struct gathering gathering = {
        .call = call,
        .question = {.identity = option_text(call, "identity"),
                     .prefix = option_text(call, "prefix"),
                     .only = option_text(call, "only")},
    };
    if (max_of(gathering.question.identity.size, gathering.question.prefix.size) >
        CONFIG_MAX_IDENTITY_SIZE) {
        return usage_error(call, "an identity has at most %d bytes", CONFIG_MAX_IDENTITY_SIZE);
    }
    struct remote *remote;
    enum exit_status status = remote_open(call, &remote);
    if (status != EXIT_DONE) {
        return status;
    }
    struct buffer texts = {malloc(MAX_TEXTS_SIZE), MAX_TEXTS_SIZE};
    gathering.texts = texts.data != NULL ? writer_of(texts) : writer_counting();
    bool is_done = gather(&gathering, remote);
    remote_close(remote);
    struct client_list *list = &gathering.list;
    if (is_done && list->count > 0) {
        qsort(list->lines, list->count, sizeof *list->lines, compare_lines);
    }
    is_done = is_done &&
              (option_given(call, "json") ? clients_print_json : clients_print_tables)(call, list);
    free(list->lines);
    free(texts.data);
    return exit_status_of(is_done);
}

COMMAND(clients) = {
    .name = "clients",
    .group = GROUP_OPERATE,
    .summary = "list who is connected, who is away, and who was refused",
    .description = "Lists a running broker's sessions with their queues, and its latest refusals "
                   "with their causes. It needs an identity in acl.operator_ids.\n"
                   "A refusal before any identity is proved, as in TLS, passes --identity and "
                   "--prefix if its cause mentions that text.",
    .options = {{"identity", "NAME", "only this identity"},
                {"prefix", "TEXT", "only identities that begin so"},
                {"only", CLIENTS_CONNECTED "|" CLIENTS_AWAY "|" CLIENTS_REFUSED, "only this list"},
                JSON_OPTION,
                REMOTE_OPTIONS},
    .examples = {{"clients" REMOTE_EXAMPLE, "Everyone."},
                 {"clients --identity pump-7" REMOTE_EXAMPLE,
                  "Learn why one device does not get in."}},
    .run = clients,
};
