#include "actors/registry/points.h"

#include "actors/registry/catalog.h"
#include "proto/base/text.h"
#include "proto/session.h"

#include <inttypes.h>

/* Of the search for the sessions that have run since a point. */
enum { SEARCHED_COUNT_MAX = 1000, OTHER_COUNT_MAX = 5 };

#define POINT_FIELDS(F)                                                                            \
    F(int64, turn, OPTIONAL) F(str, tree, OPTIONAL) F(str, shared, OPTIONAL) F(int64, seq, OPTIONAL)
PRIVATE_RECORD(point, POINT_FIELDS);

static int64_t place_before(int64_t turn)
{
    return 2 * turn;
}

static int64_t place_after(int64_t turn)
{
    return 2 * turn + 1;
}

/* The first at this place or after it. One that is damaged has no tree. */
static bool point_from(registry_t *self, const char *session, int64_t place, point_t *point)
{
    const char *prefix = catalog_prefix(self, "point", session);
    const char *key =
        store_next(self->store, prefix, store_key(self->scratch, prefix, place - 1), self->scratch);
    *point = (point_t){0};
    return key && store_get(self->store, key, &kind_point, point, self->scratch) != ROW_MISSING;
}

void points_index(registry_t *self, const event_t *event)
{
    const char *prefix = catalog_prefix(self, "point", event->session);
    int64_t place = place_before(event->turn);
    point_t point;
    if (event->type == EVENT_TURN_SAVED) {
        point =
            (point_t){event->turn, event->turn_saved.tree, event->turn_saved.shared, event->seq};
    } else {
        const char *last = store_previous(self->store, prefix, NULL, self->scratch);
        int64_t last_place = last ? store_key_number(last) : 0;
        place = place_after(last_place / 2);
        point = (point_t){.tree = event->rewind_ended.saved, .seq = event->seq};
        if (!point.tree || place == last_place)
            return;
    }
    store_put(self->store, store_key(self->scratch, prefix, place), &kind_point, &point);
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

static int lacks_tree(int64_t turn, err_t *err)
{
    return err_set(err,
                   "the restore point of turn %" PRId64 " could not be taken, and `troupe log` "
                   "says why",
                   turn);
}

static int check_point(const point_t *point, int64_t turn, err_t *err)
{
    if (!point->tree)
        return lacks_tree(point->turn ? point->turn : turn, err);
    if (point->shared)
        return err_set(err,
                       "another session, %s, was writing in the same folder when turn %" PRId64
                       " began, and its work would be undone too",
                       point->shared, point->turn);
    return 0;
}

int points_before(registry_t *self, const session_t *session, int64_t turn, const char **tree,
                  err_t *err)
{
    point_t point;
    if (check_versioned(session, turn, err) == 0 &&
        (!point_from(self, session->id, place_before(turn), &point) ||
         check_point(&point, turn, err) == 0)) {
        *tree = point.tree;
        return 0;
    }
    return err_set(err, "cannot rewind the files: %s; --chat rewinds the conversation alone",
                   arena_strdup(self->scratch, err->text));
}

/* The seq at which the session last had a point of this tree, or for NULL of any; or 0. */
static int64_t last_taken(registry_t *self, const char *session, const char *tree)
{
    const char *prefix = catalog_prefix(self, "point", session);
    for (const char *key = NULL; (key = store_previous(self->store, prefix, key, self->scratch));) {
        point_t point;
        store_get(self->store, key, &kind_point, &point, self->scratch);
        if (!tree || text_equal(point.tree, tree))
            return point.seq;
    }
    return 0;
}

str_list_t points_others_since(registry_t *self, const session_t *session, const char *tree)
{
    str_list_t others = {0};
    int64_t since = last_taken(self, session->id, tree);
    const char *key = NULL;
    for (int count = 0; since && count < SEARCHED_COUNT_MAX && others.count < OTHER_COUNT_MAX;
         count++) {
        key = store_previous(self->store, PREFIX_RECENT, key, self->scratch);
        if (!key || store_key_number(key) <= since)
            break;
        const char *id = catalog_marked(self, key);
        session_t other;
        if (id && !text_equal(id, session->id) && catalog_session(self, id, &other) == ROW_FOUND &&
            text_equal(session_top(&other), session_top(session)) &&
            last_taken(self, id, NULL) > since)
            *LIST_PUSH(self->scratch, &others) = other.name ? other.name : other.id;
    }
    return others;
}

static int find_points(registry_t *self, const session_t *session, int64_t turn,
                       points_msg_t *found, err_t *err)
{
    if ((turn && points_check_turn(session, turn, err) != 0) ||
        check_versioned(session, turn, err) != 0)
        return -1;
    point_t from;
    /* A turn that was stopped before its point was taken has changed nothing. */
    if (!point_from(self, session->id, place_before(turn ? turn : 1), &from) ||
        (turn && from.turn != turn))
        return 0;
    for (point_t next; !turn && !from.tree && from.turn &&
                       point_from(self, session->id, place_after(from.turn), &next);)
        from = next;
    if (!from.tree)
        return lacks_tree(from.turn, err);
    point_t to = {0};
    if (turn && point_from(self, session->id, place_after(turn), &to) && !to.tree)
        return lacks_tree(to.turn, err);
    *found = (points_msg_t){from.turn, from.tree, to.tree};
    return 0;
}

void on_find_points(void *context, const envelope_t *in)
{
    registry_t *self = context;
    const find_points_msg_t *query = &in->msg.find_points;
    session_t session;
    if (!catalog_need_session(self, in, query->session, &session))
        return;
    msg_t reply = {.type = MSG_POINTS};
    err_t err;
    if (find_points(self, &session, query->turn, &reply.points, &err) == 0)
        peer_reply(self->peer, &in->header, &reply, NULL);
    else
        peer_refuse(self->peer, &in->header, REFUSAL_INVALID, "cannot tell what changed: %s",
                    err.text);
}
