#include "tools/cli/lib/cli.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "store/config/settings.h"
#include "tools/cli/lib/output.h"
#include "tools/cli/lib/signals.h"

#include <inttypes.h>
#include <stdarg.h>

int cli_usage(cli_t *cli, const char *format, ...)
{
    char text[sizeof cli->err.text];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    say(STYLE_PLAIN, "troupe %s: %s\nSee `troupe %s --help`.", cli->command->name, text,
        cli->command->name);
    return EXIT_USAGE;
}

int cli_finish(cli_t *cli, int code)
{
    if (out_flush(&cli->err) != 0)
        code = signals_exit_code() ? signals_exit_code() : -1;
    /* A reader such as `head` leaves on purpose, and needs no telling. */
    if (code < 0 && cli->err.number != EPIPE)
        say(STYLE_BAD, "troupe: %s", cli->err.text);
    client_close(&cli->client);
    arena_destroy(&cli->arena);
    return code < 0 ? EXIT_FAILURE : code;
}

int cli_config(cli_t *cli, config_t *config)
{
    if (config_read(cli->arena, cli->home.config, config, &cli->err) != 0)
        return -1;
    LIST_EACH (warning, &config->warnings)
        say_warning(*warning);
    return 0;
}

int cli_connect(cli_t *cli)
{
    if (!cli->client)
        cli->client = client_open(&cli->home, CLIENT_STARTS, &cli->err);
    return cli->client ? 0 : -1;
}

int cli_step(cli_t *cli)
{
    /* A signal that was caught must be acted on, whatever has become of stdout. */
    if (out_flush(&cli->err) != 0 && !signals_exit_code())
        return -1;
    return client_step(cli->client, &cli->err);
}

int cli_ask(cli_t *cli, msg_t msg, msg_t *reply)
{
    msg_t unread;
    if (cli_connect(cli) != 0)
        return -1;
    return client_ask(cli->client, cli->arena, &(question_t){.msg = msg}, reply ? reply : &unread,
                      &cli->err);
}

int cli_ask_git(cli_t *cli, const char *to, msg_t msg, msg_t *reply)
{
    config_t config;
    if (config_read(cli->arena, cli->home.config, &config, &cli->err) != 0 || cli_connect(cli) != 0)
        return -1;
    secrets_t secrets = settings_of_client(cli->arena, &config);
    question_t question = {
        .to = to, .msg = msg, .secrets = &secrets, .told = &cli->told, .patience_ms = -1};
    return client_ask(cli->client, cli->arena, &question, reply, &cli->err);
}

static const session_t *find_session(cli_t *cli, const char *name, const char *folder,
                                     bool recovered)
{
    msg_t find = {MSG_FIND, .find.recovered = recovered};
    if (name)
        find.find.session = text_repaired(cli->arena, name, strlen(name));
    else if (!(find.find.cwd = file_real_folder(cli->arena, folder, &cli->err)))
        return NULL;
    /* An unset variable in a script must not pick a session, as the prefix of every id. */
    if (name && !*name) {
        err_set(&cli->err, "the session's id is empty; `troupe ls` lists the sessions");
        return NULL;
    }
    msg_t *reply = arena_alloc(cli->arena, sizeof *reply);
    return cli_ask(cli, find, reply) == 0 ? &reply->found.session : NULL;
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

const session_t *cli_recovered_session(cli_t *cli)
{
    return find_session(cli, first_operand(cli), ".", true);
}

typedef struct {
    cli_t *cli;
    settled_fn *is_settled;
    const void *context;
    int64_t timeout_ms;
    follower_t follower;
    const session_t *state;
    bool over;
} waiter_t;

static void on_event(void *context, const event_t *event)
{
    (void)context;
    if (event->type == EVENT_NOTICE)
        say(STYLE_NOTE, "%s", event->notice.text);
}

static void on_head(void *context, const session_t *state)
{
    waiter_t *self = context;
    if (!state || !self->is_settled(state, self->context))
        return;
    self->state = record_copy(self->cli->arena, &kind_session, state);
    self->over = true;
}

static void on_refused(void *context, const refused_msg_t *refusal)
{
    waiter_t *self = context;
    err_set(&self->cli->err, "%s", refusal->reason);
    self->over = true;
}

static void on_deadline(void *context)
{
    waiter_t *self = context;
    err_set(&self->cli->err,
            "the host has noted it, but has not finished in %" PRId64 " s; see `troupe status`",
            self->timeout_ms / SECOND_MS);
    self->over = true;
}

const session_t *cli_await(cli_t *cli, const session_t *session, settled_fn *is_settled,
                           const void *context, int64_t timeout_ms)
{
    static const follower_ops_t ops = {on_event, on_head, on_refused};
    static const event_type_t types[] = {EVENT_TURN_ENDED,     EVENT_TASK_ENDED,
                                         EVENT_STRAYS_ENDED,   EVENT_AGENT_ENDED,
                                         EVENT_REQUEST_OPENED, EVENT_NOTICE};
    /* Live, since the notice of a full disk cannot be logged. */
    follow_msg_t query = {
        .session = session->id, .after = session->revision, .wait = true, .live = true};
    for (size_t i = 0; i < ARRAY_COUNT(types); i++)
        *LIST_PUSH(cli->arena, &query.types) = enum_name(&kind_event_type, types[i]);

    waiter_t self = {
        .cli = cli, .is_settled = is_settled, .context = context, .timeout_ms = timeout_ms};
    alarm_t deadline = {0};
    peer_t *peer = client_peer(cli->client);
    follower_start(&self.follower, peer, &query, &ops, &self);
    if (timeout_ms >= 0)
        peer_after(peer, &deadline, timeout_ms, on_deadline, &self);
    while (!self.over && cli_step(cli) == 0)
        continue;
    alarm_cancel(&deadline);
    follower_stop(&self.follower);
    return self.state;
}

int cli_report_end(const outcome_t *outcome)
{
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
