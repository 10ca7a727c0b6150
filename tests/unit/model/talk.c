#include "tests/unit/model/talk.h"

#include "proto/base/text.h"
#include "proto/session/tools.h"
#include "tests/unit/model/scripted.h"

#include <stdlib.h>

talk_t talk;

void talk_end(void)
{
    attempt_destroy(&talk.attempt);
    transcript_destroy(&talk.transcript);
    arena_destroy(&talk.scratch);
    cr_assert_eq(talk.alarms.count, 0);
    alarms_free(&talk.alarms);
}

void talk_begin(api_t api)
{
    talk_end();
    talk = (talk_t){.settings = {.model = "test/mock", .api = api},
                    .secrets = {.base_url = "http://model.invalid/v1", .key = TALK_KEY},
                    .transcript = transcript_new()};
    LOG(EVENT_CONTEXT, .context = {"Be brief.", tool_catalog(false, false)});
    talk_prompt("go");
    talk.scratch = talk.scratch ? talk.scratch : arena_new();
}

void talk_log(event_t event)
{
    event.turn = event.turn ? event.turn : talk.turn;
    event_t *copy = record_copy(test_arena(), &kind_event, &event);
    *LIST_PUSH(test_arena(), &talk.log) = *copy;
    transcript_apply(talk.transcript, &event);
}

void talk_prompt(const char *text)
{
    talk.turn++;
    LOG(EVENT_PROMPT, .prompt = {.text = text});
    LOG(.type = EVENT_TURN_STARTED);
}

void talk_finish(result_t status, const char *output)
{
    while (talk.open_calls.count) {
        const char *call = talk.open_calls.items[--talk.open_calls.count];
        LOG(EVENT_TOOL_FINISHED,
            .tool_finished = {.call = call, .status = status, .output = output});
    }
}

void talk_restart(void)
{
    transcript_destroy(&talk.transcript);
    talk.transcript = transcript_new();
    LIST_EACH (event, &talk.log)
        transcript_apply(talk.transcript, event);
}

static const char *new_id(void)
{
    return FORMAT("id%zu", talk.log.count);
}

static void on_progress(void *context)
{
    (void)context;
    talk.progress_count++;
}

static void on_end(void *context, const attempt_end_t *end)
{
    (void)context;
    const char *message = new_id();
    talk.text = arena_strdup(test_arena(), buf_text(attempt_text(talk.attempt)));
    talk.thought = arena_strdup(test_arena(), buf_text(attempt_thought(talk.attempt)));
    LOG(EVENT_THOUGHT, .thought = {message, 0, talk.thought});
    LOG(EVENT_TEXT, .text = {message, 0, talk.text});
    LIST_EACH (given, &end->events) {
        event_t event = *given;
        if (event.type == EVENT_MESSAGE_ENDED)
            event.message_ended.message = message;
        else
            *LIST_PUSH(test_arena(), &talk.open_calls) = event.tool_called.call = new_id();
        talk_log(event);
    }
    buf_t json = {0};
    record_put_json(&json, &kind_event_list, &end->events);
    talk.events = parse_json(buf_finish(&json, test_arena()));
    talk.end = *end;
    talk.end.failure = arena_strdup(test_arena(), end->failure);
    talk.end.refusal = arena_strdup(test_arena(), end->refusal);
    talk.end.notice = arena_strdup(test_arena(), end->notice);
    talk.end.image = arena_strdup(test_arena(), end->image);
    talk.end.events = (event_list_t){0};
    attempt_destroy(&talk.attempt);
}

void talk_ask(void)
{
    static const attempt_ops_t ops = {on_progress, on_end};
    const attempt_input_t input = {"session1",    talk.transcript, &talk.settings,
                                   &talk.secrets, talk.scratch,    .quirks = talk.quirks};
    talk.progress_count = 0;
    talk.attempt = attempt_start(NULL, &talk.alarms, &input, &ops, NULL);
}

void talk_send(const char *text)
{
    wire_send(text, strlen(text));
}

void talk_wait(int64_t delay_ms)
{
    talk.alarms.now_ms += delay_ms;
    alarms_fire(&talk.alarms);
}

void talk_answer(const char *reply)
{
    talk_ask();
    bytes_t body = scripted_answer(wire.url, wire.body, reply);
    wire_send(body.data, body.size);
    wire_end(NULL, false);
}

void talk_stream(const char *body)
{
    talk_ask();
    talk_send(body);
    wire_end(NULL, false);
}

void talk_refuse(int status, const char *headers, const char *body)
{
    talk_ask();
    wire.status = status;
    wire.reply_headers = talk_json(headers);
    talk_send(talk_json(body));
    wire_end(NULL, false);
}

const char *talk_peek(void)
{
    talk_ask();
    cr_assert_not_null(wire.open);
    attempt_destroy(&talk.attempt);
    return wire.body;
}

json_object *talk_request(void)
{
    const char *body = talk_peek();
    scripted_answer(wire.url, body, "null");
    return parse_json(body);
}

const char *talk_json(const char *text)
{
    return text_replace(test_arena(), text_replace(test_arena(), text, "'", "\""), "`", "\\\"");
}

const char *talk_sse(const char *const *data)
{
    buf_t body = {0};
    for (; *data; data++)
        buf_printf(&body, "data: %s\n\n", talk_json(*data));
    return buf_finish(&body, test_arena());
}
