#include "tools/cli/lib/run.h"

#include "proto/base/clock.h"
#include "proto/base/json.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/session/session.h"
#include "tools/cli/lib/output.h"
#include "tools/cli/lib/signals.h"
#include "tools/cli/lib/turn.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum { STDIN_TIMEOUT_S = 3 };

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
    if (run_given.timeout_ms.known && run_given.detach)
        return "--timeout needs a client that stays, and does not go with --detach";
    if (run_given.timeout_ms.known && !run_given.timeout_ms.value)
        return "--timeout must be more than 0";
    return NULL;
}

static int read_text(cli_t *cli, draft_t *draft)
{
    buf_t text = {0};
    int result = 0;
    for (size_t i = 0; i < cli->operands.count && result == 0; i++) {
        bytes_t word = {cli->operands.items[i], strlen(cli->operands.items[i])};
        if (text_equal(word.data, "-")) {
            result = draft_read(draft, cli->arena, NULL, &word, &cli->err);
            run_given.no_stdin = true;
        }
        if (i)
            buf_putc(&text, ' ');
        buf_add(&text, word.data, word.size);
    }
    if (result == 0)
        result =
            draft_set_text(draft, cli->arena, (bytes_t){buf_text(&text), text.size}, &cli->err);
    buf_free(&text);
    return result;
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

/* Attaches what was piped or redirected to stdin. A parent may leave a pipe there that it never
 * writes to or closes, so the wait for the first byte is bounded. */
static int attach_stdin(cli_t *cli, draft_t *draft)
{
    struct stat info;
    if (run_given.no_stdin || draft->prompt.shell || fstat(STDIN_FILENO, &info) != 0 ||
        !(S_ISFIFO(info.st_mode) || S_ISSOCK(info.st_mode) || S_ISREG(info.st_mode)))
        return 0;
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    if (TEMP_FAILURE_RETRY(poll(&input, 1, STDIN_TIMEOUT_S * SECOND_MS)) == 0) {
        say(STYLE_NOTE,
            "stdin was silent for %d s, and is not attached; `-f -` waits for it, and --no-stdin "
            "leaves it at once",
            STDIN_TIMEOUT_S);
        return 0;
    }
    bytes_t content;
    if (draft_read(draft, cli->arena, NULL, &content, &cli->err) != 0)
        return -1;
    return content.size ? draft_attach(draft, cli->arena, "stdin", content, &cli->err) : 0;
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

static int address(cli_t *cli, draft_t *draft)
{
    config_t config;
    if (cli_config(cli, &config) != 0)
        return -1;
    if (!run_given.session && !run_given.latest)
        return draft_for_folder(draft, cli->arena, &config, run_folder(), &cli->err);
    const session_t *session = run_find_session(cli);
    return session ? draft_for_session(draft, cli->arena, &config, session, &cli->err) : -1;
}

static int detach(cli_t *cli, const draft_t *draft)
{
    msg_t reply;
    if (cli_send(cli, (msg_t){MSG_PROMPT, .prompt = draft->prompt}, &draft->secrets, &reply) != 0)
        return -1;
    if (run_given.json)
        json_format(out_buffer(), "{'session':%s,'turn':%i}\n", reply.accepted.session,
                    reply.accepted.turn);
    else
        buf_printf(out_buffer(), "%s\n", reply.accepted.session);
    return EXIT_SUCCESS;
}

static int run(cli_t *cli)
{
    draft_t *draft = &run_given.draft;
    if (run_conflict())
        return cli_usage(cli, "%s", run_conflict());
    if (run_given.timeout_ms.known)
        signals_time_out_after(run_given.timeout_ms.value);
    if (read_text(cli, draft) != 0 || run_read_files(cli) != 0 || attach_stdin(cli, draft) != 0)
        return -1;
    if (text_is_blank(draft->prompt.text) && !draft->prompt.attachments.count)
        return cli_usage(cli, "the prompt is empty; give it as words, or as - to read stdin");
    /* A repeated prompt would fail the check on the branch that it made the first time. */
    bool checks = draft->prompt.setup.worktree && !draft->prompt.key;
    if (address(cli, draft) != 0 || cli_connect(cli) != 0 ||
        (checks && run_check_worktree(cli) != 0))
        return -1;
    return run_given.detach ? detach(cli, draft) : turn_follow(cli, draft, run_given.json);
}

#define PROMPT run_given.draft.prompt

const option_t run_options[] = {
    {"session", 's', "ID", option_text, &run_given.session, "Go on with this session"},
    {"continue", 'c', NULL, option_flag, &run_given.latest, "Go on with the latest in this folder"},
    {"name", 0, "NAME", option_text, &PROMPT.setup.name, "A name for the new session"},
    {"cwd", 0, "DIR", option_path, &run_given.folder, "The folder to work in"},
    {"worktree", 0, NULL, option_flag, &PROMPT.setup.worktree,
     "Work on a branch and checkout of its own"},
    {"model", 'm', "MODEL", option_model, &PROMPT.setup.model,
     "PROVIDER/NAME; see `troupe models`"},
    {"agent", 0, "NAME", option_text, &PROMPT.setup.agent,
     "Host claude, codex, gemini, opencode..."},
    {"mode", 0, "MODE", option_mode, &PROMPT.setup.mode, "plan, ask, edit or auto"},
    {"allow", 0, "RULE", option_rules, &PROMPT.setup.allow, "Allow unasked, as in 'bash(make *)'"},
    {"deny", 0, "RULE", option_rules, &PROMPT.setup.deny, "Always deny, as in 'read(*.env)'"},
    {"max-cost", 0, "USD", option_dollars, &PROMPT.setup.budget.cost,
     "All that the session may spend"},
    {"max-time", 0, "DUR", option_duration, &PROMPT.setup.budget.time_ms,
     "How long it may work in all"},
    {"steer", 0, NULL, option_flag, &PROMPT.steer, "Join the running turn at its next step"},
    {"file", 'f', "FILE", option_paths, &run_given.files, "Attach a file or an image"},
    {"no-stdin", 0, NULL, option_flag, &run_given.no_stdin, "Do not attach stdin; for loops"},
    {"shell", 0, NULL, option_flag, &PROMPT.shell, "Run the prompt as a command, with no model"},
    {"detach", 0, NULL, option_flag, &run_given.detach,
     "Print the session's id, and return at once"},
    {"json", 0, NULL, option_flag, &run_given.json, "Print the turn's events, one a line"},
    {"unattended", 0, NULL, option_flag, &PROMPT.unattended, "Deny what would be asked, and go on"},
    {"timeout", 0, "DUR", option_duration, &run_given.timeout_ms,
     "Stop the turn after 90, 10m, 2h..."},
    {"idempotency-key", 0, "KEY", option_text, &PROMPT.key, "A repeat with it is the same prompt"},
    {"origin", 0, "NAME", option_text, &PROMPT.origin, "Who wrote the prompt, if no person did"},
    {0},
};

const command_t command_run = {
    .name = "run",
    .operands = "PROMPT...",
    .operand_max = OPERANDS_ANY,
    .summary = "Send a prompt, and follow its turn",
    .details =
        "A pipe or file on stdin is attached, unless it is silent for 3 s. A word - puts it in\n"
        "the text instead. The model, mode, rules and limits stay with the session.\n"
        "Ctrl-C stops the turn; closing the terminal does not.\n"
        "Exit: 0 done, 1 failed, 2 wrong usage, 3 needs an answer, 4 stopped,\n"
        "5 out of budget, 124 timed out, 130 Ctrl-C.",
    .example = "git diff | troupe run --mode plan \"review this change\"",
    .options = run_options,
    .run = run,
};
