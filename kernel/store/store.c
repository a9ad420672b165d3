#include "kernel/store/store.h"
#include "kernel/base/watch.h"

#include <assert.h>

#include "kernel/broker/restore.h"
#include "kernel/store/database.h"
#include "kernel/store/journal.h"
#include "kernel/store/premises.h"
#include "kernel/store/ram_disk.h"

enum {
    MAX_BATCH_COUNT = 512,
    MAX_BATCH_GROWTH = 1 << 20, /* a batch ends with the deposit that passes it */
    MAX_DELAY_MS = 5,
    CLOCK_INTERVAL_MS = 10 * 60 * 1000,
    GROWTH_INTERVAL_MS = 1000,
    MIN_RAM_UNITS = 3,
};

struct store {
    struct store_machine machine;
    struct broker *broker;
    enum store_state state;
    bool is_stopping;
    bool is_idle;     /* the task has yielded between transactions */
    bool is_in_chore; /* which an operator asked for, and which may hash a whole image */
    bool is_full;

    struct volume *volume;
    struct database *database;
    struct journal *journal;
    struct disk *journal_region;

    struct list queue;
    size_t queue_count;
    bool queue_is_awaited;
    struct list
        lanes[MESH_MAX_CORES]; /* behind a retained change that is ahead of another core's */
    uint64_t blocked_lanes;
    uint64_t retained_version;

    uint64_t commit_due_ms;
    uint64_t upkeep_due_ms;
    uint64_t clock_due_ms;
    uint64_t growth_due_ms;

    struct change_sink sink;
    struct writer changes;
    struct writer why;
    uint8_t reason[LOG_MAX_LINE_SIZE];
    uint8_t room[]; /* for the changes, if there is a database */
};

static struct deposit *deposit_at(struct list *node)
{
    return CONTAINER_OF(node, struct deposit, node);
}

static uint64_t now_ms(const struct store *store)
{
    return store->broker->clock->now_ms;
}

static void hand_over_changes(struct store *store)
{
    database_add(store->database, writer_bytes(&store->changes));
    store->changes.size = 0;
}

static void put_change(struct change_sink *sink, const struct change *change)
{
    struct store *store = CONTAINER_OF(sink, struct store, sink);
    if (writer_room(&store->changes) < CHANGE_MAX_SIZE) {
        hand_over_changes(store);
    }
    change_write(&store->changes, change);
}

/* ---- Opening ---- */

static void take_loaded(void *context, struct bytes changes)
{
    restore_take(context, changes);
}

static bool open_database(struct store *store)
{
    const struct broker *broker = store->broker;
    store->database = database_open(
        &(struct database_machine){broker->config, broker->heap, broker->log, broker->clock,
                                   store->volume, store->machine.sandbox},
        &store->why);
    if (store->database == NULL) {
        return false;
    }
    struct restore *restore = restore_begin(store->machine.brokers);
    if (restore == NULL) {
        return refuse(&store->why, "there is too little memory for the store");
    }
    bool was_read = database_load(store->database, take_loaded, restore, &store->why);
    struct writer unheard = writer_counting();
    return restore_end(restore, was_read ? &store->why : &unheard) && was_read;
}

static bool open_all(struct store *store)
{
    const struct broker *broker = store->broker;
    struct journal_machine journal = {
        .config = broker->config,
        .heap = broker->heap,
        .log = broker->log,
        .clock = broker->clock,
        .volume_id = BYTES("only in the RAM."),
        .core_count = broker->serving_count,
    };
    if (store->machine.disk == NULL) {
        uint64_t memory = broker->heap->pool->page_count * POOL_PAGE_SIZE;
        uint64_t units = memory / 100 * broker->config->storage_ram_percent / VOLUME_UNIT;
        journal.region = ram_disk_create(broker->heap, max_of(units, MIN_RAM_UNITS) * VOLUME_UNIT);
        if (journal.region == NULL) {
            return refuse(&store->why, "there is too little memory for the journal");
        }
    } else {
        store->volume = volume_open(store->machine.disk, broker->heap, &store->why);
        if (store->volume == NULL) {
            return false;
        }
        if (!volume_grow(store->volume, broker->log)) {
            return refuse(&store->why, "the disk failed while the data partition grew");
        }
        journal.region = volume_region(store->volume, REGION_JOURNAL);
        journal.volume_id = volume_id(store->volume);
    }
    store->journal_region = journal.region;
    store->journal = journal_open(&journal, &store->why);
    return store->journal != NULL && (store->volume == NULL || open_database(store));
}

