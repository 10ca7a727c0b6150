/* mock-model SCRIPT [JOURNAL [PORT]]: a scripted stand-in for a model, for the demo and the tests.
 *
 * It serves Chat Completions, Messages and Responses on loopback, prints its URL, and dies with its
 * parent. It takes any key, and needs none under the path /keyless. Each request adds a line to the
 * journal, {"path", "connection", "headers", "body", "refusal"}, before it is answered, and so does
 * a client that hangs up on a reply: {"abandoned": true}. The "refusal" is for a fault that no
 * server would take, and not for one that the script asks for. A GET is left out. */
#include "proto/base/number.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "tools/mock-model/quirks.h"
#include "tools/mock-model/script.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    script_t script;
    int journal;
    char *model; /* of the latest request */
} mock_t;

static const api_t *route(const request_t *request)
{
    static const api_t *const apis[] = {&api_chat, &api_messages, &api_responses, NULL};
    for (size_t i = 0; apis[i]; i++)
        if (text_equal(request->method, "POST") && text_ends(request->path, apis[i]->path))
            return apis[i];
    return NULL;
}

static bool has_key(const api_t *api, const request_t *request)
{
    const char *value = json_str(request->headers, api->key_header);
    const char *scheme = text_equal(api->key_header, "authorization") ? "Bearer " : "";
    return value && text_starts(value, scheme) && !text_is_blank(value + strlen(scheme));
}

static int check_body(const api_t *api, const request_t *request, exchange_t *exchange, err_t *err)
{
    if (api->version_header && !json_str(request->headers, api->version_header))
        return err_set(err, "the header %s is required", api->version_header);
    if (!text_is_valid(request->body.data, request->body.size) || !exchange->body)
        return err_set(err, "the body is not JSON in UTF-8");
    if (text_is_blank(json_str(exchange->body, "model")))
        return err_set(err, "model is required");
    if (!json_flag(exchange->body, "stream"))
        return err_set(err, "this scripted model only streams");
    if (api->check(exchange, err) != 0 || api_check_answered(exchange, err) != 0)
        return -1;
    return exchange->first_prompt ? 0 : err_set(err, "there is no user message");
}

/* Validates a request as the real API would. Returns the HTTP status of a refusal, or 0. */
static int64_t validate(const api_t *api, const request_t *request, exchange_t *exchange,
                        err_t *err)
{
    if (!api) {
        err_set(err, "no route for %s %s", request->method, request->path);
        return 404;
    }
    if (!has_key(api, request) && !text_starts(request->path, "/keyless/")) {
        err_set(err, "no API key was given");
        return 401;
    }
    return check_body(api, request, exchange, err) == 0 ? 0 : 400;
}

static void record(const mock_t *self, const char *line)
{
    if (file_write_fd(self->journal, line, strlen(line)) != 0)
        perror("mock-model: cannot write the journal");
}

static void describe(mock_t *self, const request_t *request, response_t *response)
{
    err_t err;
    if (script_refresh(&self->script, &err) != 0)
        script_refuse(response, 400, err.text);
    else if (!quirks_describe(json_get(self->script.root, SERVER_KEY), request->path, self->model,
                              &response->body))
        script_refuse(response, 404, "there is no such page");
    else
        response->status = 200;
}

static void answer(mock_t *self, const api_t *api, exchange_t *exchange, response_t *response)
{
    mem_assign(&self->model, json_str(exchange->body, "model"));
    response->status =
        quirks_refuse(json_get(self->script.root, SERVER_KEY), exchange, &response->body);
    if (response->status)
        buf_puts(&response->headers, "content-type: application/json\r\n");
    else
        script_respond(&self->script, api, exchange, response);
}

static void respond(void *context, const request_t *request, response_t *response)
{
    mock_t *self = context;
    if (text_equal(request->method, "GET")) {
        describe(self, request, response);
        return;
    }
    exchange_t exchange = {.arena = request->arena};
    err_t err;
    json_parse(request->arena, request->body.data, request->body.size, &exchange.body, &err);
    /* Record the body before the checks, which take the cache marks out of it. */
    buf_t line = {0};
    json_format(&line, "{'path':%s,'connection':%i,'headers':%o,'body':%o", request->path,
                request->connection, request->headers, exchange.body);

    const api_t *api = route(request);
    int64_t refusal = validate(api, request, &exchange, &err);
    if (!refusal && script_refresh(&self->script, &err) != 0)
        refusal = 400;
    json_format(&line, ",'refusal':%s}\n", refusal ? err.text : NULL);
    record(self, buf_finish(&line, request->arena));
    if (refusal)
        script_refuse(response, refusal, err.text);
    else
        answer(self, api, &exchange, response);
}

static void abandoned(void *context)
{
    record(context, "{\"abandoned\":true}\n");
}

int main(int argc, char **argv)
{
    int64_t port = 0;
    if (argc < 2 || argc > 4 || *argv[1] == '-' ||
        (argc == 4 && !number_parse(argv[3], 1, UINT16_MAX, &port))) {
        fputs("usage: mock-model SCRIPT [JOURNAL [PORT]]\n"
              "Serves scripted replies in place of a model, and prints its URL.\n",
              stderr);
        return 2;
    }
    static mock_t self;
    const char *journal = argc > 2 ? argv[2] : "/dev/null";
    self.script.path = argv[1];
    self.journal = open(journal, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    err_t err;
    if (self.journal < 0)
        err_errno(&err, "cannot write %s", journal);
    else if (script_refresh(&self.script, &err) == 0)
        server_run(&(service_t){respond, abandoned, &self}, (uint16_t)port, &err);
    fprintf(stderr, "mock-model: %s\n", err.text);
    return 1;
}
