/* What an operator may ask at $SYS/ask/NAME. */
#pragma once

#include "kernel/broker/inquiry.h"

/* On core 0. */
void questions_take(struct broker *broker, struct inquiry *inquiry);
