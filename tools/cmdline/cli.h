/* What every command of `troupe` is made of. A command is a file that defines a command_t, and a
 * row in commands.c. */
#pragma once

#include "store/config/config.h"
#include "tools/client/operation.h"
#include "tools/cmdline/options.h"

/* Besides EXIT_SUCCESS and EXIT_FAILURE. Scripts rely on them. */
enum {
    EXIT_USAGE = 2,
    EXIT_WAITING = 3,
    EXIT_STOPPED = 4,
    EXIT_BUDGET = 5,
    EXIT_CHECK_FAILS = 6,
    EXIT_TIMED_OUT = 124,
    EXIT_INTERRUPTED = 130,
};

/* An unset variable in a script must not pick a session, as the prefix of every id. */
#define CLI_EMPTY_ID "the session's id is empty; `troupe ls` lists the sessions"

typedef struct command command_t;

typedef struct {
    arena_t *arena; /* lasts as long as the command */
    const command_t *command;
    char **arguments; /* all that came after its name, and then NULL */
    str_list_t operands;
    home_t home;
    client_t *client; /* NULL until cli_connect */
    client_op_t operation;
    msg_t reply; /* the last of the latest operation */
    bool has_failed;
    err_t err;
} cli_t;

enum { OPERANDS_ANY = INT32_MAX };

struct command {
    const char *name;
    const char *operands; /* as the help shows them; NULL for none */
    size_t operand_min;
    size_t operand_max;
    const char *summary;
    const char *details; /* optional lines for its own help */
    const char *example;
    const option_t *options; /* may be NULL */
    bool needs_no_home;
    /* The exit code; or -1 with cli->err, which main prints. */
    int (*run)(cli_t *cli);
};

/* Takes what a command returned: reports a failure, frees `cli`, and gives the exit code. */
int cli_finish(cli_t *cli, int code);

/* Says what is wrong with the command line and where to find help. Gives EXIT_USAGE. */
PRINTF_LIKE(2) int cli_usage(cli_t *cli, const char *format, ...);

/* One action of a command that has several, as in `troupe mcp login SERVER`. */
typedef struct {
    const char *name; /* NULL after the last */
    size_t word_count;
    const char *words; /* what they are, for a usage error */
    int (*run)(cli_t *cli, const str_t *words);
} cli_action_t;

/* The action that the first operand names. Returns NULL after a usage error, if there is no such
 * action or the wrong number of words follows it. */
const cli_action_t *cli_action(cli_t *cli, const cli_action_t *actions);

/* The rest fail with -1 or NULL, and cli->err. */

/* Becomes this program of libexec, which gets the command's name and arguments. */
int cli_become(cli_t *cli, const char *name);

/* Reads the config, and prints its warnings. */
int cli_config(cli_t *cli, config_t *config);

/* Prints an operation's report. */
void cli_on_report(void *context, report_t kind, const char *text);

/* Starts the host if it is not running. The functions below call it if need be. */
int cli_connect(cli_t *cli);

/* Flushes stdout, sleeps until something happens, and serves it. */
int cli_step(cli_t *cli);

/* Blocks until cli->operation has ended, and prints its reports. The reply lives in cli->arena, and
 * may be NULL if it is of no interest. */
int cli_complete(cli_t *cli, msg_t *reply);

/* operation_send, blocking. */
int cli_send(cli_t *cli, msg_t msg, const secrets_t *secrets, msg_t *reply);
int cli_ask(cli_t *cli, msg_t msg, msg_t *reply);

/* The session with this id, prefix or name; with NULL, the latest in `folder`, or else in the
 * nearest folder above it in its checkout that has one. */
const session_t *cli_find(cli_t *cli, const char *name, const char *folder);

/* The session that the first operand names, or with none the latest in this folder. */
const session_t *cli_session(cli_t *cli);

/* Like cli_session and cli_find, but they wait until a host that has just started has recovered.
 * Turns go on meanwhile, so these are not for a command that stops them. */
const session_t *cli_recovered_session(cli_t *cli);
const session_t *cli_find_recovered(cli_t *cli, const char *name);

/* operation_await, blocking. */
const session_t *cli_await(cli_t *cli, const session_t *session, settled_fn *is_settled,
                           const void *context, int64_t timeout_ms);

/* Says on stderr why a turn or a job did not complete, and gives the exit code for how it ended. */
int cli_report_end(const outcome_t *outcome);
