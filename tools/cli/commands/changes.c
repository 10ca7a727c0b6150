/* troupe diff and rewind: looking at what a session did to the files, and taking it back. */
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "tools/cli/lib/cli.h"
#include "tools/cli/lib/output.h"

#include <inttypes.h>

static struct {
    int64_t turn;
    bool stat;
    bool all;
    rewind_msg_t rewind;
} given;

/* The names, and how many more there are, each on a line of its own after a newline. */
static const char *list_paths(arena_t *arena, const paths_t *paths)
{
    buf_t lines = {0};
    LIST_EACH (name, &paths->names)
        buf_printf(&lines, "\n  %s", text_replace(arena, *name, "\n", "\\n"));
    if (paths->count > (int64_t)paths->names.count)
        buf_printf(&lines, "\n  and %" PRId64 " more", paths->count - (int64_t)paths->names.count);
    return buf_finish(&lines, arena);
}

static void say_left(cli_t *cli, const paths_t *left, const char *fate)
{
    if (left->count)
        say(STYLE_NOTE,
            "Changed too, but %s, since restore points hold no nested repository, submodule, large "
            "file, ignored file or file from elsewhere:%s",
            fate, list_paths(cli->arena, left));
}

static int print_diff(cli_t *cli, diff_msg_t diff)
{
    msg_t reply;
    if (cli_ask_git(cli, NAME_WORKSPACE, (msg_t){MSG_DIFF, .diff = diff}, &reply) != 0)
        return -1;
    const char *text = cli->told.output ? cli->told.output : "";
    out_text(out_is_terminal() ? text_repaired(cli->arena, text, strlen(text)) : text);
    if (!*text && !reply.output.left.count && !reply.output.partial)
        say(STYLE_DIM, "No file differs");
    say_left(cli, &reply.output.left, diff.from ? "not shown" : "would be left alone");
    if (reply.output.partial)
        say(STYLE_NOTE,
            "The worktree has also changed outside its turns, and a merge brings that home too; "
            "`troupe diff %s --all` shows it",
            diff.session.id);
    if (!reply.output.next)
        return EXIT_SUCCESS;
    return err_set(&cli->err, "the diff was cut at %d MiB; look at --stat, or at one --turn",
                   CONTENT_SIZE_MAX / MIB);
}

static int run_diff(cli_t *cli)
{
    if (given.all && given.turn)
        return cli_usage(cli, "give one of --turn and --all");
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
    diff_msg_t diff = {*session, points->from, points->to, .stat = given.stat};
    if (!given.all) {
        diff.changesets = points->changesets;
        LIST_EACH (note, &points->notes)
            say(STYLE_NOTE, "Note that %s", *note);
    }
    return print_diff(cli, diff);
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
            {"turn", 0, "N", option_turn, &given.turn, "Only what this turn changed"},
            {"all", 0, NULL, option_flag, &given.all,
             "All that has changed since its first turn began, by anyone"},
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
    const goal_t *goal = &reply.rewound.goal;
    const char *what = describe_rewind(cli->arena, &reply.rewound);
    if (rewind->dry_run) {
        buf_printf(out_buffer(), "Would rewind %s\n", what);
        diff_msg_t diff = {*session, NULL, goal->tree, true, goal->changesets, goal->force};
        return goal->tree ? print_diff(cli, diff) : EXIT_SUCCESS;
    }
    out_text(arena_printf(cli->arena, "Rewound %s%s\n", what,
                          list_paths(cli->arena, &reply.rewound.files)));
    say_left(cli, &reply.rewound.left, "left alone");
    say(STYLE_DIM, "`troupe rewind %s --undo` takes that back", session->id);
    return EXIT_SUCCESS;
}

#define REWIND given.rewind

const command_t command_rewind = {
    .name = "rewind",
    .operands = "[ID]",
    .operand_max = 1,
    .summary = "Go back to just before a turn, in the files and the conversation",
    .details = "It takes back what the turns changed, and keeps all other work. Where a later\n"
               "edit overlaps a turn's, it changes nothing and names the file.",
    .example = "troupe rewind fix --turn 3 --dry-run",
    .options =
        (const option_t[]){
            {"turn", 0, "N", option_turn, &REWIND.turn, "This turn, and not the last"},
            {"files", 0, NULL, option_flag, &REWIND.files, "Only the files"},
            {"chat", 0, NULL, option_flag, &REWIND.chat, "Only the conversation"},
            {"revision", 0, "N", option_revision, &REWIND.revision,
             "Only if the session has not moved on from this"},
            {"dry-run", 0, NULL, option_flag, &REWIND.dry_run, "Say what it would change"},
            {"force", 'f', NULL, option_flag, &REWIND.force, "Drop the later edits that overlap"},
            {"undo", 0, NULL, option_flag, &REWIND.undo, "Take the last rewind back"},
            {0},
        },
    .run = run_rewind,
};
