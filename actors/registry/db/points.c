#include "actors/registry/db/points.h"

#include "actors/registry/db/catalog.h"
#include "proto/base/clock.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/session/session.h"

#include <inttypes.h>

enum { NOTE_COUNT_MAX = 10, CAUSE_SIZE_MAX = 500 };

/* A turn's row, or with no `turn` a rewind's. A row that is damaged has no tree. */
#define POINT_ROW_FIELDS(F)                                                                        \
    F(int64, turn, OPTIONAL)                                                                       \
    F(str, tree, OPTIONAL)                                                                         \
    F(str, shared, OPTIONAL)                                                                       \
    F(flag, paired, OPTIONAL) /* otherwise its changes run to the next row's `tree` */             \
    F(str, end, OPTIONAL)                                                                          \
    F(int64, time, OPTIONAL)                                                                       \
    F(str, head, OPTIONAL)    /* the commit that was checked out at the later point */             \
    F(str, failure, OPTIONAL) /* why a point could not be taken, if that is known */
PRIVATE_RECORD(point_row, POINT_ROW_FIELDS);

/* Writing. */

static const char *large_key(registry_t *self, const char *session, const char *path)
{
    return ARENA_CONCAT(self->scratch, catalog_prefix(self, TABLE_LARGE, session),
                        hash_text(self->scratch, path));
}

bool points_has_told(registry_t *self, const char *session, const char *path)
{
    return store_has(self->store, large_key(self, session, path));
}

void points_index_rewind(registry_t *self, const event_t *event)
{
    const rewind_ended_event_t *ended = &event->rewind_ended;
    const char *prefix = catalog_prefix(self, TABLE_POINT, event->session);
    const char *last = store_previous(self->store, prefix, NULL, self->scratch);
    int64_t place = last ? store_key_number(last) : 0;
    if (ended->saved && place % 2 == 0)
        store_put(self->store, store_key(self->scratch, prefix, place + 1), &kind_point_row,
                  &(point_row_t){.tree = ended->saved, .paired = ended->restored});
}

/* Why this event has no point. The workspace says so in the notice just before it, unless the turn
 * had ended by then. */
static const char *cause_of_failure(registry_t *self, event_t event)
{
    int64_t turn = event.turn;
    if (!catalog_event_before(self, event.session, &event) || event.type != EVENT_NOTICE ||
        event.turn != turn || !text_starts(event.notice.text, NOTICE_NO_POINT))
        return NULL;
    const char *colon = strchr(event.notice.text, ':');
    return colon ? text_line(self->scratch, colon + 1, CAUSE_SIZE_MAX) : NULL;
}

void points_index_turn(registry_t *self, const event_t *event)
{
    const turn_saved_event_t *saved = &event->turn_saved;
    const turn_recorded_event_t *recorded = &event->turn_recorded;
    bool starts = event->type == EVENT_TURN_SAVED;
    const char *key = catalog_numbered(self, TABLE_POINT, event->session, 2 * event->turn);
    point_row_t point;
    if (starts) {
        point = (point_row_t){event->turn,   saved->tree,         saved->shared,
                              saved->paired, .time = event->time, .head = saved->head};
    } else {
        store_get(self->store, key, &kind_point_row, &point, self->scratch);
        point.end = recorded->tree;
        point.head = recorded->head ? recorded->head : point.head;
        point.shared = recorded->shared ? recorded->shared : point.shared;
    }
    if (!point.failure && !(starts ? point.tree : point.end))
        point.failure = cause_of_failure(self, *event);
    store_put(self->store, key, &kind_point_row, &point);
    LIST_EACH (path, starts ? &saved->large : &recorded->large)
        catalog_put_flag(self, large_key(self, event->session, *path));
}

/* Reading. */

/* A row, with the end of its changes worked out. */
typedef struct {
    int64_t turn;          /* for a rewind, the one that it followed */
    changeset_t changeset; /* with no `from` if either of its points could not be taken */
    const char *shared;
    const char *failure;
} span_t;
typedef LIST_OF(span_t) span_list_t;

static bool is_still_changing(const session_t *session, int64_t turn)
{
    return session->recording.turn == turn &&
           (session->recording.opened || session->subagents.count);
}

