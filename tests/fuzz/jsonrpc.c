/* JSON-RPC, and with it our reading and writing of JSON. The input is what a peer sends. */
#include "proto/net/jsonrpc.h"
#include "proto/base/text.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

/* What we write is read again as what it was. */
static const char *rewritten(arena_t *arena, json_object *value)
{
    if (!value)
        return "null";
    const char *text = json_text(arena, value);
    const char *again = json_text(arena, promise_json_line(arena, text));
    PROMISE(text_equal(text, again), "%s becomes %s", text, again);
    return text;
}

/* Whatever came, the answer to it is a response with its id. */
static void promise_answerable(arena_t *arena, const jsonrpc_t *message)
{
    buf_t out = {0};
    jsonrpc_put_error(&out, message->id, message->code, message->error ? message->error : "no");
    bytes_t line = buf_finish_bytes(&out, arena);
    jsonrpc_t answer = jsonrpc_parse(line.data, line.size, arena);
    PROMISE(answer.kind == JSONRPC_RESPONSE && text_equal(answer.id, message->id) &&
                answer.code == message->code,
            "%s", line.data);
}

static void describe(buf_t *out, const jsonrpc_t *message, arena_t *arena)
{
    bool is_call = message->kind == JSONRPC_REQUEST || message->kind == JSONRPC_NOTIFICATION;
    if (message->kind != JSONRPC_RESPONSE || message->error)
        promise_text(is_call ? message->method : message->error);
    promise_answerable(arena, message);
    json_format(out, "%i %j %s %j %j %s %i %j\n", (int64_t)message->kind, message->id,
                message->method, rewritten(arena, message->params),
                rewritten(arena, message->result), message->error, message->code,
                rewritten(arena, message->data));
}

static const char *read_all(arena_t *arena, bytes_t input, bool in_pieces)
{
    jsonrpc_reader_t reader = {0};
    buf_t heard = {0};
    while (input.size) {
        bytes_t piece = take_piece(&input, in_pieces);
        for (jsonrpc_t message; jsonrpc_next(&reader, &piece, &message, arena);)
            describe(&heard, &message, arena);
    }
    jsonrpc_reader_free(&reader);
    return buf_finish(&heard, arena);
}

static void run(arena_t *arena, bytes_t input)
{
    const char *whole = read_all(arena, input, false);
    const char *split = read_all(arena, input, true);
    PROMISE(text_equal(whole, split), "whole:\n%sin pieces:\n%s", whole, split);

    json_object *value;
    if (json_parse_loose(arena, input.data, input.size, &value, &(err_t){0}) != 0)
        return;
    rewritten(arena, value);
    json_repeated_keys(arena, arena_copy(arena, input.data, input.size));
    const char *text = json_text(arena, value);
    PROMISE(strstr(text, "\uFFFD") || !json_repeated_keys(arena, text).count, "%s", text);
}

const target_t target_jsonrpc = {"jsonrpc", run, NULL};
