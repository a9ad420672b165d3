/* What an operator may ask at $SYS/ask/NAME. docs/questions.md has the questions and answers. */
#pragma once

#include "kernel/broker/inquiry.h"

enum {
    QUESTION_MAX_SIZE = 8192
};

/* On core 0. */
void questions_take(struct broker *broker, struct inquiry *inquiry);

/* The rest is for those who answer: each takes an inquiry on core 0. */
void question_of_clients(struct broker *broker, struct inquiry *inquiry);
void question_of_records(struct broker *broker, struct inquiry *inquiry);

/* Answers with an error, on any core. */
void question_refuse(struct broker *broker, struct inquiry *inquiry, struct bytes why);

#define QUESTION_LACKS_MEMORY BYTES("there is no memory for the answer; ask again later")
