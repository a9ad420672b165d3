/* Clients with a certificate each. Number N is called device-N, and takes that as its client id. */
#pragma once

#include "tests/bench/load/peer.h"

#define ROSTER_NAME "device-%zu"

struct roster {
    struct login *logins;
    size_t count;
};

/* From the first `count` PEM blocks of each file. */
struct roster roster_load(const char *certificates_path, const char *keys_path, size_t count);

void roster_free(struct roster *roster);
