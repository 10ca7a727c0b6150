/* Stands in for proto/net/http.c, so that a target can answer the executor's request to a model. */
#include "actors/executor/model/attempt.h"
#include "proto/base/text.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

#define KEY "sk-fuzz-0123456789"

struct exchange {
    const exchange_ops_t *ops; /* NULL while there is none */
    void *context;
    int status;
    arena_t *arena;
    transcript_t *transcript;
    attempt_t *attempt;
    buf_t outcome;
};

static exchange_t current; /* there is one exchange at a time */
static arena_t *scratch;

exchange_t *exchange_start(http_t *http, const http_request_t *request, const exchange_ops_t *ops,
                           void *context)
{
    (void)http;
    bytes_t body =
        request->long_body ? rope_join(request->long_body, current.arena) : request->body;
    promise_json_line(current.arena, arena_copy(current.arena, body.data, body.size));
    current.ops = ops;
    current.context = context;
    return &current;
}

void exchange_destroy(exchange_t **self_p)
{
    current.ops = NULL;
    *self_p = NULL;
}

int exchange_status(const exchange_t *self)
{
    return self->status;
}

const char *exchange_header(const exchange_t *self, const char *name)
{
    (void)self, (void)name;
    return NULL;
}

static void on_progress(void *context)
{
    (void)context;
    promise_text(buf_text(attempt_text(current.attempt)));
    promise_text(buf_text(attempt_thought(current.attempt)));
}

static void log_event(event_t event)
{
    promise_round_trips(current.arena, &kind_event, &event);
    record_put_json(&current.outcome, &kind_event, &event);
    transcript_apply(current.transcript, &event);
}

static void log_reply(const event_list_t *events)
{
    log_event(
        (event_t){EVENT_THOUGHT, .text = {"m1", 0, buf_text(attempt_thought(current.attempt))}});
    log_event((event_t){EVENT_TEXT, .text = {"m1", 0, buf_text(attempt_text(current.attempt))}});
    LIST_EACH (event, events) {
        event_t named = *event;
        if (event == events->items) {
            PROMISE(event->type == EVENT_MESSAGE_ENDED && event->message_ended.cost.value >= 0,
                    "a reply costs %g", event->message_ended.cost.value);
            named.message_ended.message = "m1";
        } else {
            PROMISE(json_parse_object(current.arena, event->tool_called.input), "%s",
                    event->tool_called.input);
            promise_text(event->tool_called.name);
            named.tool_called.call = arena_printf(current.arena, "c%td", event - events->items);
        }
        log_event(named);
    }
}

static void on_end(void *context, const attempt_end_t *end)
{
    (void)context;
    if (!end->failure) {
        log_reply(&end->events);
        return;
    }
    promise_text(end->failure);
    PROMISE(!strstr(end->failure, KEY), "%s", end->failure);
    buf_printf(&current.outcome, "%d %d %s", end->transient, end->overflow, end->failure);
}

static void ask(alarms_t *alarms, const transcript_t *transcript, api_t api)
{
    static const attempt_ops_t ops = {on_progress, on_end};
    const settings_t settings = {"fuzz/claude-5", api,
                                 .price = {{true, 3}, {true, 15}, {true, 1}, {0}}};
    const secrets_t secrets = {.base_url = "http://model.invalid", .key = KEY};
    scratch = scratch ? scratch : arena_new();
    current.attempt = attempt_start(
        NULL, alarms, &(attempt_input_t){"s1", transcript, &settings, &secrets, .scratch = scratch},
        &ops, NULL);
}

void promise_askable(arena_t *arena, const transcript_t *transcript)
{
    alarms_t alarms = {0};
    current = (exchange_t){.arena = arena};
    for (api_t api = 1; api < kind_api.count && transcript_context(transcript); api++) {
        ask(&alarms, transcript, api);
        attempt_destroy(&current.attempt);
    }
    alarms_free(&alarms);
}

transcript_t *model_transcript(void)
{
    transcript_t *transcript = transcript_new();
    transcript_apply(transcript, &(event_t){EVENT_CONTEXT, .context = {"Be brief.", "[]"}});
    transcript_apply(transcript, &(event_t){EVENT_PROMPT, .prompt = {.text = "go"}});
    transcript_apply(transcript, &(event_t){.type = EVENT_TURN_STARTED});
    return transcript;
}

const char *model_answer(arena_t *arena, transcript_t *transcript, api_t api, int status,
                         bytes_t body, bool in_pieces)
{
    alarms_t alarms = {0};
    current = (exchange_t){.status = status, .arena = arena, .transcript = transcript};
    ask(&alarms, transcript, api);
    while (body.size && current.ops->on_data(current.context, take_piece(&body, in_pieces)))
        continue;
    current.ops->on_end(current.context, NULL, false);
    attempt_destroy(&current.attempt);
    alarms_free(&alarms);
    return buf_finish(&current.outcome, arena);
}
