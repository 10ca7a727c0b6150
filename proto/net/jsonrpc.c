#include "proto/net/jsonrpc.h"

#include "proto/base/text.h"
#include "proto/wire/limits.h"

#include <errno.h>
#include <string.h>

enum {
    OUTLINE_SIZE_MAX = 4 * KIB,
    /* One long line must not cost its memory for the rest of the connection. */
    KEPT_ROOM_MAX = 64 * KIB,
};

/* Messages */

static bool has(json_object *object, const char *key)
{
    return json_is(object, json_type_object) && json_object_object_get_ex(object, key, NULL);
}

static bool is_id(json_object *id)
{
    return !id || json_is(id, json_type_string) || json_is(id, json_type_int) ||
           json_is(id, json_type_double);
}

static bool is_response(json_object *root)
{
    return !has(root, "method") && (has(root, "result") || has(root, "error"));
}

static jsonrpc_t identified(json_object *root, jsonrpc_kind_t kind, arena_t *arena)
{
    json_object *id = json_get(root, "id");
    return (jsonrpc_t){
        .kind = kind,
        .id = id && is_id(id) ? json_text(arena, id) : "null",
        .number = json_is(id, json_type_int) ? json_object_get_int64(id) : -1,
    };
}

/* A faulty response stays a response, which is never answered: its id is one of our own. */
static jsonrpc_t faulty(json_object *root, int code, const char *error, arena_t *arena)
{
    jsonrpc_kind_t kind = is_response(root) ? JSONRPC_RESPONSE : JSONRPC_MALFORMED;
    jsonrpc_t message = identified(root, kind, arena);
    message.code = code;
    message.error = error;
    return message;
}

static const char *fault_of(json_object *root)
{
    if (json_is(root, json_type_array))
        return "batches are not supported; send one message a line";
    if (!json_is(root, json_type_object))
        return "a message must be a JSON object";
    if (!text_equal(json_str(root, "jsonrpc"), "2.0"))
        return "a message must have \"jsonrpc\":\"2.0\"";
    if (!is_id(json_get(root, "id")))
        return "\"id\" must be a string or a number";
    if (is_response(root))
        return NULL;

    bytes_t method = json_bytes(root, "method");
    if (!method.data || strlen(method.data) != method.size)
        return "a message must have a \"method\" that is text, or a \"result\" or an \"error\"";
    json_object *params = json_get(root, "params");
    if (params && !json_is(params, json_type_object) && !json_is(params, json_type_array))
        return "\"params\" must be an object or an array";
    return NULL;
}

static jsonrpc_t response(json_object *root, arena_t *arena)
{
    jsonrpc_t message = identified(root, JSONRPC_RESPONSE, arena);
    json_object *error = json_get(root, "error");
    if (!error) {
        message.result = json_get(root, "result");
        return message;
    }
    const char *text = json_str(error, "message");
    message.error = text ? text : json_text(arena, error);
    message.code = json_int(error, "code", JSONRPC_INTERNAL_ERROR);
    message.data = json_get(error, "data");
    return message;
}

static jsonrpc_t classify(json_object *root, arena_t *arena)
{
    const char *fault = fault_of(root);
    if (fault)
        return faulty(root, JSONRPC_INVALID_REQUEST, fault, arena);
    if (is_response(root))
        return response(root, arena);
    jsonrpc_kind_t kind = has(root, "id") ? JSONRPC_REQUEST : JSONRPC_NOTIFICATION;
    jsonrpc_t message = identified(root, kind, arena);
    message.method = json_str(root, "method");
    message.params = json_get(root, "params");
    return message;
}

/* Messages that are over a limit. Their id is still extracted, since whoever waits for that id
 * would otherwise wait for ever. */

/* Keeps the top level, with every object and array in it emptied. */
static void outline_add(jsonrpc_outline_t *self, const char *data, size_t size)
{
    for (const char *at = data; at < data + size; at++) {
        bool is_syntax = !self->in_string;
        if (is_syntax && self->depth && (*at == '}' || *at == ']'))
            self->depth--;
        if (self->depth <= 1 && self->text.size < OUTLINE_SIZE_MAX)
            buf_putc(&self->text, *at);
        self->depth += is_syntax && (*at == '{' || *at == '[');

        if (*at == '"' && !self->escaped)
            self->in_string = !self->in_string;
        self->escaped = self->in_string && !self->escaped && *at == '\\';
    }
}

/* Parses the top level so far. If it ends inside a member's array or object, the missing brackets
 * are added: no id can have been cut short there. */
static json_object *outline_root(const jsonrpc_outline_t *self, arena_t *arena)
{
    const char *text = buf_text(&self->text);
    const char *rest = self->depth <= 1 ? "" : text_ends(text, "[") ? "]}" : "}}";
    return json_parse_object(arena, arena_printf(arena, "%s%s", text, rest));
}

static void outline_free(jsonrpc_outline_t *self)
{
    buf_free(&self->text);
    *self = (jsonrpc_outline_t){0};
}

static jsonrpc_t past_limit(json_object *root, int code, const char *error, arena_t *arena)
{
    jsonrpc_t message = faulty(root, code, error, arena);
    message.is_past_limit = true;
    return message;
}

