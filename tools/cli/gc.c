/* troupe gc: gives the disk back, and erases what is left of deleted sessions. Each step is safe to
 * cut and to repeat. The stores come last, since the other steps delete rows and make room. */
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/session/session.h"
#include "store/db/store.h"
#include "store/home/history.h"
#include "store/home/trash.h"
#include "tools/cmdline/cli.h"
#include "tools/cmdline/output.h"

#include <errno.h>
#include <inttypes.h>

enum {
    PURGE_TIMEOUT_MS = 3000,
    RETRY_MS = 20,
    KEEPERS_TIMEOUT_MS = KILL_GRACE_MS + 3 * SECOND_MS,
    REWRITE_TIMEOUT_MS = 10 * SECOND_MS,
    REWRITE_TRY_COUNT_MAX = 3,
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
            usleep(RETRY_MS * 1000);
    } while (reply.purged.more || (reply.purged.waiting.count && clock_steady_ms() < deadline_ms));
    report(sum.sessions, "Deleted sessions purged", any);
    report(sum.events, "Events purged", any);
    report_kept(&reply.purged.waiting);
    return 0;
}

/* Adds those of the ids that the registry knows no session by. */
static int find_missing(cli_t *cli, const str_list_t *ids, str_list_t *missing)
{
    LIST_EACH (id, ids) {
        msg_t reply;
        if (!name_is_valid(*id) ||
            cli_ask(cli, (msg_t){MSG_FIND, .find = {.session = *id}}, &reply) == 0)
            continue;
        if (reply.type != MSG_REFUSED)
            return -1;
        if (reply.refused.code == REFUSAL_UNKNOWN)
            *LIST_PUSH(cli->arena, missing) = *id;
    }
    return 0;
}

/* A claim is named OWNER.SESSION.REST, unless it is a plugin's. */
static str_list_t sessions_with_keepers(cli_t *cli)
{
    str_list_t claims = file_list(cli->arena, home_keepers(cli->arena, &cli->home));
    str_list_t sessions = {0};
    LIST_EACH (claim, &claims) {
        char *rest = arena_strdup(cli->arena, *claim);
        const char *owner = strsep(&rest, "."), *session = strsep(&rest, ".");
        if (rest && enum_value(&kind_role, owner))
            str_list_add(&sessions, session, cli->arena);
    }
    return sessions;
}

/* A server or an agent that has been told to end may take a moment, and its keeper has what it has
 * written until then. */
static int await_keepers(cli_t *cli)
{
    str_list_t sessions = sessions_with_keepers(cli);
    str_list_t deleted = {0};
    if (find_missing(cli, &sessions, &deleted) != 0)
        return -1;
    int64_t deadline_ms = clock_steady_ms() + KEEPERS_TIMEOUT_MS;
    LIST_EACH (id, &deleted) {
        while (str_list_has(&sessions, *id) && clock_steady_ms() < deadline_ms) {
            usleep(RETRY_MS * 1000);
            sessions = sessions_with_keepers(cli);
        }
        if (str_list_has(&sessions, *id))
            say(STYLE_NOTE, "Kept: the output of a process of session %s, which has not ended",
                *id);
    }
    return 0;
}

static bool destroy(cli_t *cli, const char *path)
{
    if (trash_destroy(path, &cli->err) == 0)
        return true;
    say(STYLE_NOTE, "Kept: %s", cli->err.text);
    return false;
}

/* A session is there before its folder is, so a folder with no session will never have one. */
static int remove_orphans(cli_t *cli, const char *folder, const char *what, bool *any)
{
    str_list_t names = file_list(cli->arena, folder);
    str_list_t orphans = {0};
    if (find_missing(cli, &names, &orphans) != 0)
        return -1;
    int64_t count = 0;
    LIST_EACH (name, &orphans)
        count += destroy(cli, ARENA_CONCAT(cli->arena, folder, "/", *name));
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
    LIST_EACH (folder, &expired)
        count += destroy(cli, *folder);
    report(count, "Folders of expired trash removed", any);
}

static int erase_history(cli_t *cli)
{
    str_list_t sessions = history_sessions(cli->arena, &cli->home);
    str_list_t deleted = {0};
    if (find_missing(cli, &sessions, &deleted) != 0)
        return -1;
    if (history_erase(cli->arena, &cli->home, &deleted, &cli->err) != 0)
        say(STYLE_NOTE, "Kept: the history, since troupe %s", cli->err.text);
    return 0;
}

