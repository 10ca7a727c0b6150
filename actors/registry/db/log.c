#include "actors/registry/db/log.h"

#include "actors/registry/db/catalog.h"
#include "actors/registry/db/points.h"
#include "actors/registry/db/summaries.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"

enum { PROMPT_START_SIZE = 200 };

#define REQUEST_ROW_FIELDS(F) F(int64, opened, REQUIRED) F(int64, closed, OPTIONAL)
PRIVATE_RECORD(request_row, REQUEST_ROW_FIELDS);

static char *task_key(registry_t *self, const char *session, const char *task)
{
    return catalog_numbered(self, "task", session, *task ? strtoll(task + 1, NULL, 10) : 0);
}

static char *request_key(registry_t *self, const char *session, const char *request)
{
    return arena_printf(self->scratch, "request/%s/%s", session, request);
}

static void index_turn(registry_t *self, const event_t *event)
{
    const char *key = catalog_numbered(self, "turn", event->session, event->turn);
    turn_row_t row;
    store_get(self->store, key, &kind_turn_row, &row, self->scratch);
    row.turn = event->turn;
    row.status = TURN_QUEUED;
    if (event->type == EVENT_PROMPT)
        row.prompt = text_line(self->scratch, event->prompt.text, PROMPT_START_SIZE);
    if (event->type == EVENT_TURN_ENDED) {
        const turn_ended_event_t *end = &event->turn_ended;
        row = (turn_row_t){row.turn,   end->status, end->reason, end->message,
                           row.prompt, end->cost,   false};
    }
    store_put(self->store, key, &kind_turn_row, &row);
}

static void index_task(registry_t *self, const event_t *event)
{
    bool starts = event->type == EVENT_TASK_STARTED;
    const char *task = starts ? event->task_started.task : event->task_ended.task;
    const char *key = task_key(self, event->session, task);
    task_row_t row;
    store_get(self->store, key, &kind_task_row, &row, self->scratch);
    if (starts)
        row = (task_row_t){
            task, event->task_started.command, event->task_started.pid, TASK_RUNNING, {0}};
    else
        row = (task_row_t){task, row.command ? row.command : "", row.pid, event->task_ended.status,
                           event->task_ended.exit};
    store_put(self->store, key, &kind_task_row, &row);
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
        if (!event->prompt.steer)
            index_turn(self, event);
        break;
    case EVENT_TURN_ENDED:
        index_turn(self, event);
        break;
    case EVENT_TASK_STARTED:
    case EVENT_TASK_ENDED:
        index_task(self, event);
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
        store_put(self->store, catalog_numbered(self, "of", event->session, event->seq), &kind_flag,
                  &(bool){true});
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
    store_get(self->store, task_key(self, session, task), &kind_task_row, row, self->scratch);
    bool found = text_equal(row->task, task);
    if (!found && in)
        peer_refuse(self->peer, &in->header, REFUSAL_UNKNOWN, "this session has no task \"%.100s\"",
                    task);
    return found;
}
