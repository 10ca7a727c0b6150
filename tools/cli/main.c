/* troupe: finds the command, reads its options, runs it, and reports how that went. */
#include "proto/base/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/help.h"
#include "tools/cmdline/output.h"
#include "tools/cmdline/signals.h"

#include <fcntl.h>

static int run_command(cli_t *cli, int argc, char **argv)
{
    const command_t *command = cli->command;
    bool help = false;
    cli->arguments = argv + 1;
    if (options_parse(cli->arena, command->options, argc, argv, &cli->operands, &help, &cli->err))
        return cli_usage(cli, "%s", cli->err.text);
    if (help)
        return help_command(cli->arena, command);
    if (cli->operands.count < command->operand_min)
        return cli_usage(cli, "it needs %s", command->operands);
    if (cli->operands.count > command->operand_max)
        return cli_usage(cli, "\"%s\" is one word too many",
                         cli->operands.items[command->operand_max]);
    if (!command->needs_no_home && home_find(cli->arena, &cli->home, &cli->err) != 0)
        return -1;
    return command->run(cli);
}

static int dispatch(cli_t *cli, int argc, char **argv)
{
    const char *word = argc > 1 ? argv[1] : "-";
    if (text_equal(word, "--version") || text_equal(word, "-V")) {
        buf_puts(out_buffer(), "troupe " TROUPE_VERSION "\n");
        return EXIT_SUCCESS;
    }
    bool help = text_equal(word, "--help") || text_equal(word, "-h");
    /* Options with no command are the interactive session's, unless one is a misspelt --version. */
    int named = help || *word != '-' || text_starts(word, "--v");
    cli->command = commands_need(cli->arena, help ? "help" : named ? word : COMMAND_DEFAULT);
    return cli->command ? run_command(cli, argc - named, argv + named) : EXIT_USAGE;
}

/* Opens /dev/null on each closed standard descriptor, so that no socket takes its number. It is
 * opened for the wrong direction, so that using it still fails. */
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
    return cli_finish(&cli, dispatch(&cli, argc, argv));
}
