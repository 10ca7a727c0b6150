#include "actors/registry/db/log.h"

#include "actors/registry/db/catalog.h"
#include "actors/registry/db/points.h"
#include "actors/registry/db/summaries.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/session/session.h"

enum { PROMPT_START_SIZE = 200 };

#define REQUEST_ROW_FIELDS(F) F(int64, opened, REQUIRED) F(int64, closed, OPTIONAL)
PRIVATE_RECORD(request_row, REQUEST_ROW_FIELDS);

static char *task_key(registry_t *self, const char *session, const char *task)
{
    return catalog_numbered(self, TABLE_TASK, session, *task ? strtoll(task + 1, NULL, 10) : 0);
}

static char *request_key(registry_t *self, const char *session, const char *request)
{
    return arena_printf(self->scratch, TABLE_REQUEST "/%s/%s", session, request);
}

/* The key of the row in turn/ or task/ that an event changes, or NULL. */
static const char *status_key(registry_t *self, const event_t *event)
{
    if (event->type == EVENT_TASK_STARTED)
        return task_key(self, event->session, event->task_started.task);
    if (event->type == EVENT_TASK_ENDED)
        return task_key(self, event->session, event->task_ended.task);
    /* A fork has its source's results, but not its tasks. */
    if (event->type == EVENT_TOOL_FINISHED && event->tool_finished.task && !event->copied)
        return task_key(self, event->session, event->tool_finished.task);
    if (event->type == EVENT_TURN_ENDED || (event->type == EVENT_PROMPT && !event->prompt.steer))
        return catalog_numbered(self, TABLE_TURN, event->session, event->turn);
    return NULL;
}

/* Changes the row that status_key names. */
static void apply_status(registry_t *self, const event_t *event, void *row)
{
    turn_row_t *turn = row;
    task_row_t *task = row;
    if (event->type == EVENT_PROMPT) {
        const char *typed = event->prompt.typed;
        *turn = (turn_row_t){event->turn, TURN_QUEUED,
                             .prompt = text_line(self->scratch, typed ? typed : event->prompt.text,
                                                 PROMPT_START_SIZE)};
    } else if (event->type == EVENT_TURN_ENDED) {
        const turn_ended_event_t *end = &event->turn_ended;
        *turn = (turn_row_t){event->turn,  end->status,  end->reason,
                             end->message, turn->prompt, .cost = end->cost};
    } else if (event->type == EVENT_TASK_STARTED) {
        const task_started_event_t *start = &event->task_started;
        *task = (task_row_t){start->task, start->command, start->pid, .status = TASK_RUNNING};
    } else if (event->type == EVENT_TOOL_FINISHED) {
        task->seen = event->tool_finished.seen;
    } else {
        const task_ended_event_t *end = &event->task_ended;
        *task = (task_row_t){end->task, task->command ? task->command : "",
                             task->pid, end->status,
                             end->exit, task->seen};
    }
}

row_t log_status(registry_t *self, const char *session, const char *key, const kind_t *kind,
                 void *row)
{
    row_t found = store_get(self->store, key, kind, row, self->scratch);
    if (found != ROW_DAMAGED)
        return found;
    const char *prefix = catalog_prefix(self, TABLE_EVENTS, session);
    STORE_EACH (logged, self->store, prefix, self->scratch) {
        event_t event = catalog_event(self, store_key_number(logged), session);
        if (event.type == EVENT_DAMAGED)
            return ROW_DAMAGED;
        if (text_equal(status_key(self, &event), key))
            apply_status(self, &event, row);
    }
    return record_is_empty(kind, row) ? ROW_DAMAGED : ROW_FOUND;
}

static void index_status(registry_t *self, const event_t *event, const kind_t *kind)
{
    const char *key = status_key(self, event);
    if (!key)
        return;
    void *row = arena_alloc(self->scratch, kind->size);
    log_status(self, event->session, key, kind, row);
    if (event->type == EVENT_TOOL_FINISHED && record_is_empty(kind, row))
        return;
    apply_status(self, event, row);
    store_put(self->store, key, kind, row);
}

static void index_request(registry_t *self, const event_t *event, const char *request, bool opens)
{
    const char *key = request_key(self, event->session, request);
    request_row_t row;
    store_get(self->store, key, &kind_request_row, &row, self->scratch);
    *(opens ? &row.opened : &row.closed) = event->seq;
    store_put(self->store, key, &kind_request_row, &row);
}

