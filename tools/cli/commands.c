#include "tools/cli/commands.h"

#include "proto/base/text.h"
#include "proto/base/typo.h"
#include "tools/cmdline/output.h"

/* Each is defined as command_NAME. */
#define COMMANDS(HEADING, ROW)                                                                     \
    HEADING("Work")                                                                                \
    ROW(chat)                                                                                      \
    ROW(attach)                                                                                    \
    ROW(web)                                                                                       \
    ROW(run)                                                                                       \
    ROW(try)                                                                                       \
    ROW(wait)                                                                                      \
    ROW(answer)                                                                                    \
    ROW(stop)                                                                                      \
    ROW(pause)                                                                                     \
    ROW(unpause)                                                                                   \
    ROW(compact)                                                                                   \
    HEADING("Files")                                                                               \
    ROW(diff)                                                                                      \
    ROW(rewind)                                                                                    \
    ROW(merge)                                                                                     \
    HEADING("Sessions")                                                                            \
    ROW(ls)                                                                                        \
    ROW(search)                                                                                    \
    ROW(show)                                                                                      \
    ROW(log)                                                                                       \
    ROW(tasks)                                                                                     \
    ROW(rename)                                                                                    \
    ROW(fork)                                                                                      \
    ROW(export)                                                                                    \
    ROW(import)                                                                                    \
    ROW(rm)                                                                                        \
    ROW(gc)                                                                                        \
    HEADING("The host")                                                                            \
    ROW(up)                                                                                        \
    ROW(down)                                                                                      \
    ROW(status)                                                                                    \
    ROW(adopt)                                                                                     \
    ROW(restart)                                                                                   \
    ROW(scale)                                                                                     \
    ROW(executor)                                                                                  \
    ROW(remote)                                                                                    \
    ROW(tap)                                                                                       \
    HEADING("Setting up")                                                                          \
    ROW(demo)                                                                                      \
    ROW(doctor)                                                                                    \
    ROW(models)                                                                                    \
    ROW(context)                                                                                   \
    ROW(trust)                                                                                     \
    ROW(mcp)                                                                                       \
    ROW(rules)                                                                                     \
    ROW(acp)                                                                                       \
    ROW(complete)                                                                                  \
    ROW(help)

#define AS_NOTHING(text)
#define AS_DECLARATION(name) extern const command_t command_##name;
COMMANDS(AS_NOTHING, AS_DECLARATION)

#define AS_HEADING(text) {.heading = (text)},
#define AS_COMMAND(name) {.command = &command_##name},
const command_row_t command_rows[] = {COMMANDS(AS_HEADING, AS_COMMAND){0}};

/* What other programs call the same things. */
static const struct {
    const char *typed;
    const char *meant;
} habits[] = {
    {"list", "ls"},      {"sessions", "ls"},   {"ps", "ls"},         {"info", "show"},
    {"history", "log"},  {"cancel", "stop"},   {"kill", "stop"},     {"delete", "rm"},
    {"remove", "rm"},    {"undo", "rewind"},   {"resume", "attach"}, {"start", "up"},
    {"serve", "up"},     {"shutdown", "down"}, {"exec", "run"},      {"approve", "answer"},
    {"allow", "answer"}, {"config", "doctor"}, {"check", "doctor"},  {"find", "search"},
    {"grep", "search"},
};

const command_t *commands_find(const char *name)
{
    COMMANDS_EACH (row)
        if (row->command && text_equal(row->command->name, name))
            return row->command;
    return NULL;
}

static const char *hint_for(arena_t *arena, const char *typed)
{
    for (size_t i = 0; i < ARRAY_COUNT(habits); i++)
        if (text_equal(habits[i].typed, typed))
            return arena_printf(arena, "; did you mean %s?", habits[i].meant);
    str_list_t names = {0};
    COMMANDS_EACH (row)
        if (row->command)
            *LIST_PUSH(arena, &names) = row->command->name;
    *LIST_PUSH(arena, &names) = "--help";
    *LIST_PUSH(arena, &names) = "--version";
    const char *hint = typo_hint(arena, typed, &names);
    return *hint ? hint : "; to send a prompt, use `troupe run PROMPT`";
}

const command_t *commands_need(arena_t *arena, const char *name)
{
    const command_t *command = commands_find(name);
    if (!command)
        say(STYLE_PLAIN, "troupe: \"%s\" is no command%s\nSee `troupe --help`.",
            text_line(arena, name, NAME_SIZE_MAX), hint_for(arena, name));
    return command;
}

const char *command_usage(arena_t *arena, const command_t *command)
{
    return arena_printf(arena, "troupe %s%s%s%s", command->name,
                        command->options ? " [OPTIONS]" : "", command->operands ? " " : "",
                        command->operands ? command->operands : "");
}

const char *command_option(arena_t *arena, const option_t *option)
{
    const char *letter = option->letter ? arena_printf(arena, "-%c, ", option->letter) : "";
    return arena_printf(arena, "%s--%s%s%s", letter, option->name, option->value ? " " : "",
                        option->value ? option->value : "");
}