/* ---- Gathering ---- */

static void enqueue(struct store *store, struct deposit *deposit)
{
    if (store->queue_count++ == 0) {
        store->commit_due_ms = now_ms(store) + MAX_DELAY_MS;
    }
    store->queue_is_awaited |= deposit->is_awaited;
    list_append(&store->queue, &deposit->node);
}

/* False if nothing could move. */
static bool drain_lane(struct store *store, unsigned core)
{
    struct list *lane = &store->lanes[core];
    size_t before = store->queue_count;
    while (!list_is_empty(lane)) {
        uint64_t version = deposit_at(lane->next)->retained_version;
        if (version > store->retained_version + 1) {
            return store->queue_count > before;
        }
        store->retained_version = max_of(store->retained_version, version);
        enqueue(store, deposit_at(list_pop(lane)));
    }
    store->blocked_lanes &= ~core_bit(core);
    return store->queue_count > before;
}

static void gather(struct store *store)
{
    bool may_move = false;
    for (struct list *node; (node = list_pop(&store->broker->ledger.inbox)) != NULL;
         may_move = true) {
        unsigned core = deposit_at(node)->letter.sender;
        list_append(&store->lanes[core], node);
        store->blocked_lanes |= core_bit(core);
    }
    while (may_move) {
        may_move = false;
        for (uint64_t cores = store->blocked_lanes; cores != 0;) {
            may_move |= drain_lane(store, take_lowest_core(&cores));
        }
    }
}

static void answer_all(struct store *store, struct list *deposits, bool were_stored)
{
    for (struct list *node; (node = list_pop(deposits)) != NULL;) {
        ledger_answer(store->broker, deposit_at(node), were_stored);
    }
}

static void note_fullness(struct store *store, bool is_full)
{
    if (is_full && !store->is_full) {
        log_warning(store->broker->log,
                    "store: the database is full, so what would add to it is "
                    "refused; let clients collect their messages, or grow the disk");
    } else if (!is_full && store->is_full) {
        log_info(store->broker->log, "store: the database has room again");
    }
    store->is_full = is_full;
}

static bool fits_journal(struct store *store, struct deposit *deposit)
{
    const struct message *message = deposit->telemetry;
    if (message == NULL ||
        journal_takes(store->journal, message->topic_size + message->payload_size)) {
        return true;
    }
    tally_refusal(store->broker, (struct label){.name = BYTES("the broker")},
                  CONFIG_KEY(storage_telemetry_topics), "%.*s is too large for the journal",
                  EXCERPT_ARG(message_topic(message)));
    deposit->telemetry = NULL;
    return store->database == NULL; /* in live mode nothing was promised */
}

/* Moves the next deposits to `batch`, and sends back those that there is no room for. */
static void take_batch(struct store *store, struct list *batch)
{
    uint64_t room = store->database != NULL ? database_room(store->database) : 0;
    size_t growth = 0;
    list_init(batch);
    size_t most = store->database != NULL ? MAX_BATCH_COUNT : SIZE_MAX;
    for (size_t count = 0; count < most && growth < MAX_BATCH_GROWTH && store->queue_count > 0;
         count++) {
        struct deposit *deposit = deposit_at(store->queue.next);
        bool has_room = growth + deposit->growth <= room || deposit->growth == 0;
        if (!has_room && growth > 0) {
            break; /* the guess of the room is better after a commit */
        }
        list_pop(&store->queue);
        store->queue_count--;
        if (deposit->growth > 0) {
            note_fullness(store, !has_room);
        }
        if (has_room && fits_journal(store, deposit)) {
            growth += deposit->growth;
            list_append(batch, &deposit->node);
        } else {
            ledger_answer(store->broker, deposit, false);
        }
    }
    store->queue_is_awaited &= store->queue_count > 0;
}

/* ---- Committing ---- */

static bool write_journal(struct store *store, struct list *batch)
{
    bool has_records = false;
    LIST_FOR_EACH (node, batch) {
        const struct deposit *deposit = deposit_at(node);
        const struct message *message = deposit->telemetry;
        if (message != NULL &&
            !journal_append(store->journal, deposit->letter.sender,
                            &(struct journal_record){deposit->unix_ms, message_topic(message),
                                                     message_payload(message)})) {
            return false;
        }
        has_records |= message != NULL;
    }
    return !has_records || (journal_write_out(store->journal) &&
                            store->journal_region->flush(store->journal_region));
}

