/* The tail of a session: where a client starts to read so as to show only its end, and the few
 * earlier events without which that end would make no sense, which are its lead. The log is read
 * backwards, so the cost does not grow with the session. */
#include "actors/registry/db/catalog.h"
#include "actors/registry/db/log.h"
#include "actors/registry/handlers/handlers.h"
#include "proto/base/map.h"
#include "proto/codec/unpack.h"
#include "proto/session/session.h"

#include <inttypes.h>

enum {
    /* Going back, a tail starts at the first end of a turn beyond TAIL_SIZE, or failing that at
     * the first end of a reply beyond TAIL_SIZE_IN_TURN. */
    TAIL_SIZE = 48 * KIB,
    TAIL_SIZE_IN_TURN = 256 * KIB,
    EVENT_WEIGHT = 128, /* so that many small events fill it too */

    LEAD_SCAN_COUNT_MAX = 200000,
    LEAD_SIZE_MAX = 2 * CONTENT_SIZE_MAX,
};

typedef struct {
    registry_t *registry;
    tail_msg_t tail;
    /* What is going on at the place reached, and was opened before it. Each id is its own value. */
    map_t *turns;
    map_t *calls;     /* scripts and requests too */
    bool has_started; /* the lead has the start of a turn */
    bool lacks_rules; /* the tail changes the `always` rules, and the lead lacks the earlier ones */
} scan_t;

/* The types that may be in a lead. */
static const event_type_t of_turns[] = {EVENT_PROMPT, EVENT_TURN_STARTED, EVENT_TURN_STEERED,
                                        EVENT_TURN_ENDED, EVENT_UNKNOWN};
static const event_type_t of_rules[] = {EVENT_RULES_GRANTED, EVENT_UNKNOWN};
static const event_type_t of_calls[] = {
    EVENT_TOOL_CALLED,    EVENT_TOOL_STARTED, EVENT_HOOK_ENDED,
    EVENT_AGENT_STARTED,  EVENT_SCRIPT_DUE,   EVENT_SCRIPT_STARTED,
    EVENT_REQUEST_OPENED, EVENT_TASK_STARTED, EVENT_UNKNOWN};

static const char *turn_id(scan_t *self, int64_t turn)
{
    return arena_printf(self->registry->scratch, "%" PRId64, turn);
}

static bool is_of_turn(const event_t *event)
{
    const event_type_t *type = of_turns;
    while (*type && *type != event->type)
        type++;
    return *type;
}

/* No reply is under way after it. A hosted agent's call need not follow a reply. */
static bool ends_reply(const event_t *event)
{
    return event->type == EVENT_MESSAGE_ENDED || event->type == EVENT_TOOL_CALLED;
}

/* The turn that must be open for this event to make sense, or NULL. A stopped check counts as part
 * of its turn, so that one tail has all that the stop has ended. */
static const char *turn_of(scan_t *self, const event_t *event)
{
    bool ends_stop =
        event->type == EVENT_CHECK_ENDED && event->check_ended.end == ROUND_STOPPED && event->turn;
    return is_of_turn(event) || ends_reply(event) || ends_stop ? turn_id(self, event->turn) : NULL;
}

static const char *call_of(const event_t *event)
{
    switch (event->type) {
    case EVENT_TOOL_CALLED:
        return event->tool_called.call;
    case EVENT_TOOL_STARTED:
        return event->tool_started.call;
    case EVENT_TOOL_FINISHED:
        return event->tool_finished.call;
    case EVENT_HOOK_ENDED:
        return event->hook_ended.call;
    case EVENT_AGENT_STARTED:
        return event->agent_started.call;
    case EVENT_TASK_STARTED:
        return event->task_started.call;
    case EVENT_SCRIPT_DUE:
        return event->script_due.script.id;
    case EVENT_SCRIPT_STARTED:
        return event->script_started.script;
    case EVENT_SCRIPT_ENDED:
        return event->script_ended.script;
    case EVENT_REQUEST_OPENED:
        return event->request_opened.request;
    case EVENT_REQUEST_CLOSED:
        return event->request_closed.request;
    default:
        return NULL;
    }
}

static void mark(map_t *open, const char *id, bool is_open)
{
    if (id && is_open)
        map_put(open, id, (void *)id);
    else if (id)
        map_remove(open, id);
}

static void step_over(scan_t *self, const event_t *event)
{
    bool opens_turn = event->type == EVENT_PROMPT && !event->prompt.steer;
    bool opens_call = event->type == EVENT_TOOL_CALLED || event->type == EVENT_SCRIPT_DUE ||
                      event->type == EVENT_REQUEST_OPENED;
    mark(self->turns, turn_of(self, event), !opens_turn);
    mark(self->calls, call_of(event), !opens_call);
}

static void add_task(scan_t *self, const char *task)
{
    task_row_t row;
    if (task && log_need_task(self->registry, NULL, self->tail.session.id, task, &row))
        *LIST_PUSH(self->registry->scratch, &self->tail.tasks) = row;
}

static void start_at_head(scan_t *self)
{
    const session_t *session = &self->tail.session;
    call_list_t requests = session_requests(session, self->registry->scratch);
    LIST_EACH (turn, &session->turns)
        mark(self->turns, turn_id(self, turn->turn), true);
    LIST_EACH (call, &session->calls)
        mark(self->calls, call->call, true);
    LIST_EACH (call, &requests)
        mark(self->calls, call->request, true);
    mark(self->calls, session->script.id, true);
    LIST_EACH (running, &session->background)
        add_task(self, running->task);
}

