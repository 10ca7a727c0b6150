#include "actors/registry/feed/stream_buffer.h"

#include "actors/registry/db/catalog.h"
#include "actors/registry/db/disk.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/session/session.h"

#include <sys/param.h>

enum {
    SAVE_DELAY_MS = 200,
    /* Buffers are logged in short slices with a pause between them. So however many replies
     * stream, logging takes a bounded share of the time, and no preview waits long. */
    SLICE_COUNT_MAX = 25,
    SLICE_EVERY_MS = 25,
};

typedef struct {
    int64_t offset;
    buf_t text;
} part_t;

/* Every transaction on a session logs and drops its buffer, so a buffer that exists is current. */
typedef struct buffer {
    char *session;
    char *executor;
    char *message;
    int64_t turn;
    int64_t epoch;
    int64_t position;
    int64_t time;
    part_t thought;
    part_t text;
    int64_t due_ms;
    TAILQ_ENTRY(buffer) link;
} stream_buffer_t;

struct stream_buffers {
    map_t *by_session;
    TAILQ_HEAD(, buffer) queue; /* the oldest first */
    alarm_t due;
    stream_buffers_save_fn *save;
};

static void buffer_free(void *object)
{
    stream_buffer_t *buffer = object;
    buf_free(&buffer->thought.text);
    buf_free(&buffer->text.text);
    free(buffer->message);
    free(buffer->executor);
    free(buffer->session);
    free(buffer);
}

static void on_due(void *context);

static void save_after(registry_t *self, int64_t delay_ms)
{
    if (!alarm_is_set(&self->stream_buffers->due))
        peer_after(self->peer, &self->stream_buffers->due, delay_ms, on_due, self);
}

static stream_buffer_t *buffer_new(registry_t *self, const char *id)
{
    session_t session;
    if (catalog_session(self, id, &session) != ROW_FOUND || !session_has_executor(&session) ||
        session.calls.count)
        return NULL;
    stream_buffer_t *buffer = mem_alloc(sizeof *buffer);
    *buffer = (stream_buffer_t){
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
    map_put(self->stream_buffers->by_session, id, buffer);
    TAILQ_INSERT_TAIL(&self->stream_buffers->queue, buffer, link);
    save_after(self, SAVE_DELAY_MS);
    return buffer;
}

bool stream_buffers_add(registry_t *self, const char *executor, const pieces_msg_t *pieces)
{
    stream_buffer_t *buffer = map_get(self->stream_buffers->by_session, pieces->session);
    if (!buffer)
        buffer = buffer_new(self, pieces->session);
    if (!buffer || buffer->epoch != pieces->epoch || buffer->position != pieces->position ||
        !text_equal(buffer->executor, executor))
        return false;
    LIST_EACH (piece, &pieces->events) {
        part_t *part = piece->type == EVENT_TEXT ? &buffer->text : &buffer->thought;
        if (event_is_piece(piece) &&
            event_continues(piece, part->offset + (int64_t)part->text.size))
            buf_puts(&part->text, piece->text.text);
    }
    buffer->time = self->peer->wall_ms;
    return true;
}

static void add_piece(registry_t *self, event_list_t *pieces, const stream_buffer_t *buffer,
                      event_type_t type)
{
    const part_t *part = type == EVENT_TEXT ? &buffer->text : &buffer->thought;
    if (part->text.size)
        *LIST_PUSH(self->scratch, pieces) = (event_t){
            type,
            .time = buffer->time,
            .session = buffer->session,
            .turn = buffer->turn,
            .text = {buffer->message, part->offset, part->text.data},
        };
}

event_list_t stream_buffers_pieces(registry_t *self, const char *session)
{
    event_list_t pieces = {0};
    const stream_buffer_t *buffer = map_get(self->stream_buffers->by_session, session);
    if (buffer) {
        add_piece(self, &pieces, buffer, EVENT_THOUGHT);
        add_piece(self, &pieces, buffer, EVENT_TEXT);
    }
    return pieces;
}

void stream_buffers_drop(registry_t *self, const char *session)
{
    stream_buffer_t *buffer = map_get(self->stream_buffers->by_session, session);
    if (buffer) {
        map_remove(self->stream_buffers->by_session, session);
        TAILQ_REMOVE(&self->stream_buffers->queue, buffer, link);
        arena_adopt(self->scratch, buffer, buffer_free);
    }
}

static void save_oldest(registry_t *self)
{
    const char *id =
        arena_strdup(self->scratch, TAILQ_FIRST(&self->stream_buffers->queue)->session);
    session_t session;
    if (catalog_session(self, id, &session) == ROW_FOUND)
        self->stream_buffers->save(self, &session);
    stream_buffers_drop(self, id);
}

/* Saves the buffers that are due, and those nearly due, so that replies come to share commits. */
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

void stream_buffers_save(registry_t *self)
{
    while (map_count(self->stream_buffers->by_session) && disk_has_room(self, NULL))
        save_oldest(self);
}

static void stream_buffers_close(void *object)
{
    struct stream_buffers *self = object;
    alarm_cancel(&self->due);
    map_destroy(&self->by_session, buffer_free);
}

void stream_buffers_open(registry_t *self, stream_buffers_save_fn *save)
{
    self->stream_buffers = arena_alloc(self->arena, sizeof *self->stream_buffers);
    *self->stream_buffers = (struct stream_buffers){map_new(), .save = save};
    TAILQ_INIT(&self->stream_buffers->queue);
    arena_adopt(self->arena, self->stream_buffers, stream_buffers_close);
}

void stream_buffers_forget(registry_t *self)
{
    MAP_EACH (stream_buffer_t, buffer, self->stream_buffers->by_session, self->scratch)
        stream_buffers_drop(self, arena_strdup(self->scratch, buffer->session));
}
