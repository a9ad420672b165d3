/* A date that is known to have passed, whatever a clock or a server says. */
#pragma once

#include "kernel/broker/broker.h"

struct time_floor {
    int64_t unix_s;
    const char *source; /* for the log */
    const char *remedy; /* if it is the floor that is wrong */
};

/* The later of the release's date and the start of the server's certificate. */
struct time_floor time_floor_of_image(const struct config *config);

/* Raises it to the ledger's floor, or logs why that is not believed. */
void time_floor_raise_to_disk(struct time_floor *floor, const struct broker *broker,
                              int64_t machine_s);
