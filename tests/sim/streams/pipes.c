/* The part of actors/capability/lib/keepers/keeper.h that is for streams. A program reads each
 * frame a moment after it is sent, so it can die with some unread. */
#include "tests/sim/streams/streams.h"

#include "proto/base/text.h"

enum { READ_MS_MAX = 60 };

const char *process_session(const sim_process_t *self)
{
    return arena_copy(world.arena, self->id, strcspn(self->id, "."));
}

/* NULL if the stream's files are gone. */
static sim_process_t *with_files(const char *id)
{
    sim_process_t *self = process_named(id);
    return self && self->claim.phase != CLAIM_BLANK ? self : NULL;
}

static void read_frame(void *context)
{
    sim_process_t *self = context;
    if (!self->effect.running)
        return;
    pipe_frame_t frame = *self->unread.items;
    LIST_DROP(&self->unread, self->unread.items);
    self->read = frame.number;
    trace("%s reads %.*s", self->id, (int)strcspn(frame.line, "\n"), frame.line);
    jsonrpc_t message = jsonrpc_parse(frame.line, strlen(frame.line), world.arena);
    DEMAND(message.kind != JSONRPC_MALFORMED && text_ends(frame.line, "\n"),
           "%s was sent what is no message: %s", self->id, frame.line);
    self->program->on_message(self, &message);
}

int keeper_send(keepers_t *self, const char *id, int64_t number, bytes_t frame, err_t *err)
{
    (void)self;
    sim_process_t *process = with_files(id);
    if (!process)
        return err_set(err, "the stream of %s is gone", id);
    if (number <= process->offered || !process->effect.running)
        return 0;
    process->offered = number;
    *LIST_PUSH(world.arena, &process->unread) =
        (pipe_frame_t){number, arena_copy(world.arena, frame.data, frame.size)};
    world_after(roll(READ_MS_MAX), read_frame, process);
    return 0;
}

delivery_t keeper_delivery(keepers_t *self, const char *id, int64_t number, bool is_of_this_boot)
{
    (void)self;
    const sim_process_t *process = with_files(id);
    if (!process)
        return DELIVERY_UNKNOWN;
    if (process->read >= number)
        return DELIVERY_READ;
    return process->claim.ending != ENDING_LOST || (is_of_this_boot && process->offered < number)
               ? DELIVERY_UNREAD
               : DELIVERY_UNKNOWN;
}

void process_print(sim_process_t *self, buf_t *line)
{
    trace("%s prints %.*s", self->id, (int)line->size - 1, line->data);
    if (!self->owner) {
        remote_print(self, buf_finish(line, world.arena));
        return;
    }
    for (size_t i = 0; i < line->size; i++)
        *LIST_PUSH(world.arena, &self->output) = line->data[i];
    buf_free(line);
    process_notify(self);
}

excerpt_t keeper_receive(keepers_t *self, arena_t *arena, const char *id, int64_t offset,
                         size_t size_max)
{
    (void)self;
    const sim_process_t *process = with_files(id);
    int64_t file_size = process ? (int64_t)process->output.count : 0;
    if (offset >= file_size)
        return (excerpt_t){{"", 0}, file_size};
    size_t left = (size_t)(file_size - offset);
    size_t size = left < size_max ? left : size_max;
    return (excerpt_t){{arena_copy(arena, process->output.items + offset, size), size}, file_size};
}

/* No program here prints enough to be made to wait, or anything on stderr. */

int keeper_release(keepers_t *self, const char *id, int64_t offset, err_t *err)
{
    (void)self, (void)id, (void)offset, (void)err;
    return 0;
}

excerpt_t keeper_stderr_tail(keepers_t *self, arena_t *arena, const char *id, size_t size_max)
{
    (void)self, (void)arena, (void)id, (void)size_max;
    return (excerpt_t){.bytes.data = ""};
}
