#include "tools/cmdline/cli.h"

#include "proto/base/text.h"
#include "proto/base/typo.h"
#include "proto/os/file.h"
#include "proto/os/repository.h"
#include "tools/cmdline/output.h"
#include "tools/cmdline/signals.h"

#include <inttypes.h>
#include <stdarg.h>
#include <unistd.h>

int cli_usage(cli_t *cli, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = arena_vprintf(cli->arena, format, args);
    va_end(args);
    say(STYLE_PLAIN, "troupe %s: %s\nSee `troupe %s --help`.", cli->command->name, text,
        cli->command->name);
    return EXIT_USAGE;
}

const cli_action_t *cli_action(cli_t *cli, const cli_action_t *actions)
{
    const char *name = cli->operands.items[0];
    str_list_t names = {0};
    const cli_action_t *action = actions;
    for (; action->name && !text_equal(action->name, name); action++)
        *LIST_PUSH(cli->arena, &names) = action->name;
    if (!action->name)
        cli_usage(cli, "\"%s\" is none of %s%s", name, str_list_join(&names, ", ", cli->arena),
                  typo_hint(cli->arena, name, &names));
    else if (cli->operands.count != 1 + action->word_count)
        cli_usage(cli, "`%s` takes %s", name, action->words);
    else
        return action;
    return NULL;
}

int cli_finish(cli_t *cli, int code)
{
    if (out_flush(&cli->err) != 0)
        code = signals_exit_code() ? signals_exit_code() : -1;
    /* A reader such as `head` closes the pipe on purpose, which is not worth a message. */
    if (code < 0 && cli->err.number != EPIPE)
        say(STYLE_BAD, "troupe: %s", cli->err.text);
    client_close(&cli->client);
    arena_destroy(&cli->arena);
    return code < 0 ? EXIT_FAILURE : code;
}

int cli_become(cli_t *cli, const char *name)
{
    str_list_t argv = {0};
    *LIST_PUSH(cli->arena, &argv) = "troupe";
    *LIST_PUSH(cli->arena, &argv) = cli->command->name;
    for (char **argument = cli->arguments; *argument; argument++)
        *LIST_PUSH(cli->arena, &argv) = *argument;
    const char *program = home_program(cli->arena, &cli->home, name);
    execv(program, (char **)str_list_vector(&argv, cli->arena));
    return err_errno(&cli->err, "cannot run %s", program);
}

int cli_config(cli_t *cli, config_t *config)
{
    if (config_read(cli->arena, cli->home.config, config, &cli->err) != 0)
        return -1;
    LIST_EACH (warning, &config->warnings)
        say_warning(*warning);
    return 0;
}

void cli_on_report(void *context, report_t kind, const char *text)
{
    (void)context;
    arena_t *arena = arena_new();
    if (kind == REPORT_OUTPUT)
        out_text(out_is_terminal() ? text_repaired(arena, text, strlen(text)) : text);
    else
        say(kind == REPORT_NOTE ? STYLE_NOTE : STYLE_DIM, "%s", text);
    arena_destroy(&arena);
}

static void on_end(void *context, const msg_t *reply, const err_t *err)
{
    cli_t *cli = context;
    cli->reply = reply ? *(msg_t *)record_copy(cli->arena, &kind_msg, reply) : (msg_t){0};
    cli->has_failed = err != NULL;
    if (err)
        cli->err = *err;
}

int cli_connect(cli_t *cli)
{
    static const operation_ops_t ops = {cli_on_report, .on_end = on_end};
    if (cli->client)
        return 0;
    cli->client = client_open(&cli->home, CLIENT_STARTS, &cli->err);
    cli->operation = (client_op_t){cli->client, &ops, .context = cli};
    return cli->client ? 0 : -1;
}

int cli_step(cli_t *cli)
{
    /* A signal that was caught must be acted on, whatever has become of stdout. */
    if (out_flush(&cli->err) != 0 && !signals_exit_code())
        return -1;
    return client_step(cli->client, &cli->err);
}

