/* troupe context: all that a session in this folder would get, and all that is left out. */
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "tools/client/inventory.h"
#include "tools/cmdline/cli.h"
#include "tools/cmdline/table.h"

static bool as_json;

static const char *const kinds[] = {
    [FOUND_INSTRUCTIONS] = "instructions",
    [FOUND_SKILL] = "skill",
    [FOUND_COMMAND] = "command",
    [FOUND_SUBAGENT] = "subagent",
    [FOUND_SERVER] = "server",
    [FOUND_HOOK] = "hook",
    [FOUND_RULE] = "rule",
};

static const struct {
    const char *name;
    style_t style;
} standings[] = {
    [STANDING_LOADED] = {"loaded", STYLE_PLAIN},
    [STANDING_UNTRUSTED] = {"untrusted", STYLE_NOTE},
    [STANDING_SKIPPED] = {"skipped", STYLE_BAD},
};

static void put_json(buf_t *out, const finding_t *found)
{
    json_put_comma(out);
    json_format(out, "{'kind':%s,'name':%s,'path':%s,'status':%s", kinds[found->kind], found->name,
                found->path, standings[found->standing].name);
    if (found->standing != STANDING_LOADED)
        json_format(out, ",'reason':%s", found->reason);
    buf_putc(out, '}');
}

static const char *short_path(const survey_t *survey, const char *path)
{
    if (!path)
        return NULL;
    const char *below = file_below(survey->policy.workspace, path);
    if (below)
        return below;
    below = survey->policy.home ? file_below(survey->policy.home, path) : NULL;
    return below ? ARENA_CONCAT(survey->arena, "~/", below) : path;
}

/* A reason that the next row shares is given once, after the last of them. */
static void add_row(table_t *table, const survey_t *survey, const finding_t *found,
                    const finding_t *next)
{
    if (!table->rows.count)
        TABLE_ROW(table, "KIND", "STATUS", "PATH", "NAME");
    TABLE_ROW(table, kinds[found->kind], standings[found->standing].name,
              short_path(survey, found->path), found->name);
    table_style(table, 1, standings[found->standing].style);
    if (found->standing != STANDING_LOADED && !(next && text_equal(next->reason, found->reason)))
        table_line(table, STYLE_DIM,
                   ARENA_CONCAT(survey->arena, "  ", text_line(survey->arena, found->reason, KIB)));
}

static int run(cli_t *cli)
{
    config_t config;
    survey_t survey;
    if (cli_config(cli, &config) != 0 ||
        inventory_take(cli->arena, &cli->home, &config, ".", &survey, &cli->err) != 0)
        return -1;
    LIST_OF(finding_t) sorted = {0};
    for (finding_kind_t kind = 0; kind < ARRAY_COUNT(kinds); kind++)
        LIST_EACH (found, &survey.findings)
            if (found->kind == kind)
                *LIST_PUSH(cli->arena, &sorted) = *found;

    if (as_json) {
        buf_putc(out_buffer(), '[');
        LIST_EACH (found, &sorted)
            put_json(out_buffer(), found);
        buf_puts(out_buffer(), "]\n");
        return EXIT_SUCCESS;
    }
    table_t table = {.arena = cli->arena, .whole = true};
    for (size_t i = 0; i < sorted.count; i++)
        add_row(&table, &survey, &sorted.items[i],
                i + 1 < sorted.count ? &sorted.items[i + 1] : NULL);
    table_print(&table);
    return EXIT_SUCCESS;
}

const command_t command_context = {
    .name = "context",
    .summary = "List the set-up that a session here gets, and what is left out",
    .details = "That is its instructions, skills, commands, kinds of subagent, servers, hooks\n"
               "and rules, with the file of each. It runs none of them.",
    .example = "troupe context --json",
    .options =
        (const option_t[]){
            {"json", 0, NULL, option_flag, &as_json, "Print a JSON array"},
            {0},
        },
    .run = run,
};
