/* End-to-end tests: the built troupe, with a home, a workspace and a scripted model of its own.
 * This header is all that such a test includes. See also command.h, model.h and pluck.h.
 *
 *   HOST_TEST(crash, a_command_runs_once_though_its_actor_is_killed)
 *   {
 *       MODEL_SCRIPT("[{'bash':'echo x >> log; " SH_AWAIT("go") "'}, 'Done']");
 *       const char *id = PROMPT("--mode", "auto", "work");
 *       EVENTUALLY(test_exists("log"));
 *
 *       host_crash("shell");
 *       test_write("go", "");
 *
 *       ASSERT_EXIT(TROUPE("wait", id), 0);
 *       ASSERT_TEXT(test_read("log"), "x\n");
 *       ASSERT_TEXT(pluck(host_events(id), "tool.finished", "status"), "ok");
 *   }
 *
 * The workspace is test_path(""), so test_write and test_read work in it. HOME is test_outside(""),
 * and the model is openai/mock; --model anthropic/mock reaches the same script. A test also fails
 * if the model refused a request, or a log or a command's stderr holds a sanitizer's report or a
 * failed assertion. A failed test prints the host's logs. */
#pragma once

#include "store/home/home.h"
#include "tests/support/command.h"
#include "tests/support/family.h"
#include "tests/support/model.h"

#include <signal.h>

/* It has its own time limit, and needs no TestSuite. */
#define HOST_TEST(suite, name)                                                                     \
    static void suite##_##name##_body(void);                                                       \
    Test(suite, name, .timeout = 600)                                                              \
    {                                                                                              \
        host_run_test(suite##_##name##_body);                                                      \
    }                                                                                              \
    static void suite##_##name##_body(void)

/* Shell that waits until the test makes this file. */
#define SH_AWAIT(file) "until [ -e " file " ]; do sleep 0.02; done"

/* Sends a prompt with these arguments of `run`, does not follow it, and gives the session's id. */
#define PROMPT(...) dig_text(TROUPE_JSON("run", "--detach", "--json", __VA_ARGS__), "session")

/* Writes config.json, from a test_json template. */
#define HOST_CONFIG(...) test_write(host_home()->config, test_json(__VA_ARGS__))

/* TROUPE_HOME; a path in it; and another folder for it, before the host starts. */
NEVER_NULL const home_t *host_home(void);
NEVER_NULL char *host_path(const char *name);
void host_use_home(const char *folder);

/* An array of a session's events so far, or of all for "--all". It starts the host. */
json_object *host_events(const char *session);

/* Waits for a session's `count`th event of this type, from 1, and gives it. */
json_object *host_await(const char *session, const char *type, size_t count);

/* What `show --json` gives. */
json_object *host_show(const char *session);

/* The array of actors in `status --json`, and one of them. NULL if the host is down or has none
 * such. */
json_object *host_actors(void);
json_object *host_actor(const char *name);

/* The pid that holds this actor's lock, or 0. It asks no process, so it works on a wedged host. */
pid_t host_pid(const char *name);

/* "broker=12 coordinator=15 ...", for comparing, less one name unless that is NULL. */
NEVER_NULL const char *host_pids_except(const char *name);

/* Waits for an executor that holds a turn, and gives its name. */
NEVER_NULL const char *host_busy_executor(void);

/* Signals an actor, once it is running, and gives its pid. */
pid_t host_signal(const char *name, int number);

/* kill -9 of one actor: returns once it is dead; or once `status` lists its successor, which for
 * the supervisor takes a `troupe up`. */
void host_kill(const char *name);
void host_crash(const char *name);

/* kill -9 of every actor at once. Keepers and clients live on. */
void host_crash_all(void);

/* kill -9 of all that the test has started, but for the model: the nearest thing to a power cut. */
void host_wipe(void);

/* How many processes that the test has started are alive, but for the model. If `part` is not NULL,
 * only those count that have it in their command line. */
size_t host_process_count(const char *part);

/* The first such process with `part` in its command line, or 0. */
pid_t host_process(const char *part);

void host_run_test(void (*body)(void));
