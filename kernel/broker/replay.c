#include "kernel/broker/replay.h"

#include "kernel/broker/notices.h"
#include "kernel/broker/outbox.h"
#include "kernel/broker/route.h"

enum {
    BATCH_COUNT = 32,
    BATCH_COST = 64 * 1024, /* the keeper holds on to a batch for as long as its reader takes */
    STEPS_PER_VISIT = 256,
};

struct replay {
    struct letter letter;

    /* The session's core's. */
    struct session *session; /* NULL once it has been ended */
    struct receipt *receipt;
    uint32_t subscription_id;
    uint8_t qos;
    uint8_t taken;
    bool is_away;
    bool is_of_notices;
    uint64_t lines_heard; /* when the subscription was added */

    /* The source's, to be read while the letter is at home. */
    bool is_exhausted;
    bool lacks_memory;
    uint8_t count;
    struct retained_walk walk;
    struct notices_walk notices;
    struct message *batch[BATCH_COUNT];

    uint16_t filter_size;
    uint8_t filter[];
};

static struct replay *replay_of(struct letter *letter)
{
    return CONTAINER_OF(letter, struct replay, letter);
}

static struct bytes filter_of(const struct replay *replay)
{
    return bytes_at(replay->filter, replay->filter_size);
}

static unsigned source_of(const struct broker *broker, const struct replay *replay)
{
    return replay->is_of_notices ? 0 : route_keeper(broker);
}

static void visit_source(struct broker *broker, struct replay *replay, letter_fn *purpose)
{
    replay->is_away = true;
    replay->taken = 0;
    post_send(broker, source_of(broker, replay), &replay->letter, purpose);
}

static void on_return(struct broker *broker, struct letter *letter)
{
    struct replay *replay = replay_of(letter);
    replay->is_away = false;
    receipt_release(broker, replay->receipt);
    replay->receipt = NULL;
    if (replay->session == NULL) {
        replay_end(broker, replay);
    } else if (!replay->session->is_away) {
        client_stir(broker, replay->session->client);
    }
}

/*
 * Core 0 knew of the subscription before it was added, and its letters keep their order. So the
 * lines that have come since then are the last that the walk would give, and were queued live.
 */
static void on_first_return(struct broker *broker, struct letter *letter)
{
    struct replay *replay = replay_of(letter);
    uint64_t *end = &replay->notices.lines_end;
    *end -= min_of(*end, broker->traffic.lines_heard - replay->lines_heard);
    on_return(broker, letter);
}

static void begin_walk(struct broker *broker, struct replay *replay)
{
    if (replay->is_of_notices) {
        replay->notices = notices_walk_begin(broker, filter_of(replay));
        return;
    }
    replay->walk = retained_walk_begin(&broker->retained);
    replay->is_exhausted = !retained_may_match(&broker->retained, filter_of(replay));
}

static void release_batch(struct broker *broker, struct replay *replay)
{
    while (replay->count > 0) {
        message_release(&broker->messages, replay->batch[--replay->count]);
    }
}

static void on_first_visit(struct broker *broker, struct letter *letter)
{
    begin_walk(broker, replay_of(letter));
    post_return(broker, letter, on_first_return);
}

/* Each of these two gives a reference, or NULL if this step has found nothing. */
static struct message *step_in_store(struct broker *broker, struct replay *replay)
{
    struct message *found = NULL;
    replay->is_exhausted =
        !retained_walk_step(&broker->retained, &replay->walk, filter_of(replay), &found);
    return found != NULL ? message_share(found) : NULL;
}

static struct message *step_in_notices(struct broker *broker, struct replay *replay)
{
    struct notice notice;
    replay->is_exhausted = !notices_walk_step(broker, &replay->notices, filter_of(replay), &notice);
    if (replay->is_exhausted || notice.topic.size == 0) {
        return NULL;
    }
    struct message *made = notice_to_message(broker, &notice);
    replay->is_exhausted = replay->lacks_memory = made == NULL;
    return made;
}

static void on_visit(struct broker *broker, struct letter *letter)
{
    struct replay *replay = replay_of(letter);
    release_batch(broker, replay);
    size_t cost = 0;
    for (unsigned step = 0; step < STEPS_PER_VISIT && replay->count < BATCH_COUNT &&
                            cost < BATCH_COST && !replay->is_exhausted;
         step++) {
        struct message *found =
            (replay->is_of_notices ? step_in_notices : step_in_store)(broker, replay);
        if (found != NULL) {
            replay->batch[replay->count++] = found;
            cost += message_cost(found);
        }
    }
    post_return(broker, letter, on_return);
}

static void on_last_visit(struct broker *broker, struct letter *letter)
{
    release_batch(broker, replay_of(letter));
    retained_walk_end(&broker->retained, &replay_of(letter)->walk);
    post_return(broker, letter, on_return);
}

bool replay_begin(struct broker *broker, const struct subscription *subscription,
                  struct bytes filter, struct receipt *receipt)
{
    bool is_of_notices = filter_is_reserved(filter);
    if (is_of_notices && !(subscription->session->roles & ROLE_OPERATOR)) {
        return true; /* acl.denied_subscribe = "filter" let it subscribe, but it may read none */
    }
    struct replay *replay = heap_allocate(broker->heap, sizeof *replay + filter.size);
    if (replay == NULL || !outbox_add_replay(broker, subscription->session, replay)) {
        heap_free(broker->heap, replay);
        return false;
    }
    replay->session = subscription->session;
    replay->subscription_id = subscription->id;
    replay->qos = subscription->qos;
    replay->filter_size = filter.size;
    bytes_copy(replay->filter, filter);
    replay->is_of_notices = is_of_notices;
    replay->lines_heard = broker->traffic.lines_heard;
    if (source_of(broker, replay) == broker->mesh->index) {
        begin_walk(broker, replay);
    } else {
        replay->receipt = receipt_hold(receipt);
        visit_source(broker, replay, on_first_visit);
    }
    return true;
}

enum replay_status replay_next(struct broker *broker, struct replay *replay, struct replayed *out)
{
    if (replay->is_away) {
        return REPLAY_PENDING;
    }
    for (; replay->taken < replay->count; replay->taken++) {
        struct message *kept = replay->batch[replay->taken];
        if (session_may_read(broker, replay->session, message_topic(kept))) {
            *out = (struct replayed){route_adopt(broker, source_of(broker, replay), kept),
                                     replay->subscription_id, min_of(kept->qos, replay->qos)};
            replay->taken += out->message != NULL;
            return out->message != NULL ? REPLAY_FOUND : REPLAY_OUT_OF_MEMORY;
        }
    }
    if (replay->lacks_memory) {
        replay->lacks_memory =
            false; /* a session that outlasts its client goes on without the rest */
        return REPLAY_OUT_OF_MEMORY;
    }
    if (replay->is_exhausted) {
        return REPLAY_ENDED;
    }
    visit_source(broker, replay, on_visit);
    return REPLAY_PENDING;
}

void replay_end(struct broker *broker, struct replay *replay)
{
    replay->session = NULL;
    if (replay->is_away) {
        return;
    }
    if (replay->count > 0 || replay->walk.reached != NULL) {
        visit_source(broker, replay, on_last_visit);
    } else {
        heap_free(broker->heap, replay);
    }
}
