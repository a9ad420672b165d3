#include "kernel/broker/broker.h"

#include <assert.h>
#include <inttypes.h>

#include "kernel/broker/absence.h"
#include "kernel/broker/client.h"
#include "kernel/broker/exchange.h"
#include "kernel/broker/inquiry.h"
#include "kernel/broker/notices.h"
#include "kernel/broker/outbox.h"
#include "kernel/broker/relay.h"
#include "kernel/broker/share.h"

static struct siphash_key random_key(struct csprng *random)
{
    struct siphash_key key;
    csprng_fill(random, BUFFER_OF(key.bytes));
    return key;
}

static struct siphash_key derive_common_key(const uint8_t *seed)
{
    struct csprng derived = {0};
    csprng_mix(&derived, bytes_at(seed, CSPRNG_SEED_SIZE));
    csprng_mix(&derived, BYTES("urMQTT broker: the key that places sessions"));
    struct siphash_key key = random_key(&derived);
    wipe(&derived, sizeof derived);
    return key;
}

bool broker_init(struct broker *broker)
{
    uint64_t now_ms = broker->clock->now_ms;
    broker->common_key = derive_common_key(broker->common_seed);
    broker->common_seed = NULL;
    broker->boot_inflight = broker->config->limits_max_inflight_qos1;
    broker->serving_count = broker_serving_count(broker->mesh->count, broker->ledger.has_database);
    broker->messages.heap = broker->heap;
    list_init(&broker->ledger.inbox);
    list_init(&broker->ledger.chores);
    list_init(&broker->ledger.journeys);
    list_init(&broker->inquiries);
    gate_init(broker, &broker->gates[false], false);
    gate_init(broker, &broker->gates[true], true);
    logins_init(&broker->logins, random_key(broker->random));
    list_init(&broker->stirred);
    list_init(&broker->stirred_guests);
    list_init(&broker->departures);
    sessions_init(broker);
    exchanges_init(broker);
    shares_init(broker);
    subscriptions_init(&broker->subscriptions, broker->heap, random_key(broker->random));
    subscriptions_init(&broker->shares, broker->heap, random_key(broker->random));
    retained_init(&broker->retained, &broker->messages, random_key(broker->random), now_ms);
    timer_wheel_init(&broker->client_timers, now_ms);
    timer_wheel_init(&broker->stall_timers, now_ms);
    timer_wheel_init(&broker->absence_timers, now_ms);
    return interest_init(broker);
}

bool broker_pass_letters(struct broker *broker)
{
    bool was_busy = post_receive(broker);
    was_busy |= broker->post.waiting != 0;
    post_flush(broker);
    return was_busy;
}

bool broker_settle(struct broker *broker)
{
    const uint64_t end_of_time_ms = UINT64_C(1) << 47;
    bool was_busy = post_receive(broker);
    was_busy |= logins_give_up(broker);
    for (struct inquiry *inquiry; (inquiry = inquiry_take(broker)) != NULL;) {
        inquiry_end(broker, inquiry);
    }
    while (timer_wheel_deadline(&broker->client_timers) <= end_of_time_ms) {
        struct timer *timer = timer_next_expired(&broker->client_timers, end_of_time_ms);
        if (timer != NULL) {
            client_close(broker, CONTAINER_OF(timer, struct client, timer));
        }
    }
    relay_serve_guests(broker);
    sessions_destroy(broker);
    was_busy |= broker->post.waiting != 0;
    post_flush(broker);
    return was_busy;
}

void broker_destroy(struct broker *broker)
{
    assert(broker->gates[false].connections == 0 && broker->gates[true].connections == 0);
    assert(broker->sessions.count == 0);
    shares_destroy(broker);
    interest_destroy(broker);
    retained_destroy(&broker->retained);
}

/* Each of these handles one thing that is due, and is false if there was none. */
typedef bool step_fn(struct broker *broker);

static bool time_out_a_client(struct broker *broker)
{
    struct timer *timer = timer_next_expired(&broker->client_timers, broker->clock->now_ms);
    if (timer != NULL) {
        client_time_out(broker, CONTAINER_OF(timer, struct client, timer));
    }
    return timer != NULL;
}

static bool expel_a_stalled_client(struct broker *broker)
{
    struct session *session = outbox_next_stalled(broker);
    if (session != NULL) {
        client_expel(broker, session_client(session), MQTT_QUOTA_EXCEEDED,
                     CONFIG_KEY(limits_slow_subscriber_timeout_s),
                     "its full queue made no headway in %" PRIu64 " s",
                     broker->config->limits_slow_subscriber_timeout_s);
    }
    return session != NULL;
}

static bool expire_a_retained_message(struct broker *broker)
{
    return retained_expire_one(&broker->retained, broker->clock->now_ms);
}

/* A whole fleet's timers can fall due at once. Each kind has its own turn, so that none starves. */
static void run_timers(struct broker *broker, step_fn *step)
{
    watch_enter(broker->watch, "the broker's timers");
    while (step(broker) && !watch_hurries(broker->watch)) {
    }
}

void broker_run(struct broker *broker)
{
    watch_enter(broker->watch, "the broker's letters");
    post_receive(broker);
    watch_enter(broker->watch, "a password");
    logins_work(broker);
    run_timers(broker, time_out_a_client);
    run_timers(broker, expel_a_stalled_client);
    run_timers(broker, absence_run_a_timer);
    run_timers(broker, expire_a_retained_message);
}

void broker_take_stirred(struct broker *broker, struct list *out)
{
    list_move_all(&broker->stirred, out);
}

uint64_t broker_flush(struct broker *broker)
{
    relay_serve_guests(broker);
    uint64_t deadline = min_of(post_flush(broker), tally_sum_up(broker));
    if (!list_is_empty(&broker->stirred) || !list_is_empty(&broker->stirred_guests) ||
        !list_is_empty(&broker->logins.queue) || notices_have_lines(broker)) {
        return broker->clock->now_ms;
    }
    const struct timer_wheel *wheels[] = {&broker->client_timers, &broker->stall_timers,
                                          &broker->absence_timers, &broker->retained.expiries};
    for (size_t i = 0; i < COUNT_OF(wheels); i++) {
        deadline = min_of(deadline, timer_wheel_deadline(wheels[i]));
    }
    return deadline;
}
