#include "tests/mcp-server/answer.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/wire/limits.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MODERN "2026-07-28"

enum { UNSUPPORTED_VERSION = -32022 };

void mock_record(const mock_t *self, const char *template, ...)
{
    buf_t line = {0};
    va_list args;
    va_start(args, template);
    json_vformat(&line, template, args);
    va_end(args);
    buf_putc(&line, '\n');
    buf_t path = {0};
    buf_printf(&path, "%s.jsonl", self->name);
    int fd = open(path.data, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    file_write_fd(fd, line.data, line.size);
    file_close(&fd);
    buf_free(&path);
    buf_free(&line);
}

static void list(const mock_t *self, const jsonrpc_t *request, buf_t *out, arena_t *arena)
{
    bytes_t pages;
    err_t err;
    const char *cursor = json_str(request->params, "cursor");
    if (file_read(arena, arena_printf(arena, "%s.tools", self->name), CONTENT_SIZE_MAX, &pages,
                  &err) == 0)
        jsonrpc_put_result(
            out, request->id, "%o",
            json_get(json_parse_object(arena, pages.data), cursor ? cursor : "first"));
    else
        jsonrpc_put_result(out, request->id,
                           "{'tools':[{'name':'echo','inputSchema':{'type':'object','properties':"
                           "{'text':{'type':'string','x-mcp-header':'Text'}}}}]}");
}

static void call(const mock_t *self, const jsonrpc_t *request, buf_t *out, arena_t *arena)
{
    json_object *arguments = json_get(request->params, "arguments");
    const char *state = json_str(arguments, "state");
    const char *answer = json_text(arena, json_get(arguments, "answer"));
    if (json_str(arguments, "exit")) {
        fprintf(stderr, "%s\n", json_str(arguments, "exit"));
        _exit(3);
    } else if (*answer == '{') {
        json_format(out, "{'jsonrpc':'2.0','id':%j,%j\n", request->id, answer + 1);
    } else if (json_get(arguments, "inputs") && !json_get(request->params, "inputResponses")) {
        jsonrpc_put_result(out, request->id,
                           "{'resultType':'input_required','inputRequests':%o,'requestState':%s}",
                           json_get(arguments, "inputs"), state);
    } else if (state && !text_equal(state, json_str(request->params, "requestState"))) {
        jsonrpc_put_result(out, request->id, "{'resultType':'input_required','requestState':%s}",
                           state);
    } else {
        const char *variable = json_str(arguments, "variable");
        const char *said = variable ? getenv(variable) : json_str(arguments, "text");
        buf_t text = {0};
        buf_printf(&text, "%s/%s says %s", self->name, json_str(request->params, "name"),
                   said ? said : "nothing");
        for (int64_t left = json_int(arguments, "padding", 0); left > 0; left--)
            buf_putc(&text, '.');
        jsonrpc_put_result(out, request->id, "{'content':[{'type':'text','text':%s}]}",
                           buf_finish(&text, arena));
    }
    if (json_str(arguments, "then"))
        json_format(out, "{'jsonrpc':'2.0','id':'then','method':%s}\n",
                    json_str(arguments, "then"));
}

/* The object in the file NAME.ENDING, or NULL. */
static json_object *scripted(const mock_t *self, const char *ending, arena_t *arena)
{
    bytes_t text;
    const char *path = ARENA_CONCAT(arena, self->name, ".", ending);
    return file_read(arena, path, CONTENT_SIZE_MAX, &text, &(err_t){0}) == 0
               ? json_parse_object(arena, text.data)
               : NULL;
}

static void list_prompts(const mock_t *self, const jsonrpc_t *request, buf_t *out, arena_t *arena)
{
    const char *cursor = json_str(request->params, "cursor");
    json_object *page = json_get(scripted(self, "prompts", arena), cursor ? cursor : "first");
    if (page)
        jsonrpc_put_result(out, request->id, "%o", page);
    else
        jsonrpc_put_error(out, request->id, JSONRPC_INTERNAL_ERROR, "no such page");
}

static void get_prompt(const mock_t *self, const jsonrpc_t *request, buf_t *out, arena_t *arena)
{
    json_object *arguments = json_get(request->params, "arguments");
    json_object *result = scripted(self, "prompt", arena);
    const char *state = json_str(arguments, "state");
    if (state && !text_equal(state, json_str(request->params, "requestState")))
        jsonrpc_put_result(out, request->id, "{'resultType':'input_required','requestState':%s}",
                           state);
    else if (result)
        jsonrpc_put_result(out, request->id, "%o", result);
    else
        jsonrpc_put_result(out, request->id,
                           "{'messages':[{'role':'user','content':{'type':'text','text':%s}}]}",
                           ARENA_CONCAT(arena, json_str(request->params, "name"), " with ",
                                        json_text(arena, arguments)));
}

void mock_answer(const mock_t *self, const jsonrpc_t *request, buf_t *out, arena_t *arena)
{
    bool modern = str_list_has(&self->traits, "modern");
    const char *version =
        json_str(json_get(request->params, "_meta"), "io.modelcontextprotocol/protocolVersion");
    if (modern && !text_equal(version, MODERN))
        jsonrpc_put_error(out, request->id, UNSUPPORTED_VERSION, "only " MODERN " is spoken here");
    else if (text_equal(request->method, modern ? "server/discover" : "initialize"))
        jsonrpc_put_result(out, request->id, "{%j,'capabilities':{'tools':{}%j},'instructions':%s}",
                           modern ? "\"supportedVersions\":[\"" MODERN "\"]"
                                  : "\"protocolVersion\":\"2025-06-18\"",
                           scripted(self, "prompts", arena) ? ",\"prompts\":{}" : "",
                           getenv("INSTRUCTIONS"));
    else if (text_equal(request->method, "tools/list"))
        list(self, request, out, arena);
    else if (text_equal(request->method, "prompts/list"))
        list_prompts(self, request, out, arena);
    else if (text_equal(request->method, "prompts/get"))
        get_prompt(self, request, out, arena);
    else if (text_equal(request->method, "tools/call"))
        call(self, request, out, arena);
    else
        jsonrpc_put_error(out, request->id, JSONRPC_UNKNOWN_METHOD, "no such method");
}
