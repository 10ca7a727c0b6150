#include "tests/bench/model.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "tools/mock-model/api.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { CONTEXT_TOKENS = 32768, TOKEN_EVERY_MS = SECOND_MS / MODEL_TOKENS_PER_S };

static const struct {
    const char *model;
    const char *tool;
    const char *input;
} models[] = {
    {MODEL_SAYS, NULL, NULL},
    {MODEL_STREAMS, NULL, NULL},
    {MODEL_RUNS, "bash", "{\"command\":\"true\"}"},
    {MODEL_WRITES, "write", "{\"path\":\"" MODEL_WRITTEN_FILE "\",\"content\":\"text\"}"},
    {MODEL_READS, "read", "{\"path\":\"" MODEL_READ_FILE "\"}"},
    {MODEL_ASKS, "ask", "{\"question\":\"Which one?\"}"},
};

static json_object *sentence, *options;

int64_t model_now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

double model_token_age_ms(const char *token)
{
    char digits[MODEL_TOKEN_SIZE + 1] = {0};
    memcpy(digits, token, MODEL_TOKEN_SIZE);
    return (double)((uint32_t)model_now_us() - (uint32_t)strtoul(digits, NULL, 16)) / 1000;
}

/* The event is encoded once, and each call only writes the time into it. */
static void drip(buf_t *out)
{
    static const char blank[MODEL_TOKEN_SIZE + 1] = "????????";
    static buf_t event;
    static char *stamp;
    if (!stamp) {
        json_object *token = json_object_new_string(blank);
        api_chat.say(&(exchange_t){.out = &event}, token);
        json_object_put(token);
        stamp = strstr(event.data, blank);
    }
    int64_t now_us = model_now_us();
    for (int at = MODEL_TOKEN_SIZE; at-- > 0; now_us >>= 4)
        stamp[at] = "0123456789abcdef"[now_us & 0xf];
    buf_add(out, event.data, event.size);
}

/* Whether the last message is a user's prompt. A result is not, nor are its images, nor is a
 * request for a summary, which starts with a tag. */
static bool ends_in_prompt(bytes_t body)
{
    static const char prompt[] = "{\"role\":\"user\",\"content\":\"";
    for (const char *at = body.data + body.size;
         (at = memrchr(body.data, '{', (size_t)(at - body.data)));)
        if (text_starts(at, "{\"role\":"))
            return text_starts(at, prompt) && at[strlen(prompt)] != '<';
    return false;
}

static void respond(void *context, const request_t *request, response_t *response)
{
    (void)context;
    size_t i = 0;
    while (i + 1 < ARRAY_COUNT(models) && !text_starts(request->path + 1, models[i].model))
        i++;
    response->status = 200;
    exchange_t exchange = {.body = options, .out = &response->body};
    ending_t ending = {.input = (int64_t)request->body.size / 4, .output = 10};
    api_chat.begin(&exchange, &ending);
    if (text_equal(models[i].model, MODEL_STREAMS)) {
        response->drip = drip;
        response->drip_ms = TOKEN_EVERY_MS;
        return;
    }
    if (models[i].tool && ends_in_prompt(request->body)) {
        api_chat.call(&exchange, arena_printf(request->arena, "call_%" PRId64, model_now_us()),
                      models[i].tool, models[i].input);
        exchange.call_count++;
    } else {
        api_chat.say(&exchange, sentence);
    }
    api_chat.end(&exchange, &ending);
}

int model_main(void)
{
    arena_t *arena = arena_new();
    options = json_parse_object(arena, "{\"stream_options\":{\"include_usage\":true}}");
    sentence =
        json_object_new_string("That is done, and all of the tests pass as they did before.");

    err_t err;
    server_run(&(service_t){.respond = respond}, 0, &err);
    fprintf(stderr, "bench: %s\n", err.text);
    return EXIT_FAILURE;
}

void model_put_config(buf_t *json, const char *url)
{
    arena_t *arena = arena_new();
    json_format(json, "'models':{%s:{'context':%i}},'providers':{", MODEL_SAYS,
                (int64_t)CONTEXT_TOKENS);
    for (size_t i = 0; i < ARRAY_COUNT(models); i++) {
        const char *model = models[i].model;
        json_put_key(json, arena_copy(arena, model, strcspn(model, "/")));
        json_format(json, "{'api':'openai-chat','base_url':%s}",
                    arena_printf(arena, "%s/%s/v1", url, model));
    }
    buf_putc(json, '}');
    arena_destroy(&arena);
}
