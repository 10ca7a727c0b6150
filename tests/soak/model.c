#include "tests/soak/model.h"

#include "tools/mock-model/script.h"

#include <stdio.h>
#include <stdlib.h>

/* Also sets the exchange's turn to the number of replies since. */
static json_object *latest_script(exchange_t *exchange)
{
    json_object *messages = json_get(exchange->body, "messages"), *script = NULL;
    for (size_t i = 0; i < json_count(messages); i++) {
        json_object *message = json_at(messages, i);
        exchange->turn += api_member_is(message, "role", "assistant");
        if (!api_member_is(message, "role", "user"))
            continue;
        const char *text = api_text(exchange, json_get(message, "content"));
        while ((text = strstr(text, MODEL_SCRIPT))) {
            text += strlen(MODEL_SCRIPT);
            size_t size = strcspn(text, "\n");
            json_parse(exchange->arena, text, size, &script, &(err_t){0});
            exchange->turn = 0;
            text += size;
        }
    }
    return script;
}

static void respond(void *context, const request_t *request, response_t *response)
{
    (void)context;
    exchange_t exchange = {.arena = request->arena};
    err_t err;
    if (json_parse(request->arena, request->body.data, request->body.size, &exchange.body, &err) ||
        api_chat.check(&exchange, &err) || api_check_answered(&exchange, &err)) {
        script_refuse(response, 400, err.text);
        return;
    }
    script_t script = {.root = latest_script(&exchange)};
    script_respond(&script, &api_chat, &exchange, response);
}

int model_main(void)
{
    err_t err;
    server_run(&(service_t){.respond = respond}, 0, &err);
    fprintf(stderr, "soak: %s\n", err.text);
    return EXIT_FAILURE;
}
