/* What the files of `push` share. Each function that fails has given the call its error. */
#pragma once

#include "kernel/ops/push_message.h"
#include "urmqtt-config/cli/control_line.h"
#include "urmqtt-config/lib/source.h"

/* What a broker says of itself. It lies in the call's arena. */
struct running {
    struct push_description description;
    struct configuration configuration; /* redacted */
};

struct push {
    struct call *call;
    struct control_line line;
    struct configuration next;
    struct running running;
    struct bytes proof; /* of the release, if one was given */
};

/* push_transfer.c */

bool push_ask_description(struct push *push, struct push_description *out);

/* The result comes once it is in force. */
bool push_live(struct push *push, struct control_result *result);

/* Each returns once the broker has agreed to restart. */
bool push_configuration_for_trial(struct push *push);
bool push_image_for_trial(struct push *push);

/* push_trial.c: finds the broker again, and confirms what it runs if that is what was pushed. */
bool push_see_trial_through(struct push *push);

/* push_checks.c: all that can be known before the broker is asked, */
bool push_check_source(struct push *push, const char *path);

/* and what takes --force. */
bool push_check_prudence(struct push *push, bool is_new_release);
