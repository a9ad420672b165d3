/*
 * Checks passwords without stalling anyone: a slice in each turn of the loop, one login at a time.
 * A user name is always checked on the same core, which therefore sees all its failures.
 */
#pragma once

#include "kernel/access/lockout.h"
#include "kernel/access/password.h"
#include "kernel/base/list.h"
#include "kernel/broker/post.h"

enum login_outcome {
    LOGIN_FAILED,
    LOGIN_LOCKED_OUT,
    LOGIN_PASSED
};

/* The caller sets the first four fields. */
struct login {
    struct bytes user;
    struct bytes password;
    uint32_t address;
    letter_fn *on_outcome;

    enum login_outcome outcome;
    uint64_t account_mark;
    struct letter letter;
    struct list node;
};

struct logins {
    struct list queue;
    struct password_check check; /* of the first in the queue */
    bool has_begun;
    struct lockout lockout;
};

void logins_init(struct logins *logins, struct siphash_key key);

/* The login, with its texts, must last until its letter comes back to `on_outcome`. */
void login_submit(struct broker *broker, struct login *login);

/* On any core: whether the account that it has passed for is unchanged. */
bool login_stands(const struct broker *broker, const struct login *login);

void logins_work(struct broker *broker);

/* Fails all that wait. False if there were none. */
bool logins_give_up(struct broker *broker);
