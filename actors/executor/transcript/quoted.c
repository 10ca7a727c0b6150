#include "actors/executor/transcript/quoted.h"

#include "proto/base/json.h"
#include "proto/base/text.h"

#include <stdlib.h>

quoted_t quoted_make(arena_t *arena, const char *text)
{
    return text ? quoted_extend(arena, (quoted_t){0}, text) : (quoted_t){0};
}

/* Each text has a block of just its size: an arena's chunks would waste a third on long ones. */
quoted_t quoted_extend(arena_t *arena, quoted_t self, const char *more)
{
    size_t size = strlen(more);
    buf_t string = {0};
    json_put_bytes(&string, more, size);
    buf_truncate(&string, string.size - 1);
    size_t json_size = self.json.size + string.size - 1;
    char *json = arena_adopt(arena, mem_check(malloc(json_size + 1)), free);
    stpcpy(stpcpy(json, self.json.data ? self.json.data : ""), string.data + 1);
    buf_free(&string);
    return (quoted_t){{json, json_size},
                      .size = self.size + size,
                      .has_words = self.has_words || !text_is_blank(more)};
}

const char *quoted_text(arena_t *arena, quoted_t self)
{
    if (self.json.size == self.size) /* every escape is longer than what it stands for */
        return self.json.data;
    arena_t *scratch = arena_new();
    json_object *string = NULL;
    json_parse(scratch, ARENA_CONCAT(scratch, "\"", self.json.data, "\""), self.json.size + 2,
               &string, &(err_t){0});
    const char *text = arena_strdup(arena, json_object_get_string(mem_check(string)));
    arena_destroy(&scratch);
    return text;
}

void quoted_put_inside(rope_t *out, quoted_t self)
{
    if (self.is_pooled)
        rope_borrow(out, self.json);
    else
        buf_add(&out->own, self.json.data, self.json.size);
}

void quoted_put(rope_t *out, quoted_t self)
{
    if (!self.json.data) {
        buf_puts(&out->own, "null");
        return;
    }
    buf_putc(&out->own, '"');
    quoted_put_inside(out, self);
    buf_putc(&out->own, '"');
}