int cli_complete(cli_t *cli, msg_t *reply)
{
    while (operation_is_running(&cli->operation)) {
        if (cli_step(cli) != 0) {
            operation_stop(&cli->operation);
            on_end(cli, NULL, &cli->err);
        }
    }
    if (reply)
        *reply = cli->reply;
    return cli->has_failed ? -1 : 0;
}

int cli_send(cli_t *cli, msg_t msg, const secrets_t *secrets, msg_t *reply)
{
    if (cli_connect(cli) != 0)
        return -1;
    operation_send(&cli->operation, &msg, secrets);
    return cli_complete(cli, reply);
}

int cli_ask(cli_t *cli, msg_t msg, msg_t *reply)
{
    return cli_send(cli, msg, NULL, reply);
}

static bool has_no_session(const msg_t *reply)
{
    return reply->type == MSG_REFUSED && reply->refused.code == REFUSAL_UNKNOWN;
}

/* If no folder above has a session either, the error stays that of the first folder. */
static const session_t *find_above(cli_t *cli, msg_t find, msg_t *reply)
{
    err_t none_here = cli->err;
    str_list_t folders = repository_folders_above(cli->arena, find.find.cwd);
    LIST_EACH (folder, &folders) {
        find.find.cwd = *folder;
        if (cli_ask(cli, find, reply) == 0)
            return &reply->found.session;
        if (!has_no_session(reply))
            return NULL;
    }
    cli->err = none_here;
    return NULL;
}

static const session_t *find_session(cli_t *cli, const char *name, const char *folder,
                                     bool recovered)
{
    msg_t find = {MSG_FIND, .find.recovered = recovered};
    if (name)
        find.find.session = text_repaired(cli->arena, name, strlen(name));
    else if (!(find.find.cwd = file_real_folder(cli->arena, folder, &cli->err)))
        return NULL;
    if (name && !*name) {
        err_set(&cli->err, CLI_EMPTY_ID);
        return NULL;
    }
    msg_t *reply = arena_alloc(cli->arena, sizeof *reply);
    if (cli_ask(cli, find, reply) == 0)
        return &reply->found.session;
    return !name && has_no_session(reply) ? find_above(cli, find, reply) : NULL;
}

const session_t *cli_find(cli_t *cli, const char *name, const char *folder)
{
    return find_session(cli, name, folder, false);
}

static const char *first_operand(const cli_t *cli)
{
    return cli->operands.count ? cli->operands.items[0] : NULL;
}

const session_t *cli_session(cli_t *cli)
{
    return find_session(cli, first_operand(cli), ".", false);
}

const session_t *cli_find_recovered(cli_t *cli, const char *name)
{
    return find_session(cli, name, ".", true);
}

const session_t *cli_recovered_session(cli_t *cli)
{
    return cli_find_recovered(cli, first_operand(cli));
}

const session_t *cli_await(cli_t *cli, const session_t *session, settled_fn *is_settled,
                           const void *context, int64_t timeout_ms)
{
    msg_t *reply = arena_alloc(cli->arena, sizeof *reply);
    operation_await(&cli->operation, session, is_settled, context, timeout_ms);
    return cli_complete(cli, reply) == 0 ? &reply->found.session : NULL;
}

int cli_report_end(const outcome_t *outcome)
{
    if (outcome->reason == REASON_CHECK) {
        say(STYLE_BAD, "troupe: %s", outcome->message);
        return EXIT_CHECK_FAILS;
    }
    if (outcome->status == TURN_FAILED) {
        say(STYLE_BAD, "troupe: turn %" PRId64 " failed: %s", outcome->turn,
            outcome->message ? outcome->message : "no cause was recorded");
        return EXIT_FAILURE;
    }
    if (outcome->status != TURN_STOPPED)
        return EXIT_SUCCESS;
    if (outcome->reason == REASON_BUDGET)
        say(STYLE_NOTE, "Out of budget: %s", outcome->message ? outcome->message : "raise it");
    else
        say(STYLE_NOTE, "Interrupted");
    return outcome->reason == REASON_BUDGET ? EXIT_BUDGET : EXIT_STOPPED;
}