static void end_changeset(changeset_t *changeset, const char *point)
{
    changeset->to = point;
    if (!point)
        changeset->from = NULL;
}

/* Reads the spans from this turn's on, or just its own. A `paired` rewind has no span, since the
 * turns that it took back are listed in `reverted`. */
static span_list_t read_spans(registry_t *self, const session_t *session, int64_t turn,
                              bool just_one)
{
    const char *prefix = catalog_prefix(self, TABLE_POINT, session->id);
    const char *key = store_key(self->scratch, prefix, 2 * turn - 1);
    span_list_t all = {0};
    span_t *unpaired = NULL;
    while ((key = store_next(self->store, prefix, key, self->scratch))) {
        point_row_t point;
        store_get(self->store, key, &kind_point_row, &point, self->scratch);
        if (unpaired)
            end_changeset(&unpaired->changeset, point.tree);
        unpaired = NULL;
        int64_t place = store_key_number(key);
        if (just_one && place != 2 * turn)
            break;
        if (place % 2 && point.paired)
            continue;
        span_t *span = LIST_PUSH(self->scratch, &all);
        *span = (span_t){place / 2, {point.tree, NULL, point.time}, point.shared, point.failure};
        if (!point.paired)
            unpaired = span;
        else if (!is_still_changing(session, span->turn))
            end_changeset(&span->changeset, point.end);
    }
    return all;
}

/* A changeset that starts where the last one ended is joined to it. */
static void add_changeset(arena_t *arena, changeset_list_t *changesets, changeset_t changeset)
{
    changeset_t *last = changesets->count ? &changesets->items[changesets->count - 1] : NULL;
    if (last && text_equal(last->to, changeset.from))
        last->to = changeset.to;
    else
        *LIST_PUSH(arena, changesets) = changeset;
}

int points_check_turn(const session_t *session, int64_t turn, err_t *err)
{
    if (turn >= 1 && turn <= session->turn_count)
        return 0;
    return err_set(err, "this session has no turn %" PRId64 "; `troupe show` lists its turns",
                   turn);
}

/* With a `turn` of 0, for the session as a whole. */
static int check_versioned(const session_t *session, int64_t turn, err_t *err)
{
    if (session->parent)
        return err_set(err, "a subagent's restore points are those of its parent, %s",
                       session->parent);
    if (!session->versioned)
        return err_set(err,
                       "none of this session's own turns ran in a git repository, so its files "
                       "have no restore point");
    if (turn && turn < session->versioned)
        return err_set(err,
                       "turn %" PRId64 " has no restore point: it ran outside a git repository, "
                       "or in the session that this one was copied from",
                       turn);
    return 0;
}

static int explain_missing_point(int64_t turn, const char *cause, err_t *err)
{
    return err_set(err, "a restore point of turn %" PRId64 " could not be taken%s%s", turn,
                   cause ? ": " : "", cause ? cause : "");
}

/* Fails unless the changeset holds the changes of its turn, and no others. */
static int check_span(const span_t *span, err_t *err)
{
    if (!span->changeset.from)
        return explain_missing_point(span->turn, span->failure, err);
    if (span->shared)
        return err_set(err,
                       "another session, %s, was writing in the same folder during turn %" PRId64
                       ", and its changes cannot be told from this one's",
                       span->shared, span->turn);
    return 0;
}

int points_to_rewind(registry_t *self, const session_t *session, int64_t turn,
                     changeset_list_t *changesets, err_t *err)
{
    int result = check_versioned(session, turn, err);
    span_list_t spans = read_spans(self, session, turn, false);
    LIST_EACH (span, &spans)
        if (result == 0 && !ranges_contain(&session->reverted, span->turn) &&
            (result = check_span(span, err)) == 0)
            add_changeset(self->scratch, changesets, span->changeset);
    return result == 0
               ? 0
               : err_set(err, "cannot rewind the files: %s; --chat rewinds the conversation alone",
                         arena_strdup(self->scratch, err->text));
}

