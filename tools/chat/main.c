/* The interactive session, which `troupe` and `troupe attach` hand over to with their arguments. It
 * is a program of its own so that no other command loads the line editor. */
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/repository.h"
#include "proto/session/session.h"
#include "store/config/models.h"
#include "store/config/provider.h"
#include "store/config/settings.h"
#include "tools/chat/batch.h"
#include "tools/chat/console.h"
#include "tools/chat/status.h"
#include "tools/client/sandboxing.h"
#include "tools/cmdline/output.h"
#include "tools/cmdline/signals.h"
#include "tools/cmdline/trusting.h"

/* Checks now what the first prompt would be refused for, so that the user does not write it in
 * vain. */
static int check_choices(cli_t *cli, setup_t *setup)
{
    config_t config;
    if ((setup->model || setup->agent || setup->fallback.count) &&
        (config_read(cli->arena, cli->home.config, &config, &cli->err) != 0 ||
         models_resolve_setup(cli->arena, &config, setup, &cli->err) != 0))
        return -1;
    LIST_EACH (name, &setup->fallback)
        if (!provider_of(cli->arena, &config, *name, &cli->err))
            return err_wrap(&cli->err, "--fallback");
    if (setup->model && !provider_of(cli->arena, &config, setup->model, &cli->err))
        return -1;
    if (setup->agent && settings_for_agent(cli->arena, &config, setup->agent, &(settings_t){0},
                                           &(secrets_t){0}, &cli->err) != 0)
        return -1;
    const session_t *namesake = setup->name ? cli_find(cli, setup->name, NULL) : NULL;
    if (namesake && text_equal(namesake->name, setup->name))
        return err_set(&cli->err,
                       "there is a session named \"%s\" already; go on with it through "
                       "-s, or choose another name",
                       setup->name);
    return 0;
}

/* A mistake in the config is reported by the first prompt. */
static int check_sandbox(cli_t *cli, const session_t *session, const setup_t *setup)
{
    config_t config;
    config_read(cli->arena, cli->home.config, &config, &(err_t){0});
    /* A session in `auto` can be looked at, and given another mode, though it takes no prompt. */
    if (run_given.draft.prompt.shell || (session && !setup->mode && !setup->sandbox))
        return 0;
    return sandboxing_check(cli->arena, &config, session, setup, &cli->err);
}

/* Leaves `session` NULL for a new one. */
static int find_session(cli_t *cli, const session_t **session)
{
    setup_t *setup = &run_given.draft.prompt.setup;
    if (check_choices(cli, setup) != 0)
        return -1;
    if (run_given.session || run_given.latest) {
        *session = run_find_session(cli);
        if (!*session || check_sandbox(cli, *session, setup) != 0)
            return -1;
        if (record_is_empty(&kind_setup, setup))
            return 0;
        return cli_ask(cli, (msg_t){MSG_UPDATE, .update = {(*session)->id, *setup}}, NULL);
    }
    setup->cwd = file_real_folder(cli->arena, run_folder(), &cli->err);
    if (!setup->cwd || check_sandbox(cli, NULL, setup) != 0)
        return -1;
    setup->root = repository_root(cli->arena, setup->cwd);
    return setup->worktree ? run_check_worktree(cli, false) : 0;
}

static void greet(chat_t *chat, const session_t *session)
{
    arena_t *arena = chat->cli->arena;
    page_t *past = &chat->screen.past;
    line_t line = {0};
    line_add(&line, ATTR_BOLD, "troupe " TROUPE_VERSION);
    line_printf(&line, ATTR_DIM, " in %s", session ? session->cwd : chat->folder);
    page_put_wrapped(past, &line);
    page_say(past, ATTR_DIM, 0, "/help lists the commands and keys. Ctrl-D leaves.");

    config_t config;
    err_t err;
    bool needs_model = !session && !chat->model && !chat_agent(chat) && !chat->given.prompt.shell;
    if (chat_config(chat, arena, &config, &err) != 0 ||
        (needs_model && !models_default(arena, &config, &err)))
        page_say(transcript_aside(&chat->transcript), ATTR_YELLOW, 0, "%s", err.text);
}

static int converse(cli_t *cli, const session_t *session)
{
    chat_t chat;
    chat_open(&chat, cli, &run_given, session);
    if (chat.screen.kind)
        greet(&chat, session);
    int result = chat.screen.kind ? console_run(&chat) : batch_run(&chat);
    const char *farewell = status_farewell(&chat, cli->arena);
    if (*farewell)
        say(STYLE_PLAIN, "%s", farewell);
    chat_close(&chat);
    return result == 0 ? chat.code : -1;
}

/* The question about trust reads a line, so what has been typed so far is set aside first. */
static void offer_trust(cli_t *cli, const char *folder)
{
    if (!trusting_is_due(cli, folder))
        return;
    terminal_gather();
    terminal_release();
    trusting_offer(cli, folder);
    terminal_hold();
}

/* `troupe` has checked the arguments. The first is the command's name. */
static int run(cli_t *cli, int argc, char **argv)
{
    const session_t *session = NULL;
    if (options_parse(cli->arena, run_options, argc, argv, &cli->operands, &(bool){false},
                      &cli->err) != 0)
        return -1;
    if (cli->operands.count)
        run_given.session = cli->operands.items[0];
    run_given.latest |= text_equal(argv[0], "attach") && !run_given.session;
    /* `-f -` reads to a Ctrl-D, which a terminal that is held would take for text. */
    if (home_find(cli->arena, &cli->home, &cli->err) != 0 || run_read_files(cli) != 0)
        return -1;
    terminal_hold();
    if (cli_connect(cli) != 0 || find_session(cli, &session) != 0)
        return -1;
    if (!(session ? session->agent : run_given.draft.prompt.setup.agent))
        offer_trust(cli, session ? session_origin(session) : run_folder());
    return converse(cli, session);
}

int main(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN);
    cli_t cli = {.arena = arena_new()};
    return cli_finish(&cli, argc > 1 ? run(&cli, argc - 1, argv + 1) : EXIT_USAGE);
}
