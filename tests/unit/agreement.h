/*
 * Gives the same random input to the portable cryptography and to each faster choice. It is
 * freestanding, so the test kernels run it too: that is where Arm's code is compared.
 */
#pragma once

#include <stdint.h>

enum {
    AGREEMENT_ROUNDS = 8 /* after which each special scalar and bad point has had its turn */
};

/* NULL, or the name of what differs. */
const char *agreement_check(uint64_t round);