static enum database_outcome try_transaction(struct store *store, struct list *batch)
{
    bool has_changes = now_ms(store) >= store->clock_due_ms;
    LIST_FOR_EACH (node, batch) {
        const struct deposit *deposit = deposit_at(node);
        if (deposit->write != NULL) {
            deposit->write(deposit, &store->sink);
            has_changes = true;
        }
    }
    if (!has_changes) {
        return DATABASE_DONE;
    }
    if (now_ms(store) >= store->clock_due_ms) {
        store->clock_due_ms = now_ms(store) + CLOCK_INTERVAL_MS;
        put_change(&store->sink,
                   &(struct change){CHANGE_CLOCK, .time = store->broker->clock->unix_s});
    }
    hand_over_changes(store);
    return database_commit(store->database);
}

static enum database_outcome transact(struct store *store, struct list *batch)
{
    enum database_outcome outcome;
    do {
        outcome = try_transaction(store, batch);
    } while (outcome == DATABASE_RETRY);
    return outcome;
}

/* The batch did not fit after all. Each gets its own chance, so that the removals go through. */
static bool commit_singly(struct store *store, struct list *batch)
{
    note_fullness(store, true);
    for (struct list *node; (node = list_pop(batch)) != NULL;) {
        struct list single;
        list_init(&single);
        list_append(&single, node);
        enum database_outcome outcome = transact(store, &single);
        answer_all(store, &single, outcome == DATABASE_DONE);
        if (outcome == DATABASE_FAILED) {
            return false;
        }
    }
    return true;
}

/*
 * The journal is flushed first. Otherwise a power cut could keep a QoS 2 message's packet id
 * without its record, and the repeat would be acknowledged as known.
 */
static bool commit(struct store *store)
{
    struct list batch;
    take_batch(store, &batch);
    bool is_in_journal = write_journal(store, &batch);
    if (store->database == NULL) {
        answer_all(store, &batch, true); /* in live mode nothing was promised */
        return true;
    }
    enum database_outcome outcome = is_in_journal ? transact(store, &batch) : DATABASE_FAILED;
    bool is_sound =
        outcome == DATABASE_FULL ? commit_singly(store, &batch) : outcome == DATABASE_DONE;
    answer_all(store, &batch, outcome == DATABASE_DONE);
    return is_sound;
}

static bool do_upkeep(struct store *store)
{
    if (store->volume != NULL && store->growth_due_ms <= now_ms(store)) {
        store->growth_due_ms = now_ms(store) + GROWTH_INTERVAL_MS; /* looking takes a flush */
        if (!volume_grow(store->volume, store->broker->log)) {
            return false;
        }
    }
    store->upkeep_due_ms =
        store->broker->ledger.is_on_trial ? CLOCK_NEVER : journal_upkeep(store->journal);
    if (store->database != NULL) {
        uint64_t due_ms = min_of(database_upkeep(store->database), store->growth_due_ms);
        store->upkeep_due_ms = min_of(store->upkeep_due_ms, due_ms);
    }
    return true;
}

static void do_a_chore(struct store *store)
{
    struct list *chores = &store->broker->ledger.chores;
    struct list *node = list_pop(chores);
    if (node == NULL) {
        return;
    }
    struct chore *chore = CONTAINER_OF(node, struct chore, node);
    store->is_in_chore = true;
    watch_excuse(store->broker->watch);
    bool is_finished =
        chore->run(chore, &(struct premises){store->broker, store->journal, store->machine.disk,
                                             store->volume, store->database});
    store->is_in_chore = false;
    if (is_finished) {
        ledger_return_chore(store->broker, chore, true);
    } else {
        list_append(chores, node);
    }
}

static uint64_t commit_due_ms(const struct store *store)
{
    if (store->queue_count == 0) {
        return store->database != NULL ? store->clock_due_ms : CLOCK_NEVER;
    }
    bool is_urgent = store->queue_is_awaited || store->queue_count >= MAX_BATCH_COUNT ||
                     store->is_stopping || store->database == NULL;
    return is_urgent ? 0 : store->commit_due_ms;
}

