/* The test's scripted model, which starts when it is first needed and works in test_path("").
 * tools/mock-model/script.h says all that a script can do. For example:
 *
 *   MODEL_SCRIPT("['Hello', 'Hello again']");                   the first reply, and the second
 *   MODEL_SCRIPT("[{'bash':%s}, 'Done']", "echo 'x' >> log");   a command, and then text
 *   MODEL_SCRIPT("[{'calls':[{'name':'read','input':{'path':'a'}}]}]");
 *   MODEL_SCRIPT("[{'chunks':['Hel', {'wait':'go'}, 'lo']}]");  until test_write("go", "")
 *   MODEL_SCRIPT("[[{'status':429}, {'text':'He','cut':true}, 'Hello']]");   by attempt
 *   MODEL_SCRIPT("{'slow':[{'hang':true}], '':['Hi']}");        by a word in the first prompt
 *
 * Past a script's end, or with none, the reply is "done". */
#pragma once

#include "tests/support/pluck.h"

#define MODEL_KEY "sk-test-4c1f9e7b2a6d"

/* Replaces the script, from a test_json template. */
#define MODEL_SCRIPT(...) model_script(test_json(__VA_ARGS__))
void model_script(const char *json);

/* With this path after it: "/v1" for OpenAI's APIs, "" for Anthropic's, "/keyless/v1" for no key.
 */
NEVER_NULL const char *model_url(const char *path);

/* An array of {path, connection, headers, body, refusal}, with headers' names in lower case. */
json_object *model_requests(void);
size_t model_request_count(void);

/* Waits for a request, from 0, or takes the latest for -1, and gives its body. */
json_object *model_body(int index);

/* The `content` of a role's messages in that body, with | between: "user" for the prompts, and in
 * Chat Completions "tool" for the results. */
NEVER_NULL const char *model_heard(int index, const char *role);

/* How many replies the client hung up on. */
size_t model_abandoned_count(void);

/* Why requests were refused, one a line; each is given once. A HOST_TEST fails if any is left. */
NEVER_NULL const char *model_take_refusals(void);

/* 0 if it has not started. */
pid_t model_pid(void);
