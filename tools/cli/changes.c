/* troupe diff and rewind: looking at what a session did to the files, and taking it back. */
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "tools/cli/cli.h"
#include "tools/cli/output.h"

#include <inttypes.h>

static struct {
    int64_t turn;
    bool stat;
    rewind_msg_t rewind;
} given;

static int print_diff(cli_t *cli, diff_msg_t diff)
{
    msg_t reply;
    if (cli_ask_git(cli, NAME_WORKSPACE, (msg_t){MSG_DIFF, .diff = diff}, &reply) != 0)
        return -1;
    const char *text = cli->told.output ? cli->told.output : "";
    out_text(out_is_terminal() ? text_repaired(cli->arena, text, strlen(text)) : text);
    if (!*text)
        say(STYLE_DIM, "No file differs");
    if (!reply.output.next)
        return EXIT_SUCCESS;
    return err_set(&cli->err, "the diff was cut at %d MiB; look at --stat, or at one --turn",
                   CONTENT_SIZE_MAX / MIB);
}

static int run_diff(cli_t *cli)
{
    const session_t *session = cli_session(cli);
    msg_t reply;
    if (!session ||
        cli_ask(cli, (msg_t){MSG_FIND_POINTS, .find_points = {session->id, given.turn}}, &reply))
        return -1;
    const points_msg_t *points = &reply.points;
    if (!points->from) {
        say(STYLE_DIM, "Nothing has run that could have changed a file");
        return EXIT_SUCCESS;
    }
    if (!given.turn && points->turn > 1)
        say(STYLE_NOTE, "Since turn %" PRId64 ", the first with a restore point", points->turn);
    return print_diff(cli, (diff_msg_t){*session, points->from, points->to, given.stat});
}

const command_t command_diff = {
    .name = "diff",
    .operands = "[ID]",
    .operand_max = 1,
    .summary = "Show what a session, or one turn, changed in the files",
    .details = "It needs a git repository, and leaves out the files that git ignores.",
    .example = "troupe diff fix --turn 2 --stat",
    .options =
        (const option_t[]){
            {"turn", 0, "N", option_turn, &given.turn, "Only from this turn's start to the next's"},
            {"stat", 0, NULL, option_flag, &given.stat, "A line for each file"},
            {0},
        },
    .run = run_diff,
};

static const char *describe_rewind(arena_t *arena, const rewound_msg_t *rewound)
{
    const goal_t *goal = &rewound->goal;
    const char *what = goal->chat ? "the conversation" : "the files";
    if (goal->chat && goal->tree)
        what = "the files and the conversation";
    return rewound->turn ? arena_printf(arena, "%s to before turn %" PRId64, what, rewound->turn)
                         : arena_printf(arena, "%s to before the last rewind", what);
}

static int run_rewind(cli_t *cli)
{
    rewind_msg_t *rewind = &given.rewind;
    if (rewind->files && rewind->chat)
        return cli_usage(cli, "give one of --files and --chat, or neither for both");
    if (rewind->undo && (rewind->turn || rewind->files || rewind->chat))
        return cli_usage(cli, "--undo takes back the whole of the last rewind, and goes with no "
                              "--turn, --files or --chat");
    const session_t *session = cli_session(cli);
    if (!session)
        return -1;
    rewind->session = session->id;
    rewind->key = hash_random_id(cli->arena, RANDOM_KEY_SIZE);
    msg_t reply;
    if (cli_ask_git(cli, NAME_REGISTRY, (msg_t){MSG_REWIND, .rewind = *rewind}, &reply) != 0)
        return -1;
    const char *tree = reply.rewound.goal.tree;
    const char *what = describe_rewind(cli->arena, &reply.rewound);
    LIST_EACH (other, &reply.rewound.others)
        say(STYLE_NOTE,
            "Session %s has run in this folder since, and what it changed %s taken back too",
            *other, rewind->dry_run ? "would be" : "is");
    if (rewind->dry_run) {
        buf_printf(out_buffer(), "Would rewind %s\n", what);
        return tree ? print_diff(cli, (diff_msg_t){*session, .to = tree, .stat = true})
                    : EXIT_SUCCESS;
    }
    buf_printf(out_buffer(), "Rewound %s\n", what);
    say(STYLE_DIM, "`troupe rewind %s --undo` takes that back", session->id);
    return EXIT_SUCCESS;
}

#define REWIND given.rewind

const command_t command_rewind = {
    .name = "rewind",
    .operands = "[ID]",
    .operand_max = 1,
    .summary = "Go back to just before a turn, in the files and the conversation",
    .details = "Your own later edits are taken back too, and --undo brings them back.",
    .example = "troupe rewind fix --turn 3 --dry-run",
    .options =
        (const option_t[]){
            {"turn", 0, "N", option_turn, &REWIND.turn, "This turn, and not the last"},
            {"files", 0, NULL, option_flag, &REWIND.files, "Only the files"},
            {"chat", 0, NULL, option_flag, &REWIND.chat, "Only the conversation"},
            {"revision", 0, "N", option_revision, &REWIND.revision,
             "Only if the session has not moved on from this"},
            {"dry-run", 0, NULL, option_flag, &REWIND.dry_run, "Say what it would change"},
            {"undo", 0, NULL, option_flag, &REWIND.undo, "Take the last rewind back"},
            {0},
        },
    .run = run_rewind,
};
