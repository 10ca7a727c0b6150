#include "actors/registry/handlers/copy.h"

#include "actors/registry/db/catalog.h"
#include "actors/registry/db/log.h"
#include "actors/registry/feed/purger.h"
#include "actors/registry/handlers/setup.h"
#include "actors/registry/session/save.h"
#include "proto/base/hash.h"
#include "proto/base/json.h"
#include "proto/base/text.h"
#include "proto/session/tools.h"

enum { REQUEST_ID_SIZE_MAX = 20 };

/* Far beyond any true value, and so far within what can be stored that sums of them are too. */
#define TIME_MAX_MS (INT64_C(1) << 47)
#define COST_MAX 1e9

FIELDS_FUNCTION(progress, progress_t, PROGRESS_FIELDS(AS_FIELD))
static const kind_t kind_progress = RECORD_KIND(progress, progress_t);

#define COPY_ROW_FIELDS(F)                                                                         \
    F(session, session, REQUIRED) F(progress, progress, ALWAYS) F(int64, saved, ALWAYS)
PRIVATE_RECORD(copy_row, COPY_ROW_FIELDS);

/* Adapters. Each fits an event to its new session, or says why it is invalid, or clears its type to
 * have it left out. */

typedef const char *adapt_fn(const copy_t *self, event_t *event, arena_t *arena);

static const char *adapt_prompt(const copy_t *self, event_t *event, arena_t *arena)
{
    if (setup_check_label(arena, event->prompt.origin, &(err_t){0}) != 0)
        return "its origin is no name";
    /* The host's own prompts may go past the limit on a user's. */
    return self->txn.session.turns.count > 2 * (size_t)QUEUED_COUNT_MAX ? "too many turns are open"
                                                                        : NULL;
}

static const char *adapt_piece(const copy_t *self, event_t *event, arena_t *arena)
{
    event->text.message = session_message(&self->txn.session, arena);
    return NULL;
}

static const char *check_cost(dollars_t cost)
{
    return cost.value >= 0 && cost.value <= COST_MAX ? NULL : "its cost is out of range";
}

static const char *adapt_reply_end(const copy_t *self, event_t *event, arena_t *arena)
{
    event->message_ended.message = session_message(&self->txn.session, arena);
    return check_cost(event->message_ended.cost);
}

static const char *adapt_summary(const copy_t *self, event_t *event, arena_t *arena)
{
    (void)self, (void)arena;
    return check_cost(event->compacted.cost);
}

/* The ids of calls and requests end up in keys and in the names of files. */
static const char *adapt_call(const copy_t *self, event_t *event, arena_t *arena)
{
    const session_t *session = &self->txn.session;
    tool_called_event_t *called = &event->tool_called;
    if (!text_equal(called->call, session_next_call(session, arena)))
        return "the call's id is not the next in order";
    if (session->calls.count >= REPLY_CALL_COUNT_MAX)
        return "a reply has too many calls";
    json_object *input = json_parse_object(arena, called->input);
    called->input = json_text(arena, input);
    called->name = text_line(arena, called->name, NAME_SIZE_MAX);
    return input ? NULL : "its input is no object";
}

static const char *adapt_request(const copy_t *self, event_t *event, arena_t *arena)
{
    (void)self, (void)arena;
    if (event->request_opened.agent)
        event->type = EVENT_UNKNOWN;
    const char *id = event->request_opened.request;
    bool is_sound = id && *id == 'r' && strlen(id) <= REQUEST_ID_SIZE_MAX &&
                    strspn(id + 1, "0123456789") == strlen(id + 1);
    return is_sound ? NULL : "the request's id is not of the form r123";
}

/* A subagent's request is left out, and so its answer is too. */
static const char *adapt_answer(const copy_t *self, event_t *event, arena_t *arena)
{
    (void)arena;
    if (event->copied && !session_request(&self->txn.session, event->request_closed.request))
        event->type = EVENT_UNKNOWN;
    return NULL;
}

static const char *adapt_rewind(const copy_t *self, event_t *event, arena_t *arena)
{
    (void)arena;
    rewind_ended_event_t *ended = &event->rewind_ended;
    *ended = (rewind_ended_event_t){ended->key, ended->failure, .rewound = ended->rewound};
    int64_t last = 0;
    LIST_EACH (range, &ended->rewound) {
        if (range->first <= last || range->last < range->first ||
            range->last > self->txn.session.turn_count)
            return "the turns that it leaves out are not this session's, in order";
        last = range->last;
    }
    return NULL;
}

