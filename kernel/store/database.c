/* Transactions, and what follows when the program or the disk lets one down. */
#include "kernel/broker/change.h"
#include "kernel/store/database_state.h"

enum {
    FAULT_SPAN_MS = 60 * 1000,
    LONGEST_LOG = 4 * CHECKPOINT_LENGTH, /* at the start of a transaction, if upkeep lags */

    /* A key just too long for its page takes a whole other one, and a topic is stored thrice. */
    PAGE_BYTES_PER_BYTE = 5,
    LOG_BYTES_PER_BYTE = 2,
    SPLIT_PAGES = 24 /* what even a small change may add: a split on each level of each tree */
};

/* Overruns come too slowly for five to fit in a minute, hence the second rule. */
bool database_survives(struct database *database)
{
    uint64_t now_ms = database->machine.clock->now_ms;
    database->fault_times_ms[database->fault_count++ % DATABASE_MAX_FAULTS] = now_ms;
    uint64_t first_ms = database->fault_times_ms[database->fault_count % DATABASE_MAX_FAULTS];
    bool is_frequent =
        database->fault_count >= DATABASE_MAX_FAULTS && now_ms - first_ms <= FAULT_SPAN_MS;
    bool is_stuck = ++database->faults_since_commit >= DATABASE_MAX_FAULTS;
    log_error(database->machine.log, "database: SQLite stopped: %.*s%s",
              BYTES_ARG(writer_bytes(&database->problem)),
              is_frequent || is_stuck ? "" : "; restarting it");
    if (is_frequent || is_stuck) {
        database_explain(database, "SQLite has stopped %d times %s", DATABASE_MAX_FAULTS,
                         is_frequent ? "in a minute" : "with no commit in between");
    }
    return !is_frequent && !is_stuck;
}

/*
 * A new program is shown the log only as far as the last commit that was answered, and the
 * checkpoint makes the rest stale. So a transaction that was under way has not landed, and never
 * will.
 */
enum database_outcome database_recover(struct database *database, enum database_status status)
{
    bool was_log_empty = database->began_with_empty_log && database->is_in_transaction;
    if (status == STATUS_FULL || (status == STATUS_LOG_FULL && was_log_empty)) {
        return DATABASE_FULL;
    }
    if (status == STATUS_LOG_FULL) {
        status = database_checkpoint(database);
    }
    while (status == STATUS_FAULT && database_survives(database)) {
        status = database_request(database, REQUEST_OPEN);
        if (status == STATUS_OK) {
            status = database_checkpoint(database);
        }
    }
    if (status == STATUS_OK) {
        return DATABASE_RETRY;
    }
    database->has_failed = true;
    log_error(database->machine.log, "database: it has failed until the next boot: %.*s",
              BYTES_ARG(writer_bytes(&database->problem)));
    return DATABASE_FAILED;
}

bool database_load(struct database *database, database_load_fn *take, void *context,
                   struct writer *why)
{
    database->take = take;
    database->take_context = context;
    database->pieces_taken = 0;
    while (!database->has_failed) {
        enum database_status status = database_request(database, REQUEST_LOAD);
        if (status == STATUS_OK) {
            return true;
        }
        database_recover(database, status == STATUS_FULL || status == STATUS_LOG_FULL ? STATUS_FAULT
                                                                                      : status);
    }
    return refuse(why, "the database cannot be loaded: %.*s. `urmqtt-disk verify` tells more",
                  BYTES_ARG(writer_bytes(&database->problem)));
}

static void begin(struct database *database)
{
    if (database->is_in_transaction) {
        return;
    }
    if (!database->has_failed &&
        database->log_committed >= min_of(LONGEST_LOG, wal_capacity(&database->disk) / 2)) {
        enum database_status status = database_checkpoint(database);
        if (status != STATUS_OK) {
            database_recover(database, status);
        }
    }
    database->is_in_transaction = true;
    database->began_with_empty_log = database->log_committed == 0;
    database->outcome = database->has_failed ? DATABASE_FAILED : DATABASE_DONE;
}

static void hand_over(struct database *database, enum database_request request)
{
    enum database_status status = database_request(database, request);
    if (status != STATUS_OK) {
        database->outcome = database_recover(database, status);
    }
}

void database_add(struct database *database, struct bytes changes)
{
    begin(database);
    struct reader in = reader_of(changes);
    while (reader_more(&in) && database->outcome == DATABASE_DONE) {
        struct bytes rest = in.rest;
        change_read(&in);
        struct bytes change = bytes_head(rest, rest.size - in.rest.size);
        if (!reader_ok(&in)) {
            database_explain(database, "a change is malformed");
            database->outcome = database_recover(database, STATUS_MALFORMED);
        } else if (change.size > WINDOW_CHANGES_SIZE - database->changes_size) {
            hand_over(database, REQUEST_APPLY);
        }
        if (database->outcome == DATABASE_DONE) {
            bytes_copy(database->window->changes + database->changes_size, change);
            database->changes_size += change.size;
        }
    }
}

enum database_outcome database_commit(struct database *database)
{
    begin(database);
    if (database->outcome == DATABASE_DONE) {
        hand_over(database, REQUEST_COMMIT);
    }
    if (database->outcome == DATABASE_DONE) {
        database->faults_since_commit = 0;
    }
    database->is_in_transaction = false;
    return database->outcome;
}

uint64_t database_room(const struct database *database)
{
    uint64_t taken = database->report.page_count - database->report.free_pages + SPLIT_PAGES;
    uint64_t allowance = database_page_allowance(database);
    if (database->has_failed || taken >= allowance) {
        return 0;
    }
    return min_of((allowance - taken) * BLOCK_BYTES / PAGE_BYTES_PER_BYTE,
                  database_log_allowance(database) * BLOCK_BYTES / LOG_BYTES_PER_BYTE);
}

uint64_t database_used(const struct database *database)
{
    return (database->report.page_count - database->report.free_pages) * BLOCK_BYTES;
}

uint64_t database_capacity(const struct database *database)
{
    return database_page_allowance(database) * BLOCK_BYTES;
}
