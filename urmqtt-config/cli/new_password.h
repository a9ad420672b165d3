/* A password comes from the terminal or standard input. An argument, other users could read. */
#pragma once

#include "urmqtt-config/cli/command.h"
#include "urmqtt-config/lib/account_text.h"

#define ITERATIONS_OPTION \
    {"iterations", "N", "of the password's hash: 1 to 1000000; 1000 by default"}

/* Asks for it, and makes the user's line of accounts.file, in the arena. */
enum exit_status new_password_line(struct call *call, const char *user, struct bytes *line);
