/* What `clients` has gathered, and how it prints that. */
#pragma once

#include "kernel/ops/clients_text.h"
#include "urmqtt-config/cli/command.h"

struct client_list {
    struct clients_line *lines; /* by kind; sessions by their names, and refusals by time */
    size_t count;
    int64_t now; /* by the broker's clock */
};

/* False if stdout takes no more. */
bool clients_print_tables(struct call *call, const struct client_list *list);
bool clients_print_json(struct call *call, const struct client_list *list);
