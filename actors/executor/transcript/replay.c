#include "actors/executor/transcript/replay.h"

#include "proto/base/json.h"
#include "proto/base/text.h"

#include <string.h>

static void put_part(buf_t *out, const part_t *part)
{
    json_put_comma(out);
    buf_putc(out, '{');
    if (part->kind == PART_TEXT)
        json_format(out, "'text':%i", (int64_t)part->text.size);
    if (part->kind == PART_CALL)
        json_format(out, "'call':true");
    if (part->item) {
        json_put_key(out, "item");
        buf_puts(out, part->item);
    }
    buf_putc(out, '}');
}

const char *replay_encode(arena_t *arena, const replay_t *self)
{
    bool opaque = self->thought_key;
    LIST_EACH (part, &self->parts)
        opaque |= part->item != NULL;
    if (!opaque)
        return NULL;

    buf_t out = {0};
    json_format(&out, "{'api':%s", enum_name(&kind_api, self->api));
    if (self->thought_key)
        json_format(&out, ",'thought':%s", self->thought_key);
    json_format(&out, ",'parts':[");
    LIST_EACH (part, &self->parts)
        put_part(&out, part);
    buf_puts(&out, "]}");
    return buf_finish(&out, arena);
}

/* False unless the parts use up the text exactly. */
static bool decode_parts(arena_t *arena, json_object *stored, quoted_t whole, part_list_t *parts,
                         arena_t *scratch)
{
    const char *text = quoted_text(scratch, whole);
    size_t left = strlen(text);
    size_t call_count = 0;
    for (size_t i = 0; i < json_count(stored); i++) {
        json_object *one = json_at(stored, i);
        json_object *item = json_get(one, "item");
        part_t *part = LIST_PUSH(arena, parts);
        part->item = json_is(item, json_type_object) ? json_text(arena, item) : NULL;
        if (json_flag(one, "call")) {
            part->kind = PART_CALL;
            part->call = call_count++;
        } else if (json_get(one, "text")) {
            size_t size = (size_t)json_int(one, "text", -1);
            if (size > left || text_floor(text, size) != size)
                return false;
            part->kind = PART_TEXT;
            part->text =
                size == whole.size ? whole : quoted_make(arena, arena_copy(scratch, text, size));
            text += size;
            left -= size;
        } else if (!part->item) {
            return false;
        }
    }
    return left == 0;
}

replay_t replay_decode(arena_t *arena, const char *stored, quoted_t text)
{
    replay_t self = {0};
    if (!stored)
        return self;
    arena_t *scratch = arena_new();
    json_object *root = json_parse_object(scratch, stored);
    const char *api = json_str(root, "api");
    if (api && decode_parts(arena, json_get(root, "parts"), text, &self.parts, scratch)) {
        self.api = enum_value(&kind_api, api);
        self.thought_key = arena_strdup(arena, json_str(root, "thought"));
    }
    arena_destroy(&scratch);
    return self;
}

void part_open(rope_t *out, const part_t *self)
{
    const char *item = self->item ? self->item : "{}";
    json_put_comma(&out->own);
    rope_borrow(out, (bytes_t){item, strlen(item) - 1});
}
