/*
 * A command describes itself, in its own file. The parsing of its arguments, its --help, the man
 * page and the shell's completion all derive from that description.
 *
 *     COMMAND(greet) = {
 *         .name = "greet",
 *         .group = GROUP_INSPECT,
 *         .summary = "say hello",
 *         .description = "Sentences. A newline starts a paragraph.",
 *         .operands = {{"NAME", "whom to greet"}},
 *         .options = {{"out", "FILE", "where to", .required = true}, {"loud", NULL, "shout"}},
 *         .examples = {{"greet world --out hello.txt", "Greet everyone."}},
 *         .run = greet,
 *     };
 */
#pragma once

#include "cfgformat/arena.h"
#include "urmqtt-config/lib/diagnostics.h"

/* For urmqtt-config's own commands. What urmqtt-disk shares with it says `program.name`. */
#define PROGRAM "urmqtt-config"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1, /* or refused */
    EXIT_USAGE = 2,
};

enum {
    COMMAND_MAX_OPERANDS = 4,
    COMMAND_MAX_OPTIONS = 20,
    COMMAND_MAX_EXAMPLES = 6,
};

enum command_group {
    GROUP_MAKE,
    GROUP_INSPECT,
    GROUP_EXPORT,
    GROUP_CHANGE,
    GROUP_OPERATE,
    GROUP_CERTIFICATES,
    GROUP_RELEASES,
    GROUP_TOOL,
    GROUP_COUNT
};

/* The shell completes a placeholder named DIR with folders, "a|b" with those words, else files. */
struct operand {
    const char *placeholder;
    const char *help;
    bool optional;
    bool repeatable; /* only the last */
};

struct command_option {
    const char *name;        /* without its dashes */
    const char *placeholder; /* NULL for a flag. "a|b" admits only those words. */
    const char *help;
    bool required;
    bool repeatable;
};

struct example {
    const char *arguments; /* what follows the program's name */
    const char *purpose;
};

enum {
    PROGRAM_MAX_ENTRIES = 3
};

struct manual_entry {
    const char *term;
    const char *help;
};

/* Each program defines it, for its help and its man page. */
extern const struct program {
    const char *name;
    const char *summary;
    const char *description;
    const char *examples[PROGRAM_MAX_ENTRIES + 1];
    const char *failure; /* what exit status 1 means */
    struct manual_entry environment[PROGRAM_MAX_ENTRIES + 1];
    struct manual_entry files[PROGRAM_MAX_ENTRIES + 1];
} program;

#define JSON_OPTION {"json", NULL, "print the result as JSON"}

struct call;

struct command {
    const char *name; /* one word, or two as in "pki device" */
    enum command_group group;
    const char *summary;
    const char *description;
    struct operand operands[COMMAND_MAX_OPERANDS + 1];
    struct command_option options[COMMAND_MAX_OPTIONS + 1];
    struct example examples[COMMAND_MAX_EXAMPLES + 1];
    enum exit_status (*run)(struct call *call);
};

/* A description leaves out the fields that do not apply. */
#pragma clang diagnostic ignored "-Wmissing-field-initializers"

#define COMMAND(identifier)                                              \
    static const struct command identifier##_command;                    \
    __attribute__((constructor)) static void register_##identifier(void) \
    {                                                                    \
        command_register(&identifier##_command);                         \
    }                                                                    \
    static const struct command identifier##_command

void command_register(const struct command *command);

/* Every command, by group and then by name, and NULL after the last. */
const struct command *const *commands(void);

struct words {
    const char **items;
    size_t count;
};

/* One run of a command, whose arguments fit its description. */
struct call {
    const struct command *command;
    struct words operands;
    struct words options[COMMAND_MAX_OPTIONS];
    struct arena *arena;             /* wiped at exit */
    struct diagnostics *diagnostics; /* these go to stderr when the command returns, */
    struct writer *out;              /* and this to stdout */
    int64_t now;                     /* seconds since 1970 */
    struct bytes passphrase_file;    /* its content, once read */
    struct file_record *files_read;
};

/* `name` must be one of the command's options. */
bool option_given(const struct call *call, const char *name);
const char *option_value(const struct call *call, const char *name); /* or NULL */
struct words option_values(const struct call *call, const char *name);
bool option_exists(const struct call *call, const char *name); /* whether it is one of them */

/* Leaves `number` alone if the option is absent. On false, return EXIT_USAGE. */
bool option_number(struct call *call, const char *name, uint64_t least, uint64_t most,
                   uint64_t *number);

/* For `return usage_error(call, ...)`. */
#define usage_error(call, ...) \
    (diagnose((call)->diagnostics, true, NOWHERE, __VA_ARGS__), EXIT_USAGE)

static inline enum exit_status exit_status_of(bool done)
{
    return done ? EXIT_DONE : EXIT_FAILED;
}

/* Prints and forgets the diagnostics and output so far. False if stdout would not take it. */
bool call_flush(struct call *call);

/* Small things from the arena: zeroed room, and write_format's result. They exit if it is full. */
void *call_allocate(struct call *call, size_t size);
const char *call_format(struct call *call, const char *format, ...) PRINTF_LIKE(2);

/* From the operating system's generator. */
bool call_random(struct call *call, struct buffer out);
