#include "tests/bench/compare/step_model.h"

#include "proto/base/text.h"
#include "tests/bench/compare/project.h"
#include "tests/bench/model.h"
#include "tools/mock-model/api.h"

#include <pthread.h>
#include <stdlib.h>

enum { PIECE_COUNT = 60 }; /* of text before each call */

typedef struct {
    arena_t *arena;
    const subject_t *subject; /* NULL between jobs */
    int step_count;
    timed_request_list_t requests;
} plan_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static plan_t plan;
static int listener;

static double now_ms(void)
{
    return (double)model_now_us() / 1000;
}

static int last_step(bytes_t body)
{
    for (const char *at = body.data + body.size;
         (at = memrchr(body.data, *CHAPTER_END, (size_t)(at - body.data)));)
        if (text_starts(at, CHAPTER_END))
            return (int)strtol(at + strlen(CHAPTER_END), NULL, 10);
    return 0;
}

static void say(const api_t *api, exchange_t *exchange, const char *text, int count)
{
    json_object *piece = json_object_new_string(text);
    for (; exchange->piece_count < count; exchange->piece_count++)
        api->say(exchange, piece);
    json_object_put(piece);
    if (api->said)
        api->said(exchange);
}

static void call(const api_t *api, exchange_t *exchange, int step)
{
    const subject_t *subject = plan.subject;
    buf_t input = {0};
    json_format(&input, "{%s:%s}", subject->argument,
                arena_printf(exchange->arena, "cat " CHAPTER_PATH, step));
    api->call(exchange, arena_printf(exchange->arena, "call_%zu", plan.requests.count),
              subject->tool, buf_finish(&input, exchange->arena));
    exchange->call_count++;
}

static void answer(const api_t *api, const request_t *request, response_t *response,
                   double asked_ms)
{
    arena_t *arena = request->arena;
    bytes_t body = request->body;
    /* A request that does not offer the tool, as for a title, is no step. */
    const char *offer = arena_printf(arena, "\"name\":\"%s\"", plan.subject->tool);
    bool is_step = memmem(body.data, body.size, offer, strlen(offer));
    int step = last_step(body);
    bool is_last = !is_step || step >= plan.step_count;

    exchange_t exchange = {
        .arena = arena,
        .body = json_parse_object(arena, "{\"stream_options\":{\"include_usage\":true}}"),
        .turn = step,
        .out = &response->body,
    };
    const ending_t ending = {.input = 10, .output = 1}; /* so few that no subject compacts */
    response->status = 200;
    buf_puts(&response->headers, "content-type: text/event-stream\r\n");
    api->begin(&exchange, &ending);
    if (is_last) {
        say(api, &exchange, LAST_WORDS, 1);
    } else {
        say(api, &exchange, "Next. ", PIECE_COUNT);
        call(api, &exchange, step + 1);
    }
    api->end(&exchange, &ending);
    buf_free(&exchange.text);
    buf_free(&exchange.parts);

    if (!is_step)
        return;
    body.data = is_last ? arena_copy(plan.arena, body.data, body.size) : NULL;
    *LIST_PUSH(plan.arena, &plan.requests) = (timed_request_t){step, asked_ms, now_ms(), body};
}

static void respond(void *context, const request_t *request, response_t *response)
{
    (void)context;
    double asked_ms = now_ms();
    const char *path = arena_copy(request->arena, request->path, strcspn(request->path, "?"));
    pthread_mutex_lock(&lock);
    response->status = 404;
    static const api_t *const apis[] = {&api_chat, &api_messages, &api_responses, NULL};
    for (const api_t *const *api = apis; *api; api++)
        if (plan.subject && text_ends(path, (*api)->path))
            answer(*api, request, response, asked_ms);
    pthread_mutex_unlock(&lock);
}

static void *serve(void *context)
{
    (void)context;
    server_serve(&(service_t){.respond = respond}, listener);
}

int step_model_start(uint16_t *port, err_t *err)
{
    if ((listener = server_listen(port, err)) < 0)
        return -1;
    pthread_t thread;
    if (pthread_create(&thread, NULL, serve, NULL) != 0)
        return err_set(err, "cannot start the model's thread");
    pthread_detach(thread);
    return 0;
}

void step_model_begin(arena_t *arena, const subject_t *subject, int step_count)
{
    pthread_mutex_lock(&lock);
    plan = (plan_t){.arena = arena, .subject = subject, .step_count = step_count};
    pthread_mutex_unlock(&lock);
}

timed_request_list_t step_model_end(void)
{
    pthread_mutex_lock(&lock);
    timed_request_list_t requests = plan.requests;
    plan = (plan_t){0};
    pthread_mutex_unlock(&lock);
    return requests;
}
