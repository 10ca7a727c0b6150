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
#include <stdarg.h>

enum {
    PURGE_TIMEOUT_MS = 3000,
    RETRY_MS = 20,
    KEEPERS_TIMEOUT_MS = KILL_GRACE_MS + 3 * SECOND_MS,
    REWRITE_TIMEOUT_MS = 10 * SECOND_MS,
    REWRITE_TRY_COUNT_MAX = 3,
};

typedef struct {
    cli_t *cli;
    arena_t *arena;
    const home_t *home;
    int64_t latest_purge; /* 0 if no session was ever purged */
    bool has_reclaimed;
    bool has_kept;
} gc_t;

static void report(gc_t *self, int64_t count, const char *what)
{
    if (count > 0)
        buf_printf(out_buffer(), "%s: %" PRId64 "\n", what, count);
    self->has_reclaimed |= count > 0;
}

/* Names something that could not be erased, which makes the command fail. */
PRINTF_LIKE(2) static void report_kept(gc_t *self, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *what = arena_vprintf(self->arena, format, args);
    va_end(args);
    say(STYLE_NOTE, "Kept: %s", text_repaired(self->arena, what, strlen(what)));
    self->has_kept = true;
}

/* A deleted session is purged once every actor and plugin has seen the deletion. That usually takes
 * a moment, so this asks again for a while. */
static int purge(gc_t *self)
{
    purged_msg_t sum = {0};
    msg_t reply;
    int64_t deadline_ms = clock_steady_ms() + PURGE_TIMEOUT_MS;
    do {
        if (cli_ask(self->cli, (msg_t){.type = MSG_PURGE}, &reply) != 0)
            return -1;
        sum.sessions += reply.purged.sessions;
        sum.events += reply.purged.events;
        if (!reply.purged.more && reply.purged.waiting.count)
            usleep(RETRY_MS * 1000);
    } while (reply.purged.more || (reply.purged.waiting.count && clock_steady_ms() < deadline_ms));
    self->latest_purge = reply.purged.latest;
    report(self, sum.sessions, "Deleted sessions purged");
    report(self, sum.events, "Events purged");
    LIST_EACH (reason, &reply.purged.waiting)
        report_kept(self, "%s", *reason);
    return 0;
}

/* Adds those of the ids that the registry knows no session by. */
static int find_missing(gc_t *self, const str_list_t *ids, str_list_t *missing)
{
    LIST_EACH (id, ids) {
        msg_t reply;
        if (!name_is_valid(*id) ||
            cli_ask(self->cli, (msg_t){MSG_FIND, .find = {.session = *id}}, &reply) == 0)
            continue;
        if (reply.type != MSG_REFUSED)
            return -1;
        if (reply.refused.code == REFUSAL_UNKNOWN)
            *LIST_PUSH(self->arena, missing) = *id;
    }
    return 0;
}

/* A claim is named OWNER.SESSION.REST, unless it is a plugin's. */
static str_list_t sessions_with_keepers(gc_t *self)
{
    str_list_t claims = file_list(self->arena, home_keepers(self->arena, self->home));
    str_list_t sessions = {0};
    LIST_EACH (claim, &claims) {
        char *rest = arena_strdup(self->arena, *claim);
        const char *owner = strsep(&rest, "."), *session = strsep(&rest, ".");
        if (rest && enum_value(&kind_role, owner))
            str_list_add(&sessions, session, self->arena);
    }
    return sessions;
}

/* Waits for the servers and agents of deleted sessions to end. Until one has, its keeper holds its
 * output. */
static int await_keepers(gc_t *self)
{
    str_list_t sessions = sessions_with_keepers(self);
    str_list_t deleted = {0};
    if (find_missing(self, &sessions, &deleted) != 0)
        return -1;
    int64_t deadline_ms = clock_steady_ms() + KEEPERS_TIMEOUT_MS;
    LIST_EACH (id, &deleted) {
        while (str_list_has(&sessions, *id) && clock_steady_ms() < deadline_ms) {
            usleep(RETRY_MS * 1000);
            sessions = sessions_with_keepers(self);
        }
        if (str_list_has(&sessions, *id))
            report_kept(self, "the output of a process of session %s, which has not ended", *id);
    }
    return 0;
}

