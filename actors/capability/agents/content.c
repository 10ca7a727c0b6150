#include "actors/capability/agents/content.h"

#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/os/clip.h"

#include <inttypes.h>
#include <string.h>

static const char *clipped(step_t *step, buf_t *text, json_object *update, const char *what)
{
    const char *all = buf_finish(text, step->arena);
    const char *name = arena_printf(step->arena, "%s-%" PRId64 "-%s", what, step->mark.turn,
                                    content_id(step, update));
    return *all ? clip_saving(step->arena, all, step->output, name, RESULT_SIZE_MAX) : NULL;
}

const char *content_id(step_t *step, json_object *update)
{
    return hash_text(step->arena, json_text(step->arena, json_get(update, "toolCallId")));
}

static const char *json_presentable(step_t *step, json_object *value)
{
    const char *text = json_is(value, json_type_string) ? json_object_get_string(value)
                                                        : json_text(step->arena, value);
    return step_sanitize(step, (bytes_t){text, strlen(text)});
}

const char *content_output(step_t *step, json_object *update)
{
    json_object *items = json_get(update, "content");
    json_object *raw = json_get(update, "rawOutput");
    buf_t out = {0};
    for (size_t i = 0; i < json_count(items); i++) {
        const char *text = step_text(step, json_get(json_at(items, i), "content"), "text");
        if (text)
            buf_printf(&out, "%s%s", out.size ? "\n" : "", text);
    }
    if (!out.size && raw)
        buf_puts(&out, json_presentable(step, raw));
    return clipped(step, &out, update, "output");
}

static size_t line_size(const char *text)
{
    size_t size = strcspn(text, "\n");
    return size + (text[size] != 0);
}

static size_t put_lines(buf_t *out, char sign, const char *text, size_t size)
{
    size_t count = 0;
    for (const char *at = text; at < text + size; at += line_size(at), count++)
        buf_printf(out, "%c%.*s\n", sign, (int)strcspn(at, "\n"), at);
    return count;
}

/* One hunk, from the first line that differs to the last. An agent may give whole files. */
static void put_diff(buf_t *out, const char *path, const char *old, const char *new)
{
    size_t first = 1;
    for (size_t size; *old && (size = line_size(old)) == line_size(new) && !memcmp(old, new, size);
         first++) {
        old += size;
        new += size;
    }
    size_t old_size = strlen(old);
    size_t new_size = strlen(new);
    size_t shared = 0;
    for (size_t i = 1; i <= old_size && i <= new_size && old[old_size - i] == new[new_size - i];
         i++)
        if ((i == old_size || old[old_size - i - 1] == '\n') &&
            (i == new_size || new[new_size - i - 1] == '\n'))
            shared = i;
    buf_t lines = {0};
    size_t old_count = put_lines(&lines, '-', old, old_size - shared);
    size_t new_count = put_lines(&lines, '+', new, new_size - shared);
    buf_printf(out, "--- %s\n+++ %s\n@@ -%zu,%zu +%zu,%zu @@\n%s", path, path, first - !old_count,
               old_count, first - !new_count, new_count, buf_text(&lines));
    buf_free(&lines);
}

const char *content_diff(step_t *step, json_object *update)
{
    json_object *items = json_get(update, "content");
    buf_t out = {0};
    for (size_t i = 0; i < json_count(items); i++) {
        json_object *item = json_at(items, i);
        const char *path = step_text(step, item, "path");
        const char *old = step_text(step, item, "oldText");
        const char *new = step_text(step, item, "newText");
        if (path && new)
            put_diff(&out, path, old ? old : "", new);
    }
    return clipped(step, &out, update, "diff");
}

const char *content_input(step_t *step, json_object *update)
{
    json_object *input = json_get(update, "rawInput");
    /* opencode gives a command's folder before the model has written the command. */
    if (!json_is(input, json_type_object) ||
        json_object_object_length(input) == (json_get(input, "cwd") != NULL))
        return NULL;
    const char *text = json_presentable(step, input);
    /* Redaction may have broken the JSON. */
    return json_parse_object(step->arena, text) ? text : "{}";
}
