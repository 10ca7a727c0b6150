/* What has happened while no registry was running, and must be in the log before any role hears of
 * its work: the home has been moved, or adopted as a copy, or a client has left a stop or a pause.
 */
#include "actors/registry/db/catalog.h"
#include "actors/registry/handlers/handlers.h"
#include "actors/registry/session/save.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "store/home/pending_stop.h"
#include "store/home/place.h"

#define KEY_HOME "home"
#define WORKTREES "/worktrees/"
#define ADOPTED "the home was copied in the middle of it"

/* Where the log takes the worktrees to be, and the id of the last adoption that it knows. */
#define KNOWN_FIELDS(F) F(str, worktrees, OPTIONAL) F(str, adoption, OPTIONAL)
PRIVATE_RECORD(known, KNOWN_FIELDS);

/* A path in one of the home's worktrees as it is now, and any other as it was. A worktree is told
 * by its name, which is a session's id. */
static const char *relocated(registry_t *self, const char *path)
{
    for (const char *at = path; at && (at = strstr(at, WORKTREES)); at++) {
        const char *rest = at + strlen(WORKTREES);
        const char *name = arena_copy(self->scratch, rest, strcspn(rest, "/"));
        if (strlen(name) != SESSION_ID_SIZE)
            continue;
        if (catalog_session(self, name, &(session_t){0}) != ROW_MISSING ||
            file_exists(home_worktree(self->scratch, self->actor->home, name)))
            return home_worktree(self->scratch, self->actor->home, rest);
    }
    return path;
}

static void follow_worktree(txn_t *txn, const place_note_t *adoption)
{
    registry_t *self = txn->registry;
    const session_t *session = &txn->session;
    worktree_moved_event_t was = {session->cwd, session->root, session->worktree}, now = was;
    now.cwd = relocated(self, was.cwd);
    now.root = relocated(self, was.root);
    now.worktree.folder = relocated(self, was.worktree.folder);
    now.worktree.origin = relocated(self, was.worktree.origin);
    if (adoption && was.worktree.branch)
        now.worktree.branch = place_branch(self->scratch, adoption, session->id);
    if (!record_equal(kind_event.variants[EVENT_WORKTREE_MOVED], &was, &now))
        txn_add(txn, (event_t){EVENT_WORKTREE_MOVED, .worktree_moved = now});
}

/* Ends all open work in an adopted copy of a home, since the original will finish it. */
static void stop_all(txn_t *txn)
{
    const session_t *session = &txn->session;
    const char *key = session->operation.key;
    if (key && session->operation.merge)
        txn_add(txn, (event_t){EVENT_MERGE_ENDED, .merge_ended = {.key = key, .failure = ADOPTED}});
    else if (key)
        txn_add(txn, (event_t){EVENT_REWIND_ENDED, .rewind_ended = {.key = key,
                                                                    .failure = ADOPTED,
                                                                    .rewound = session->rewound}});
    txn_stop(txn, (stop_event_t){.first = 1, .last = session->turn_count, .tasks = true});
}

typedef struct {
    const char *id;
    int64_t revision;
} row_of_session_t;

/* The least recent first, so that those that change keep their order in `ls`. */
static void relocate_sessions(registry_t *self, const place_note_t *adoption)
{
    LIST_OF(row_of_session_t) rows = {0};
    session_t session;
    STORE_EACH (key, self->store, PREFIX_SESSION, self->scratch)
        if (catalog_session(self, key + strlen(PREFIX_SESSION), &session) == ROW_FOUND &&
            (adoption || strstr(session.cwd, WORKTREES)))
            *LIST_PUSH(self->scratch, &rows) = (row_of_session_t){session.id, session.revision};
    catalog_sort(rows.items, rows.count, sizeof *rows.items, offsetof(row_of_session_t, revision));
    LIST_EACH (row, &rows) {
        /* Read again, since a stop also changes a session's parent and subagents. */
        if (catalog_session(self, row->id, &session) != ROW_FOUND)
            continue;
        txn_t txn;
        txn_begin(&txn, self, &session);
        follow_worktree(&txn, adoption);
        if (adoption)
            stop_all(&txn);
        if (txn.events.count)
            txn_save(&txn);
    }
}

static int follow_home(registry_t *self, err_t *err)
{
    place_note_t note = place_read(self->scratch, self->actor->home);
    known_t was;
    store_get(self->store, KEY_HOME, &kind_known, &was, self->scratch);
    known_t now = {home_worktree(self->scratch, self->actor->home, NULL),
                   note.adopted ? note.id : was.adoption};
    if (record_equal(&kind_known, &was, &now))
        return 0;
    int64_t head = self->head;
    relocate_sessions(self, text_equal(was.adoption, now.adoption) ? NULL : &note);
    store_put(self->store, KEY_HOME, &kind_known, &now);
    if (self->head == head || store_commit(self->store, err) == 0)
        return 0;
    return err_wrap(err, "cannot note where the home is now");
}

/* Applies a stop or pause that was left for a host that was down. Nobody gets a reply: the client
 * also sends the real request, and hears of any fault then. */
static void carry_out(registry_t *self, const pending_stop_t *stop)
{
    envelope_t in = {0};
    const char *id = stop->session ? catalog_resolve(self, &in, stop->session)
                                   : catalog_latest(self, stop->cwd ? stop->cwd : "");
    for (size_t i = 0; !id && i < stop->above.count; i++)
        id = catalog_latest(self, stop->above.items[i]);
    session_t session;
    if (!id || catalog_session(self, id, &session) != ROW_FOUND || stop->last > session.turn_count)
        return;
    if (stop->pause) {
        in.msg = (msg_t){MSG_PAUSE, .pause = {id, stop->for_ms}};
        on_pause(self, &in);
        return;
    }
    int64_t last = stop->last ? stop->last : session.turn_count;
    in.msg = (msg_t){MSG_STOP, .stop = {id, stop->first ? stop->first : 1, last, stop->tasks}};
    on_stop(self, &in);
}

int startup_log(registry_t *self, err_t *err)
{
    if (follow_home(self, err) != 0)
        return -1;
    pending_stop_list_t stops = pending_stop_take_all(self->scratch, self->actor->home);
    LIST_EACH (stop, &stops)
        carry_out(self, stop);
    return 0;
}
