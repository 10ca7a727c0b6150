/* Forks and imports. The client asks for each batch, so a copy holds up nobody, needs no memory
 * between its batches, and goes on after a crash as any repeated request does. */
#include "actors/registry/db/catalog.h"
#include "actors/registry/db/disk.h"
#include "actors/registry/db/idempotency.h"
#include "actors/registry/feed/purger.h"
#include "actors/registry/handlers/copy.h"
#include "actors/registry/handlers/handlers.h"
#include "actors/registry/handlers/setup.h"
#include "proto/base/text.h"

#include <inttypes.h>

enum { BATCH_COUNT_MAX = 1000, BATCH_SIZE_MAX = MIB };

#define IMPORT_DIGEST "import"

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
    registry_t *self = copy->txn.registry;
    if (!record->session) {
        record->session = copy->txn.session.id;
        idempotency_put(self, key, record);
    }
    if (whole)
        copy_finish(copy, model);
    else
        copy_save(copy);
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
        peer_refuse(self->peer, &in->header, REFUSAL_INVALID,
                    "the hosted agent %s keeps its own conversation, which troupe cannot fork; "
                    "start a new session",
                    source->agent);
    else if (fork->revision.known && fork->revision.value != source->revision)
        peer_refuse(self->peer, &in->header, REFUSAL_STALE,
                    "session %s is at revision %" PRId64 ", not %" PRId64
                    "; see what it has done since with `troupe show`, and try again",
                    source->id, source->revision, fork->revision.value);
    else if (fork->turn < 0 || fork->turn > source->turn_count)
        peer_refuse(self->peer, &in->header, REFUSAL_INVALID,
                    "session %s has no turn %" PRId64 "; its last is %" PRId64, source->id,
                    fork->turn, source->turn_count);
    else if (fork->turn > ended || (!ended && source->turn_count))
        peer_refuse(self->peer, &in->header, REFUSAL_INVALID,
                    "turn %" PRId64 " of session %s has not ended; wait for it or stop it%s",
                    ended + 1, source->id, ended ? ", or fork at an earlier turn" : "");
    else
        return true;
    return false;
}

static bool begin_fork(registry_t *self, const envelope_t *in, const session_t *source,
                       copy_t *copy)
{
    int64_t ended = source->turns.count ? session_current(source)->turn - 1 : source->turn_count;
    if (!may_fork(self, in, source, ended))
        return false;
    /* A worktree goes with its session, which a fork may outlive. */
    const fork_msg_t *fork = &in->msg.fork;
    bool moves =
        fork->cwd && *fork->cwd == '/' && fork->root && !text_equal(fork->cwd, source->cwd);
    copy_begin(copy, self,
               (session_created_event_t){.cwd = moves ? fork->cwd : session_origin(source),
                                         .root = moves ? fork->root : source->root,
                                         .model = source->model,
                                         .mode = source->mode,
                                         .allow = source->allow,
                                         .deny = source->deny,
                                         .budget = source->budget});
    copy->progress = (progress_t){
        .from = source->id, .through = source->revision, .turn = fork->turn ? fork->turn : ended};
    return true;
}

/* The events of later turns are among those of earlier ones, if they were queued behind them. A
 * fork at a given turn stops with that turn, and so lacks any rewind that came after it. */
static const char *take_batch(copy_t *copy, const fork_msg_t *fork)
{
    registry_t *self = copy->txn.registry;
    const session_t *made = &copy->txn.session;
    progress_t *progress = &copy->progress;
    const char *prefix = catalog_prefix(self, "of", fork->session);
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
    idempotency_record_t record = {.digest = arena_printf(self->scratch, "fork %" PRId64 " %.100s",
                                                          fork->turn, fork->session)};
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
