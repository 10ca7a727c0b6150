/* One session as an executor would run it, with the test as both the log and the server.
 * In the JSON that these take, ' stands for " and ` for \". */
#pragma once

#include "actors/executor/model/attempt.h"
#include "tests/support/pluck.h"
#include "tests/unit/model/wire.h"

#define TALK_KEY "sk-unit-0123456789abcdef"

typedef struct {
    settings_t settings;
    secrets_t secrets;
    quirks_t quirks;
    alarms_t alarms;
    arena_t *scratch;
    transcript_t *transcript;
    event_list_t log;
    int64_t turn;
    str_list_t open_calls;

    attempt_t *attempt; /* NULL once it has ended; the rest is of the latest */
    size_t progress_count;
    const char *text;
    const char *thought;
    attempt_end_t end; /* without its events, which are these: */
    json_object *events;
} talk_t;

extern talk_t talk;

/* Starts over with a context and the prompt "go"; and frees it all, as a suite's .fini. */
void talk_begin(api_t api);
void talk_end(void);

/* A loop over the APIs, each with a new session. */
#define EACH_API(api)                                                                              \
    for (api_t api = API_CHAT; api <= API_ANTHROPIC && (talk_begin(api), 1); api++)

/* Logs an event of the present turn, unless it names one. */
#define LOG(...) talk_log((event_t){__VA_ARGS__})
void talk_log(event_t event);

/* Starts the next turn. */
void talk_prompt(const char *text);

/* Gives every open call this result, the last one first. */
void talk_finish(result_t status, const char *output);

/* Rebuilds the transcript from the log, as another process would. */
void talk_restart(void);

/* Starts an attempt, whose end is logged; sends it text; lets time pass. */
void talk_ask(void);
void talk_send(const char *text);
void talk_wait(int64_t delay_ms);

/* A whole attempt: answered by the scripted model, from a test_json template; with these as the
 * data of its events; and with an error status. */
#define ANSWER(...) talk_answer(test_json(__VA_ARGS__))
#define STREAM(...) talk_stream(SSE(__VA_ARGS__))
void talk_answer(const char *reply);
void talk_stream(const char *body);
void talk_refuse(int status, const char *headers, const char *body);

/* The next request, which stays unanswered: as it is, and once the scripted model has accepted it,
 * which takes no signatures but its own. */
NEVER_NULL const char *talk_peek(void);
json_object *talk_request(void);

#define SSE(...) talk_sse((const char *[]){__VA_ARGS__, NULL})
NEVER_NULL const char *talk_sse(const char *const *data);
NEVER_NULL const char *talk_json(const char *text);

/* A field of the latest reply's `message.ended`, and of each of its `tool.called`. */
#define ENDED(path) pluck(talk.events, "message.ended", path)
#define CALLED(path) pluck(talk.events, "tool.called", path)

#define ASSERT_JSON(value, path, json) ASSERT_TEXT(dig_text(value, path), talk_json(json))
#define ASSERT_FAILS(is_transient, part)                                                           \
    do {                                                                                           \
        ASSERT_HAS(talk.end.failure ? talk.end.failure : "(no failure)", part);                    \
        cr_assert_eq(talk.end.transient, is_transient, "%s", talk.end.failure);                    \
    } while (0)