/* Returns the state that it leaves. */
static enum store_state step(struct store *store)
{
    if (store->state == STORE_OPENING) {
        return open_all(store) ? STORE_OPEN : STORE_REFUSED;
    }
    if (store->is_stopping && store->queue_count == 0) {
        return STORE_STOPPED;
    }
    if ((commit_due_ms(store) <= now_ms(store) && !commit(store)) ||
        (store->upkeep_due_ms <= now_ms(store) && !store->is_stopping && !do_upkeep(store))) {
        log_error(store->broker->log,
                  "store: failed; until a reboot, nothing that needs the disk is acknowledged");
        return STORE_FAILED;
    }
    do_a_chore(store);
    return STORE_OPEN;
}

static void note_figures(const struct store *store)
{
    struct journal_summary journal = journal_summarise(store->journal);
    struct store_figures *figures = &store->broker->traffic.store;
    figures->journal_used = (uint64_t)journal.segment_count * journal.segment_size;
    figures->journal_capacity = (uint64_t)journal.slot_count * journal.segment_size;
    if (store->database != NULL) {
        figures->is_full = store->is_full;
        figures->disk_size = store->machine.disk->geometry.size;
        figures->database_used = database_used(store->database);
        figures->database_capacity = database_capacity(store->database);
    }
}

/* False once it has closed. */
static bool advance(struct store *store)
{
    store->is_idle = false;
    enum store_state state = step(store);
    if (state == STORE_OPEN) {
        note_figures(store);
    } else {
        store->broker->traffic.store.has_failed = state == STORE_FAILED;
        answer_all(store, &store->queue, false);
        for (unsigned core = 0; core < MESH_MAX_CORES; core++) {
            answer_all(store, &store->lanes[core], false);
        }
        ledger_close(store->broker);
        database_close(store->database);
        journal_close(store->journal);
        volume_close(store->volume);
        if (store->machine.disk == NULL && store->journal_region != NULL) {
            ram_disk_destroy(store->journal_region);
        }
    }
    store->state = state;
    store->is_idle = true;
    return state == STORE_OPEN;
}

static void run_task(void *context)
{
    struct store *store = context;
    while (advance(store)) {
        store->machine.task->yield(store->machine.task);
    }
}

struct store *store_create(const struct store_machine *machine)
{
    struct broker *broker = machine->brokers[machine->brokers[0]->mesh->count - 1];
    size_t room = machine->disk != NULL ? 2 * CHANGE_MAX_SIZE : 0;
    struct store *store = heap_allocate(broker->heap, sizeof *store + room);
    if (store == NULL) {
        return NULL;
    }
    store->machine = *machine;
    store->broker = broker;
    store->sink.put = put_change;
    store->changes = writer_of((struct buffer){store->room, room});
    store->why = writer_of(BUFFER_OF(store->reason));
    list_init(&store->queue);
    for (unsigned core = 0; core < MESH_MAX_CORES; core++) {
        list_init(&store->lanes[core]);
    }
    if (machine->task != NULL) {
        machine->task->main = run_task;
        machine->task->context = store;
    }
    return store;
}

enum store_state store_state(const struct store *store)
{
    return store->state == STORE_FAILED && store->is_stopping ? STORE_STOPPED : store->state;
}

struct bytes store_refusal(const struct store *store)
{
    return writer_bytes(&store->why);
}

static uint64_t due_ms(const struct store *store)
{
    bool is_urgent = store->is_stopping || !list_is_empty(&store->broker->ledger.chores);
    return is_urgent ? 0 : min_of(commit_due_ms(store), store->upkeep_due_ms);
}

static bool is_running(const struct store *store)
{
    return store->state == STORE_OPENING || store->state == STORE_OPEN;
}

uint64_t store_poll(struct store *store)
{
    struct task *task = store->machine.task;
    if (!is_running(store)) {
        return CLOCK_NEVER;
    }
    gather(store);
    if (store->is_in_chore) {
        watch_excuse(store->broker->watch);
    }
    if (!store->is_idle || due_ms(store) <= now_ms(store)) {
        task != NULL ? task->resume(task) : advance(store);
    }
    if (!is_running(store)) {
        return CLOCK_NEVER;
    }
    return max_of(store->is_idle || task == NULL ? due_ms(store) : task->due_ms, now_ms(store));
}

void store_stop(struct store *store)
{
    store->is_stopping = true;
}

void store_destroy(struct store *store)
{
    assert(!is_running(store));
    heap_free(store->broker->heap, store);
}
