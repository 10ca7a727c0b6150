#include "tools/mock-model/script.h"

#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "tools/mock-model/quirks.h"

#include <inttypes.h>
#include <json-c/linkhash.h>
#include <string.h>

enum { SCRIPT_SIZE_MAX = 256 * MIB };

static const char *const reply_keys[] = {
    "wait",  "thinking", "text",   "chunks", "repeat",  "delay",  "bash",
    "calls", "usage",    "reason", "status", "type",    "code",   "headers",
    "raw",   "split",    "cut",    "hang",   "refusal", "policy",
};

/* A misspelt key would otherwise make a test pass without its fault. */
static int check_replies(json_object *value, err_t *err)
{
    const str_list_t known = {.items = (str_t *)reply_keys, .count = ARRAY_COUNT(reply_keys)};
    for (size_t i = 0; i < json_count(value); i++)
        if (check_replies(json_at(value, i), err) != 0)
            return -1;
    if (!json_is(value, json_type_object))
        return 0;
    json_object_object_foreach (value, key, member) {
        (void)member;
        if (!str_list_has(&known, key))
            return err_set(err, "a reply has the unknown key \"%s\"", key);
    }
    return 0;
}

static int check_scripts(json_object *root, err_t *err)
{
    if (json_is(root, json_type_array))
        return check_replies(root, err);
    if (!json_is(root, json_type_object))
        return err_set(err, "a script is a list of replies");
    json_object_object_foreach (root, word, script) {
        bool is_server = text_equal(word, SERVER_KEY);
        if (is_server && quirks_check(script, err) != 0)
            return -1;
        if (is_server)
            continue;
        if (!json_is(script, json_type_array))
            return err_set(err, "the script for \"%s\" is not a list of replies", word);
        if (check_replies(script, err) != 0)
            return -1;
    }
    return 0;
}

int script_refresh(script_t *self, err_t *err)
{
    arena_t *arena = arena_new();
    bytes_t source;
    json_object *root = NULL;
    int result = file_read(arena, self->path, SCRIPT_SIZE_MAX, &source, err);
    if (result == 0 && !text_equal(source.data, self->source)) {
        if (json_parse_loose(arena, source.data, source.size, &root, err) == 0 &&
            check_scripts(root, err) == 0) {
            arena_destroy(&self->arena);
            map_destroy(&self->attempts, NULL);
            *self = (script_t){self->path, arena, source.data, root, map_new()};
            return 0;
        }
        result = err_wrap(err, "%s", self->path);
    }
    arena_destroy(&arena);
    return result;
}

static json_object *choose_script(json_object *root, const char *first_prompt)
{
    if (!json_is(root, json_type_object))
        return root;
    json_object_object_foreach (root, word, script)
        if (strstr(first_prompt, word) && !text_equal(word, SERVER_KEY))
            return script;
    return NULL;
}

static json_object *choose_reply(script_t *self, const exchange_t *exchange)
{
    json_object *script = choose_script(self->root, exchange->first_prompt);
    json_object *reply = json_at(script, (size_t)exchange->turn);
    if (!json_is(reply, json_type_array))
        return reply;
    const char *key =
        arena_printf(exchange->arena, "%s %" PRId64,
                     hash_text(exchange->arena, exchange->first_prompt), exchange->turn);
    size_t *attempt = map_get(self->attempts, key);
    if (!attempt)
        map_put(self->attempts, key, attempt = arena_alloc(self->arena, sizeof *attempt));
    else if (*attempt + 1 < json_count(reply))
        ++*attempt;
    return json_at(reply, *attempt);
}

static void add_pause(exchange_t *exchange, response_t *response, int64_t delay_ms,
                      const char *file)
{
    if (delay_ms > 0 || file)
        *LIST_PUSH(exchange->arena, &response->pauses) =
            (pause_t){response->body.size, delay_ms, arena_strdup(exchange->arena, file)};
}

static void say(const api_t *api, exchange_t *exchange, json_object *piece)
{
    if (!json_is(piece, json_type_string))
        return;
    api->say(exchange, piece);
    exchange->piece_count++;
}

static void stream_text(const api_t *api, exchange_t *exchange, json_object *reply,
                        response_t *response)
{
    say(api, exchange, json_is(reply, json_type_string) ? reply : json_get(reply, "text"));
    json_object *chunks = json_get(reply, "chunks");
    for (int64_t round = 0; round < json_int(reply, "repeat", 1); round++) {
        for (size_t i = 0; i < json_count(chunks); i++) {
            json_object *chunk = json_at(chunks, i);
            add_pause(exchange, response, exchange->piece_count ? json_int(reply, "delay", 0) : 0,
                      json_str(chunk, "wait"));
            say(api, exchange, chunk);
        }
    }
    if (exchange->piece_count && api->said)
        api->said(exchange);
}

