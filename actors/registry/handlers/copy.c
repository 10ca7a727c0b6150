/* Forks and imports: a session is made from another's events, a batch at a time. The client asks
 * for each batch, so a copy holds up nobody, needs no memory between its batches, and goes on after
 * a crash as any repeated request does.
 *
 * The events go straight into the log, where nobody sees them: those who follow the host skip
 * copies, and the session has no row to be found by until the batch that makes it whole. */
#include "actors/registry/db/catalog.h"
#include "actors/registry/db/disk.h"
#include "actors/registry/db/idempotency.h"
#include "actors/registry/db/log.h"
#include "actors/registry/db/points.h"
#include "actors/registry/feed/purger.h"
#include "actors/registry/handlers/handlers.h"
#include "actors/registry/handlers/setup.h"
#include "actors/registry/session/save.h"
#include "proto/base/hash.h"
#include "proto/base/json.h"
#include "proto/base/text.h"

#include <inttypes.h>

enum { BATCH_COUNT_MAX = 1000, BATCH_SIZE_MAX = MIB, REQUEST_ID_SIZE_MAX = 20 };

#define IMPORT_DIGEST "import"

/* Far beyond any true value, and so far within what can be stored that sums of them are too. */
#define TIME_MAX_MS (INT64_C(1) << 47)
#define COST_MAX 1e9

/* What is kept between batches. */
#define PROGRESS_FIELDS(F)                                                                         \
    F(str, from, OPTIONAL)      /* the source's id */                                              \
    F(int64, cursor, OPTIONAL)  /* the last seq or line that has been taken */                     \
    F(int64, through, OPTIONAL) /* a fork's last seq */                                            \
    F(int64, turn, OPTIONAL)    /* and its last turn */
PRIVATE_RECORD(progress, PROGRESS_FIELDS);

#define COPY_ROW_FIELDS(F)                                                                         \
    F(session, session, REQUIRED) F(progress, progress, ALWAYS) F(int64, saved, ALWAYS)
PRIVATE_RECORD(copy_row, COPY_ROW_FIELDS);

typedef struct {
    txn_t txn;
    progress_t progress;
} copy_t;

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
    event->compacted.recap.running = (recalled_list_t){0}; /* they stay with the source */
    return check_cost(event->compacted.cost);
}

static const char *adapt_draft(const copy_t *self, event_t *event, arena_t *arena)
{
    (void)self, (void)arena;
    return check_cost(event->summary_drafted.cost);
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
    if (called->model_input) {
        json_object *written = json_parse_object(arena, called->model_input);
        called->model_input = written ? json_text(arena, written) : NULL;
    }
    return input ? NULL : "its input is no object";
}

static bool is_after_its_turn(const copy_t *self, const event_t *event)
{
    return !session_turn(&self->txn.session, event->turn);
}

static const char *adapt_request(const copy_t *self, event_t *event, arena_t *arena)
{
    (void)arena;
    if (event->request_opened.agent ||
        (event->request_opened.host && is_after_its_turn(self, event)))
        event->type = EVENT_UNKNOWN;
    const char *id = event->request_opened.request;
    bool is_sound = id && *id == 'r' && strlen(id) <= REQUEST_ID_SIZE_MAX &&
                    strspn(id + 1, "0123456789") == strlen(id + 1);
    return is_sound ? NULL : "the request's id is not of the form r123";
}

/* A subagent's request and a check's are left out, and so their answers are too. */
static const char *adapt_answer(const copy_t *self, event_t *event, arena_t *arena)
{
    (void)arena;
    if ((event->copied || is_after_its_turn(self, event)) &&
        !session_request(&self->txn.session, event->request_closed.request))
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
    [EVENT_SUMMARY_DRAFTED] = adapt_draft,
};

/* Takes the source's next event, if it is of the conversation; or says why it cannot come next. */
static const char *copy_add(copy_t *self, event_t event)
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

static const char *name_if_free(registry_t *registry, const char *name)
{
    bool is_free = name && setup_check_label(registry->scratch, name, &(err_t){0}) == 0 &&
                   !catalog_named(registry, name);
    return is_free ? name : NULL;
}

static void start(copy_t *self, registry_t *registry, const copy_row_t *row)
{
    txn_begin(&self->txn, registry, &row->session);
    self->txn.copying = true;
    self->progress = row->progress;
}

