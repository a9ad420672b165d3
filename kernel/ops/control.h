/*
 * The signed control channel. control.c lets in one command at a time, once its signature and nonce
 * hold. The command's handler then owes exactly one answer, at once or from a later letter.
 */
#pragma once

#include "kernel/broker/inquiry.h"
#include "kernel/ops/nonce.h"
#include "kernel/ops/push_message.h"
#include "kernel/ops/reform.h"

#define CONTROL_NO_MEMORY "the broker has too little memory for this now; nothing has changed"

typedef bool upgrade_job(struct control *control, const struct slot_work *work);

/* upgrade.c's. */
struct upgrade {
    enum image_place place;
    size_t size; /* of the image that is arriving there, or 0 */
    size_t written;

    struct chore chore;
    upgrade_job *job;
    bool has_succeeded;
    struct digest digest;
    struct charter *charter;
};

struct control {
    struct ops *ops;
    uint8_t boot_id[PUSH_BOOT_ID_SIZE];
    uint64_t trial_ends_ms;
    struct writer upload; /* in the heap, if it has data */
    uint64_t upload_ends_ms;
    struct upgrade upgrade;
    struct nonces nonces;
    struct list waiting;

    /* Of the command that is under way. */
    struct inquiry *inquiry; /* or NULL */
    struct control_request request;
    struct reform reform;
    bool has_changed;
    struct writer subject; /* for the log: what it is about */
    struct writer why;
    uint8_t subject_room[LOG_MAX_LINE_SIZE / 2];
    uint8_t why_room[LOG_MAX_LINE_SIZE];
};

void control_init(struct control *control, struct ops *ops);
void control_take(struct control *control, struct inquiry *inquiry);
uint64_t control_poll(struct control *control);

/* Ends those that wait. */
void control_halt(struct control *control);
void control_destroy(struct control *control);

/* If false, it has written control->why, and the command is refused. */
typedef bool control_handler(struct control *control, struct bytes payload);

/* The three answers. A body may be freed afterwards; a result is logged too. */
void control_report(struct control *control, const struct control_result *result);
void control_answer(struct control *control, struct bytes body);
void control_refuse(struct control *control);

/* Carries out control->reform, whose `next` may be NULL for lack of memory, and answers. */
bool control_reform(struct control *control);
