#include "tools/cmdline/run_options.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/session/session.h"
#include "tools/cmdline/output.h"
#include "tools/cmdline/signals.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum { STDIN_TIMEOUT_S = 3, SHOWN_COUNT_MAX = 5 };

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
    if ((prompt->setup.base || prompt->setup.script) && !prompt->setup.worktree)
        return "--base and --setup are for a new worktree; give --worktree too";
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

int run_begin(cli_t *cli, config_t *config)
{
    draft_t *draft = &run_given.draft;
    draft->prompt.detached = run_given.detach;
    if (run_given.timeout_ms.known)
        signals_time_out_after(run_given.timeout_ms.value);
    if (read_text(cli, draft) != 0 || run_read_files(cli) != 0 || attach_stdin(cli, draft) != 0)
        return -1;
    if (text_is_blank(draft->prompt.text) && !draft->prompt.attachments.count)
        return cli_usage(cli, "the prompt is empty; give it as words, or as - to read stdin");
    return cli_config(cli, config);
}

static void tell_of_uncommitted(arena_t *arena, const paths_t *paths)
{
    str_list_t shown = paths->names;
    shown.count = MIN(shown.count, SHOWN_COUNT_MAX);
    int64_t rest = paths->count - (int64_t)shown.count;
    say(STYLE_NOTE, "Your uncommitted changes stay behind, and are not in the worktree: %s%s",
        text_line(arena, str_list_join(&shown, ", ", arena), KIB),
        rest ? arena_printf(arena, " and %" PRId64 " more", rest) : "");
}

int run_check_worktree(cli_t *cli, bool may_repeat)
{
    setup_t *setup = &run_given.draft.prompt.setup;
    check_worktree_msg_t check = {setup->root, may_repeat ? NULL : setup->name,
                                  setup->base ? setup->base : "HEAD"};
    msg_t reply;
    if (cli_ask(cli, (msg_t){MSG_CHECK_WORKTREE, .check_worktree = check}, &reply) != 0)
        return -1;
    if (setup->base)
        setup->base = reply.worktree_checked.commit;
    if (reply.worktree_checked.uncommitted.count)
        tell_of_uncommitted(cli->arena, &reply.worktree_checked.uncommitted);
    return 0;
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

const option_t run_options[] = {
    {"session", 's', "ID", option_text, &run_given.session, "Go on with this session"},
    {"continue", 'c', NULL, option_flag, &run_given.latest, "Go on with the latest in this folder"},
    {"name", 0, "NAME", option_text, &RUN_PROMPT.setup.name, "A name for the new session"},
    {"worktree", 0, NULL, option_flag, &RUN_PROMPT.setup.worktree,
     "Work on a branch and checkout of its own"},
    {"model", 'm', "MODEL", option_text, &RUN_PROMPT.setup.model,
     "[PROVIDER/]NAME; see `troupe models`"},
    {"agent", 0, "NAME", option_text, &RUN_PROMPT.setup.agent,
     "Host claude, codex, gemini, opencode..."},
    RUN_JOB_OPTIONS,
    {"steer", 0, NULL, option_flag, &RUN_PROMPT.steer, "Join the running turn at its next step"},
    {"shell", 0, NULL, option_flag, &RUN_PROMPT.shell,
     "Run the prompt as a command, with no model"},
    {"json", 0, NULL, option_flag, &run_given.json, "Print the turn's events, one a line"},
    {"quiet", 'q', NULL, option_flag, &run_given.quiet, "Print only the last reply"},
    {0},
};