static jsonrpc_t too_long(json_object *root, arena_t *arena)
{
    const char *error = arena_printf(arena,
                                     "the message is over the limit of %d MiB, base64 included; "
                                     "send less, or a file's path in place of its content",
                                     CONTENT_SIZE_MAX / MIB);
    return past_limit(root, JSONRPC_INVALID_REQUEST, error, arena);
}

jsonrpc_t jsonrpc_parse(const char *data, size_t size, arena_t *arena)
{
    json_object *root;
    err_t err;
    if (size <= CONTENT_SIZE_MAX && json_parse(arena, data, size, &root, &err) == 0)
        return classify(root, arena);

    jsonrpc_outline_t outline = {0};
    if (size > CONTENT_SIZE_MAX || err.number == E2BIG)
        outline_add(&outline, data, size);
    root = outline_root(&outline, arena);
    outline_free(&outline);
    if (size > CONTENT_SIZE_MAX)
        return too_long(root, arena);
    const char *error = arena_printf(arena, "the message cannot be read as JSON: %s", err.text);
    return (err.number == E2BIG ? past_limit : faulty)(root, JSONRPC_PARSE_ERROR, error, arena);
}

/* Lines */

static void extend_line(jsonrpc_reader_t *self, const char *data, size_t size)
{
    /* One more than the limit, for the CR of a CRLF. */
    if (!self->skipped && self->line.size + size <= CONTENT_SIZE_MAX + 1) {
        buf_add(&self->line, data, size);
        return;
    }
    if (!self->is_refused) {
        outline_add(&self->outline, buf_text(&self->line), self->line.size);
        outline_add(&self->outline, data, size);
    }
    self->skipped += self->line.size + size;
    buf_free(&self->line);
}

bool jsonrpc_is_endless(const jsonrpc_reader_t *self)
{
    return self->skipped > FRAME_SIZE_MAX;
}

/* Follows a line that is past the limit. Returns true once for that line, with its error in
 * `message`: as soon as its id is known, or else when it ends or proves endless. */
static bool skip_line(jsonrpc_reader_t *self, bool has_ended, jsonrpc_t *message, arena_t *arena)
{
    bool is_over = has_ended || jsonrpc_is_endless(self);
    bool may_refuse = !self->is_refused && (is_over || self->outline.text.size > self->parsed_size);
    json_object *root = may_refuse ? outline_root(&self->outline, arena) : NULL;
    self->parsed_size = self->outline.text.size;
    bool is_known = has(root, "id") && (has(root, "method") || is_response(root));
    bool refuses = may_refuse && (is_known || is_over);
    if (refuses)
        *message = too_long(root, arena);
    self->is_refused |= refuses;
    if (has_ended)
        jsonrpc_reader_free(self);
    return refuses;
}

/* False if the line was blank. */
static bool end_line(jsonrpc_reader_t *self, jsonrpc_t *message, arena_t *arena)
{
    const char *line = buf_text(&self->line);
    size_t size = self->line.size;
    bool is_blank = strspn(line, " \t\r") == size;
    if (!is_blank)
        *message = jsonrpc_parse(line, size - (line[size - 1] == '\r'), arena);
    if (self->line.room > KEPT_ROOM_MAX)
        buf_free(&self->line);
    buf_truncate(&self->line, 0);
    return !is_blank;
}

bool jsonrpc_next(jsonrpc_reader_t *self, bytes_t *input, jsonrpc_t *message, arena_t *arena)
{
    while (input->size) {
        const char *end = memchr(input->data, '\n', input->size);
        size_t size = end ? (size_t)(end - input->data) : input->size;
        extend_line(self, input->data, size);
        bytes_skip(input, size + (end != NULL));
        if (self->skipped ? skip_line(self, end, message, arena)
                          : end && end_line(self, message, arena))
            return true;
    }
    return false;
}

void jsonrpc_reader_free(jsonrpc_reader_t *self)
{
    buf_free(&self->line);
    outline_free(&self->outline);
    *self = (jsonrpc_reader_t){0};
}

/* Writers */

void jsonrpc_open_notification(buf_t *out, const char *method)
{
    json_format(out, "{'jsonrpc':'2.0','method':%s,'params':", method);
}

void jsonrpc_close(buf_t *out)
{
    buf_puts(out, "}\n");
}

void jsonrpc_put_request(buf_t *out, int64_t id, const char *method, const char *params, ...)
{
    json_format(out, "{'jsonrpc':'2.0','id':%i,'method':%s,'params':", id, method);
    va_list args;
    va_start(args, params);
    json_vformat(out, params, args);
    va_end(args);
    jsonrpc_close(out);
}

void jsonrpc_put_notification(buf_t *out, const char *method, const char *params, ...)
{
    jsonrpc_open_notification(out, method);
    va_list args;
    va_start(args, params);
    json_vformat(out, params, args);
    va_end(args);
    jsonrpc_close(out);
}

void jsonrpc_put_result(buf_t *out, const char *id, const char *result, ...)
{
    json_format(out, "{'jsonrpc':'2.0','id':%j,'result':", id);
    va_list args;
    va_start(args, result);
    json_vformat(out, result, args);
    va_end(args);
    jsonrpc_close(out);
}

void jsonrpc_put_error(buf_t *out, const char *id, int64_t code, const char *message)
{
    json_format(out, "{'jsonrpc':'2.0','id':%j,'error':{'code':%i,'message':%s}", id, code,
                message);
    jsonrpc_close(out);
}
