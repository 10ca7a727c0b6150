#include "actors/executor/transcript/pool.h"

#include "proto/base/json.h"
#include "proto/base/text.h"

#include <json-c/linkhash.h>
#include <stdlib.h>

/* A tool that keeps to its room may add a line or two, such as where to go on from. */
enum { ROOM_SLACK = 256 };

#define WHY_CUT "to fit the context; ask for less at a time"

pool_t *pool_new(void)
{
    pool_t *self = mem_alloc(sizeof *self);
    *self = (pool_t){.arena = arena_new(), .user_count = 1};
    return self;
}

static void release(void *object)
{
    pool_t *self = object;
    if (--self->user_count)
        return;
    arena_destroy(&self->arena);
    free(self);
}

void pool_release(pool_t **self_p)
{
    release(*self_p);
    *self_p = NULL;
}

void pool_lend(pool_t *self, arena_t *arena)
{
    self->user_count++;
    arena_adopt(arena, self, release);
}

const char *pool_text(pool_t *self, const char *text)
{
    self->size += text ? strlen(text) : 0;
    return arena_strdup(self->arena, text);
}

quoted_t pool_extend(pool_t *self, quoted_t text, const char *more)
{
    text = quoted_extend(self->arena, text, more);
    text.is_pooled = true;
    self->size += text.json.size;
    return text;
}

quoted_t pool_quoted(pool_t *self, const char *text)
{
    return text ? pool_extend(self, (quoted_t){0}, text) : (quoted_t){0};
}

/* Takes the text, and cuts it to `room` unless that is 0. */
static quoted_t keep_within(pool_t *self, buf_t *text, size_t room)
{
    arena_t *scratch = arena_new();
    bool fits = !room || text->size <= room + ROOM_SLACK;
    const char *whole = buf_finish(text, scratch);
    quoted_t kept = pool_quoted(self, fits ? whole : text_excerpt(scratch, whole, room, WHY_CUT));
    arena_destroy(&scratch);
    return kept;
}

static void add_image(pool_t *self, image_list_t *images, const char *type, const char *data)
{
    *LIST_PUSH(self->arena, images) = (image_t){pool_text(self, type), pool_quoted(self, data)};
}

quoted_t pool_content(pool_t *self, buf_t *text, const attachment_list_t *attachments,
                      image_list_t *images, size_t room)
{
    LIST_EACH (one, attachments) {
        if (one->type && one->data) {
            add_image(self, images, one->type, one->data);
        } else if (one->text) {
            buf_puts(text, text->size ? "\n\n<file name=" : "<file name=");
            json_put_str(text, one->name ? one->name : "");
            buf_printf(text, ">\n%s%s</file>", one->text, text_ends(one->text, "\n") ? "" : "\n");
        }
    }
    return keep_within(self, text, room);
}

/* Copies a call's input, with each of its long strings cut to `room` unless that is 0. */
static const char *copy_input(pool_t *self, const char *input, size_t room)
{
    if (!room || strlen(input) <= room + ROOM_SLACK)
        return pool_text(self, input);
    arena_t *arena = arena_new();
    json_object *object = json_parse_object(arena, input);
    buf_t cut = {0};
    buf_putc(&cut, '{');
    if (object) {
        json_object_object_foreach (object, key, value) {
            json_put_key(&cut, key);
            const char *text = value ? json_object_get_string(value) : "";
            if (strlen(text) > room)
                json_put_str(&cut, text_excerpt(arena, text, room, "of this copy of the call"));
            else
                json_put(&cut, value);
        }
    }
    buf_putc(&cut, '}');
    const char *kept = pool_text(self, buf_finish(&cut, arena));
    arena_destroy(&arena);
    return kept;
}

/* Copies a message or a result. Its images are copied too, unless they would take more than `room`.
 */
static quoted_t copy_again(pool_t *self, quoted_t text, image_list_t *images, size_t room)
{
    image_list_t had = *images;
    *images = (image_list_t){0};
    if (!text.json.data)
        return text;
    arena_t *scratch = arena_new();
    buf_t copy = {0};
    buf_puts(&copy, quoted_text(scratch, text));
    if (room && room < had.count * IMAGE_SIZE_ESTIMATE) {
        buf_puts(&copy, "\n[An image was here, for which the context has no room.]");
        had.count = 0;
    }
    LIST_EACH (image, &had)
        add_image(self, images, image->type, quoted_text(scratch, image->data));
    arena_destroy(&scratch);
    return keep_within(self, &copy, room);
}

history_entry_t pool_entry(pool_t *self, const history_entry_t *old, size_t room)
{
    history_entry_t entry = {.is_reply = old->is_reply,
                             .images = old->images,
                             .model = pool_text(self, old->model),
                             .replay.api = old->replay.api,
                             .turn = old->turn};
    entry.text = copy_again(self, old->text, &entry.images, room);
    LIST_EACH (said, &old->said)
        *LIST_PUSH(self->arena, &entry.said) = pool_text(self, *said);
    LIST_EACH (old_call, &old->calls) {
        tool_call_t *tool_call = LIST_PUSH(self->arena, &entry.calls);
        *tool_call = (tool_call_t){.call = pool_text(self, old_call->call),
                                   .name = pool_text(self, old_call->name),
                                   .input = copy_input(self, old_call->input, room),
                                   .tool = pool_text(self, old_call->tool),
                                   .tool_input = pool_text(self, old_call->tool_input),
                                   .images = old_call->images,
                                   .failed = old_call->failed};
        tool_call->output = copy_again(self, old_call->output, &tool_call->images, room);
    }
    return entry;
}