static void call(const api_t *api, exchange_t *exchange, const char *id, const char *name,
                 const char *arguments)
{
    if (!id)
        id = arena_printf(exchange->arena, "call_%" PRId64 "_%" PRId64, exchange->turn,
                          exchange->call_count);
    api->call(exchange, id, name, arguments);
    exchange->call_count++;
}

static void stream_calls(const api_t *api, exchange_t *exchange, json_object *reply)
{
    if (json_str(reply, "bash")) {
        buf_t input = {0};
        json_format(&input, "{'command':%s}", json_str(reply, "bash"));
        call(api, exchange, NULL, "bash", buf_finish(&input, exchange->arena));
    }
    json_object *calls = json_get(reply, "calls");
    for (size_t i = 0; i < json_count(calls); i++) {
        json_object *one = json_at(calls, i);
        json_object *input = json_get(one, "input");
        const char *arguments = json_str(one, "input");
        if (!arguments)
            arguments = input ? json_text(exchange->arena, input) : "{}";
        call(api, exchange, json_str(one, "id"), json_str(one, "name"), arguments);
    }
}

static void stream(const api_t *api, exchange_t *exchange, json_object *reply, response_t *response)
{
    json_object *usage = json_get(reply, "usage");
    const ending_t ending = {
        .input = json_int(usage, "input", exchange->tokens ? exchange->tokens : 10),
        .cached = json_int(usage, "cached", 0),
        .output = json_int(usage, "output", 1),
        .reason = json_str(reply, "reason"),
        .refusal = json_str(reply, "refusal"),
        .policy = json_str(reply, "policy"),
    };
    exchange->out = &response->body;
    api->begin(exchange, &ending);
    if (json_str(reply, "thinking"))
        api->think(exchange, json_str(reply, "thinking"));
    stream_text(api, exchange, reply, response);
    stream_calls(api, exchange, reply);
    if (!json_flag(reply, "cut") && !json_flag(reply, "hang"))
        api->end(exchange, &ending);
    buf_free(&exchange->text);
    buf_free(&exchange->parts);
}

static void put_raw(buf_t *out, json_object *raw)
{
    if (json_is(raw, json_type_string))
        buf_add(out, json_object_get_string(raw), (size_t)json_object_get_string_len(raw));
    else if (json_is(raw, json_type_int))
        buf_putc(out, (char)json_object_get_int(raw));
    for (size_t i = 0; i < json_count(raw); i++)
        put_raw(out, json_at(raw, i));
}

static void put_headers(response_t *response, json_object *headers)
{
    if (json_is(headers, json_type_object)) {
        json_object_object_foreach (headers, name, value)
            buf_printf(&response->headers, "%s: %s\r\n", name, json_object_get_string(value));
    }
    if (!strcasestr(buf_text(&response->headers), "content-type:"))
        buf_printf(&response->headers, "content-type: %s\r\n",
                   response->status < 300 ? "text/event-stream" : "application/json");
}

static void end_early(response_t *response, json_object *reply, const char *key, then_t then)
{
    int64_t size = json_int(reply, key, -1);
    if (size >= 0 && (size_t)size < response->body.size)
        buf_truncate(&response->body, (size_t)size);
    if (size >= 0 || json_flag(reply, key))
        response->then = then;
}

static void put_error(buf_t *out, const char *type, const char *code, const char *message)
{
    json_format(out, "{'type':'error','error':{'type':%s,'code':%s,'message':%s}}", type, code,
                message);
}

void script_respond(script_t *self, const api_t *api, exchange_t *exchange, response_t *response)
{
    json_object *reply = exchange->has_lost_prompt
                             ? json_parse_object(exchange->arena, "{\"text\":\"How can I help?\"}")
                             : choose_reply(self, exchange);
    if (!reply)
        reply = json_parse_object(exchange->arena, "{\"text\":\"done\"}");
    response->status = json_int(reply, "status", 200);
    put_headers(response, json_get(reply, "headers"));
    add_pause(exchange, response, 0, json_str(reply, "wait"));

    const char *type = json_str(reply, "type");
    const char *message = json_str(reply, "text");
    if (json_get(reply, "raw"))
        put_raw(&response->body, json_get(reply, "raw"));
    else if (response->status >= 300)
        put_error(&response->body, type ? type : "api_error", json_str(reply, "code"),
                  message ? message : "a scripted error");
    else
        stream(api, exchange, reply, response);

    response->split = (size_t)json_int(reply, "split", 0);
    end_early(response, reply, "cut", THEN_CUT);
    end_early(response, reply, "hang", THEN_HANG);
}

void script_refuse(response_t *response, int64_t status, const char *message)
{
    response->status = status;
    put_headers(response, NULL);
    put_error(&response->body, status == 401 ? "authentication_error" : "invalid_request_error",
              NULL, message);
}
