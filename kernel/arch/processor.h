/* What a processor says about itself, for people. Each bare platform answers it. */
#pragma once

#include "cfgformat/writer.h"

/* The texts are the processor's own, or the hypervisor's, and may hold any byte. */
struct processor_identity {
    const char *architecture;
    struct writer model;
    struct writer hypervisor; /* stays empty if none is known */
    bool is_emulated;         /* false too if that cannot be told */
};

/* The caller gives the writers their room. */
void processor_identify(struct processor_identity *out);
