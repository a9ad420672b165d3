#include "kernel/broker/broker.h"

enum {
    MAX_DEPOSITS_AWAY = 16384,
    MEMORY_SHARE = 8
};

struct note {
    struct deposit deposit;
    struct receipt *receipt;
    struct change change; /* its texts are behind it */
    uint8_t texts[];
};

static void on_deposit_back(struct broker *broker, struct letter *letter)
{
    struct deposit *deposit = CONTAINER_OF(letter, struct deposit, letter);
    broker->ledger.away--;
    broker->ledger.cost_away -= deposit->cost;
    deposit->on_return(broker, letter);
}

void ledger_answer(struct broker *broker, struct deposit *deposit, bool was_stored)
{
    deposit->was_stored = was_stored;
    post_return(broker, &deposit->letter, on_deposit_back);
}

static void on_deposit(struct broker *broker, struct letter *letter)
{
    struct deposit *deposit = CONTAINER_OF(letter, struct deposit, letter);
    if (broker->ledger.is_closed) {
        ledger_answer(broker, deposit, false);
    } else {
        list_append(&broker->ledger.inbox, &deposit->node);
    }
}

void ledger_deposit(struct broker *broker, struct deposit *deposit)
{
    broker->ledger.away++;
    broker->ledger.cost_away += deposit->cost;
    post_send(broker, broker->mesh->count - 1, &deposit->letter, on_deposit);
}

void ledger_return_chore(struct broker *broker, struct chore *chore, bool was_finished)
{
    chore->was_finished = was_finished;
    post_return(broker, &chore->letter, chore->on_return);
}

static void on_chore(struct broker *broker, struct letter *letter)
{
    struct chore *chore = CONTAINER_OF(letter, struct chore, letter);
    if (broker->ledger.is_closed || !broker->ledger.has_journal) {
        ledger_return_chore(broker, chore, false);
    } else {
        list_append(&broker->ledger.chores, &chore->node);
    }
}

void ledger_submit_chore(struct broker *broker, struct chore *chore)
{
    post_send(broker, broker->mesh->count - 1, &chore->letter, on_chore);
}

void ledger_close(struct broker *broker)
{
    broker->ledger.is_closed = true;
    for (struct list *node; (node = list_pop(&broker->ledger.chores)) != NULL;) {
        ledger_return_chore(broker, CONTAINER_OF(node, struct chore, node), false);
    }
    for (struct list *node; (node = list_pop(&broker->ledger.inbox)) != NULL;) {
        ledger_answer(broker, CONTAINER_OF(node, struct deposit, node), false);
    }
}

static void write_note(const struct deposit *deposit, struct change_sink *sink)
{
    sink->put(sink, &CONTAINER_OF(deposit, struct note, deposit)->change);
}

static void on_note_back(struct broker *broker, struct letter *letter)
{
    struct note *note = CONTAINER_OF(letter, struct note, deposit.letter);
    if (!note->deposit.was_stored) {
        receipt_fail(note->receipt);
    }
    receipt_release(broker, note->receipt);
    spares_put(broker->heap, note);
}

size_t ledger_cost_of_notes(size_t count, size_t text_size)
{
    return count * sizeof(struct note) + text_size;
}

void ledger_note(struct broker *broker, const struct change *change, enum ledger_urgency urgency,
                 struct receipt *receipt)
{
    size_t size = ledger_cost_of_notes(1, change->identity.size + change->text.size);
    struct note *note = spares_take(broker->heap, size);
    if (note == NULL) {
        tally_refusal(broker, (struct label){.name = BYTES("the broker")},
                      CONFIG_KEY(memory_min_free_mb), "there is no memory to tell the store");
        receipt_fail(receipt);
        return;
    }
    note->deposit = (struct deposit){.on_return = on_note_back,
                                     .write = write_note,
                                     .growth = urgency == LEDGER_IF_ROOM ? size : 0,
                                     .cost = size,
                                     .is_awaited = receipt != NULL};
    note->receipt = receipt_hold(receipt);
    note->change = *change;
    note->change.identity.data = note->texts;
    note->change.text.data = note->texts + change->identity.size;
    bytes_copy(note->texts, change->identity);
    bytes_copy(note->texts + change->identity.size, change->text);
    ledger_deposit(broker, &note->deposit);
}

uint64_t ledger_new_number(struct broker *broker)
{
    uint64_t *last = &broker->ledger.last_number;
    *last = (*last / MESH_MAX_CORES + 1) * MESH_MAX_CORES + broker->mesh->index;
    return *last;
}

uint64_t ledger_new_place(struct broker *broker)
{
    return ++broker->ledger.last_number;
}

static bool exceeds_bounds(const struct broker *broker, unsigned times)
{
    uint64_t memory = broker->heap->pool->page_count * POOL_PAGE_SIZE / broker->serving_count;
    return broker->ledger.away > times * (size_t)MAX_DEPOSITS_AWAY ||
           broker->ledger.cost_away > times * (memory / MEMORY_SHARE);
}

bool ledger_is_behind(const struct broker *broker)
{
    return exceeds_bounds(broker, 1);
}

bool ledger_is_far_behind(const struct broker *broker)
{
    return exceeds_bounds(broker, 2);
}
