/* What one core has carried since the boot. */
#pragma once

#include <stdint.h>

struct traffic {
    uint64_t full_handshakes;
    uint64_t resumed_handshakes;
};
