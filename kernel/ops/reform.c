#include "kernel/ops/reform.h"

#include "cfgformat/rules.h"
#include "kernel/ops/enrolment.h"
#include "kernel/ops/registry.h"
#include "kernel/store/premises.h"

struct rulebook *rulebook_create(const struct ops *ops, const struct config *base,
                                 struct bytes registry)
{
    size_t count = registry_room_needed(registry, base);
    struct rulebook *book =
        heap_allocate(ops->heap, sizeof *book + count * sizeof *book->lists + registry.size);
    if (book != NULL) {
        struct writer copy =
            writer_of((struct buffer){(uint8_t *)&book->lists[count], registry.size});
        registry_retire_passwords(&copy, registry, base);
        book->base = base;
        book->registry = writer_bytes(&copy);
        book->config = registry_lay_over(book->registry, base, book->lists);
    }
    if (book != NULL && config_enrols(base)) {
        enrolment_lay_over(ops->enrolment, &book->config);
    }
    return book;
}

bool rulebook_save_registry(const struct rulebook *book, struct volume *volume, struct heap *heap,
                            struct writer *why)
{
    return book->registry.size == 0 ||
           record_write(volume, heap, RECORD_REGISTRY, book->registry, why);
}

static void begin_round(struct reform *reform, enum reform_step step)
{
    reform->step = step;
    post_send(reform->ops->broker, 0, &reform->letter, reform->ops->take_step);
}

void reform_begin(struct ops *ops, struct reform *reform)
{
    reform->ops = ops;
    reform->outcome = REFORM_DONE;
    reform->review.before = &ops->rulebook->config;
    reform->review.rights_differ =
        review_rights_differ(reform->review.before, &reform->next->config);
    reform->review.trust_differs =
        review_trust_differs(reform->review.before, &reform->next->config);
    begin_round(reform, REFORM_PREPARE);
}

static bool write_record(struct chore *chore, const struct premises *premises)
{
    struct reform *reform = CONTAINER_OF(chore, struct reform, chore);
    uint8_t room[LOG_MAX_LINE_SIZE];
    struct writer why = writer_of(BUFFER_OF(room));
    struct heap *heap = premises->broker->heap;
    if ((reform->charter != NULL &&
         !rulebook_save_registry(reform->ops->rulebook, premises->volume, heap, &why)) ||
        !record_write(premises->volume, heap, reform->record, reform->content, &why)) {
        log_error(premises->broker->log, "store: %.*s", BYTES_ARG(writer_bytes(&why)));
        reform->outcome = REFORM_NOT_STORED;
    }
    return true;
}

static void on_record_written(struct broker *broker __attribute__((unused)), struct letter *letter)
{
    struct reform *reform = CONTAINER_OF(letter, struct reform, chore.letter);
    if (!reform->chore.was_finished) {
        reform->outcome = REFORM_NOT_STORED;
    }
    begin_round(reform, reform->outcome == REFORM_DONE ? REFORM_ADOPT : REFORM_CANCEL);
}

static void retire_old_rules(struct reform *reform)
{
    struct ops *ops = reform->ops;
    heap_free(ops->heap, ops->rulebook);
    ops->rulebook = reform->next;
    if (reform->charter != NULL) {
        heap_free(ops->heap, ops->heritage.pushed);
        heap_free(ops->heap, ops->enrolment);
        ops->heritage.pushed = reform->charter;
        ops->enrolment = NULL;
        ops_announce_fingerprint(ops->broker->log, &reform->charter->blob);
    }
}

static void on_round_over(struct broker *broker, struct letter *letter)
{
    struct reform *reform = CONTAINER_OF(letter, struct reform, letter);
    switch (reform->step) {
    case REFORM_PREPARE:
        if (reform->outcome == REFORM_DONE && reform->content.size > 0 &&
            broker->ledger.has_database) {
            reform->chore = (struct chore){.run = write_record, .on_return = on_record_written};
            ledger_submit_chore(broker, &reform->chore);
        } else {
            begin_round(reform, reform->outcome == REFORM_DONE ? REFORM_ADOPT : REFORM_CANCEL);
        }
        break;
    case REFORM_CANCEL:
        heap_free(broker->heap, reform->next);
        heap_free(broker->heap, reform->charter);
        reform->on_end(reform);
        break;
    case REFORM_ADOPT:
        begin_round(reform, REFORM_REVIEW);
        break;
    case REFORM_REVIEW:
        retire_old_rules(reform);
        reform->on_end(reform);
        break;
    }
}

static void send_on(struct broker *broker, struct reform *reform)
{
    unsigned next = (broker->mesh->index + 1) % broker->mesh->count;
    reform->cursor = 0;
    reform->has_reviewed_connections = false;
    post_send(broker, next, &reform->letter, next > 0 ? reform->ops->take_step : on_round_over);
}

static void on_flushed(struct broker *broker, struct letter *letter)
{
    struct reform *reform = CONTAINER_OF(letter, struct reform, flush.letter);
    if (!reform->flush.was_stored) {
        reform->outcome = REFORM_NOT_STORED;
    }
    send_on(broker, reform);
}

/* A core's deposits keep their order, so an empty one comes back when its endings are on disk. */
void reform_pass_on(struct broker *broker, struct reform *reform)
{
    if (reform->step == REFORM_REVIEW && reform->review.ended > 0 && broker->ledger.has_database) {
        reform->flush = (struct deposit){.on_return = on_flushed, .is_awaited = true};
        ledger_deposit(broker, &reform->flush);
    } else {
        send_on(broker, reform);
    }
}
