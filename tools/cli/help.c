#include "tools/cli/help.h"

#include "store/config/provider.h"
#include "tools/cli/commands.h"
#include "tools/client/format.h"
#include "tools/cmdline/table.h"

#define HELP_PURPOSE "a local host for coding agents that survives crashes"
#define HELP_ON_ID "ID is a session's id, the start of it, or its name."
#define HELP_ON_NO_ID "Without one, it is the latest session in this folder."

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
    if (command->operands && strstr(command->operands, "[ID"))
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

/* troupe(1), in roff. The build keeps what `troupe help --man` prints. */

typedef struct {
    const char *term; /* NULL after the last */
    const char *meaning;
} definition_t;

static const char description[] =
    "troupe runs coding-agent sessions in a host of a few small processes, which commands start by "
    "themselves. Terminals, editors and scripts are its clients, and work goes on when they leave. "
    "Any of its processes can be killed or upgraded in mid-turn without losing a prompt, running "
    "a command twice, or reviving what was stopped.\n\n"
    "With no command it is an interactive session in this folder. Results go to stdout, and "
    "progress and errors to stderr. " HELP_ON_ID " " HELP_ON_NO_ID
    " DUR is seconds, or a number with s, m or h. Every command also takes --help.";

static const definition_t variables[] = {
    {"TROUPE_HOME", "One folder for the config, state, sockets and logs, with a host of its own."},
    {"TROUPE_MODEL", "The model of a new session, as PROVIDER/NAME or a short name."},
    {"TROUPE_SANDBOX", "off or on: whether the commands of mode auto run in a sandbox."},
    {"OPENAI_BASE_URL, ANTHROPIC_BASE_URL, OLLAMA_HOST", "Another address for that provider."},
    {"ANTHROPIC_CUSTOM_HEADERS", "More headers for that provider, as Name: value, one a line."},
    {"NO_COLOR", "No colours at a terminal."},
    {0},
};

static const definition_t files[] = {
    {"~/.config/troupe/config.json", "Models, providers, permission rules, MCP servers, agents and "
                                     "plugins. It is optional, and follows XDG_CONFIG_HOME."},
    {"~/.local/state/troupe", "Sessions, sockets and logs. It follows XDG_STATE_HOME."},
    {0},
};

static const definition_t exits[] = {
    {"0", "Done"},
    {"1", "Failed or refused"},
    {"2", "Wrong usage"},
    {"3", "Waiting for an answer"},
    {"4", "Stopped"},
    {"5", "Out of budget"},
    {"6", "The check still fails"},
    {"124", "Timed out"},
    {"130", "Ctrl-C"},
    {0},
};

/* A line of text, with nothing in it that roff would obey or make typographic. */
static void put_line(const char *text)
{
    static const char *const escapes[UINT8_MAX + 1] = {
        ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq",
        ['`'] = "\\(ga", ['~'] = "\\(ti", ['"'] = "\\(dq"};
    buf_t *out = out_buffer();
    buf_puts(out, *text == '.' ? "\\&" : "");
    for (; *text; text++) {
        if (escapes[(uint8_t)*text])
            buf_puts(out, escapes[(uint8_t)*text]);
        else
            buf_putc(out, *text);
    }
    buf_putc(out, '\n');
}

/* A macro, whose text is on the next line. */
static void put(const char *macro, const char *text)
{
    buf_printf(out_buffer(), "%s\n", macro);
    put_line(text);
}

static void put_text(arena_t *arena, const char *text)
{
    str_list_t lines = format_lines(arena, text);
    LIST_EACH (line, &lines)
        put_line(*line);
}

static void put_definition(const char *term, const char *meaning)
{
    put(".TP\n.B", term);
    put_line(meaning);
}

static void put_definitions(const char *heading, const definition_t *rows)
{
    put(".SH", heading);
    for (; rows->term; rows++)
        put_definition(rows->term, rows->meaning);
}

static void put_command(arena_t *arena, const command_t *command)
{
    put(".SS", command_usage(arena, command));
    put_line(arena_printf(arena, "%s.", command->summary));
    put_text(arena, command->details ? command->details : "");
    for (const option_t *option = command->options; option && option->name; option++)
        put_definition(command_option(arena, option), option->help);
    put(".PP", "Example:");
    put(".RS 2\n.I", command->example);
    buf_puts(out_buffer(), ".RE\n");
}

static int print_manual_page(arena_t *arena)
{
    buf_puts(out_buffer(), ".TH TROUPE 1 \"\" \"troupe " TROUPE_VERSION "\"\n.nh\n.ad l\n");
    put(".SH NAME", "troupe - " HELP_PURPOSE);
    put(".SH SYNOPSIS", "troupe [OPTIONS]");
    put(".br", "troupe COMMAND [OPTIONS] [OPERANDS]");
    buf_puts(out_buffer(), ".SH DESCRIPTION\n");
    put_text(arena, description);
    buf_puts(out_buffer(), ".SH COMMANDS\n");
    COMMANDS_EACH (row)
        if (row->command)
            put_command(arena, row->command);

    put_definitions("ENVIRONMENT", variables);
    str_list_t keys = provider_key_variables(arena, &(config_t){0});
    put_definition(str_list_join(&keys, ", ", arena), "That provider's key, or its bearer token.");
    put_definitions("FILES", files);
    put_definitions("EXIT STATUS", exits);
    put(".SH SEE ALSO", "The rest of the manual is in share/doc/troupe under the prefix of the "
                        "installation, such as /usr. `troupe doctor` prints the paths in use.");
    return EXIT_SUCCESS;
}

static int run(cli_t *cli)
{
    if (given_man)
        return print_manual_page(cli->arena);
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
