#include "kernel/broker/absence.h"

#include "kernel/broker/outbox.h"
#include "kernel/broker/publish.h"
#include "kernel/broker/route.h"

struct absence {
    struct timer timer; /* for the will while there is one, then for the expiry */
    struct session *session;
    struct message *will;
    uint64_t expires_ms;
};

/* 3.1.3.2.4: its expiry counts from now. Nobody else has seen it yet. Rights may have changed since
 * the CONNECT. */
static void publish_will(struct broker *broker, const struct session *session, struct message *will)
{
    if (will != NULL && publish_is_allowed(broker, session, message_topic(will))) {
        will->published_ms = broker->clock->now_ms;
        route_message(broker, session, will, 0, NULL);
    }
}

static void publish_delayed_will(struct broker *broker, struct absence *absence)
{
    publish_will(broker, absence->session, absence->will);
    message_release(&broker->messages, absence->will);
    absence->will = NULL;
}

void absence_begin(struct broker *broker, struct session *session, struct message *will,
                   uint32_t will_delay_s)
{
    struct absence *absence =
        session->expiry_s > 0 ? heap_allocate(broker->heap, sizeof *absence) : NULL;
    session->absence = absence;
    session->is_away = true;
    outbox_suspend(broker, session);
    if (absence == NULL) {
        if (session->expiry_s > 0) {
            tally_refusal(broker, session_label(session), CONFIG_KEY(memory_min_free_mb),
                          "its session ends, as memory has run out");
        }
        publish_will(broker, session, will);
        session_destroy(broker, session);
        return;
    }
    session_record(broker, session, LEDGER_ALWAYS, NULL);
    uint64_t now_ms = broker->clock->now_ms;
    absence->session = session;
    absence->expires_ms = now_ms + session->expiry_s * UINT64_C(1000);
    uint64_t due_ms = absence->expires_ms;
    if (will != NULL && will_delay_s > 0) {
        absence->will = message_share(will);
        due_ms = min_of(due_ms, now_ms + will_delay_s * UINT64_C(1000));
    } else {
        publish_will(broker, session, will);
    }
    timer_start(&broker->absence_timers, &absence->timer, due_ms);
}

bool absence_restore(struct broker *broker, struct session *session, uint64_t away_for_s)
{
    struct absence *absence = heap_allocate(broker->heap, sizeof *absence);
    session->absence = absence;
    session->is_away = true;
    if (absence != NULL) {
        uint64_t left_s = session->expiry_s - min_of(session->expiry_s, away_for_s);
        absence->session = session;
        absence->expires_ms = broker->clock->now_ms + left_s * 1000;
        timer_start(&broker->absence_timers, &absence->timer, absence->expires_ms);
    }
    return absence != NULL;
}

void absence_end(struct broker *broker, struct session *session, enum absence_ending ending)
{
    struct absence *absence = session->is_away ? session->absence : NULL;
    if (absence == NULL) {
        return;
    }
    if (ending == ABSENCE_OUTLASTED_SESSION || absence->timer.due_ms <= broker->clock->now_ms) {
        publish_delayed_will(broker, absence);
    }
    message_release(&broker->messages, absence->will);
    timer_stop(&absence->timer);
    heap_free(broker->heap, absence);
    session->absence = NULL;
}

uint64_t absence_time_left_ms(const struct broker *broker, const struct session *session)
{
    const struct absence *absence = session->is_away ? session->absence : NULL;
    uint64_t now_ms = broker->clock->now_ms;
    return absence != NULL ? max_of(absence->expires_ms, now_ms) - now_ms : 0;
}

bool absence_expire_if_due(struct broker *broker, struct session *session)
{
    if (absence_time_left_ms(broker, session) > 0) {
        return false;
    }
    tally_note(broker, LOG_INFO, session_label(session), NULL, "its session has expired after %u s",
               session->expiry_s);
    broker->traffic.expired_sessions++;
    session_destroy(broker, session);
    return true;
}

bool absence_run_a_timer(struct broker *broker)
{
    struct timer *timer = timer_next_expired(&broker->absence_timers, broker->clock->now_ms);
    if (timer == NULL) {
        return false;
    }
    struct absence *absence = CONTAINER_OF(timer, struct absence, timer);
    if (!absence_expire_if_due(broker, absence->session)) {
        publish_delayed_will(broker, absence);
        timer_start(&broker->absence_timers, timer, absence->expires_ms);
    }
    return true;
}