/* A log may quote git, a server or a plugin, and does not say for which session. */
static void empty_logs(cli_t *cli)
{
    const char *folder = file_parent(cli->arena, home_log(cli->arena, &cli->home, "any"));
    str_list_t names = file_list(cli->arena, folder);
    LIST_EACH (name, &names) {
        const char *path = ARENA_CONCAT(cli->arena, folder, "/", *name);
        if (text_ends(path, ".log") && truncate(path, 0) != 0 && errno != ENOENT)
            say(STYLE_NOTE, "Kept: cannot empty %s: %s", path, strerror(errno));
    }
}

/* A damaged copy of the registry's can only be the user's own. */
static void remove_damaged_stores(cli_t *cli, const str_list_t *actors, bool *any)
{
    int64_t count = 0;
    LIST_EACH (actor, actors) {
        const char *folder = home_store(cli->arena, &cli->home, *actor);
        str_list_t names = file_list(cli->arena, folder);
        LIST_EACH (name, &names)
            if (text_starts(*name, STORE_SET_ASIDE) && !text_equal(*actor, NAME_REGISTRY))
                count += destroy(cli, ARENA_CONCAT(cli->arena, folder, "/", *name));
    }
    report(count, "Damaged stores removed", any);
}

/* Gives the bytes freed, or -1. It begins again if the actor restarts meanwhile. */
static int64_t rewrite_store(cli_t *cli, const char *actor)
{
    query_t query = {actor, {.type = MSG_REWRITE}, .timeout_ms = REWRITE_TIMEOUT_MS};
    for (int try_count = 0; try_count < REWRITE_TRY_COUNT_MAX; try_count++) {
        msg_t reply = {0};
        query.msg.rewrite.begin = true;
        while (client_ask(cli->client, cli->arena, &query, &reply, &cli->err) == 0) {
            if (!reply.rewritten.more)
                return reply.rewritten.freed;
            query.msg.rewrite.begin = false;
        }
        if (reply.type != MSG_REFUSED || reply.refused.code != REFUSAL_STALE)
            return -1;
    }
    return err_set(&cli->err, "it was interrupted %d times; `troupe doctor` checks for damage",
                   REWRITE_TRY_COUNT_MAX);
}

/* The broker has no store, and that of an executor which no longer runs has nothing of a session.
 */
static bool has_store_in_use(cli_t *cli, const char *actor)
{
    return text_starts(actor, NAME_EXECUTOR)
               ? home_pid(cli->arena, &cli->home, actor)
               : enum_value(&kind_role, actor) || text_equal(actor, NAME_PLUGINS) ||
                     text_equal(actor, NAME_SUPERVISOR);
}

static void rewrite_stores(cli_t *cli, const str_list_t *actors, bool *any)
{
    int64_t total = 0;
    LIST_EACH (actor, actors) {
        int64_t freed = has_store_in_use(cli, *actor) ? rewrite_store(cli, *actor) : 0;
        if (freed < 0)
            say(STYLE_NOTE, "Kept: the deleted rows in the store of %s: %s", *actor, cli->err.text);
        else
            total += freed;
    }
    report(total / MIB, "MiB given back by the stores", any);
}

/* These may be the only copy of a file of the user's. */
static void report_spared(cli_t *cli, const char *name, const char *how_long)
{
    const char *folder = ARENA_CONCAT(cli->arena, cli->home.folder, "/", name);
    if (file_list(cli->arena, folder).count)
        buf_printf(out_buffer(), "The files in %s stay %s\n", text_escaped(cli->arena, folder),
                   how_long);
}

static int run_gc(cli_t *cli)
{
    bool any = false;
    const char *output = file_parent(cli->arena, home_output(cli->arena, &cli->home, "any"));
    const char *sandboxes = home_sandbox(cli->arena, &cli->home, NULL);
    if (purge(cli, &any) != 0 || await_keepers(cli) != 0 ||
        remove_orphans(cli, output, "Folders of output removed", &any) != 0 ||
        remove_orphans(cli, sandboxes, "Folders of sandboxes removed", &any) != 0 ||
        collect_workspaces(cli, &any) != 0 || erase_history(cli) != 0)
        return -1;
    remove_expired_trash(cli, &any);
    empty_logs(cli);
    str_list_t actors = file_list(cli->arena, home_store(cli->arena, &cli->home, NULL));
    remove_damaged_stores(cli, &actors, &any);
    rewrite_stores(cli, &actors, &any);
    if (!any)
        buf_puts(out_buffer(), "Nothing to reclaim\n");
    report_spared(cli, "trash", "for seven days");
    report_spared(cli, "set-aside", "until you remove them");
    return EXIT_SUCCESS;
}

const command_t command_gc = {
    .name = "gc",
    .summary = "Erase what is left of deleted sessions, and give the disk back",
    .details = "Sessions go on meanwhile. It needs room for a copy of those that remain.\n"
               "It also empties the host's logs.",
    .example = "troupe gc",
    .run = run_gc,
};
