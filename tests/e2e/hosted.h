/* Sessions that host the scripted agent of tests/acp-agent, under the name "mine". */
#pragma once

#include "tests/e2e/scene.h"

/* Members of its traits. */
#define RESUMES "'offers':{'sessionCapabilities':{'resume':{}}}"
#define LOADS "'offers':{'loadSession':true}"

/* A prompt made of steps, each a template for test_json. */
NEVER_NULL const char *hosted_steps(const char *const *steps);
#define STEPS(...) hosted_steps((const char *[]){__VA_ARGS__, NULL})
#define SLOW_STEPS STEPS("{'say':'before;'}", "{'wait':'go'}", "{'say':'after;'}")
#define CALL(id, fields) "{'update':{'sessionUpdate':'tool_call','toolCallId':'" id "'," fields "}}"
#define UPDATE(id, fields)                                                                         \
    "{'update':{'sessionUpdate':'tool_call_update','toolCallId':'" id "'," fields "}}"

/* Writes the config. Both are members of an object, as templates for test_json: the agent's traits,
 * and more for the config, each with a comma after it. */
void hosted_config(const char *traits, const char *more);

/* Sends a first prompt to a session named "it", and waits for its first text. */
void hosted_begin(const char *prompt);

/* The entries of the agent's record. */
json_object *hosted_heard(void);
size_t hosted_count(const char *type);

/* Of its latest start. */
pid_t hosted_pid(void);

/* How many of its processes are alive. */
size_t hosted_running(void);

/* The option that each of its requests got, or "null" for none. */
NEVER_NULL const char *hosted_answers(void);

/* A field of each event of a type in the session "it"; and all its text. */
NEVER_NULL const char *hosted_logged(const char *type, const char *path);
NEVER_NULL const char *hosted_said(void);
