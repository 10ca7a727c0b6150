#include "tests/unit/model/scripted.h"

#include "proto/base/text.h"
#include "tests/support/pluck.h"
#include "tools/mock-model/script.h"

static const api_t *api_of(const char *url)
{
    if (strstr(url, api_chat.path))
        return &api_chat;
    return strstr(url, api_responses.path) ? &api_responses : &api_messages;
}

bytes_t scripted_answer(const char *url, const char *request, const char *reply)
{
    const api_t *api = api_of(url);
    cr_assert(text_is_valid(request, strlen(request)));
    exchange_t exchange = {.arena = test_arena(), .body = parse_json(request)};
    err_t err;
    cr_assert(api->check(&exchange, &err) == 0 && api_check_answered(&exchange, &err) == 0,
              "refused: %s in %.4000s", err.text, request);

    buf_t replies = {0};
    for (int64_t turn = 0; turn < exchange.turn; turn++)
        buf_puts(&replies, "null,");
    script_t script = {.root = parse_json(test_json("[%j%j]", buf_text(&replies), reply))};
    buf_free(&replies);
    response_t response = {0};
    script_respond(&script, api, &exchange, &response);
    buf_free(&response.headers);
    size_t size = response.body.size;
    return (bytes_t){buf_finish(&response.body, test_arena()), size};
}
