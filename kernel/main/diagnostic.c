#include "kernel/main/diagnostic.h"

struct bytes diagnostic_run(struct devices *devices, struct heap *heap, struct clock *clock,
                            struct clock (*read_clock)(void))
{
    (void)devices, (void)heap, (void)clock, (void)read_clock;
    return BYTES("");
}
