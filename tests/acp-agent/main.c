/* acp-agent RECORD TRAITS: an agent of the Agent Client Protocol that does as it is told. It adds
 * to the record a line of type "start", and one for each message that it gets. TRAITS is JSON:
 *
 *   offers    its `agentCapabilities`; a load replays "REPLAYED"
 *   METHOD    steps to take before that is answered, in place of any in a prompt
 *   deaf      it ignores session/cancel, SIGTERM and the end of its input
 *
 * A prompt that is a JSON array is a list of steps; to any other it says "heard PROMPT". A step
 * has:
 *
 *   say, update   a chunk of text, `times` over; any update
 *   print, log    a line for stdout; for stderr
 *   ask           a permission for the call with this id and title, which is also the request's id
 *   answers       waits until that many requests have had their replies
 *   wait          until this file exists
 *   write         makes this file
 *   result, fail  the response's result; the code of its error
 *   exit, die     exits with this status; by this signal */
#include "proto/base/text.h"
#include "proto/net/jsonrpc.h"
#include "proto/os/file.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LOOK_EVERY_MS = 10 };

#define CONVERSATION "the-conversation"

static arena_t *arena;
static json_object *traits;
static int record;
static buf_t out;

/* The request that it is working on. */
static struct {
    jsonrpc_t request;
    json_object *steps;
    size_t next;
    int64_t answer_count;
    json_object *result;
    bool cancelled;
} job;

static void flush_to(int fd)
{
    if (file_write_fd(fd, out.data, out.size) != 0 && !json_flag(traits, "deaf"))
        exit(EXIT_FAILURE);
    buf_truncate(&out, 0);
}

static void say(const char *text)
{
    jsonrpc_put_notification(
        &out, "session/update",
        "{'sessionId':'" CONVERSATION
        "','update':{'sessionUpdate':'agent_message_chunk','content':{'type':'text','text':%s}}}",
        text);
}

static void ask(const char *call)
{
    json_format(&out,
                "{'jsonrpc':'2.0','id':%s,'method':'session/"
                "request_permission','params':{'sessionId':'" CONVERSATION
                "','toolCall':{'toolCallId':%s,'title':%s},'options':["
                "{'optionId':'never','name':'Never','kind':'reject_always'},"
                "{'optionId':'no','name':'No','kind':'reject_once'},"
                "{'optionId':'ever','name':'Always','kind':'allow_always'},"
                "{'optionId':'yes','name':'Yes','kind':'allow_once'}]}}\n",
                call, call, call);
}

/* False if it has to wait. */
static bool take(json_object *step)
{
    if ((json_str(step, "wait") && !file_exists(json_str(step, "wait"))) ||
        job.answer_count < json_int(step, "answers", 0))
        return false;
    for (int64_t i = 0; json_str(step, "say") && i < json_int(step, "times", 1); i++) {
        say(json_str(step, "say"));
        flush_to(STDOUT_FILENO);
    }
    if (json_get(step, "update"))
        jsonrpc_put_notification(&out, "session/update",
                                 "{'sessionId':'" CONVERSATION "','update':%o}",
                                 json_get(step, "update"));
    if (json_str(step, "print"))
        buf_printf(&out, "%s\n", json_str(step, "print"));
    if (json_str(step, "log"))
        fprintf(stderr, "%s\n", json_str(step, "log"));
    if (json_str(step, "write"))
        file_save(json_str(step, "write"), (bytes_t){"x\n", 2}, &(err_t){0});
    if (json_str(step, "ask"))
        ask(json_str(step, "ask"));
    if (json_get(step, "result"))
        job.result = json_get(step, "result");
    if (json_get(step, "fail")) {
        jsonrpc_put_error(&out, job.request.id, json_int(step, "fail", 0), "it went wrong");
        job.request.id = NULL;
    }
    flush_to(STDOUT_FILENO);
    if (json_get(step, "exit"))
        _exit((int)json_int(step, "exit", 0));
    if (json_get(step, "die"))
        raise((int)json_int(step, "die", 0));
    return true;
}

static void respond(void)
{
    const char *id = job.request.id;
    const char *method = job.request.method;
    if (text_equal(method, "session/load"))
        say("REPLAYED");
    if (job.result)
        jsonrpc_put_result(&out, id, "%o", job.result);
    else if (text_equal(method, "initialize"))
        jsonrpc_put_result(&out, id, "{'protocolVersion':1,'agentCapabilities':%o}",
                           json_get(traits, "offers"));
    else if (text_equal(method, "session/prompt"))
        jsonrpc_put_result(&out, id, "{'stopReason':%s}", job.cancelled ? "cancelled" : "end_turn");
    else
        jsonrpc_put_result(&out, id,
                           text_equal(method, "session/new") ? "{'sessionId':'" CONVERSATION "'}"
                                                             : "{}");
    job.request.id = NULL;
    flush_to(STDOUT_FILENO);
}

static void work(void)
{
    for (; job.request.id && !job.cancelled && job.next < json_count(job.steps); job.next++)
        if (!take(json_at(job.steps, job.next)))
            return;
    if (job.request.id)
        respond();
}

static void begin(const jsonrpc_t *request)
{
    const char *text = json_str(json_at(json_get(request->params, "prompt"), 0), "text");
    memset(&job, 0, sizeof job);
    job.request = *request;
    job.steps = json_get(traits, request->method);
    if (text && !job.steps &&
        (*text != '[' || json_parse(arena, text, strlen(text), &job.steps, &(err_t){0}) != 0))
        say(arena_printf(arena, "heard %s", text));
}

static void hear(const jsonrpc_t *message)
{
    json_format(&out, "{'type':%s,'id':%j,'params':%o,'result':%o,'code':%i,'overlaps':%b}\n",
                message->method ? message->method : "response", message->id, message->params,
                message->result, message->code, message->kind == JSONRPC_REQUEST && job.request.id);
    flush_to(record);
    job.answer_count += message->kind == JSONRPC_RESPONSE;
    job.cancelled |= text_equal(message->method, "session/cancel") && !json_flag(traits, "deaf");
    if (message->kind == JSONRPC_REQUEST)
        begin(message);
}

int main(int argc, char **argv)
{
    arena = arena_new();
    if (argc != 3)
        return EXIT_FAILURE;
    record = open(argv[1], O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    traits = json_parse_object(arena, argv[2]);
    bool is_deaf = json_flag(traits, "deaf");
    if (is_deaf)
        signal(SIGTERM, SIG_IGN);
    json_format(&out, "{'type':'start','pid':%i,'key':%s,'token':%s}\n", (int64_t)getpid(),
                getenv("OPENAI_API_KEY"), getenv("TOKEN"));
    flush_to(record);

    jsonrpc_reader_t reader = {0};
    for (struct pollfd input = {STDIN_FILENO, POLLIN, 0}; input.fd >= 0 || is_deaf; work()) {
        char block[16 * KIB];
        if (poll(&input, 1, LOOK_EVERY_MS) <= 0)
            continue;
        ssize_t size = read(input.fd, block, sizeof block);
        input.fd = size > 0 ? input.fd : -1;
        bytes_t news = {block, size > 0 ? (size_t)size : 0};
        for (jsonrpc_t message; jsonrpc_next(&reader, &news, &message, arena);)
            hear(&message);
    }
    jsonrpc_reader_free(&reader);
    return EXIT_SUCCESS;
}
