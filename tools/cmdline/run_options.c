#include "tools/cmdline/run_options.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/session/session.h"

run_given_t run_given;

const char *run_conflict(void)
{
    const prompt_msg_t *prompt = &run_given.draft.prompt;
    if (run_given.session && run_given.latest)
        return "-s and -c each choose a session; give one of them";
    if (prompt->setup.name && (run_given.session || run_given.latest))
        return "--name is for a new session, and does not go with -s or -c";
    if (prompt->shell && prompt->steer)
        return "--steer is for the model, and does not go with --shell";
    if (prompt->setup.worktree && (run_given.session || run_given.latest))
        return "--worktree is for a new session, and does not go with -s or -c";
    if (prompt->shell && run_given.files.count)
        return "--shell takes no attachment";
    if (prompt->check.rounds_max && !prompt->check.command)
        return "--max-rounds counts the rounds of --until; give that too";
    if (prompt->check.command && prompt->shell)
        return "--until checks a model's work, and does not go with --shell";
    if (prompt->check.command && prompt->steer)
        return "--until needs a turn of its own, and does not go with --steer";
    if (run_given.quiet && run_given.json)
        return "--quiet and --json each choose what is printed; give one of them";
    if (run_given.timeout_ms.known && run_given.detach)
        return "--timeout needs a client that stays, and does not go with --detach";
    if (run_given.timeout_ms.known && !run_given.timeout_ms.value)
        return "--timeout must be more than 0";
    return NULL;
}

int run_read_files(cli_t *cli)
{
    draft_t *draft = &run_given.draft;
    LIST_EACH (path, &run_given.files) {
        bool is_stdin = text_equal(*path, "-") || text_equal(*path, "/dev/stdin");
        bytes_t content;
        if (draft_read(draft, cli->arena, is_stdin ? NULL : *path, &content, &cli->err) != 0 ||
            draft_attach(draft, cli->arena, is_stdin ? "stdin" : *path, content, &cli->err) != 0)
            return -1;
        run_given.no_stdin |= is_stdin;
    }
    return 0;
}

int run_check_worktree(cli_t *cli)
{
    const setup_t *setup = &run_given.draft.prompt.setup;
    msg_t check = {MSG_CHECK_WORKTREE, .check_worktree = {setup->root, setup->name}};
    return cli_ask(cli, check, NULL);
}

const char *run_folder(void)
{
    return run_given.folder ? run_given.folder : ".";
}

const session_t *run_find_session(cli_t *cli)
{
    const session_t *session = cli_find(cli, run_given.session, run_folder());
    if (!session || !run_given.folder)
        return session;
    const char *real = file_real_folder(cli->arena, run_given.folder, &cli->err);
    if (text_equal(real, session->cwd) || text_equal(real, session_origin(session)))
        return session;
    err_set(&cli->err, "session %s works in %s, not in %s; leave out --cwd", session->id,
            session->cwd, run_given.folder);
    return NULL;
}

#define PROMPT run_given.draft.prompt

const option_t run_options[] = {
    {"session", 's', "ID", option_text, &run_given.session, "Go on with this session"},
    {"continue", 'c', NULL, option_flag, &run_given.latest, "Go on with the latest in this folder"},
    {"name", 0, "NAME", option_text, &PROMPT.setup.name, "A name for the new session"},
    {"cwd", 0, "DIR", option_path, &run_given.folder, "The folder to work in"},
    {"worktree", 0, NULL, option_flag, &PROMPT.setup.worktree,
     "Work on a branch and checkout of its own"},
    {"model", 'm', "MODEL", option_text, &PROMPT.setup.model,
     "[PROVIDER/]NAME; see `troupe models`"},
    {"fallback", 0, "MODEL", option_texts, &PROMPT.setup.fallback,
     "A model to move to in an outage"},
    {"effort", 0, "LEVEL", option_effort, &PROMPT.setup.effort, "low, medium, high or max"},
    {"agent", 0, "NAME", option_text, &PROMPT.setup.agent,
     "Host claude, codex, gemini, opencode..."},
    {"mode", 0, "MODE", option_mode, &PROMPT.setup.mode, "plan, ask, edit or auto"},
    SANDBOX_OPTIONS(&PROMPT.setup.sandbox),
    {"allow", 0, "RULE", option_rules, &PROMPT.setup.allow, "Allow unasked, as in 'bash(make *)'"},
    {"deny", 0, "RULE", option_rules, &PROMPT.setup.deny, "Always deny, as in 'read(*.env)'"},
    {"max-cost", 0, "USD", option_dollars, &PROMPT.setup.budget.cost,
     "All that the session may spend"},
    {"max-time", 0, "DUR", option_duration, &PROMPT.setup.budget.time_ms,
     "How long it may work in all"},
    {"until", 0, "CMD", option_text, &PROMPT.check.command, "Go on until this command passes"},
    {"max-rounds", 0, "N", option_count, &PROMPT.check.rounds_max,
     "Give up after N checks, and not 10"},
    {"steer", 0, NULL, option_flag, &PROMPT.steer, "Join the running turn at its next step"},
    {"file", 'f', "FILE", option_paths, &run_given.files, "Attach a file or an image"},
    {"no-stdin", 0, NULL, option_flag, &run_given.no_stdin, "Do not attach stdin; for loops"},
    {"shell", 0, NULL, option_flag, &PROMPT.shell, "Run the prompt as a command, with no model"},
    {"detach", 0, NULL, option_flag, &run_given.detach,
     "Print the session's id, and return at once"},
    {"json", 0, NULL, option_flag, &run_given.json, "Print the turn's events, one a line"},
    {"quiet", 'q', NULL, option_flag, &run_given.quiet, "Print only the last reply"},
    {"unattended", 0, NULL, option_flag, &PROMPT.unattended, "Deny what would be asked, and go on"},
    {"timeout", 0, "DUR", option_duration, &run_given.timeout_ms,
     "Stop the turn after 90, 10m, 2h..."},
    {"idempotency-key", 0, "KEY", option_text, &PROMPT.key, "A repeat with it is the same prompt"},
    {"origin", 0, "NAME", option_text, &PROMPT.origin, "Who wrote the prompt, if no person did"},
    {0},
};
