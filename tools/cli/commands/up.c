/* troupe up, down, adopt, restart and scale: the host's processes. None needs a sound config. */
#include "proto/base/text.h"
#include "proto/base/typo.h"
#include "proto/os/file.h"
#include "store/home/lock.h"
#include "tools/client/host.h"
#include "tools/client/host/origin.h"
#include "tools/cmdline/cli.h"
#include "tools/cmdline/output.h"
#include "tools/cmdline/signals.h"

#include <signal.h>
#include <sys/inotify.h>

enum { LISTING_TIMEOUT_MS = 1000 };

static struct {
    bool foreground;
    int64_t executors;
} given;

static int bring_up(cli_t *cli)
{
    if (cli_connect(cli) != 0)
        return -1;
    /* A surplus executor first finishes the model request that it is in. */
    query_t scale = {
        .to = NAME_SUPERVISOR, .msg = {MSG_SCALE, .scale = {given.executors}}, .timeout_ms = -1};
    msg_t reply;
    if (given.executors && client_ask(cli->client, cli->arena, &scale, &reply, &cli->err) != 0)
        return -1;
    return client_await_host(cli->client, &cli->err);
}

static void tell(const char *text)
{
    say(STYLE_DIM, "%s", text);
}

static int run_down(cli_t *cli)
{
    return host_down(cli->arena, &cli->home, tell, &cli->err);
}

static int run_adopt(cli_t *cli)
{
    const char *original = origin_find(cli->arena, &cli->home);
    if (!original) {
        say(STYLE_DIM, "%s is no copy of another home, so there is nothing to do",
            cli->home.folder);
        return EXIT_SUCCESS;
    }
    if (host_adopt(cli->arena, &cli->home, original, &cli->err) != 0 || bring_up(cli) != 0)
        return -1;
    say(STYLE_PLAIN,
        "%s is now a home of its own. Its open turns have been stopped, and its worktrees have new "
        "branches.",
        cli->home.folder);
    return EXIT_SUCCESS;
}

static void on_signal(void *signalled)
{
    *(bool *)signalled = true;
}

static void on_folder_change(void *context, int fd, uint32_t events)
{
    (void)context, (void)events;
    char unread[4 * KIB];
    while (read(fd, unread, sizeof unread) > 0)
        continue;
}

/* Waits for a signal or for the mark of `down`. Meanwhile the client restarts a host that dies. */
static int stay(cli_t *cli, const bool *signalled)
{
    const char *mark = home_down_mark(cli->arena, &cli->home);
    poller_t *poller = client_poller(cli->client);
    int watch = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    int result = 0;
    if (watch < 0 ||
        inotify_add_watch(watch, file_parent(cli->arena, mark), IN_CREATE | IN_MOVED_TO) < 0 ||
        poller_watch(poller, watch, EPOLLIN, on_folder_change, NULL) != 0)
        result = err_errno(&cli->err, "cannot watch for `troupe down`");
    while (result == 0 && !*signalled && !file_exists(mark))
        result = cli_step(cli);
    poller_forget(poller, watch);
    file_close(&watch);
    return result;
}

static int run_foreground(cli_t *cli)
{
    static bool signalled;
    if (cli_connect(cli) != 0 ||
        signals_catch(client_poller(cli->client), SIGTERM, on_signal, &signalled, &cli->err) != 0 ||
        bring_up(cli) != 0)
        return -1;
    say(STYLE_PLAIN, "The host of %s is up; Ctrl-C brings it down", cli->home.folder);
    if (stay(cli, &signalled) != 0)
        return -1;
    if (signalled)
        return run_down(cli);
    /* The other `down` holds this lock until it is done, and a service manager must not cut it. */
    int lock = lock_take(home_start_lock(cli->arena, &cli->home), CLIENT_TIMEOUT_MS, &cli->err);
    file_close(&lock);
    return EXIT_SUCCESS;
}

static int run_up(cli_t *cli)
{
    config_t config;
    if (cli_config(cli, &config) != 0)
        say_warning(cli->err.text);
    return given.foreground ? run_foreground(cli) : bring_up(cli);
}