/* A rewind or a merge has a row among the requests, under its key. */
static void index_operation(registry_t *self, const event_t *event, const char *key, bool starts)
{
    if (!event->copied)
        index_request(self, event, hash_text(self->scratch, key), starts);
}

static void index_event(registry_t *self, const event_t *event)
{
    switch (event->type) {
    case EVENT_PROMPT:
    case EVENT_TURN_ENDED:
        index_status(self, event, &kind_turn_row);
        break;
    case EVENT_TOOL_FINISHED:
    case EVENT_TASK_STARTED:
    case EVENT_TASK_ENDED:
        index_status(self, event, &kind_task_row);
        break;
    case EVENT_REQUEST_OPENED:
        index_request(self, event, event->request_opened.request, true);
        break;
    case EVENT_REQUEST_CLOSED:
        index_request(self, event, event->request_closed.request, false);
        break;
    case EVENT_REWIND_STARTED:
        index_operation(self, event, event->rewind_started.key, true);
        break;
    case EVENT_MERGE_STARTED:
        index_operation(self, event, event->merge_started.key, true);
        break;
    case EVENT_REWIND_ENDED:
        points_index_rewind(self, event);
        index_operation(self, event, event->rewind_ended.key, false);
        break;
    case EVENT_MERGE_ENDED:
        index_operation(self, event, event->merge_ended.key, false);
        break;
    case EVENT_COMPACTED:
        summaries_index(self, event);
        break;
    case EVENT_TURN_SAVED:
    case EVENT_TURN_RECORDED:
        points_index_turn(self, event);
        break;
    default:
        break;
    }
}

static const char *put_event(registry_t *self, const event_t *event)
{
    assert(event->seq == self->head + 1);
    self->head = event->seq;
    const char *key = store_key(self->scratch, PREFIX_LOG, event->seq);
    store_put(self->store, key, &kind_event, event);
    return key;
}

void log_append(registry_t *self, const event_list_t *events)
{
    LIST_EACH (event, events) {
        put_event(self, event);
        catalog_put_flag(self, catalog_numbered(self, TABLE_EVENTS, event->session, event->seq));
        index_event(self, event);
    }
}

void log_announce(registry_t *self, event_t event)
{
    event.seq = self->head + 1;
    event.time = self->peer->wall_ms;
    catalog_own(self, event.session, put_event(self, &event));
}

bool log_closed_request(registry_t *self, const char *session, const char *request, event_t *opened,
                        event_t *closed)
{
    request_row_t row;
    store_get(self->store, request_key(self, session, request), &kind_request_row, &row,
              self->scratch);
    *opened = catalog_event(self, row.opened, session);
    *closed = catalog_event(self, row.closed, session);
    return opened->type == EVENT_REQUEST_OPENED && closed->type == EVENT_REQUEST_CLOSED;
}

bool log_operation(registry_t *self, const char *session, const char *key, event_t *started,
                   event_t *ended)
{
    request_row_t row;
    store_get(self->store, request_key(self, session, hash_text(self->scratch, key)),
              &kind_request_row, &row, self->scratch);
    *started = row.opened ? catalog_event(self, row.opened, session) : (event_t){0};
    *ended = row.closed ? catalog_event(self, row.closed, session) : (event_t){0};
    return row.opened;
}

bool log_need_task(registry_t *self, const envelope_t *in, const char *session, const char *task,
                   task_row_t *row)
{
    if (log_status(self, session, task_key(self, session, task), &kind_task_row, row) ==
        ROW_DAMAGED)
        return in && REFUSE(self, in, REFUSAL_DAMAGED, "%s", catalog_damage(self, session));
    return text_equal(row->task, task) ||
           (in && REFUSE(self, in, REFUSAL_UNKNOWN, "this session has no task \"%.100s\"", task));
}

const char *log_last_reply(registry_t *self, const char *session, const range_list_t *left_out)
{
    event_t ended = {0};
    str_list_t pieces = {0};
    for (event_t event = {0}; catalog_event_before(self, session, &event);) {
        if (event.type == EVENT_TEXT && text_equal(event.text.message, ended.message_ended.message))
            *LIST_PUSH(self->scratch, &pieces) = event.text.text;
        if (event.type != EVENT_MESSAGE_ENDED || ranges_contain(left_out, event.turn))
            continue;
        if (pieces.count || (ended.turn && event.turn != ended.turn))
            break;
        ended = event;
    }
    if (!pieces.count)
        return NULL;
    buf_t text = {0};
    while (pieces.count)
        buf_puts(&text, pieces.items[--pieces.count]);
    return buf_finish(&text, self->scratch);
}
