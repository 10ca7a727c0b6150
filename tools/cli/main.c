/* troupe: finds the command, reads its options, runs it, and reports how that went. */
#include "proto/base/text.h"
#include "proto/base/typo.h"
#include "tools/cli/cli.h"
#include "tools/cli/output.h"
#include "tools/cli/signals.h"
#include "tools/cli/table.h"

#include <errno.h>
#include <fcntl.h>

/* In the order of the help. Each is defined as command_NAME. */
#define COMMANDS(ROW)                                                                              \
    ROW(run)                                                                                       \
    ROW(wait)                                                                                      \
    ROW(answer)                                                                                    \
    ROW(stop)                                                                                      \
    ROW(pause)                                                                                     \
    ROW(unpause)                                                                                   \
    ROW(compact)                                                                                   \
    ROW(diff)                                                                                      \
    ROW(rewind)                                                                                    \
    ROW(merge)                                                                                     \
    ROW(ls)                                                                                        \
    ROW(show)                                                                                      \
    ROW(log)                                                                                       \
    ROW(tasks)                                                                                     \
    ROW(fork)                                                                                      \
    ROW(export)                                                                                    \
    ROW(import)                                                                                    \
    ROW(rm)                                                                                        \
    ROW(gc)                                                                                        \
    ROW(models)                                                                                    \
    ROW(rules)                                                                                     \
    ROW(up)                                                                                        \
    ROW(down)                                                                                      \
    ROW(status)                                                                                    \
    ROW(restart)                                                                                   \
    ROW(scale)                                                                                     \
    ROW(executor)                                                                                  \
    ROW(remote)                                                                                    \
    ROW(tap)                                                                                       \
    ROW(acp)                                                                                       \
    ROW(demo)

#define AS_DECLARATION(name) extern const command_t command_##name;
#define AS_ADDRESS(name) &command_##name,
COMMANDS(AS_DECLARATION)
static const command_t *const commands[] = {COMMANDS(AS_ADDRESS) NULL};

static int print_help(arena_t *arena)
{
    buf_puts(out_buffer(), "troupe runs coding agents in a local host that survives crashes.\n\n"
                           "Usage: troupe COMMAND [OPTIONS]\n\n");
    table_t table = {.arena = arena, .indent = 2, .whole = true};
    for (const command_t *const *command = commands; *command; command++)
        TABLE_ROW(&table, (*command)->name, (*command)->summary);
    table_print(&table);
    buf_puts(out_buffer(), "\nTo begin, set a key such as ANTHROPIC_API_KEY or OPENAI_API_KEY:\n"
                           "  troupe run \"fix the failing test\"\n\n"
                           "`troupe COMMAND --help` has each command's options, and `troupe "
                           "--version` the version.\n");
    return EXIT_SUCCESS;
}

static int print_command_help(arena_t *arena, const command_t *command)
{
    buf_t *out = out_buffer();
    buf_printf(out, "Usage: troupe %s%s%s%s\n\n%s.\n", command->name,
               command->options ? " [OPTIONS]" : "", command->operands ? " " : "",
               command->operands ? command->operands : "", command->summary);
    if (command->details)
        buf_printf(out, "%s\n", command->details);
    if (command->operands && text_starts(command->operands, "[ID]"))
        buf_puts(out, "ID is a session's id, the start of it, or its name. Without one, it is the\n"
                      "latest session in this folder.\n");
    buf_puts(out, "\nOptions:\n");
    options_print(arena, command->options);
    buf_printf(out, "\nExample:\n  %s\n", command->example);
    return EXIT_SUCCESS;
}

static const command_t *find_command(arena_t *arena, const char *name)
{
    str_list_t names = {0};
    for (const command_t *const *command = commands; *command; command++) {
        if (text_equal((*command)->name, name))
            return *command;
        *LIST_PUSH(arena, &names) = (*command)->name;
    }
    const char *hint = typo_hint(arena, name, &names);
    say(STYLE_PLAIN, "troupe: \"%s\" is no command%s\nSee `troupe --help`.",
        text_line(arena, name, NAME_SIZE_MAX),
        *hint ? hint : "; to send a prompt, use `troupe run PROMPT`");
    return NULL;
}

static int run_command(cli_t *cli, int argc, char **argv)
{
    const command_t *command = cli->command;
    bool help = false;
    if (options_parse(cli->arena, command->options, argc, argv, &cli->operands, &help, &cli->err))
        return cli_usage(cli, "%s", cli->err.text);
    if (help)
        return print_command_help(cli->arena, command);
    if (cli->operands.count < command->operand_min)
        return cli_usage(cli, "it needs %s", command->operands);
    if (cli->operands.count > command->operand_max)
        return cli_usage(cli, "\"%s\" is one word too many",
                         cli->operands.items[command->operand_max]);
    return home_find(cli->arena, &cli->home, &cli->err) == 0 ? command->run(cli) : -1;
}

static int dispatch(cli_t *cli, int argc, char **argv)
{
    const char *word = argc > 1 ? argv[1] : "help";
    if (text_equal(word, "--version") || text_equal(word, "-V")) {
        buf_puts(out_buffer(), "troupe " TROUPE_VERSION "\n");
        return EXIT_SUCCESS;
    }
    bool help = text_equal(word, "help") || text_equal(word, "--help") || text_equal(word, "-h");
    if (help && argc < 3)
        return print_help(cli->arena);
    cli->command = find_command(cli->arena, argv[help ? 2 : 1]);
    if (!cli->command)
        return EXIT_USAGE;
    return help ? print_command_help(cli->arena, cli->command)
                : run_command(cli, argc - 1, argv + 1);
}

/* A socket must not take the number of one that is closed. Using it still fails. */
static void hold_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", fd ? O_RDONLY : O_WRONLY) < 0)
            exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
    hold_standard_descriptors();
    signals_init();
    cli_t cli = {.arena = arena_new()};
    int code = dispatch(&cli, argc, argv);
    if (out_flush(&cli.err) != 0)
        code = signals_exit_code() ? signals_exit_code() : -1;
    /* A reader such as `head` leaves on purpose, and needs no telling. */
    if (code < 0 && cli.err.number != EPIPE)
        say(STYLE_BAD, "troupe: %s", cli.err.text);
    client_close(&cli.client);
    arena_destroy(&cli.arena);
    return code < 0 ? EXIT_FAILURE : code;
}
