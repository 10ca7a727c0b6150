/* troupe compact: a turn that only summarises, so that it queues, stops and resumes as any does. */
#include "tools/cli/view/turn.h"
#include "tools/cmdline/output.h"

static int run(cli_t *cli)
{
    draft_t draft = {.prompt = {.text = COMPACT_PROMPT, .compact = true}};
    if (cli->operands.count > 1)
        draft.prompt.text = ARENA_CONCAT(cli->arena, COMPACT_PROMPT " ", cli->operands.items[1]);
    config_t config;
    const session_t *session = cli_config(cli, &config) == 0 ? cli_session(cli) : NULL;
    if (!session || draft_for_session(&draft, cli->arena, &config, session, &cli->err) != 0)
        return -1;
    LIST_EACH (warning, &draft.warnings)
        say_warning(*warning);
    return turn_follow(cli, &draft, VIEW_TEXT);
}

const command_t command_compact = {
    .name = "compact",
    .operands = "[ID [FOCUS]]",
    .operand_max = 2,
    .summary = "Replace what the model is sent of a session with a summary",
    .details = "FOCUS says what the summary is to keep in most detail. It also happens by itself "
               "when the context is nearly full. The log keeps everything.",
    .example = "troupe compact fix 'the failing tests'",
    .run = run,
};
