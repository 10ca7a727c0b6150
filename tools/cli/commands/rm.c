/* troupe rm and troupe gc. */
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/session/session.h"
#include "store/home/pending_stop.h"
#include "store/home/trash.h"
#include "tools/cmdline/cli.h"
#include "tools/cmdline/output.h"

#include <inttypes.h>

enum { PURGE_TIMEOUT_MS = 3000, PURGE_RETRY_MS = 20 };

static bool force;

static int remove_session(cli_t *cli, const char *given, msg_t *reply)
{
    const char *id = text_repaired(cli->arena, given, strlen(given));
    return cli_ask(cli, (msg_t){MSG_DELETE_SESSION, .delete_session = {id, force}}, reply);
}

/* One that is refused does not keep the others. A host that is silent ends the command. */
static int run_rm(cli_t *cli)
{
    str_list_t names = {0};
    LIST_EACH (given, &cli->operands) {
        if (!**given)
            return err_set(&cli->err, CLI_EMPTY_ID);
        str_list_add(&names, *given, cli->arena);
    }
    LIST_EACH (name, &names)
        if (force)
            pending_stop_save(cli->arena, &cli->home, (pending_stop_t){*name, .tasks = true});
    int code = EXIT_SUCCESS;
    LIST_EACH (name, &names) {
        msg_t reply = {0};
        if (remove_session(cli, *name, &reply) == 0)
            continue;
        if (names.count == 1 || !reply.type)
            return -1;
        say(STYLE_PLAIN, "troupe: %s: %s", *name, cli->err.text);
        code = EXIT_FAILURE;
    }
    return code;
}

const command_t command_rm = {
    .name = "rm",
    .operands = "ID...",
    .operand_min = 1,
    .operand_max = OPERANDS_ANY,
    .summary = "Delete sessions, with their subagents, output, restore points and worktrees",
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
static int remove_orphans(cli_t *cli, const char *folder, const char *what, bool *any)
{
    str_list_t names = file_list(cli->arena, folder);
    int64_t count = 0;
    LIST_EACH (name, &names) {
        msg_t reply;
        if (!name_is_valid(*name) ||
            cli_ask(cli, (msg_t){MSG_FIND, .find = {.session = *name}}, &reply) == 0)
            continue;
        if (reply.type != MSG_REFUSED)
            return -1;
        if (reply.refused.code != REFUSAL_UNKNOWN)
            continue;
        if (trash_destroy(ARENA_CONCAT(cli->arena, folder, "/", *name), &cli->err) == 0)
            count++;
        else
            say(STYLE_NOTE, "Kept: %s", cli->err.text);
    }
    report(count, what, any);
    return 0;
}

static int collect_workspaces(cli_t *cli, bool *any)
{
    msg_t reply;
    if (cli_ask(cli, (msg_t){.type = MSG_COLLECT}, &reply) != 0)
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
    const char *output = file_parent(cli->arena, home_output(cli->arena, &cli->home, "any"));
    const char *sandboxes = home_sandbox(cli->arena, &cli->home, NULL);
    if (purge(cli, &any) != 0 ||
        remove_orphans(cli, output, "Folders of output removed", &any) != 0 ||
        remove_orphans(cli, sandboxes, "Folders of sandboxes removed", &any) != 0 ||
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
