#include "tools/acp/blocks.h"

#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/os/file.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define FILE_SCHEME "file://"

typedef struct {
    arena_t *arena;
    draft_t *draft;
    buf_t text;
    bool after_mention;
    bool is_last; /* the block that is being read is the prompt's last */
    err_t *err;
} reading_t;

/* Turns a file: URI into the path that the model's tools take. Other URIs stay as they are. */
static const char *path_of(arena_t *arena, const char *uri)
{
    if (!text_starts(uri, FILE_SCHEME "/"))
        return uri;
    buf_t path = {0};
    for (const char *at = uri + strlen(FILE_SCHEME); *at; at++) {
        bool is_escape =
            *at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
        long byte = is_escape ? strtol((char[]){at[1], at[2], 0}, NULL, 16) : (unsigned char)*at;
        buf_putc(&path, (char)byte);
        at += is_escape ? 2 : 0;
    }
    const char *text = text_repaired(arena, path.data, path.size);
    buf_free(&path);
    return text;
}

static const char *uri_of(arena_t *arena, const char *cwd, const char *name)
{
    if (strstr(name, "://"))
        return name;
    buf_t uri = {0};
    buf_puts(&uri, FILE_SCHEME);
    for (const char *at = blocks_absolute(arena, cwd, name); *at; at++) {
        if (isalnum((unsigned char)*at) || strchr("/-._~", *at))
            buf_putc(&uri, *at);
        else
            buf_printf(&uri, "%%%02X", (unsigned char)*at);
    }
    return buf_finish(&uri, arena);
}

const char *blocks_absolute(arena_t *arena, const char *cwd, const char *path)
{
    return *path == '/' ? path : arena_printf(arena, "%s/%s", cwd, path);
}

static bool ends_in_space(const buf_t *text)
{
    return text->size && isspace((unsigned char)text->data[text->size - 1]);
}

/* Editors split a sentence into blocks at each file mention, so adjacent blocks get a separator. */
static void add_words(reading_t *self, bytes_t words, bool is_mention)
{
    if (self->text.size && words.size && !ends_in_space(&self->text) &&
        !isspace((unsigned char)*words.data))
        buf_putc(&self->text, is_mention || self->after_mention ? ' ' : '\n');
    buf_add(&self->text, words.data, words.size);
    self->after_mention = is_mention;
}

static void mention(reading_t *self, const char *uri)
{
    const char *path = path_of(self->arena, uri);
    add_words(self, (bytes_t){path, strlen(path)}, true);
}

/* CodeCompanion puts each file of rules before a chat's first prompt, as a block of text. Left in
 * the text, that would hide a slash command and give every session the same title. Gives the file's
 * name and cuts the text down to its content, or gives NULL for any other text. */
static const char *take_shared_file(arena_t *arena, bytes_t *text)
{
    static const char before[] = "Sharing `", between[] = "`:\n\n---\n", after[] = "\n---";
    const char *name_end = text_starts(text->data, before) ? strstr(text->data, between) : NULL;
    if (!name_end || name_end < text->data + strlen(before) ||
        !text_ends(name_end + strlen(between), after))
        return NULL;
    const char *name = text->data + strlen(before);
    const char *content = name_end + strlen(between);
    *text = (bytes_t){content, text->size - (size_t)(content - text->data) - strlen(after)};
    return text_repaired(arena, name, (size_t)(name_end - name));
}

static int read_text(reading_t *self, json_object *block)
{
    bytes_t text = json_bytes(block, "text");
    if (!text.data)
        return err_set(self->err, "it needs a string as \"text\"");
    const char *shared = self->is_last ? NULL : take_shared_file(self->arena, &text);
    if (shared)
        return draft_attach(self->draft, self->arena, shared, text, self->err);
    add_words(self, text, false);
    return 0;
}

static int read_link(reading_t *self, json_object *block)
{
    const char *uri = json_str(block, "uri");
    if (!uri)
        return err_set(self->err, "it needs a string as \"uri\"");
    mention(self, uri);
    return 0;
}

/* An image that a model would refuse must not enter the history, which is sent with every turn. */
static int read_image(reading_t *self, json_object *block)
{
    bytes_t content = hash_unbase64(self->arena, json_bytes(block, "data"));
    if (!content.data || !file_image_type(content))
        return err_set(self->err, "its \"data\" must be a PNG, JPEG, GIF or WebP image in base64");
    const char *uri = json_str(block, "uri");
    return draft_attach(self->draft, self->arena, uri ? uri : "image", content, self->err);
}

static int read_resource(reading_t *self, json_object *block)
{
    json_object *resource = json_get(block, "resource");
    const char *uri = json_str(resource, "uri");
    bytes_t text = json_bytes(resource, "text");
    bytes_t content = text.data ? text : hash_unbase64(self->arena, json_bytes(resource, "blob"));
    if (!uri || !content.data)
        return err_set(self->err,
                       "its \"resource\" needs a \"uri\", and \"text\" or a \"blob\" in base64");
    if (!text.data && !file_image_type(content) && memchr(content.data, 0, content.size))
        return err_set(self->err,
                       "%.500s is neither text nor an image; name it in the prompt instead", uri);
    if (ends_in_space(&self->text))
        mention(self, uri);
    return draft_attach(self->draft, self->arena, uri, content, self->err);
}

static const struct {
    const char *type;
    int (*read)(reading_t *self, json_object *block);
} readers[] = {
    {"text", read_text},
    {"resource_link", read_link},
    {"image", read_image},
    {"resource", read_resource},
};

static int read_block(reading_t *self, json_object *block)
{
    for (size_t i = 0; i < ARRAY_COUNT(readers); i++)
        if (text_equal(readers[i].type, json_str(block, "type")))
            return readers[i].read(self, block);
    return err_set(self->err, "its \"type\" must be text, image, resource or resource_link");
}

int blocks_read(arena_t *arena, json_object *blocks, draft_t *draft, err_t *err)
{
    reading_t self = {.arena = arena, .draft = draft, .err = err};
    int result = 0;
    for (size_t i = 0; i < json_count(blocks) && result == 0; i++) {
        self.is_last = i + 1 == json_count(blocks);
        if (read_block(&self, json_at(blocks, i)) != 0)
            result = err_wrap(err, "block %zu of the prompt", i + 1);
    }
    /* agent-shell starts a session's first prompt with empty lines, which would hide a command. */
    size_t empty_lines = strspn(buf_text(&self.text), "\n");
    if (buf_text(&self.text)[empty_lines] == '/')
        buf_consume(&self.text, empty_lines);
    if (result == 0)
        result = draft_set_text(draft, arena, (bytes_t){buf_text(&self.text), self.text.size}, err);
    buf_free(&self.text);
    return result;
}

void blocks_put_attachment(buf_t *out, const attachment_t *attachment, const char *cwd,
                           arena_t *arena)
{
    if (!attachment->text)
        json_format(out, "{'type':'image','mimeType':%s,'data':%s}", attachment->type,
                    attachment->data);
    else
        json_format(out, "{'type':'resource','resource':{'uri':%s,'text':%s}}",
                    uri_of(arena, cwd, attachment->name ? attachment->name : "attachment"),
                    attachment->text);
}
