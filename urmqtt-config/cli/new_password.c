#include "urmqtt-config/cli/new_password.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "urmqtt-config/cli/files.h"
#include "urmqtt-config/cli/passphrase.h"
#include "urmqtt-config/lib/encoding.h"
#include "urmqtt-config/lib/lines.h"

static bool ask_terminal(struct call *call, const char *user, struct bytes *password,
                         struct writer *why)
{
    int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
    if (terminal < 0) {
        return refuse(why, "there is no terminal to ask on; pipe the password in");
    }
    struct bytes again;
    bool answered =
        passphrase_prompt(call, terminal, call_format(call, "Password for %s: ", user), password) &&
        passphrase_prompt(call, terminal, "Again: ", &again);
    close(terminal);
    if (!answered) {
        return refuse(why, "no password was given");
    }
    if (password->size > PASSPHRASE_MAX_SIZE) {
        return refuse(why, "the password has over %d bytes; pipe it in", PASSPHRASE_MAX_SIZE);
    }
    return bytes_equal(*password, again) || refuse(why, "the two passwords differ; try again");
}

static bool read_standard_input(struct call *call, struct bytes *password, struct writer *why)
{
    /* More than the longest password in UTF-16, so that one cut off here is still too long. */
    const size_t limit = 4 * (ACCOUNT_MAX_PASSWORD_SIZE + 1);
    struct writer input = writer_of((struct buffer){call_allocate(call, limit), limit});
    struct bytes text;
    if (!descriptor_read(STDIN_FILENO, &input)) {
        return refuse(why, "cannot read the password from standard input: %s", strerror(errno));
    }
    if (!encoding_to_utf8(writer_bytes(&input), call->arena, &text, why)) {
        return false;
    }
    struct reader in = reader_of(text);
    *password = read_line(&in);
    return without_outer_space(in.rest).size == 0 ||
           refuse(why, "standard input has several lines; give the password alone");
}

enum exit_status new_password_line(struct call *call, const char *user, struct bytes *line)
{
    uint64_t iterations = ACCOUNT_DEFAULT_ITERATIONS;
    if (!option_number(call, "iterations", 1, ACCOUNT_MAX_ITERATIONS, &iterations)) {
        return EXIT_USAGE;
    }
    struct new_account account = {.name = bytes_of_string(user), .iterations = iterations};
    if (!call_random(call, BUFFER_OF(account.salt))) {
        return EXIT_FAILED;
    }
    struct writer out = writer_of(
        (struct buffer){call_allocate(call, ACCOUNT_MAX_LINE_SIZE), ACCOUNT_MAX_LINE_SIZE});
    struct writer why = REASON_ROOM;
    bool made = account_check_name(account.name, &why) &&
                (isatty(STDIN_FILENO) ? ask_terminal(call, user, &account.password, &why)
                                      : read_standard_input(call, &account.password, &why)) &&
                account_line_make(&account, &out, &why);
    *line = writer_bytes(&out);
    return exit_status_of(made || diagnose_reason(call->diagnostics, NOWHERE, &why));
}
