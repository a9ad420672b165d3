#include "kernel/ops/recall.h"

#include "kernel/ops/reform.h"
#include "kernel/ops/registry.h"
#include "kernel/store/premises.h"

struct recall {
    struct ops *ops;
    struct chore chore;
    struct record_content record; /* in the heap of the store's core */
    struct reform reform;
};

static const char no_memory[] = "there is too little memory for the registry";

static bool read_registry(struct chore *chore, const struct premises *premises)
{
    struct recall *recall = CONTAINER_OF(chore, struct recall, chore);
    record_read(premises->volume, premises->broker->heap, RECORD_REGISTRY, &recall->record,
                &recall->ops->refusal);
    return true;
}

static void end(struct recall *recall)
{
    recall->ops->is_recalling = false;
    heap_free(recall->ops->broker->heap, recall);
}

static void on_reform_end(struct reform *reform)
{
    if (reform->outcome != REFORM_DONE) {
        write_string(&reform->ops->refusal, no_memory);
    }
    end(CONTAINER_OF(reform, struct recall, reform));
}

static void on_record_freed(struct broker *broker __attribute__((unused)), struct letter *letter)
{
    struct recall *recall = CONTAINER_OF(letter, struct recall, chore.letter);
    if (recall->reform.next != NULL) {
        recall->reform.on_end = on_reform_end;
        reform_begin(recall->ops, &recall->reform);
    } else {
        end(recall);
    }
}

static void free_record(struct broker *broker, struct letter *letter)
{
    heap_free(broker->heap, CONTAINER_OF(letter, struct recall, chore.letter)->record.data.data);
    post_return(broker, letter, on_record_freed);
}

static struct rulebook *rulebook_with(struct ops *ops, struct bytes registry)
{
    struct writer unheard = writer_counting();
    if (!registry_check(registry, &unheard)) {
        write_string(&ops->refusal, "the registry on the disk: ");
        registry_check(registry, &ops->refusal);
        return NULL;
    }
    struct rulebook *book = rulebook_create(ops->broker->heap, ops->rulebook->base, registry);
    if (book == NULL) {
        write_string(&ops->refusal, no_memory);
    } else {
        log_info(ops->broker->log, "control: earlier orders are in force; see `control list`");
    }
    return book;
}

static void on_record_read(struct broker *broker, struct letter *letter)
{
    struct recall *recall = CONTAINER_OF(letter, struct recall, chore.letter);
    struct bytes registry = bytes_of_buffer(recall->record.data);
    if (!recall->chore.was_finished) {
        write_string(&recall->ops->refusal, "the disk failed before the registry was read");
    } else if (registry.size > 0) {
        recall->reform.next = rulebook_with(recall->ops, registry);
    }
    post_send(broker, letter->sender, letter, free_record);
}

void recall_begin(struct ops *ops)
{
    struct recall *recall = heap_allocate(ops->broker->heap, sizeof *recall);
    if (recall == NULL) {
        write_string(&ops->refusal, no_memory);
        return;
    }
    ops->is_recalling = true;
    recall->ops = ops;
    recall->chore = (struct chore){.run = read_registry, .on_return = on_record_read};
    ledger_submit_chore(ops->broker, &recall->chore);
}
