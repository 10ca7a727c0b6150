/* troupe rm and troupe gc. */
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/session/session.h"
#include "store/home/pending_stop.h"
#include "store/home/trash.h"
#include "tools/cli/lib/cli.h"
#include "tools/cli/lib/output.h"

#include <inttypes.h>

enum { PURGE_TIMEOUT_MS = 3000, PURGE_RETRY_MS = 20 };

static bool force;

/* The workspace moves ignored files to the trash soon after a deletion, unless it keeps the
 * worktree. */
static void report_trash(const worktree_t *worktree, const char *trash)
{
    int64_t deadline_ms = clock_steady_ms() + PURGE_TIMEOUT_MS;
    while (file_exists(worktree->folder) && clock_steady_ms() < deadline_ms)
        usleep(PURGE_RETRY_MS * 1000);
    if (file_exists(worktree->folder))
        say(STYLE_NOTE, "Once its worktree is removed, the ignored files will be in %s for %d days",
            trash, TRASH_KEPT_DAYS);
    else
        say(STYLE_NOTE, "Its worktree's ignored files are in %s for %d days", trash,
            TRASH_KEPT_DAYS);
}

static bool runs_nothing(const session_t *state, const void *context)
{
    const stop_msg_t *stop = context;
    const turn_t *turn = session_current(state);
    return !state->background.count && (!turn || turn->turn > stop->last);
}

/* Stops the session's work and waits for its end, which could not be followed after the deletion.
 */
static void stop_first(cli_t *cli, const session_t *session)
{
    stop_msg_t stop = {session->id, 1, session->turn_count, true};
    bool has_work = session->turns.count || session_task_count(session) || session->subagents.count;
    if ((force || !has_work) && !runs_nothing(session, &stop) &&
        cli_ask(cli, (msg_t){MSG_STOP, .stop = stop}, NULL) == 0)
        cli_await(cli, session, runs_nothing, &stop, CLIENT_TIMEOUT_MS);
}

static int run_rm(cli_t *cli)
{
    if (force)
        pending_stop_save(cli->arena, &cli->home,
                          (pending_stop_t){*cli->operands.items, .tasks = true});
    const session_t *session = force ? cli_session(cli) : cli_recovered_session(cli);
    /* A damaged one is not found, but can be deleted. For any other the same refusal comes again.
     */
    if (!session && (!cli->client || !**cli->operands.items))
        return -1;
    msg_t reply = {0};
    bool needs_git = session && session->worktree.branch && !force;
    if (needs_git &&
        cli_ask_git(cli, NAME_WORKSPACE, (msg_t){MSG_CHECK_MERGED, .check_merged = {*session}},
                    &reply) != 0)
        return -1;
    const char *trash = needs_git ? cli->told.output : NULL;
    if (session)
        stop_first(cli, session);

    const char *given = session ? session->id : *cli->operands.items;
    const char *id = text_repaired(cli->arena, given, strlen(given));
    msg_t deletion = {MSG_DELETE_SESSION, .delete_session = {id, force}};
    int result = needs_git ? cli_ask_git(cli, NAME_REGISTRY, deletion, &reply)
                           : cli_ask(cli, deletion, &reply);
    /* If it was there a moment ago, the reply that was lost said that it had been deleted. */
    if (result != 0 &&
        !(session && reply.type == MSG_REFUSED && reply.refused.code == REFUSAL_UNKNOWN))
        return -1;
    say(STYLE_DIM, "Deleted session %s", id);
    if (trash)
        report_trash(&session->worktree, trash);
    return EXIT_SUCCESS;
}

const command_t command_rm = {
    .name = "rm",
    .operands = "ID",
    .operand_min = 1,
    .operand_max = 1,
    .summary = "Delete a session, with its subagents, output, restore points and worktree",
    .details = "It cannot be undone; `troupe export` keeps a copy of the conversation. A\n"
               "worktree's ignored files go to trash/ in the home, for seven days.",
    .example = "troupe rm fix",
    .options =
        (const option_t[]){
            {"force", 'f', NULL, option_flag, &force,
             "Stop its turns and tasks, and drop unmerged work and ignored files"},
            {0},
        },
    .run = run_rm,
};

static void report(int64_t count, const char *what, bool *any)
{
    if (count > 0)
        buf_printf(out_buffer(), "%s: %" PRId64 "\n", what, count);
    *any |= count > 0;
}

static void report_kept(const str_list_t *reasons)
{
    LIST_EACH (reason, reasons)
        say(STYLE_NOTE, "Kept: %s", *reason);
}

/* What waits for an actor or a plugin is usually free to go within a moment. */
static int purge(cli_t *cli, bool *any)
{
    purged_msg_t sum = {0};
    msg_t reply;
    int64_t deadline_ms = clock_steady_ms() + PURGE_TIMEOUT_MS;
    do {
        if (cli_ask(cli, (msg_t){.type = MSG_PURGE}, &reply) != 0)
            return -1;
        sum.sessions += reply.purged.sessions;
        sum.events += reply.purged.events;
        if (!reply.purged.more && reply.purged.waiting.count)
            usleep(PURGE_RETRY_MS * 1000);
    } while (reply.purged.more || (reply.purged.waiting.count && clock_steady_ms() < deadline_ms));
    report(sum.sessions, "Deleted sessions purged", any);
    report(sum.events, "Events purged", any);
    report_kept(&reply.purged.waiting);
    return 0;
}

/* A session is there before its folder is, so a folder with no session will never have one. */
static int remove_orphaned_output(cli_t *cli, bool *any)
{
    const char *folder = file_parent(cli->arena, home_output(cli->arena, &cli->home, "any"));
    str_list_t names = file_list(cli->arena, folder);
    int64_t count = 0;
    LIST_EACH (name, &names) {
        msg_t reply;
        if (!name_is_valid(*name) ||
            cli_ask(cli, (msg_t){MSG_FIND, .find = {.session = *name}}, &reply) == 0)
            continue;
        if (reply.type != MSG_REFUSED)
            return -1;
        if (reply.refused.code == REFUSAL_UNKNOWN) {
            file_remove_tree(home_output(cli->arena, &cli->home, *name));
            count++;
        }
    }
    report(count, "Folders of output removed", any);
    return 0;
}

static int collect_workspaces(cli_t *cli, bool *any)
{
    msg_t reply;
    if (cli_ask_git(cli, NAME_WORKSPACE, (msg_t){.type = MSG_COLLECT}, &reply) != 0)
        return -1;
    report(reply.collected.count, "Restore points, worktrees and branches removed", any);
    report_kept(&reply.collected.kept);
    return 0;
}

static void remove_expired_trash(cli_t *cli, bool *any)
{
    str_list_t expired = trash_expired(cli->arena, &cli->home);
    int64_t count = 0;
    LIST_EACH (folder, &expired) {
        if (trash_destroy(*folder, &cli->err) == 0)
            count++;
        else
            say(STYLE_NOTE, "Kept: %s", cli->err.text);
    }
    report(count, "Folders of expired trash removed", any);
}

static int run_gc(cli_t *cli)
{
    bool any = false;
    if (purge(cli, &any) != 0 || remove_orphaned_output(cli, &any) != 0 ||
        collect_workspaces(cli, &any) != 0)
        return -1;
    remove_expired_trash(cli, &any);
    if (!any)
        buf_puts(out_buffer(), "Nothing to reclaim\n");
    return EXIT_SUCCESS;
}

const command_t command_gc = {
    .name = "gc",
    .summary = "Reclaim now what no session refers to",
    .details = "The host does this by itself soon after each `troupe rm`.",
    .example = "troupe gc",
    .run = run_gc,
};
