/* Converts the content blocks of a tool's result to text and image attachments. */
#include "actors/capability/mcp/content.h"

#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "store/config/redact.h"

#include <string.h>

typedef struct {
    arena_t *arena;
    buf_t text;
    attachment_list_t images;
} content_t;

static const char *str_or_unknown(json_object *block, const char *key)
{
    const char *text = json_str(block, key);
    return text ? text : "unknown";
}

static void add_text(content_t *self, json_object *block)
{
    bytes_t text = json_bytes(block, "text");
    if (text.size)
        text_repair(&self->text, text.data, text.size);
}

/* An image's type is taken from its bytes, and not from `mimeType`, since one image that an API
 * refuses would fail every later request. */
static void add_binary(content_t *self, json_object *block, const char *key)
{
    bytes_t bytes = hash_unbase64(self->arena, json_bytes(block, key));
    const char *type = bytes.size ? file_image_type(bytes) : NULL;
    if (!type) {
        buf_printf(&self->text, "[Data of type %s was left out: it is no PNG, JPEG, GIF or WebP.]",
                   str_or_unknown(block, "mimeType"));
        return;
    }
    *LIST_PUSH(self->arena, &self->images) =
        (attachment_t){.type = type, .data = hash_base64(self->arena, bytes.data, bytes.size)};
    buf_printf(&self->text, "[An image of type %s is attached.]", type);
}

static void add_media(content_t *self, json_object *block)
{
    add_binary(self, block, "data");
}

static void add_resource(content_t *self, json_object *block)
{
    json_object *resource = json_get(block, "resource");
    buf_printf(&self->text, "[Resource %s]\n", str_or_unknown(resource, "uri"));
    if (json_get(resource, "blob"))
        add_binary(self, resource, "blob");
    else
        add_text(self, resource);
}

static void add_resource_link(content_t *self, json_object *block)
{
    buf_printf(&self->text, "[Link to %s: %s]", str_or_unknown(block, "name"),
               str_or_unknown(block, "uri"));
    if (json_str(block, "description"))
        buf_printf(&self->text, " %s", json_str(block, "description"));
}

static const struct {
    const char *type;
    void (*add)(content_t *self, json_object *block);
} blocks[] = {
    {"text", add_text},
    {"image", add_media},
    {"audio", add_media},
    {"resource", add_resource},
    {"resource_link", add_resource_link},
};

static void start_line(content_t *self)
{
    if (self->text.size && self->text.data[self->text.size - 1] != '\n')
        buf_putc(&self->text, '\n');
}

static void add_block(content_t *self, json_object *block)
{
    start_line(self);
    for (size_t i = 0; i < ARRAY_COUNT(blocks); i++) {
        if (text_equal(json_str(block, "type"), blocks[i].type)) {
            blocks[i].add(self, block);
            return;
        }
    }
    json_put(&self->text, block);
}

/* Whether the structured content is also there as text, as the specification asks of servers. */
static bool is_repeated(arena_t *arena, json_object *structured, json_object *content)
{
    for (size_t i = 0; i < json_count(content); i++) {
        const char *text = json_str(json_at(content, i), "text");
        if (json_object_equal(structured, json_parse_object(arena, text)) ||
            (text && json_is(structured, json_type_object) &&
             json_object_object_length(structured) == 1 &&
             (text_equal(text, json_str(structured, "content")) ||
              text_equal(text, json_str(structured, "result")))))
            return true;
    }
    return false;
}

tool_finished_event_t content_of(arena_t *arena, const server_t *server, json_object *result)
{
    content_t self = {.arena = arena};
    json_object *content = json_get(result, "content");
    for (size_t i = 0; i < json_count(content); i++)
        add_block(&self, json_at(content, i));
    json_object *structured = json_get(result, "structuredContent");
    if (structured && !is_repeated(arena, structured, content)) {
        start_line(&self);
        json_put(&self.text, structured);
    }
    return (tool_finished_event_t){
        .status = json_flag(result, "isError") ? RESULT_ERROR : RESULT_OK,
        .output = redact_content(arena, server, buf_finish(&self.text, arena)),
        .attachments = self.images,
    };
}
