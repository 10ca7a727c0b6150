/* The two transports of the scripted server. answer.h says what it can do. */
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "tests/mcp-server/answer.h"
#include "tools/mock-model/server.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { NOISE_SIZE = 300 * 1000, TICK_MS = 20 };

static mock_t mock;

static void record(const jsonrpc_t *message, const char *verb, json_object *headers)
{
    mock_record(
        &mock, "{'type':%s,'id':%j,'params':%o,'result':%o,'code':%i,'headers':%o,'pid':%i}",
        verb              ? verb
        : message->method ? message->method
                          : "response",
        message->id, message->params, message->result, message->code, headers, (int64_t)getpid());
    if (!verb && message->kind == JSONRPC_RESPONSE)
        close(creat("answered", 0600));
}

static json_object *arguments_of(const jsonrpc_t *request)
{
    return json_get(request->params, "arguments");
}

static void put_question(buf_t *out, const jsonrpc_t *request)
{
    const char *method = json_str(arguments_of(request), "ask");
    json_object *params = json_get(arguments_of(request), "params");
    if (method)
        json_format(out, "{'jsonrpc':'2.0','id':'mine','method':%s,'params':%j}\n", method,
                    params ? json_object_to_json_string(params) : "{}");
}

/* Stdio. */

static void say(buf_t *out)
{
    file_write_fd(STDOUT_FILENO, buf_text(out), out->size);
    buf_free(out);
}

/* False while it has to wait. */
static bool try_to_answer(const jsonrpc_t *request, arena_t *arena)
{
    const char *file = json_str(arguments_of(request), "wait");
    bool waits = file && !file_exists(file);
    buf_t out = {0};
    if (unlink("retract") == 0)
        jsonrpc_put_notification(&out, "notifications/cancelled", "{'requestId':'mine'}");
    if (!waits)
        mock_answer(&mock, request, &out, arena);
    else if (json_flag(arguments_of(request), "progress"))
        jsonrpc_put_notification(&out, "notifications/progress",
                                 "{'progressToken':%o,'progress':1}",
                                 json_get(json_get(request->params, "_meta"), "progressToken"));
    say(&out);
    return !waits;
}

static void make_noise(void)
{
    puts("starting...");
    fflush(stdout);
    fprintf(stderr, "%*s\n", NOISE_SIZE, "noise");
}

static void serve_stdio(arena_t *arena)
{
    jsonrpc_reader_t reader = {0};
    jsonrpc_t waiting = {0};
    for (;;) {
        if (waiting.method && try_to_answer(&waiting, arena))
            waiting.method = NULL;
        if (!poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, waiting.method ? TICK_MS : -1))
            continue;
        char block[4 * KIB];
        ssize_t size = read(STDIN_FILENO, block, sizeof block);
        if (size <= 0)
            break;
        jsonrpc_t message;
        for (bytes_t input = {block, (size_t)size};
             jsonrpc_next(&reader, &input, &message, arena);) {
            record(&message, NULL, NULL);
            if (message.kind != JSONRPC_REQUEST || str_list_has(&mock.traits, "mute"))
                continue;
            buf_t question = {0};
            put_question(&question, &message);
            say(&question);
            if (!try_to_answer(&message, arena))
                waiting = message;
        }
    }
    jsonrpc_reader_free(&reader);
    mock_record(&mock, "{'type':'end'}");
}

/* HTTP. */

static int64_t session;
static buf_t last_question, last_answer; /* for a stream that is resumed */
static char *last_wait;

static void stream_question(response_t *response)
{
    if (last_question.size)
        buf_printf(&response->body, "data: %s\n", buf_text(&last_question));
}

static void stream_answer(const request_t *request, response_t *response)
{
    buf_puts(&response->headers, "Content-Type: text/event-stream\r\n");
    if (last_wait)
        *LIST_PUSH(request->arena, &response->pauses) =
            (pause_t){response->body.size, .file = arena_strdup(request->arena, last_wait)};
    buf_printf(&response->body, "data: %s\n", buf_text(&last_answer));
}

