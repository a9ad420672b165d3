/*
 * The signed control channel. control.c lets in one command at a time, once its signature and nonce
 * hold. The command's handler then owes exactly one answer, at once or from a later letter.
 */
#pragma once

#include "kernel/broker/inquiry.h"
#include "kernel/ops/nonce.h"
#include "kernel/ops/reform.h"

#define CONTROL_NO_MEMORY "the broker has too little memory for this now; nothing has changed"

struct control {
    struct ops *ops;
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
void control_poll(struct control *control);

/* Ends those that wait. */
void control_halt(struct control *control);

/* If false, it has written control->why, and the command is refused. */
typedef bool control_handler(struct control *control, struct bytes payload);

/* The two answers. The body may be freed afterwards. */
void control_answer(struct control *control, struct bytes body);
void control_refuse(struct control *control);

/* Carries out control->reform, whose `next` may be NULL for lack of memory, and answers. */
bool control_reform(struct control *control);