/* Begins the copy's session, with a worktree if it has a seed. A name that is taken or invalid is
 * dropped. */
static void copy_begin(copy_t *self, registry_t *registry, session_created_event_t created)
{
    start(self, registry, &(copy_row_t){0});
    created.name = name_if_free(registry, created.name);
    const char *id = hash_random_id(registry->scratch, SESSION_ID_SIZE);
    if (created.worktree.seed)
        setup_move_to_worktree(registry, id, &created);
    txn_add(&self->txn,
            (event_t){EVENT_SESSION_CREATED, .session = id, .session_created = created});
}

/* False if that session is no copy under way. */
static bool copy_open(copy_t *self, registry_t *registry, const char *id)
{
    copy_row_t row;
    store_get(registry->store, key_of(registry, id), &kind_copy_row, &row, registry->scratch);
    start(self, registry, &row);
    return row.session.id;
}

/* Makes the session visible, once all of its events are in the log. */
static void copy_finish(copy_t *self, const char *model)
{
    txn_t *txn = &self->txn;
    registry_t *registry = txn->registry;

    /* Those who follow the host have skipped the first event with the rest, and get it now. */
    session_t session = txn->session;
    const char *first =
        store_next(registry->store, catalog_prefix(registry, TABLE_EVENTS, session.id), NULL,
                   registry->scratch);
    event_t created = catalog_event(registry, first ? store_key_number(first) : 0, session.id);
    if (created.type == EVENT_SESSION_CREATED) {
        created.copied = false;
        created.session_created.name = session.name = name_if_free(registry, session.name);
        log_announce(registry, created);
    }

    store_delete(registry->store, key_of(registry, session.id));
    txn_begin(txn, registry, &session);
    /* Only a fork has a last turn, and a source whose points are on this host. */
    const progress_t *source = &self->progress;
    const char *seen =
        source->turn ? points_seen(registry, source->from, source->turn, &session.rewound) : NULL;
    txn_add(txn, (event_t){EVENT_SESSION_COPIED, .session_copied = {source->from, model, seen}});
    txn_save(txn);
}

typedef enum { COPY_REFUSED, COPY_NEW, COPY_UNDER_WAY, COPY_WHOLE } stage_t;

static void reply(registry_t *self, const envelope_t *in, const char *session)
{
    peer_reply(self->peer, &in->header, &(msg_t){MSG_COPIED, .copied = {session}}, NULL);
}

/* Finds how far the copy with this key has got. Answers the request, unless a batch is to be
 * copied. */
static stage_t look_up(registry_t *self, const envelope_t *in, const char *key,
                       idempotency_record_t *record, copy_t *copy)
{
    if (!idempotency_look_up(self, in, key, record))
        return COPY_REFUSED;
    if (!record->session || copy_open(copy, self, record->session))
        return !disk_has_room(self, in) ? COPY_REFUSED
               : record->session        ? COPY_UNDER_WAY
                                        : COPY_NEW;
    if (catalog_need_session(self, in, record->session, &(session_t){0}))
        reply(self, in, record->session);
    return COPY_WHOLE;
}

static void end_batch(const envelope_t *in, const char *key, idempotency_record_t *record,
                      copy_t *copy, bool whole, const char *model)
{
    static const char why[] =
        "this turn had not ended when its session was exported; send a prompt to go on";
    txn_t *txn = &copy->txn;
    registry_t *self = txn->registry;
    if (!record->session) {
        record->session = txn->session.id;
        idempotency_put(self, key, record);
    }
    while (whole && txn->session.turns.count)
        txn_close_turn(
            txn, (outcome_t){session_current(&txn->session)->turn, TURN_FAILED, REASON_ERROR, why});
    log_append(self, &txn->events);
    if (whole) {
        copy_finish(copy, model);
    } else {
        copy_row_t row = {txn->session, copy->progress, self->peer->wall_ms};
        store_put(self->store, key_of(self, row.session.id), &kind_copy_row, &row);
        purger_wake(self);
    }
    reply(self, in, whole ? record->session : NULL);
}

static void give_up(registry_t *self, const idempotency_record_t *record)
{
    if (record->session)
        purger_add(self, record->session);
}

/* Forks. */