static void stream_pushed(const request_t *request, response_t *response)
{
    bytes_t message;
    bool has_any = file_read(request->arena, "pushed", MIB, &message, &(err_t){0}) == 0;
    response->status = has_any ? 200 : 405;
    if (!has_any)
        return;
    buf_puts(&response->headers, "Content-Type: text/event-stream\r\n");
    buf_puts(&response->body, ":\n\n");
    *LIST_PUSH(request->arena, &response->pauses) = (pause_t){response->body.size, .file = "push"};
    buf_printf(&response->body, "data: %s\n\n", message.data);
    response->then = THEN_HANG;
}

static void stream_call(const request_t *request, const jsonrpc_t *call, response_t *response)
{
    json_object *arguments = arguments_of(call);
    buf_puts(&response->body, json_flag(arguments, "resumable") ? "id: e1\ndata:\n\n" : ":\n\n");
    buf_truncate(&last_question, 0);
    put_question(&last_question, call);
    stream_question(response);
    size_t size = response->body.size;
    buf_truncate(&last_answer, 0);
    mock_answer(&mock, call, &last_answer, request->arena);
    mem_assign(&last_wait, json_str(arguments, "wait"));
    stream_answer(request, response);
    if (json_flag(arguments, "cut")) {
        buf_truncate(&response->body, size);
        response->then = THEN_CUT;
    }
}

static void respond(void *context, const request_t *request, response_t *response)
{
    (void)context;
    jsonrpc_t message = jsonrpc_parse(request->body.size ? request->body.data : "",
                                      request->body.size, request->arena);
    bool is_post = text_equal(request->method, "POST");
    bool greets = text_equal(message.method, "initialize");
    bool modern = str_list_has(&mock.traits, "modern");
    session += greets + (unlink("expire") == 0);
    const char *token = arena_printf(request->arena, "s%d", (int)session);
    if (!modern && !greets && !text_equal(json_str(request->headers, "mcp-session-id"), token)) {
        response->status = 404;
        return;
    }
    if (text_equal(request->method, "GET") && !json_str(request->headers, "last-event-id")) {
        stream_pushed(request, response);
        return;
    }
    record(&message, is_post ? NULL : request->method, request->headers);
    response->status = 200;
    if (greets && !modern)
        buf_printf(&response->headers, "Mcp-Session-Id: %s\r\n", token);
    if (text_equal(request->method, "GET")) {
        stream_question(response);
        stream_answer(request, response);
    } else if (message.kind != JSONRPC_REQUEST) {
        response->status = 202;
    } else if (text_equal(message.method, "tools/call")) {
        stream_call(request, &message, response);
    } else {
        buf_puts(&response->headers, "Content-Type: application/json\r\n");
        mock_answer(&mock, &message, &response->body, request->arena);
    }
}

static void on_abandoned(void *context)
{
    (void)context;
    mock_record(&mock, "{'type':'hung up'}");
}

int main(int argc, char **argv)
{
    arena_t *arena = arena_new();
    const char *cwd = arena_adopt(arena, get_current_dir_name(), free);
    if (argc < 3 || chdir(argv[1]) != 0)
        return EXIT_FAILURE;
    mock.name = argv[2];
    for (int i = 3; i < argc; i++)
        *LIST_PUSH(arena, &mock.traits) = argv[i];
    bool stubborn = str_list_has(&mock.traits, "stubborn");
    if (stubborn)
        signal(SIGTERM, SIG_IGN);
    mock_record(&mock, "{'type':'start','pid':%i,'cwd':%s}", (int64_t)getpid(), cwd);
    if (str_list_has(&mock.traits, "noisy"))
        make_noise();

    err_t err;
    if (str_list_has(&mock.traits, "http"))
        server_run(&(service_t){respond, on_abandoned, NULL}, 0, &err);
    else
        serve_stdio(arena);
    if (stubborn)
        pause();
    arena_destroy(&arena);
    return EXIT_SUCCESS;
}