static bool destroy(gc_t *self, const char *path)
{
    if (trash_destroy(path, &self->cli->err) == 0)
        return true;
    report_kept(self, "%s", self->cli->err.text);
    return false;
}

/* A session is there before its folder is, so a folder with no session will never have one. */
static int remove_orphans(gc_t *self, const char *folder, const char *what)
{
    str_list_t names = file_list(self->arena, folder);
    str_list_t orphans = {0};
    if (find_missing(self, &names, &orphans) != 0)
        return -1;
    int64_t count = 0;
    LIST_EACH (name, &orphans)
        count += destroy(self, ARENA_CONCAT(self->arena, folder, "/", *name));
    report(self, count, what);
    return 0;
}

static int collect_workspaces(gc_t *self)
{
    msg_t reply;
    if (cli_ask(self->cli, (msg_t){.type = MSG_COLLECT}, &reply) != 0)
        return -1;
    report(self, reply.collected.count, "Restore points, worktrees and branches removed");
    LIST_EACH (reason, &reply.collected.kept)
        report_kept(self, "%s", *reason);
    return 0;
}

static void remove_expired_trash(gc_t *self)
{
    str_list_t expired = trash_expired(self->arena, self->home);
    int64_t count = 0;
    LIST_EACH (folder, &expired)
        count += destroy(self, *folder);
    report(self, count, "Folders of expired trash removed");
}

static int erase_history(gc_t *self)
{
    str_list_t sessions = history_sessions(self->arena, self->home);
    str_list_t deleted = {0};
    if (find_missing(self, &sessions, &deleted) != 0)
        return -1;
    if (history_erase(self->arena, self->home, &deleted, &self->cli->err) != 0)
        report_kept(self, "the history, since troupe %s", self->cli->err.text);
    return 0;
}

/* A log may quote git, a server or a plugin, and does not say for which session. */
static void empty_logs(gc_t *self)
{
    const char *folder = file_parent(self->arena, home_log(self->arena, self->home, "any"));
    str_list_t names = file_list(self->arena, folder);
    LIST_EACH (name, &names) {
        const char *path = ARENA_CONCAT(self->arena, folder, "/", *name);
        if (text_ends(path, ".log") && truncate(path, 0) != 0 && errno != ENOENT)
            report_kept(self, "cannot empty %s: %s", path, strerror(errno));
    }
}

/* The host never sets the registry's store aside, so such a copy is the user's, and stays. */
static void remove_damaged_stores(gc_t *self, const str_list_t *actors)
{
    int64_t count = 0;
    LIST_EACH (actor, actors) {
        const char *folder = home_store(self->arena, self->home, *actor);
        str_list_t names = file_list(self->arena, folder);
        LIST_EACH (name, &names)
            if (text_starts(*name, STORE_SET_ASIDE) && !text_equal(*actor, NAME_REGISTRY))
                count += destroy(self, ARENA_CONCAT(self->arena, folder, "/", *name));
    }
    report(self, count, "Damaged stores removed");
}

/* Gives the bytes freed, or -1. It begins again if the actor restarts meanwhile. */
static int64_t rewrite_store(gc_t *self, const char *actor)
{
    query_t query = {actor, {.type = MSG_REWRITE}, .timeout_ms = REWRITE_TIMEOUT_MS};
    for (int try_count = 0; try_count < REWRITE_TRY_COUNT_MAX; try_count++) {
        msg_t reply = {0};
        query.msg.rewrite.begin = true;
        while (client_ask(self->cli->client, self->arena, &query, &reply, &self->cli->err) == 0) {
            if (!reply.rewritten.more)
                return reply.rewritten.freed;
            query.msg.rewrite.begin = false;
        }
        if (reply.type != MSG_REFUSED || reply.refused.code != REFUSAL_STALE)
            return -1;
    }
    return err_set(&self->cli->err,
                   "it was interrupted %d times; `troupe doctor` checks for damage",
                   REWRITE_TRY_COUNT_MAX);
}

