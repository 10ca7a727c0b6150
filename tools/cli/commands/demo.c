/* troupe demo: the product on a scripted model, at the terminal or in a browser. */
#include "tools/cli/demo/job.h"
#include "tools/cmdline/cli.h"
#include "tools/cmdline/output.h"
#include "tools/cmdline/web_options.h"

extern const char demo_sessions[]; /* the build makes it of tools/cli/demo/sessions.sh */

enum { IDLE_MS = 500 };

static struct {
    bool web;
    int64_t port; /* -1 if none was given */
} given = {.port = -1};

/* Runs a program to its end. */
static int run_child(stage_t *stage, const char *const *argv, int64_t look_every_ms)
{
    if (stage_start(stage, argv) != 0)
        return -1;
    while (stage->child)
        if (stage_nap(stage, look_every_ms) != 0)
            return -1;
    return stage->child_status == 0 ? 0 : -1;
}

static int demo_web(stage_t *stage)
{
    say(STYLE_BOLD, "The model in this demo is scripted: its replies are fixed, and need no key.");
    say(STYLE_PLAIN, "All else is real: the host, its tools, and a project in\n%s\n",
        stage_path(stage, STAGE_PROJECT));
    if (stage->no_sandbox)
        say(STYLE_NOTE, "The demo leaves out the sandbox: %s\n", stage->no_sandbox);
    const char *sandbox = stage->no_sandbox ? "--no-sandbox" : "--sandbox";
    const char *sessions[] = {"sh", "-ec", demo_sessions, "demo", stage->troupe, sandbox, NULL};
    if (run_child(stage, sessions, STAGE_LOOK_EVERY_MS) != 0)
        return err_set(stage->err, "the demo could not start its sessions; it needs git, and "
                                   "`troupe doctor` says what else is missing");

    say(STYLE_PLAIN,
        "Ctrl-C ends the demo and removes all of it. For another link:\n"
        "  TROUPE_HOME=%s troupe web pair\n",
        stage->home.folder);
    const char *port = arena_printf(stage->arena, "%d", given.port < 0 ? 0 : (int)given.port);
    const char *web[] = {stage->troupe, "web", "--port", port, NULL};
    if (run_child(stage, web, IDLE_MS) != 0)
        return err_set(stage->err, "the demo has ended, since `troupe web` did");
    return 0;
}

static int run(cli_t *cli)
{
    return stage_run(cli->arena, given.web || given.port >= 0 ? demo_web : demo_job, &cli->err);
}

const command_t command_demo = {
    .name = "demo",
    .summary = "Show a job that survives kill -9 and a failed check, on a scripted model",
    .details = "It needs no key, and touches nothing but a temporary folder, which it removes.",
    .example = "troupe demo",
    .options =
        (const option_t[]){
            {"web", 0, NULL, option_flag, &given.web,
             "Show the web page on sessions in every state, until Ctrl-C"},
            {"port", 0, "N", option_port, &given.port,
             "The same, on this port and not any free one"},
            {0},
        },
    .run = run,
};
