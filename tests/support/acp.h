/* An editor, as far as a test needs one: a client of `troupe acp` that answers nothing by itself.
 *
 *   acp_t *acp = acp_open("{}");
 *   const char *id = acp_new(acp);
 *   int64_t turn = acp_prompt(acp, id, "hello");
 *   acp_choose(acp, acp_await(acp, "session/request_permission", 1), "allow");
 *   ASSERT_TEXT(acp_outcome(acp, turn), "end_turn");
 *   ASSERT_TEXT(acp_said(acp, "agent_message_chunk"), "done");
 *
 * `params`, `result` and `capabilities` are templates for test_json. A line on the agent's stdout
 * that is not JSON-RPC, or has a null, fails the test. */
#pragma once

#include "tests/support/host.h"

/* One pixel, in base64. */
#define ACP_PNG                                                                                    \
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+"                                \
    "M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="

typedef struct {
    command_t *command;
    json_object *heard;   /* an array of the messages so far, as of the last call */
    json_object *methods; /* an array of what each id asked, from 0 */
    size_t parsed;
} acp_t;

/* Starts `troupe acp` and initializes it. */
NEVER_NULL acp_t *acp_open(const char *capabilities);

/* The same with other arguments or another environment; it has to have `open_input`. */
NEVER_NULL acp_t *acp_open_with(const launch_t *launch, const char *capabilities);

/* Sends a request and gives its id; or waits too, and gives the whole response. */
int64_t acp_send(acp_t *self, const char *method, const char *params, ...);
#define ACP_CALL(self, ...) acp_response(self, acp_send(self, __VA_ARGS__))
json_object *acp_response(acp_t *self, int64_t id);

void acp_notify(acp_t *self, const char *method, const char *params, ...);
void acp_answer(acp_t *self, json_object *request, const char *result, ...);
void acp_choose(acp_t *self, json_object *request, const char *option);

/* In the workspace. The first two wait, and fail the test on an error. */
NEVER_NULL const char *acp_new(acp_t *self);
json_object *acp_load(acp_t *self, const char *session);
int64_t acp_send_load(acp_t *self, const char *session);
int64_t acp_prompt(acp_t *self, const char *session, const char *text);
void acp_cancel(acp_t *self, const char *session);

/* Waits for a response, and gives its stop reason, "ok", or its error as "CODE message". */
NEVER_NULL const char *acp_outcome(acp_t *self, int64_t id);

/* The requests or notifications of a method so far; and its `count`th, from 1, waited for. */
json_object *acp_received(acp_t *self, const char *method);
json_object *acp_await(acp_t *self, const char *method, size_t count);

/* The updates of a kind so far, or of all for NULL; and the text of such chunks, joined. */
json_object *acp_updates(acp_t *self, const char *kind);
NEVER_NULL const char *acp_said(acp_t *self, const char *kind);
#define ACP_AWAIT_TEXT(self, part) EVENTUALLY(strstr(acp_said(self, "agent_message_chunk"), part))

/* The conversation so far in a few words, with chunks of one message joined and responses by id:
 *   "user:hello | tool:ls | completed | agent:Done | #2" */
NEVER_NULL const char *acp_story(acp_t *self);
