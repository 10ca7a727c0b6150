/* troupe run: turns the command line into a prompt, and sends it. */
#include "proto/base/file.h"
#include "proto/base/json.h"
#include "proto/base/text.h"
#include "proto/session.h"
#include "tools/cli/output.h"
#include "tools/cli/signals.h"
#include "tools/cli/turn.h"

static struct {
    draft_t draft;
    const char *session;
    bool latest;
    const char *folder;
    str_list_t files;
    bool detach;
    bool json;
    maybe_t timeout_ms;
} given;

static const char *conflict(void)
{
    const prompt_msg_t *prompt = &given.draft.prompt;
    if (given.session && given.latest)
        return "-s and -c each choose a session; give one of them";
    if (prompt->setup.name && (given.session || given.latest))
        return "--name is for a new session, and does not go with -s or -c";
    if (prompt->shell && prompt->steer)
        return "--steer is for the model, and does not go with --shell";
    if (prompt->setup.worktree && (given.session || given.latest))
        return "--worktree is for a new session, and does not go with -s or -c";
    if (prompt->shell && given.files.count)
        return "--shell takes no attachment";
    if (given.timeout_ms.known && given.detach)
        return "--timeout needs a client that stays, and does not go with --detach";
    if (given.timeout_ms.known && !given.timeout_ms.value)
        return "--timeout must be more than 0";
    return NULL;
}

static int read_text(cli_t *cli, draft_t *draft)
{
    buf_t text = {0};
    int result = 0;
    for (size_t i = 0; i < cli->operands.count && result == 0; i++) {
        bytes_t word = {cli->operands.items[i], strlen(cli->operands.items[i])};
        if (text_equal(word.data, "-"))
            result = draft_read(draft, cli->arena, NULL, &word, &cli->err);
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

static int read_files(cli_t *cli, draft_t *draft)
{
    bytes_t content;
    LIST_EACH (path, &given.files)
        if (draft_read(draft, cli->arena, *path, &content, &cli->err) != 0 ||
            draft_attach(draft, cli->arena, *path, content, &cli->err) != 0)
            return -1;
    return 0;
}

/* The turn would find the same, but only once the session exists and has taken its name. */
static int check_worktree(cli_t *cli, const setup_t *setup)
{
    msg_t check = {MSG_CHECK_WORKTREE, .check_worktree = {setup->root, setup->name}};
    return cli_ask_git(cli, NAME_WORKSPACE, check, &(msg_t){0});
}

static int address(cli_t *cli, draft_t *draft)
{
    const char *folder = given.folder ? given.folder : ".";
    config_t config;
    if (cli_config(cli, &config) != 0)
        return -1;
    if (!given.session && !given.latest)
        return draft_for_folder(draft, cli->arena, &config, folder, &cli->err);

    const session_t *session = cli_find(cli, given.session, folder);
    if (!session)
        return -1;
    const char *real = file_real_folder(cli->arena, folder, &cli->err);
    if (given.folder && !text_equal(real, session->cwd) &&
        !text_equal(real, session_origin(session)))
        return err_set(&cli->err, "session %s works in %s, not in %s; leave out --cwd", session->id,
                       session->cwd, folder);
    return draft_for_session(draft, cli->arena, &config, session, &cli->err);
}

static int detach(cli_t *cli, const draft_t *draft)
{
    question_t question = {.msg = {MSG_PROMPT, .prompt = draft->prompt},
                           .secrets = &draft->secrets};
    msg_t reply;
    if (client_ask(cli->client, cli->arena, &question, &reply, &cli->err) != 0)
        return -1;
    if (given.json)
        json_format(out_buffer(), "{'session':%s,'turn':%i}\n", reply.accepted.session,
                    reply.accepted.turn);
    else
        buf_printf(out_buffer(), "%s\n", reply.accepted.session);
    return EXIT_SUCCESS;
}

static int run(cli_t *cli)
{
    draft_t *draft = &given.draft;
    if (conflict())
        return cli_usage(cli, "%s", conflict());
    if (given.timeout_ms.known)
        signals_time_out_after(given.timeout_ms.value);
    if (read_text(cli, draft) != 0 || read_files(cli, draft) != 0)
        return -1;
    if (text_is_blank(draft->prompt.text) && !given.files.count)
        return cli_usage(cli, "the prompt is empty; give it as words, or as - to read stdin");
    /* A repeat would find its own branch in the way. */
    bool checks = draft->prompt.setup.worktree && !draft->prompt.key;
    if (address(cli, draft) != 0 || cli_connect(cli) != 0 ||
        (checks && check_worktree(cli, &draft->prompt.setup) != 0))
        return -1;
    return given.detach ? detach(cli, draft) : turn_follow(cli, draft, given.json);
}

#define PROMPT given.draft.prompt

static const option_t options[] = {
    {"session", 's', "ID", option_text, &given.session, "Go on with this session"},
    {"continue", 'c', NULL, option_flag, &given.latest, "Go on with the latest in this folder"},
    {"name", 0, "NAME", option_text, &PROMPT.setup.name, "A name for the new session"},
    {"cwd", 0, "DIR", option_path, &given.folder, "The folder to work in"},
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
    {"file", 'f', "FILE", option_paths, &given.files, "Attach a file or an image"},
    {"shell", 0, NULL, option_flag, &PROMPT.shell, "Run the prompt as a command, with no model"},
    {"detach", 0, NULL, option_flag, &given.detach, "Print the session's id, and return at once"},
    {"json", 0, NULL, option_flag, &given.json, "Print the turn's events, one a line"},
    {"unattended", 0, NULL, option_flag, &PROMPT.unattended, "Deny what would be asked, and go on"},
    {"timeout", 0, "DUR", option_duration, &given.timeout_ms, "Stop the turn after 90, 10m, 2h..."},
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
        "A word - stands for stdin. The model, mode, rules and limits stay with the session.\n"
        "Ctrl-C stops the turn; closing the terminal does not.\n"
        "Exit: 0 done, 1 failed, 2 wrong usage, 3 needs an answer, 4 stopped,\n"
        "5 out of budget, 124 timed out, 130 Ctrl-C.",
    .example = "git diff | troupe run --mode plan \"review this change:\" -",
    .options = options,
    .run = run,
};