static int run_scale(cli_t *cli)
{
    if (option_executors(cli->arena, cli->operands.items[0], &given.executors, &cli->err) != 0)
        return cli_usage(cli, "N: %s", cli->err.text);
    return bring_up(cli);
}

static void name_turns(const sessions_msg_t *page, const char *executor)
{
    LIST_EACH (session, &page->sessions)
        if (session->run.instance && text_equal(session->executor, executor))
            say(STYLE_DIM, "  session %s: %s", session->name ? session->name : session->id,
                session->title ? session->title : "");
}

/* The sessions are asked for on a connection of its own, which an older host may refuse. */
static void explain_wait(void *context, const char *name)
{
    cli_t *cli = context;
    if (!text_starts(name, NAME_EXECUTOR)) {
        say(STYLE_DIM, "Waiting for %s to finish what it has begun", name);
        return;
    }
    say(STYLE_DIM,
        "Waiting for %s to get the model's replies that are under way; `troupe stop ID` cuts one "
        "short",
        name);
    err_t err;
    msg_t reply;
    query_t running = {
        .msg = {MSG_LIST_SESSIONS, .list_sessions = {.group = GROUP_RUNNING, .nested = true}},
        .timeout_ms = LISTING_TIMEOUT_MS};
    client_t *client = client_open(&cli->home, CLIENT_OBSERVES, &err);
    if (client && client_ask(client, cli->arena, &running, &reply, &err) == 0)
        name_turns(&reply.sessions, name);
    client_close(&client);
}

/* The bus is left alone until the end, since the old host may speak another version. */
static int run_restart(cli_t *cli)
{
    const char *name = cli->operands.count ? cli->operands.items[0] : NULL;
    if (!host_is_running(cli->arena, &cli->home)) {
        if (bring_up(cli) != 0)
            return -1;
        if (!name)
            return EXIT_SUCCESS;
    } else if (host_start(cli->arena, &cli->home, true, &cli->err) < 0) {
        return -1;
    }
    str_list_t names = host_names(cli->arena, &cli->home);
    /* The host may still be starting it. */
    if (name && !str_list_has(&names, name) && bring_up(cli) == 0)
        names = host_names(cli->arena, &cli->home);
    if (name && !str_list_has(&names, name))
        return err_set(&cli->err, "no process is named \"%s\"; there are %s%s", name,
                       str_list_join(&names, ", ", cli->arena),
                       typo_hint(cli->arena, name, &names));
    LIST_EACH (next, name ? &cli->operands : &names) {
        say(STYLE_DIM, "Restarting %s", *next);
        if (host_restart(cli->arena, &cli->home, *next, explain_wait, cli, &cli->err) != 0)
            return -1;
    }
    return bring_up(cli);
}

const command_t command_up = {
    .name = "up",
    .summary = "Start the host, as other commands do by themselves",
    .details = "It returns once every actor answers.",
    .example = "troupe up --executors 4",
    .options =
        (const option_t[]){
            {"foreground", 0, NULL, option_flag, &given.foreground,
             "Stay, and bring the host down on Ctrl-C or SIGTERM"},
            {"executors", 0, "N", option_executors, &given.executors,
             "Run this many executors, until `down`"},
            {0},
        },
    .run = run_up,
};

const command_t command_down = {
    .name = "down",
    .summary = "End the host and all its commands",
    .details = "Open turns go on when it is next started.",
    .example = "troupe down",
    .run = run_down,
};

const command_t command_adopt = {
    .name = "adopt",
    .summary = "Make a copy of a home a home of its own",
    .details = "It stops the copy's open turns, and gives its worktrees new branches.",
    .example = "TROUPE_HOME=~/backup/troupe troupe adopt",
    .run = run_adopt,
};

const command_t command_restart = {
    .name = "restart",
    .operands = "[NAME]",
    .operand_max = 1,
    .summary = "Replace one process, or all, without cutting a turn",
    .details = "The new ones run the programs that are installed now, so this is how to upgrade.",
    .example = "troupe restart executor-1",
    .run = run_restart,
};

const command_t command_scale = {
    .name = "scale",
    .operands = "N",
    .operand_min = 1,
    .operand_max = 1,
    .summary = "Set the number of executors, until `down`",
    .example = "troupe scale 4",
    .run = run_scale,
};