changeset_list_t points_to_undo(registry_t *self, const session_t *session)
{
    span_list_t later = read_spans(self, session, session->undo_last + 1, false);
    changeset_t rewind = {session->undo.tree,
                          .to = later.count ? later.items->changeset.from : NULL};
    changeset_list_t changesets = {0};
    add_changeset(self->scratch, &changesets,
                  session->undo.changesets.count ? *session->undo.changesets.items : rewind);
    LIST_EACH (span, &later)
        if (check_span(span, &(err_t){0}) == 0)
            add_changeset(self->scratch, &changesets, span->changeset);
    return changesets;
}

/* The row of the turn that points_seen is about, with its `end` worked out. */
static point_row_t last_row(registry_t *self, const char *session, int64_t last,
                            const range_list_t *rewound)
{
    const char *prefix = catalog_prefix(self, TABLE_POINT, session);
    const char *next_start = NULL;
    for (const char *key = NULL; (key = store_previous(self->store, prefix, key, self->scratch));) {
        point_row_t point;
        store_get(self->store, key, &kind_point_row, &point, self->scratch);
        if (point.turn && point.turn <= last && !ranges_contain(rewound, point.turn)) {
            point.end = point.paired ? point.end : next_start;
            return point;
        }
        next_start = point.tree;
    }
    return (point_row_t){.end = next_start};
}

const char *points_seen(registry_t *self, const char *session, int64_t last,
                        const range_list_t *rewound)
{
    return last_row(self, session, last, rewound).end;
}

/* Fails unless last_row has found the point at which turn `last` left the files. */
static int check_end(const session_t *session, int64_t last, const point_row_t *point, err_t *err)
{
    if (!point->turn)
        return err_set(err,
                       "every turn up to turn %" PRId64
                       " was rewound, or ended before its restore point was taken",
                       last);
    if (point->end)
        return 0;
    if (!point->paired)
        return err_set(err,
                       "turn %" PRId64
                       " ran under an older troupe, which took no restore point at its end",
                       point->turn);
    if (!point->failure && is_still_changing(session, point->turn))
        return err_set(err, "the restore point at the end of turn %" PRId64 " is not taken yet",
                       point->turn);
    return explain_missing_point(point->turn, point->failure, err);
}

int points_to_seed(registry_t *self, const session_t *session, int64_t turn,
                   const range_list_t *rewound, worktree_t *worktree, err_t *err)
{
    if (check_versioned(session, turn, err) != 0)
        return -1;
    point_row_t point = last_row(self, session->id, turn, rewound);
    if (check_end(session, turn, &point, err) != 0)
        return err_set(err, "%s; choose another --turn, or fork without a worktree",
                       arena_strdup(self->scratch, err->text));
    worktree->seed = point.end;
    /* A later commit would make the fork look as if it had undone all since. Older logs have no
     * `head`, and for those git's reflog is asked. */
    worktree->start = point.head ? point.head : session->worktree.base;
    if (!worktree->start)
        worktree->start = arena_printf(self->scratch, "HEAD@{%" PRId64 "}", point.time / SECOND_MS);
    return 0;
}

int points_find(registry_t *self, const session_t *session, int64_t turn, points_msg_t *found,
                err_t *err)
{
    if ((turn && points_check_turn(session, turn, err) != 0) ||
        check_versioned(session, turn, err) != 0)
        return -1;
    /* A turn that was stopped before its point was taken has no row, and has changed nothing. */
    span_list_t spans = read_spans(self, session, turn ? turn : 1, turn);
    LIST_EACH (span, &spans) {
        if (!found->from && span->changeset.from)
            *found = (points_msg_t){span->turn, span->changeset.from,
                                    turn ? span->changeset.to : NULL, .notes = found->notes};
        bool is_sound = check_span(span, err) == 0;
        if (!turn && ranges_contain(&session->reverted, span->turn))
            continue;
        if (!is_sound && found->notes.count < NOTE_COUNT_MAX)
            *LIST_PUSH(self->scratch, &found->notes) = arena_strdup(self->scratch, err->text);
        if (span->changeset.from)
            add_changeset(self->scratch, &found->changesets, span->changeset);
    }
    if (found->from && !found->changesets.count)
        add_changeset(self->scratch, &found->changesets,
                      (changeset_t){found->from, .to = found->from});
    return spans.count && !found->from ? -1 : 0;
}
