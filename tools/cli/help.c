#include "tools/cli/help.h"

#include "proto/base/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/lib/table.h"

static bool given_man;

int help_overview(arena_t *arena)
{
    buf_puts(out_buffer(), "troupe is " HELP_PURPOSE ".\n\n"
                           "Usage: troupe COMMAND [OPTIONS]\n"
                           "       troupe [OPTIONS]    the same as `troupe chat`\n");
    table_t table = {.arena = arena, .indent = 2, .whole = true};
    COMMANDS_EACH (row) {
        if (row->command)
            TABLE_ROW(&table, row->command->name, row->command->summary);
        else
            table_heading(&table, row->heading);
    }
    table_print(&table);
    buf_puts(out_buffer(),
             "\nTo begin, set a key such as ANTHROPIC_API_KEY or OPENAI_API_KEY, and run\n"
             "`troupe` in your project. `troupe demo` needs no key.\n\n"
             "`troupe COMMAND --help` has a command's options and an example, and\n"
             "`troupe --version` the version.\n");
    return EXIT_SUCCESS;
}

int help_command(arena_t *arena, const command_t *command)
{
    buf_t *out = out_buffer();
    buf_printf(out, "Usage: %s\n\n%s.\n", command_usage(arena, command), command->summary);
    if (command->details)
        buf_printf(out, "%s\n", command->details);
    if (command->operands && strstr(command->operands, "ID"))
        buf_puts(out, "\n" HELP_ON_ID "\n");
    if (command->operands && strstr(command->operands, "[ID]"))
        buf_puts(out, HELP_ON_NO_ID "\n");

    table_t table = {.arena = arena, .indent = 2, .whole = true};
    table_heading(&table, "Options:");
    option_list_t options = options_with_help(arena, command->options, NULL);
    LIST_EACH (option, &options)
        TABLE_ROW(&table,
                  arena_printf(arena, "%s%s", option->letter ? "" : "    ",
                               command_option(arena, option)),
                  option->help);
    table_heading(&table, "Example:");
    table_print(&table);
    buf_printf(out, "  %s\n", command->example);
    return EXIT_SUCCESS;
}

static int run(cli_t *cli)
{
    if (given_man)
        return help_manual_page(cli->arena);
    if (!cli->operands.count)
        return help_overview(cli->arena);
    const command_t *command = commands_need(cli->arena, cli->operands.items[0]);
    return command ? help_command(cli->arena, command) : EXIT_USAGE;
}

const command_t command_help = {
    .name = "help",
    .operands = "[COMMAND]",
    .operand_max = 1,
    .summary = "List the commands, or explain one",
    .example = "troupe help run",
    .options =
        (const option_t[]){
            {"man", 0, NULL, option_flag, &given_man, "Print the manual page, for `man -l -`"},
            {0},
        },
    .needs_no_home = true,
    .run = run,
};
