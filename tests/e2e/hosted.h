/* Sessions that host the scripted agent of tests/acp-agent, under the name "mine". */
#pragma once

#include "tests/e2e/scene.h"

#define AGENT_PROGRAM BUILD_FOLDER "/tests/acp-agent/acp-agent"

/* Traits of an agent that can reopen its conversation, in each of the two ways. */
#define RESUMES "'offers':{'sessionCapabilities':{'resume':{}}}"
#define LOADS "'offers':{'loadSession':true}"

/* A prompt made of steps, each a template for test_json. */
NEVER_NULL const char *hosted_steps(const char *const *steps);
#define STEPS(...) hosted_steps((const char *[]){__VA_ARGS__, NULL})
#define SLOW_STEPS STEPS("{'say':'before;'}", "{'wait':'go'}", "{'say':'after;'}")

/* Steps that announce a tool call, and update it. */
#define CALL(id, fields) "{'update':{'sessionUpdate':'tool_call','toolCallId':'" id "'," fields "}}"
#define UPDATE(id, fields)                                                                         \
    "{'update':{'sessionUpdate':'tool_call_update','toolCallId':'" id "'," fields "}}"

/* Writes the config. Both are members of an object, as templates for test_json: the agent's traits,
 * and more for the config, each with a comma after it. */
void hosted_config(const char *traits, const char *more);

/* Runs a first prompt, to its end, in a session named "it". */
#define HOSTED_RUN(...) TROUPE("run", "--agent", "mine", "--name", "it", __VA_ARGS__)

/* Sends a first prompt to a session named "it", and waits for its first text. */
void hosted_begin(const char *prompt);

/* The entries of the agent's record. */
json_object *hosted_heard(void);
size_t hosted_count(const char *type);

/* The pid of the agent's latest start. */
pid_t hosted_pid(void);

/* How many of the agent's processes are alive. */
size_t hosted_running(void);

/* The option that each of its requests got, or "null" for none. */
NEVER_NULL const char *hosted_answers(void);

/* A field of each event of a type in the session "it"; and all its text. */
NEVER_NULL const char *hosted_logged(const char *type, const char *path);
NEVER_NULL const char *hosted_said(void);
