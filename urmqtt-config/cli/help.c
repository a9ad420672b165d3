#include "urmqtt-config/cli/help.h"

#include "urmqtt-config/cli/arguments.h"

enum {
    WIDTH = 80,
    TERM_WIDTH = 26,
};

const char *help_group_title(enum command_group group)
{
    static const char *const titles[GROUP_COUNT] = {
        [GROUP_MAKE] = "Making an image",     [GROUP_INSPECT] = "Looking inside",
        [GROUP_EXPORT] = "Getting data out",  [GROUP_CHANGE] = "Changing a disk",
        [GROUP_OPERATE] = "A running broker", [GROUP_CERTIFICATES] = "Certificates",
        [GROUP_RELEASES] = "Releases",        [GROUP_TOOL] = "This tool",
    };
    return titles[group];
}

const char *help_option_form(struct call *call, const struct command_option *option)
{
    return option->placeholder == NULL
               ? call_format(call, "--%s", option->name)
               : call_format(call, "--%s %s", option->name, option->placeholder);
}

static const char *append_term(struct call *call, const char *synopsis, const char *term,
                               bool optional, bool repeatable)
{
    return call_format(call, "%s%s%s%s%s%s", synopsis, *synopsis != '\0' ? " " : "",
                       optional ? "[" : "", term, optional ? "]" : "", repeatable ? "..." : "");
}

const char *help_synopsis(struct call *call, const struct command *command)
{
    const char *synopsis = "";
    for (const struct operand *operand = command->operands; operand->placeholder; operand++) {
        synopsis = append_term(call, synopsis, operand->placeholder, operand->optional,
                               operand->repeatable);
    }
    for (const struct command_option *option = command->options; option->name; option++) {
        synopsis = append_term(call, synopsis, help_option_form(call, option), !option->required,
                               option->repeatable);
    }
    return synopsis;
}

/* Up to the next space that is neither in brackets nor between an option and its placeholder. */
static size_t measure_word(const char *text)
{
    size_t size = strcspn(text, text[0] == '[' ? "]\n" : " \n");
    if (text[0] == '-' && text[size] == ' ' && text[size + 1] >= 'A' && text[size + 1] <= 'Z') {
        size++;
    }
    return size + strcspn(text + size, " \n");
}

/* Fills lines that start at `indent`, where the cursor already is. */
static void write_wrapped(struct writer *out, size_t indent, const char *text)
{
    size_t column = indent;
    for (bool new_paragraph = false; *text != '\0'; text += strspn(text, " \n")) {
        size_t size = measure_word(text);
        if (new_paragraph || (column > indent && column + 1 + size > WIDTH)) {
            write_format(out, "%s\n%*s", new_paragraph ? "\n" : "", (int)indent, "");
            column = indent;
        }
        write_format(out, "%s%.*s", column > indent ? " " : "", (int)size, text);
        column += (column > indent) + size;
        text += size;
        new_paragraph = *text == '\n';
    }
    write_u8(out, '\n');
}

static void write_entry(struct writer *out, const char *term, const char *help)
{
    if (strlen(term) + 4 > TERM_WIDTH) {
        write_format(out, "  %s\n%*s", term, TERM_WIDTH, "");
    } else {
        write_format(out, "  %-*s", TERM_WIDTH - 2, term);
    }
    write_wrapped(out, TERM_WIDTH, help);
}

void help_write_usage(struct call *call, const struct command *command, struct writer *out)
{
    const char *synopsis = help_synopsis(call, command);
    const char *start = call_format(call, "Usage: %s %s%s", program.name, command->name,
                                    *synopsis != '\0' ? " " : "");
    write_string(out, start);
    write_wrapped(out, strlen(start), synopsis);
}

static void print_command(struct call *call, const struct command *command)
{
    struct writer *out = call->out;
    help_write_usage(call, command, out);
    write_u8(out, '\n');
    write_wrapped(out, 0, command->description != NULL ? command->description : command->summary);
    write_u8(out, '\n');
    for (const struct operand *operand = command->operands; operand->placeholder; operand++) {
        write_entry(out, operand->placeholder, operand->help);
    }
    for (const struct command_option *option = command->options; option->name; option++) {
        write_entry(out, help_option_form(call, option), option->help);
    }
    write_entry(out, "--help", "print this");
    write_string(out, "\nExamples:\n");
    for (const struct example *example = command->examples; example->arguments; example++) {
        write_format(out, "  %s %s\n      ", program.name, example->arguments);
        write_wrapped(out, 6, example->purpose);
    }
}

/* `family` narrows it to the commands with that first word. */
static void print_overview(struct call *call, const char *family)
{
    write_format(call->out,
                 "%s: %s\n\n"
                 "Usage: %s COMMAND [ARGUMENT]...\n"
                 "       %s COMMAND --help\n"
                 "       %s --version\n",
                 program.name, program.summary, program.name, program.name, program.name);
    enum command_group group = GROUP_COUNT;
    for (const struct command *const *command = commands(); *command != NULL; command++) {
        if (family != NULL && !command_is_in_family(*command, family)) {
            continue;
        }
        if ((*command)->group != group) {
            group = (*command)->group;
            write_format(call->out, "\n%s:\n", help_group_title(group));
        }
        write_entry(call->out, (*command)->name, (*command)->summary);
    }
    if (family == NULL) {
        write_string(call->out, "\nExamples:\n");
        for (const char *const *example = program.examples; *example != NULL; example++) {
            write_format(call->out, "  %s %s\n", program.name, *example);
        }
    }
}

enum exit_status help_print(struct call *call, struct words words)
{
    if (words.count == 0 || words.items[0][0] == '-') {
        print_overview(call, NULL);
    } else if (command_family_exists(words.items[0]) &&
               (words.count == 1 || words.items[1][0] == '-')) {
        print_overview(call, words.items[0]);
    } else {
        const struct command *command = arguments_take_command(call, &words);
        if (command == NULL) {
            return EXIT_USAGE;
        }
        print_command(call, command);
    }
    return EXIT_DONE;
}

static enum exit_status help(struct call *call)
{
    return help_print(call, call->operands);
}

COMMAND(help) = {
    .name = "help",
    .group = GROUP_TOOL,
    .summary = "list the commands, or explain one",
    .description = "Lists the commands, or explains one with its options and examples.",
    .operands = {{"COMMAND", "the command to explain", .optional = true, .repeatable = true}},
    .examples = {{"help verify", "The same as verify --help."}},
    .run = help,
};
