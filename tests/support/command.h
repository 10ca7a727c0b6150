/* The commands that a test runs. Neither they nor anything that they start outlives the test.
 * Each macro takes the arguments, and then any options of launch_t by name:
 *
 *   command_t *run = TROUPE("run", "-", .input = "hello", .env = {"TROUPE_MODEL=openai/other"});
 *   ASSERT_EXIT(run, 0);
 *   ASSERT_TEXT(run->out, "Hi\n");
 *
 *   command_t *session = TROUPE_START("attach", id, .pty = true);
 *   command_type(session, "go on\r");
 *   AWAIT_OUT(session, "Done");
 *   command_type(session, "\003");
 *   ASSERT_EXIT(session, 130); */
#pragma once

#include "tests/support/pluck.h"

#define TROUPE_PROGRAM BUILD_FOLDER "/bin/troupe"
#define WARDEN_PROGRAM BUILD_FOLDER "/tests/warden/warden"

typedef struct {
    const char *program; /* NULL for troupe */
    const char *args[32];
    const char *env[8]; /* NAME=VALUE sets one, and NAME alone unsets it */
    const char *cwd;    /* as test_path takes it; NULL for the workspace */
    const char *input;  /* all of stdin; NULL for none */
    bool open_input;    /* stdin is a pipe, for command_type */
    bool pty;           /* stdin, stdout and stderr are a terminal, which shows in `out` */
    int output_fd;      /* stdout, if the test wants a pipe of its own there */
} launch_t;

typedef struct {
    pid_t pid;
    int exit;        /* -1 while it runs; 128 and the number if a signal ended it */
    const char *out; /* both as of the last call on this command, and valid until the next */
    const char *err;
    int input_fd; /* the pipe or the terminal, or -1 */
} command_t;

#define LAUNCH(...) (&(launch_t){.args[0] = __VA_ARGS__})

/* Runs troupe in the background; to its end; and to an exit of 0, giving its stdout. */
#define TROUPE_START(...) command_start(LAUNCH(__VA_ARGS__))
#define TROUPE(...) command_wait(TROUPE_START(__VA_ARGS__))
#define TROUPE_OK(...) command_output(TROUPE_START(__VA_ARGS__), __FILE__, __LINE__)

/* Its stdout as one JSON value, and as an array of one a line. Pass --json yourself. */
#define TROUPE_JSON(...) parse_json(TROUPE_OK(__VA_ARGS__))
#define TROUPE_LINES(...) parse_lines(TROUPE_OK(__VA_ARGS__))

/* Runs a line of sh in the same environment, to an exit of 0, and gives its stdout. */
#define SH(...) TROUPE_OK("-c", __VA_ARGS__, .program = "sh")

/* Waits for the end, and gives the command. A failure shows its stderr. */
#define ASSERT_EXIT(command, code) command_assert_exit(command, code, __FILE__, __LINE__)

/* Waits until stdout, or stderr, has this in it. */
#define AWAIT_OUT(command, part) command_await(command, false, part, __FILE__, __LINE__)
#define AWAIT_ERR(command, part) command_await(command, true, part, __FILE__, __LINE__)

NEVER_NULL command_t *command_start(const launch_t *launch);

/* These give `self`, brought up to date: at once; at its end, which must come within EVENTUALLY_MS;
 * and at its end, however long that takes. */
NEVER_NULL command_t *command_poll(command_t *self);
NEVER_NULL command_t *command_wait(command_t *self);
NEVER_NULL command_t *command_wait_long(command_t *self);

void command_type(command_t *self, const char *text);

/* Ends the input, or hangs up the terminal. */
void command_close_input(command_t *self);

/* Sets, or for NULL unsets, a variable for all later commands. They inherit only PATH. */
void command_setenv(const char *name, const char *value);

/* Whether this is the process that looks after a command, and no part of the product. */
bool command_is_warden(pid_t pid);

/* The stderr of every command so far. */
NEVER_NULL const char *command_all_errors(void);

NEVER_NULL command_t *command_assert_exit(command_t *self, int code, const char *file, int line);
NEVER_NULL const char *command_output(command_t *self, const char *file, int line);
void command_await(command_t *self, bool on_stderr, const char *part, const char *file, int line);