/* The broker has no store, and that of an executor which has ended holds nothing of a session. */
static bool has_store_in_use(gc_t *self, const char *actor)
{
    return text_starts(actor, NAME_EXECUTOR)
               ? home_pid(self->arena, self->home, actor)
               : enum_value(&kind_role, actor) || text_equal(actor, NAME_PLUGINS) ||
                     text_equal(actor, NAME_SUPERVISOR);
}

static void rewrite_stores(gc_t *self, const str_list_t *actors)
{
    int64_t total = 0;
    LIST_EACH (actor, actors) {
        int64_t freed = has_store_in_use(self, *actor) ? rewrite_store(self, *actor) : 0;
        if (freed < 0)
            report_kept(self, "the deleted rows in the store of %s: %s", *actor,
                        self->cli->err.text);
        else
            total += freed;
    }
    report(self, total / MIB, "MiB given back by the stores");
}

/* Names a folder that is left alone, since it may hold the only copy of a user's file. */
static void report_spared(gc_t *self, const char *name, const char *how_long)
{
    const char *folder = ARENA_CONCAT(self->arena, self->home->folder, "/", name);
    if (file_list(self->arena, folder).count)
        buf_printf(out_buffer(), "The files in %s stay %s\n", text_escaped(self->arena, folder),
                   how_long);
}

/* Logs and damaged stores do not say whose text they hold, and are the only record of a fault. So
 * they go only if a session has been purged since the last run that kept nothing. That run has
 * left its `latest_purge` in the file `erased`. */
static void erase_logs_and_stores(gc_t *self)
{
    const char *path = ARENA_CONCAT(self->arena, self->home->folder, "/erased");
    const char *latest = arena_printf(self->arena, "%" PRId64 "\n", self->latest_purge);
    bytes_t noted;
    bool is_noted = file_read(self->arena, path, KIB, &noted, &(err_t){0}) == 0 &&
                    text_equal(noted.data, latest);
    bool is_due = self->latest_purge && !is_noted;
    str_list_t actors = file_list(self->arena, home_store(self->arena, self->home, NULL));
    if (is_due) {
        empty_logs(self);
        remove_damaged_stores(self, &actors);
    }
    rewrite_stores(self, &actors);
    if (is_due && !self->has_kept) /* if this fails, the next run only erases them again */
        file_save(path, (bytes_t){latest, strlen(latest)}, &(err_t){0});
}

static int run_gc(cli_t *cli)
{
    gc_t *self = &(gc_t){.cli = cli, .arena = cli->arena, .home = &cli->home};
    const char *output = file_parent(self->arena, home_output(self->arena, self->home, "any"));
    const char *sandboxes = home_sandbox(self->arena, self->home, NULL);
    if (purge(self) != 0 || await_keepers(self) != 0 ||
        remove_orphans(self, output, "Folders of output removed") != 0 ||
        remove_orphans(self, sandboxes, "Folders of sandboxes removed") != 0 ||
        collect_workspaces(self) != 0 || erase_history(self) != 0)
        return -1;
    remove_expired_trash(self);
    erase_logs_and_stores(self);
    if (!self->has_reclaimed && !self->has_kept)
        buf_puts(out_buffer(), "Nothing to reclaim\n");
    report_spared(self, "trash", "for seven days");
    report_spared(self, "set-aside", "until you remove them");
    return self->has_kept ? EXIT_FAILURE : EXIT_SUCCESS;
}

const command_t command_gc = {
    .name = "gc",
    .summary = "Erase what is left of deleted sessions, and give the disk back",
    .details = "Sessions go on meanwhile. It needs room for a copy of those that remain.\n"
               "After a deletion it also empties the host's logs. It exits 1 if it had to keep\n"
               "anything, and says what.",
    .example = "troupe gc",
    .run = run_gc,
};
