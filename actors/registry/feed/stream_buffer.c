#include "actors/registry/feed/stream_buffer.h"

#include "actors/registry/db/catalog.h"
#include "actors/registry/db/disk.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/session/session.h"

#include <sys/param.h>

enum {
    SAVE_DELAY_MS = 200,
    /* However many replies stream, logging them takes a bounded share of the time, in slices so
     * short that no preview waits long behind one. */
    SLICE_COUNT_MAX = 25,
    SLICE_EVERY_MS = 25,
};

typedef struct {
    int64_t offset;
    buf_t text;
} strand_t;

/* Every change to a session takes its draft along, so one that exists is still valid. */
typedef struct draft {
    char *session;
    char *executor;
    char *message;
    int64_t turn;
    int64_t epoch;
    int64_t position;
    int64_t time;
    strand_t thought;
    strand_t text;
    int64_t due_ms;
    TAILQ_ENTRY(draft) link;
} draft_t;

struct stream_buffers {
    map_t *by_session;
    TAILQ_HEAD(, draft) queue; /* the oldest first */
    alarm_t due;
    drafts_save_fn *save;
};

static void draft_free(void *object)
{
    draft_t *draft = object;
    buf_free(&draft->thought.text);
    buf_free(&draft->text.text);
    free(draft->message);
    free(draft->executor);
    free(draft->session);
    free(draft);
}

static void on_due(void *context);

static void save_after(registry_t *self, int64_t delay_ms)
{
    if (!alarm_is_set(&self->stream_buffers->due))
        peer_after(self->peer, &self->stream_buffers->due, delay_ms, on_due, self);
}

static draft_t *draft_new(registry_t *self, const char *id)
{
    session_t session;
    if (catalog_session(self, id, &session) != ROW_FOUND || !session_is_held(&session) ||
        session.calls.count)
        return NULL;
    draft_t *draft = mem_alloc(sizeof *draft);
    *draft = (draft_t){
        .session = mem_strdup(id),
        .executor = mem_strdup(session.executor),
        .message = mem_strdup(session_message(&session, self->scratch)),
        .turn = session_current(&session)->turn,
        .epoch = session.epoch,
        .position = session.position,
        .thought.offset = session.run.thought_size,
        .text.offset = session.run.text_size,
        .due_ms = self->peer->alarms.now_ms + SAVE_DELAY_MS,
    };
    map_put(self->stream_buffers->by_session, id, draft);
    TAILQ_INSERT_TAIL(&self->stream_buffers->queue, draft, link);
    save_after(self, SAVE_DELAY_MS);
    return draft;
}

bool drafts_add(registry_t *self, const char *executor, const pieces_msg_t *pieces)
{
    draft_t *draft = map_get(self->stream_buffers->by_session, pieces->session);
    if (!draft)
        draft = draft_new(self, pieces->session);
    if (!draft || draft->epoch != pieces->epoch || draft->position != pieces->position ||
        !text_equal(draft->executor, executor))
        return false;
    LIST_EACH (piece, &pieces->events) {
        strand_t *strand = piece->type == EVENT_TEXT ? &draft->text : &draft->thought;
        if (event_is_piece(piece) &&
            event_continues(piece, strand->offset + (int64_t)strand->text.size))
            buf_puts(&strand->text, piece->text.text);
    }
    draft->time = self->peer->wall_ms;
    return true;
}

static void add_piece(registry_t *self, event_list_t *pieces, const draft_t *draft,
                      event_type_t type)
{
    const strand_t *strand = type == EVENT_TEXT ? &draft->text : &draft->thought;
    if (strand->text.size)
        *LIST_PUSH(self->scratch, pieces) = (event_t){
            type,
            .time = draft->time,
            .session = draft->session,
            .turn = draft->turn,
            .text = {draft->message, strand->offset, strand->text.data},
        };
}

event_list_t drafts_pieces(registry_t *self, const char *session)
{
    event_list_t pieces = {0};
    const draft_t *draft = map_get(self->stream_buffers->by_session, session);
    if (draft) {
        add_piece(self, &pieces, draft, EVENT_THOUGHT);
        add_piece(self, &pieces, draft, EVENT_TEXT);
    }
    return pieces;
}

void drafts_drop(registry_t *self, const char *session)
{
    draft_t *draft = map_get(self->stream_buffers->by_session, session);
    if (draft) {
        map_remove(self->stream_buffers->by_session, session);
        TAILQ_REMOVE(&self->stream_buffers->queue, draft, link);
        arena_adopt(self->scratch, draft, draft_free);
    }
}

static void save_oldest(registry_t *self)
{
    const char *id =
        arena_strdup(self->scratch, TAILQ_FIRST(&self->stream_buffers->queue)->session);
    session_t session;
    if (catalog_session(self, id, &session) == ROW_FOUND)
        self->stream_buffers->save(self, &session);
    drafts_drop(self, id);
}

/* A draft that is nearly due goes along, so that replies come to share their commits. */
static void on_due(void *context)
{
    registry_t *self = context;
    if (!disk_has_room(self, NULL)) {
        if (map_count(self->stream_buffers->by_session))
            save_after(self, SAVE_DELAY_MS);
        return;
    }
    for (int count = 0; map_count(self->stream_buffers->by_session); count++) {
        int64_t wait_ms =
            TAILQ_FIRST(&self->stream_buffers->queue)->due_ms - self->peer->alarms.now_ms;
        if (count == SLICE_COUNT_MAX || wait_ms > SAVE_DELAY_MS / 2) {
            save_after(self, MAX(wait_ms, SLICE_EVERY_MS));
            return;
        }
        save_oldest(self);
    }
}

void drafts_save(registry_t *self)
{
    while (map_count(self->stream_buffers->by_session) && disk_has_room(self, NULL))
        save_oldest(self);
}

void drafts_open(registry_t *self, drafts_save_fn *save)
{
    self->stream_buffers = mem_alloc(sizeof *self->stream_buffers);
    *self->stream_buffers = (struct stream_buffers){map_new(), .save = save};
    TAILQ_INIT(&self->stream_buffers->queue);
}

void drafts_close(registry_t *self)
{
    alarm_cancel(&self->stream_buffers->due);
    map_destroy(&self->stream_buffers->by_session, draft_free);
    free(self->stream_buffers);
}

void drafts_forget(registry_t *self)
{
    MAP_EACH (draft_t, draft, self->stream_buffers->by_session, self->scratch)
        drafts_drop(self, arena_strdup(self->scratch, draft->session));
}