/* Gives the seq that the tail comes after. */
static int64_t find_start(scan_t *self, int64_t through)
{
    registry_t *registry = self->registry;
    size_t size = 0, bytes_read = store_bytes_read(registry->store);
    event_t event = {.seq = through + 1};
    /* The lowest turn that is at work after the place reached. A higher one that ends here never
     * started, and may end in the middle of another's reply, where no tail can start. */
    const turn_t *current = session_current(&self->tail.session);
    int64_t turn = current ? current->turn : INT64_MAX;
    while (catalog_event_before(registry, self->tail.session.id, &event)) {
        if ((event.type == EVENT_TURN_ENDED && event.turn < turn && size > TAIL_SIZE) ||
            (ends_reply(&event) && size > TAIL_SIZE_IN_TURN))
            return event.seq;
        step_over(self, &event);
        if (turn_of(self, &event) && event.turn < turn)
            turn = event.turn;
        self->lacks_rules |= event.type == EVENT_RULES_GRANTED;
        if (event.type == EVENT_TASK_ENDED)
            add_task(self, event.task_ended.task);
        size += EVENT_WEIGHT + store_bytes_read(registry->store) - bytes_read;
        bytes_read = store_bytes_read(registry->store);
    }
    return 0;
}

static bool is_among(bytes_t name, const event_type_t *types)
{
    for (; *types; types++) {
        const char *known = enum_name(&kind_event_type, *types);
        if (bytes_equal(name, (bytes_t){known, strlen(known)}))
            return true;
    }
    return false;
}

/* Most of a long turn is passed over without being decoded. */
static bool may_lead(scan_t *self, int64_t seq)
{
    registry_t *registry = self->registry;
    bytes_t row = store_peek(registry->store, store_key(registry->scratch, PREFIX_LOG, seq));
    bytes_t type = unpack_peek_text(row, "type");
    return (map_count(self->turns) && is_among(type, of_turns)) ||
           (map_count(self->calls) && is_among(type, of_calls)) ||
           (self->lacks_rules && is_among(type, of_rules));
}

static bool leads(scan_t *self, const event_t *event)
{
    if (event->type == EVENT_RULES_GRANTED)
        return true;
    /* A turn that has yet to start may have been queued behind this one. */
    if (event->type == EVENT_TURN_ENDED && !self->has_started)
        return true;
    if (is_of_turn(event))
        return map_get(self->turns, turn_id(self, event->turn));
    return call_of(event) && map_get(self->calls, call_of(event));
}

static void find_lead(scan_t *self)
{
    registry_t *registry = self->registry;
    event_list_t latest_first = {0};
    const char *prefix = catalog_prefix(registry, TABLE_EVENTS, self->tail.session.id);
    const char *key = store_key(registry->scratch, prefix, self->tail.after + 1);
    size_t size_limit = store_bytes_read(registry->store) + LEAD_SIZE_MAX;
    /* If the tail leaves the rules as they are, the session has them, however old they are. */
    event_t rules = {EVENT_RULES_GRANTED, .rules_granted = {self->tail.session.granted}};
    if (!self->lacks_rules && rules.rules_granted.rules.count)
        *LIST_PUSH(registry->scratch, &latest_first) = rules;
    for (int count = 0; map_count(self->turns) || map_count(self->calls) || self->lacks_rules;
         count++) {
        key = store_previous(registry->store, prefix, key, registry->scratch);
        if (!key || count == LEAD_SCAN_COUNT_MAX || store_bytes_read(registry->store) > size_limit)
            break;
        if (!may_lead(self, store_key_number(key)))
            continue;
        event_t event = catalog_event(registry, store_key_number(key), self->tail.session.id);
        if (!leads(self, &event))
            continue;
        step_over(self, &event);
        self->lacks_rules &= event.type != EVENT_RULES_GRANTED;
        self->has_started |= event.type == EVENT_TURN_STARTED;
        if (event.type == EVENT_PROMPT)
            LIST_EACH (attachment, &event.prompt.attachments)
                attachment->data = attachment->text = NULL;
        *LIST_PUSH(registry->scratch, &latest_first) = event;
    }
    while (latest_first.count)
        *LIST_PUSH(registry->scratch, &self->tail.lead) = latest_first.items[--latest_first.count];
}

void on_find_tail(void *context, const envelope_t *in)
{
    const find_tail_msg_t *query = &in->msg.find_tail;
    scan_t self = {.registry = context};
    const char *id = catalog_resolve(self.registry, in, query->session);
    if (!id || !catalog_need_session(self.registry, in, id, &self.tail.session))
        return;
    self.turns = map_new();
    self.calls = map_new();
    int64_t head = self.tail.session.revision;
    if (query->through <= 0)
        start_at_head(&self);
    self.tail.after =
        find_start(&self, query->through > 0 && query->through < head ? query->through : head);
    find_lead(&self);
    peer_reply(self.registry->peer, &in->header, &(msg_t){MSG_TAIL, .tail = self.tail}, NULL);
    map_destroy(&self.turns, NULL);
    map_destroy(&self.calls, NULL);
}