static bool may_fork(registry_t *self, const envelope_t *in, const session_t *source, int64_t ended)
{
    const fork_msg_t *fork = &in->msg.fork;
    if (source->agent)
        return REFUSE(self, in, REFUSAL_INVALID,
                      "the hosted agent %s keeps its own conversation, which troupe cannot fork; "
                      "start a new session",
                      source->agent);
    if (fork->revision.known && fork->revision.value != source->revision)
        return REFUSE(self, in, REFUSAL_STALE,
                      "session %s is at revision %" PRId64 ", not %" PRId64
                      "; see what it has done since with `troupe show`, and try again",
                      source->id, source->revision, fork->revision.value);
    if (fork->turn < 0 || fork->turn > source->turn_count)
        return REFUSE(self, in, REFUSAL_INVALID,
                      "session %s has no turn %" PRId64 "; its last is %" PRId64, source->id,
                      fork->turn, source->turn_count);
    if (fork->turn > ended || (!ended && source->turn_count))
        return REFUSE(self, in, REFUSAL_INVALID,
                      "turn %" PRId64 " of session %s has not ended; wait for it or stop it%s",
                      ended + 1, source->id, ended ? ", or fork at an earlier turn" : "");
    return true;
}

/* Checks what the fork's client has chosen, and works out where its worktree starts. */
static int plan_fork(registry_t *self, const fork_msg_t *fork, const session_t *source,
                     int64_t turn, worktree_t *worktree, err_t *err)
{
    setup_t chosen = {fork->worktree, session_origin(source), source->root,
                      fork->name,     .script = fork->script, .race = fork->race};
    if (setup_check(self->scratch, &chosen, true, err) != 0)
        return -1;
    if (!fork->worktree)
        return 0;
    if (fork->cwd)
        return err_set(err,
                       "a fork with a worktree is in its source's repository, and takes no `cwd`");
    *worktree = (worktree_t){.script = fork->script ? fork->script : source->worktree.script,
                             .source = session_top(source),
                             .race = fork->race};
    if (points_to_seed(self, source, turn, fork->turn ? &(range_list_t){0} : &source->rewound,
                       worktree, err) == 0)
        return 0;
    return err_wrap(err, "cannot give the fork a worktree");
}

static bool begin_fork(registry_t *self, const envelope_t *in, const session_t *source,
                       copy_t *copy)
{
    int64_t ended = source->turns.count ? session_current(source)->turn - 1 : source->turn_count;
    const fork_msg_t *fork = &in->msg.fork;
    int64_t turn = fork->turn ? fork->turn : ended;
    worktree_t worktree = {0};
    err_t err;
    if (!may_fork(self, in, source, ended) || !setup_has_free_name(self, in, fork->name))
        return false;
    if (plan_fork(self, fork, source, turn, &worktree, &err) != 0)
        return REFUSE(self, in, REFUSAL_INVALID, "%s", err.text);
    /* A worktree goes with its session, which a fork may outlive. */
    bool moves =
        fork->cwd && *fork->cwd == '/' && fork->root && !text_equal(fork->cwd, source->cwd);
    copy_begin(copy, self,
               (session_created_event_t){.cwd = moves ? fork->cwd : session_origin(source),
                                         .root = moves ? fork->root : source->root,
                                         .name = fork->name,
                                         .worktree = worktree,
                                         .model = source->model,
                                         .effort = source->effort,
                                         .fallback = source->fallback,
                                         .kind = source->kind,
                                         .mode = source->mode,
                                         .allow = source->allow,
                                         .deny = source->deny,
                                         .sandbox = source->sandbox_chosen,
                                         .folders = source->folders,
                                         .guidance = source->guidance,
                                         .budget = source->budget});
    copy->progress = (progress_t){.from = source->id, .through = source->revision, .turn = turn};
    return true;
}

/* The events of later turns are among those of earlier ones, if they were queued behind them. A
 * fork at a given turn stops with that turn, and so lacks any rewind that came after it. */
static const char *take_batch(copy_t *copy, const fork_msg_t *fork)
{
    registry_t *self = copy->txn.registry;
    const session_t *made = &copy->txn.session;
    progress_t *progress = &copy->progress;
    const char *prefix = catalog_prefix(self, TABLE_EVENTS, fork->session);
    size_t size_limit = store_bytes_read(self->store) + BATCH_SIZE_MAX;
    for (int count = 0; count < BATCH_COUNT_MAX && store_bytes_read(self->store) <= size_limit &&
                        progress->cursor < progress->through;
         count++) {
        const char *key = store_next(
            self->store, prefix, store_key(self->scratch, prefix, progress->cursor), self->scratch);
        progress->cursor = key ? store_key_number(key) : progress->through;
        event_t event = catalog_event(self, progress->cursor, fork->session);
        const char *invalid = event.turn <= progress->turn ? copy_add(copy, event) : NULL;
        if (invalid)
            return invalid;
        if (fork->turn && made->turn_count == fork->turn && !made->turns.count)
            progress->through = progress->cursor;
    }
    return NULL;
}

