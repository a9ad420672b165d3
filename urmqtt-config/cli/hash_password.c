#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "urmqtt-config/cli/files.h"
#include "urmqtt-config/cli/new_password.h"
#include "urmqtt-config/lib/accounts_edit.h"

static bool update_file(struct call *call, const char *path, struct bytes user, struct bytes line)
{
    struct workshop workshop = {.arena = call->arena, .diagnostics = call->diagnostics};
    struct accounts_edit edit = {.file_name = bytes_of_string(path), .user = user, .line = line};
    if ((path_exists(path) && !file_read(call, path, FILE_SOURCE_MAX_SIZE, &edit.content)) ||
        !accounts_edit(&workshop, &edit) ||
        !file_write(call, path, edit.content, FILE_SECRET, FILE_REPLACE)) {
        return false;
    }
    write_format(call->out, edit.was_there ? "changed %.*s in " : "added %.*s to ",
                 BYTES_ARG(user));
    write_printable(call->out, edit.file_name);
    write_u8(call->out, '\n');
    return true;
}

static enum exit_status hash_password(struct call *call)
{
    const char *user = call->operands.items[0];
    struct bytes line;
    enum exit_status status = new_password_line(call, user, &line);
    if (status != EXIT_DONE) {
        return status;
    }
    const char *path = option_value(call, "file");
    if (path == NULL) {
        write_format(call->out, "%.*s\n", BYTES_ARG(line));
        return EXIT_DONE;
    }

    /* Of two runs at once, the later would drop the other's account. Not all folders lock. */
    int folder = open(path_folder(call, path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        flock(folder, LOCK_EX);
    }
    bool written = update_file(call, path, bytes_of_string(user), line);
    if (folder >= 0) {
        close(folder);
    }
    return exit_status_of(written);
}

COMMAND(hash_password) = {
    .name = "hash-password",
    .group = GROUP_MAKE,
    .summary = "make a user:hash line for accounts.file",
    .description =
        "The terminal asks for the password twice; or it is the one line of standard input. It is "
        "never an argument, which other users could read. The hash is PBKDF2-HMAC-SHA-256 with a "
        "random salt.\n"
        "The broker repeats the iterations at every login. The default lets a fleet reconnect at "
        "once, and suits long random passwords. Give more to one that a person chose.",
    .operands = {{"USER", "the user name that the client sends"}},
    .options = {{"file", "FILE", "add the line there, or replace the user's, instead of printing"},
                ITERATIONS_OPTION},
    .examples = {{"hash-password sensor-1 --file accounts.txt", "Add a device's account."},
                 {"hash-password sensor-2 < password.txt", "Print the line, without asking."},
                 {"hash-password alice --iterations 600000 --file accounts.txt",
                  "Protect a password that a person can remember."}},
    .run = hash_password,
};