static const char *adapt_result(const copy_t *self, event_t *event, arena_t *arena)
{
    (void)self, (void)arena;
    event->tool_finished.strays = false;
    return NULL;
}

/* A FORKED event with no row is copied as it is. */
static adapt_fn *const adapters[EVENT_COUNT] = {
    [EVENT_PROMPT] = adapt_prompt,         [EVENT_REWIND_ENDED] = adapt_rewind,
    [EVENT_COMPACTED] = adapt_summary,     [EVENT_TEXT] = adapt_piece,
    [EVENT_THOUGHT] = adapt_piece,         [EVENT_MESSAGE_ENDED] = adapt_reply_end,
    [EVENT_TOOL_CALLED] = adapt_call,      [EVENT_REQUEST_OPENED] = adapt_request,
    [EVENT_REQUEST_CLOSED] = adapt_answer, [EVENT_TOOL_FINISHED] = adapt_result,
};

const char *copy_add(copy_t *self, event_t event)
{
    if (event.type == EVENT_DAMAGED)
        return event.damaged.text;
    if (!event_is(&event, FORKED))
        return NULL;
    if (event.time < 0 || event.time > TIME_MAX_MS)
        return "its time is out of range";
    adapt_fn *adapt = adapters[event.type];
    const char *invalid = adapt ? adapt(self, &event, self->txn.registry->scratch) : NULL;
    return invalid || !event.type ? invalid : txn_try(&self->txn, event);
}

/* Batches. */

static const char *key_of(registry_t *registry, const char *id)
{
    return arena_printf(registry->scratch, PREFIX_COPY "%s", id);
}

static const char *if_free(registry_t *registry, const char *name)
{
    bool is_free = name && setup_check_label(registry->scratch, name, &(err_t){0}) == 0 &&
                   !catalog_text(registry, catalog_hashed(registry, "name", name));
    return is_free ? name : NULL;
}

static void start(copy_t *self, registry_t *registry, const copy_row_t *row)
{
    txn_begin(&self->txn, registry, &row->session);
    self->txn.copying = true;
    self->progress = row->progress;
}

void copy_begin(copy_t *self, registry_t *registry, session_created_event_t created)
{
    start(self, registry, &(copy_row_t){0});
    created.name = if_free(registry, created.name);
    txn_add(&self->txn, (event_t){EVENT_SESSION_CREATED,
                                  .session = hash_random_id(registry->scratch, SESSION_ID_SIZE),
                                  .session_created = created});
}

bool copy_open(copy_t *self, registry_t *registry, const char *id)
{
    copy_row_t row;
    store_get(registry->store, key_of(registry, id), &kind_copy_row, &row, registry->scratch);
    start(self, registry, &row);
    return row.session.id;
}

void copy_save(copy_t *self)
{
    registry_t *registry = self->txn.registry;
    copy_row_t row = {self->txn.session, self->progress, registry->peer->wall_ms};
    log_append(registry, &self->txn.events);
    store_put(registry->store, key_of(registry, row.session.id), &kind_copy_row, &row);
    purger_wake(registry);
}

static void fail_open_turn(txn_t *txn)
{
    static const char why[] =
        "this turn had not ended when its session was exported; send a prompt to go on";
    int64_t turn = session_current(&txn->session)->turn;
    txn_close_turn(txn, (outcome_t){turn, TURN_FAILED, REASON_ERROR, why});
}

void copy_finish(copy_t *self, const char *model)
{
    txn_t *txn = &self->txn;
    registry_t *registry = txn->registry;
    while (txn->session.turns.count)
        fail_open_turn(txn);
    log_append(registry, &txn->events);

    /* Those who follow the host have skipped the first event with the rest, and get it now. */
    session_t session = txn->session;
    const char *first = store_next(registry->store, catalog_prefix(registry, "of", session.id),
                                   NULL, registry->scratch);
    event_t created = catalog_event(registry, first ? store_key_number(first) : 0, session.id);
    if (created.type == EVENT_SESSION_CREATED) {
        created.copied = false;
        created.session_created.name = session.name = if_free(registry, session.name);
        log_announce(registry, created);
    }

    store_delete(registry->store, key_of(registry, session.id));
    txn_begin(txn, registry, &session);
    txn_add(txn, (event_t){EVENT_SESSION_COPIED, .session_copied = {self->progress.from, model}});
    txn_save(txn);
}