void on_fork(void *context, const envelope_t *in)
{
    registry_t *self = context;
    const fork_msg_t *fork = &in->msg.fork;
    idempotency_record_t record = {
        .digest = arena_printf(self->scratch, "fork %" PRId64 " %.100s%s", fork->turn,
                               fork->session, fork->worktree ? " worktree" : "")};
    copy_t copy;
    stage_t stage = look_up(self, in, fork->key, &record, &copy);
    if (stage != COPY_NEW && stage != COPY_UNDER_WAY)
        return;
    session_t source;
    if (!catalog_need_session(self, in, fork->session, &source) ||
        (stage == COPY_NEW && !begin_fork(self, in, &source, &copy))) {
        give_up(self, &record);
        return;
    }
    const char *invalid = take_batch(&copy, fork);
    if (invalid) {
        peer_refuse(self->peer, &in->header, REFUSAL_DAMAGED, "cannot copy event %" PRId64 ": %s",
                    copy.progress.cursor, invalid);
        give_up(self, &record);
        return;
    }
    end_batch(in, fork->key, &record, &copy, copy.progress.cursor >= copy.progress.through,
              copy.txn.session.model);
}

/* Imports. */

static int begin_import(registry_t *self, const import_msg_t *import, copy_t *copy, err_t *err)
{
    const setup_t *setup = &import->setup;
    if (import->after)
        return err_set(err,
                       "the import was given up, since no more of it came for long; try again");
    if (setup_check(self->scratch, &(setup_t){.cwd = setup->cwd, .agent = setup->agent}, true,
                    err) != 0)
        return -1;
    copy_begin(copy, self,
               (session_created_event_t){.cwd = setup->cwd,
                                         .root = setup->root ? setup->root : setup->cwd,
                                         .name = setup->name,
                                         .agent = setup->agent,
                                         .mode = setup->mode ? setup->mode : MODE_ASK});
    if (import->lines.count &&
        setup_check_label(self->scratch, import->lines.items->event.session, err) == 0)
        copy->progress.from = import->lines.items->event.session;
    return 0;
}

static int take_lines(copy_t *copy, const import_msg_t *import, err_t *err)
{
    if (import->after > copy->progress.cursor)
        return err_set(err, "the lines after line %" PRId64 " never came", copy->progress.cursor);
    LIST_EACH (exported, &import->lines) {
        if (exported->line <= copy->progress.cursor)
            continue;
        copy->progress.cursor = exported->line;
        const char *invalid = copy_add(copy, exported->event);
        if (invalid)
            return err_set(err, "line %" PRId64 ": this `%s` cannot be imported: %s",
                           exported->line, enum_name(&kind_event_type, exported->event.type),
                           invalid);
    }
    return 0;
}

void on_import(void *context, const envelope_t *in)
{
    registry_t *self = context;
    const import_msg_t *import = &in->msg.import;
    idempotency_record_t record = {.digest = IMPORT_DIGEST};
    copy_t copy;
    stage_t stage = look_up(self, in, import->key, &record, &copy);
    if (stage != COPY_NEW && stage != COPY_UNDER_WAY)
        return;
    err_t err;
    if ((stage == COPY_NEW && begin_import(self, import, &copy, &err) != 0) ||
        take_lines(&copy, import, &err) != 0) {
        peer_refuse(self->peer, &in->header, REFUSAL_INVALID, "%s", err.text);
        give_up(self, &record);
        return;
    }
    end_batch(in, import->key, &record, &copy, import->last, import->setup.model);
}

void on_abandon(void *context, const envelope_t *in)
{
    registry_t *self = context;
    idempotency_record_t record = {.digest = IMPORT_DIGEST};
    if (!idempotency_look_up(self, in, in->msg.abandon.key, &record))
        return;
    if (record.session && copy_open(&(copy_t){0}, self, record.session))
        give_up(self, &record);
    peer_done(self->peer, &in->header);
}
