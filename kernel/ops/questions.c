#include "kernel/ops/questions.h"

void questions_take(struct broker *broker, struct inquiry *inquiry)
{
    inquiry_end(broker, inquiry);
}
