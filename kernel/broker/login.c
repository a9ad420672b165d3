#include "kernel/broker/broker.h"

enum {
    STEPS_PER_TURN = 4
};

void logins_init(struct logins *logins, struct siphash_key key)
{
    list_init(&logins->queue);
    lockout_init(&logins->lockout, key);
}

static void join_queue(struct broker *broker, struct letter *letter)
{
    list_append(&broker->logins.queue, &CONTAINER_OF(letter, struct login, letter)->node);
}

void login_submit(struct broker *broker, struct login *login)
{
    unsigned core = siphash(&broker->common_key, login->user) % broker->serving_count;
    post_send(broker, core, &login->letter, join_queue);
}

static uint64_t mark_account(const struct broker *broker, struct bytes user)
{
    return siphash(&broker->common_key, account_find(broker->config->accounts_file, user));
}

bool login_stands(const struct broker *broker, const struct login *login)
{
    return login->account_mark == mark_account(broker, login->user);
}

static void answer_first(struct broker *broker, enum login_outcome outcome)
{
    struct login *login = CONTAINER_OF(list_pop(&broker->logins.queue), struct login, node);
    broker->logins.has_begun = false;
    login->outcome = outcome;
    post_return(broker, &login->letter, login->on_outcome);
}

void logins_work(struct broker *broker)
{
    struct logins *logins = &broker->logins;
    const struct config *config = broker->config;
    uint64_t now_ms = broker->clock->now_ms;
    for (unsigned step = 0; step < STEPS_PER_TURN && !list_is_empty(&logins->queue); step++) {
        struct login *login = CONTAINER_OF(logins->queue.next, struct login, node);
        if (!logins->has_begun) {
            if (lockout_holds(&logins->lockout, config, now_ms, login->address, login->user)) {
                answer_first(broker, LOGIN_LOCKED_OUT);
                continue;
            }
            password_check_begin(&logins->check, config, login->user, login->password);
            login->account_mark = mark_account(broker, login->user);
            logins->has_begun = true;
        }
        if (password_check_step(&logins->check)) {
            bool passed = password_check_passed(&logins->check);
            lockout_note(&logins->lockout, config, now_ms, login->address, login->user, passed);
            answer_first(broker, passed ? LOGIN_PASSED : LOGIN_FAILED);
        }
    }
}

bool logins_give_up(struct broker *broker)
{
    bool had_any = !list_is_empty(&broker->logins.queue);
    while (!list_is_empty(&broker->logins.queue)) {
        answer_first(broker, LOGIN_FAILED);
    }
    wipe(&broker->logins.check, sizeof broker->logins.check);
    return had_any;
}
