/* Questions that change nothing. Each answer is one bounded page. */
#include "actors/registry/db/catalog.h"
#include "actors/registry/db/log.h"
#include "actors/registry/db/points.h"
#include "actors/registry/feed/startup_gate.h"
#include "actors/registry/handlers/handlers.h"
#include "proto/session/session.h"

enum { PAGE_COUNT_MAX = 200, PAGE_SIZE_MAX = MIB };

void on_find(void *context, const envelope_t *in)
{
    registry_t *self = context;
    const find_msg_t *find = &in->msg.find;
    if (find->recovered && startup_gate_defers(self->startup_gate, in, on_find))
        return;
    const char *cwd = find->cwd ? find->cwd : "";
    const char *id =
        find->session ? catalog_resolve(self, in, find->session) : catalog_latest(self, cwd);
    if (!id && !find->session)
        peer_refuse(self->peer, &in->header, REFUSAL_UNKNOWN,
                    "there is no session in %s; start one with `troupe run`, or see `troupe ls`",
                    cwd);
    msg_t found = {.type = MSG_FOUND};
    if (id && catalog_need_session(self, in, id, &found.found.session))
        peer_reply(self->peer, &in->header, &found, NULL);
}

/* Fills a list with a session's rows in a table, and gives the `next` of that page. If a row is
 * lost, refuses the request and gives -1. */
static int64_t read_rows(registry_t *self, const envelope_t *in, const char *table,
                         const char *session, int64_t after, const kind_t *kind, any_list_t *rows)
{
    const char *prefix = catalog_prefix(self, table, session);
    const char *key = store_key(self->scratch, prefix, after);
    size_t size_limit = store_bytes_read(self->store) + PAGE_SIZE_MAX;
    while ((key = store_next(self->store, prefix, key, self->scratch))) {
        rows->items = list_grow(self->scratch, rows->items, rows->count, &rows->room, kind->size);
        void *row = rows->items + rows->count++ * kind->size;
        if (log_status(self, session, key, kind, row) != ROW_FOUND) {
            peer_refuse(self->peer, &in->header, REFUSAL_DAMAGED, "%s",
                        catalog_damage(self, session));
            return -1;
        }
        if (rows->count == PAGE_COUNT_MAX || store_bytes_read(self->store) > size_limit)
            return store_key_number(key);
    }
    return 0;
}

void on_list_turns(void *context, const envelope_t *in)
{
    registry_t *self = context;
    const list_turns_msg_t *query = &in->msg.list_turns;
    session_t session;
    if (!catalog_need_session(self, in, query->session, &session))
        return;
    msg_t reply = {.type = MSG_TURNS};
    reply.turns.next = read_rows(self, in, TABLE_TURN, query->session, query->after, &kind_turn_row,
                                 (any_list_t *)&reply.turns.turns);
    if (reply.turns.next < 0)
        return;
    LIST_EACH (row, &reply.turns.turns) {
        row->rewound = ranges_contain(&session.rewound, row->turn);
        if (session.run.started && session_current(&session)->turn == row->turn)
            row->status = TURN_RUNNING;
    }
    range_list_t left_out = session_left_out(&session, self->scratch);
    if (query->reply && !reply.turns.next)
        reply.turns.reply = log_last_reply(self, session.id, &left_out);
    peer_reply(self->peer, &in->header, &reply, NULL);
}

void on_list_tasks(void *context, const envelope_t *in)
{
    registry_t *self = context;
    const list_tasks_msg_t *query = &in->msg.list_tasks;
    if (!catalog_need_session(self, in, query->session, &(session_t){0}))
        return;
    msg_t reply = {.type = MSG_TASKS};
    if (!query->task)
        reply.tasks.next = read_rows(self, in, TABLE_TASK, query->session, query->after,
                                     &kind_task_row, (any_list_t *)&reply.tasks.tasks);
    else if (!log_need_task(self, in, query->session, query->task,
                            LIST_PUSH(self->scratch, &reply.tasks.tasks)))
        return;
    if (reply.tasks.next >= 0)
        peer_reply(self->peer, &in->header, &reply, NULL);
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
    if (points_find(self, &session, query->turn, &reply.points, &err) == 0)
        peer_reply(self->peer, &in->header, &reply, NULL);
    else
        peer_refuse(self->peer, &in->header, REFUSAL_INVALID, "cannot tell what changed: %s",
                    err.text);
}
