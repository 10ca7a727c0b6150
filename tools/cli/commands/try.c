/* troupe try: gives one job to several models, each in a worktree, and compares what they made. */
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "store/config/models.h"
#include "tools/cli/view/race.h"
#include "tools/client/slash_commands.h"
#include "tools/cmdline/output.h"
#include "tools/cmdline/run_options.h"

#include <assert.h>

enum { ENTRANT_COUNT_MAX = 32, RACE_ID_SIZE = 12 };

static struct {
    str_list_t models;
    str_list_t agents;
    int64_t copies;
    int64_t turn;
} given = {.copies = 1};

typedef LIST_OF(draft_t) draft_list_t;

static const char *conflict(void)
{
    size_t kinds = given.models.count + given.agents.count;
    if (!RUN_PROMPT.check.command)
        return "it needs --until CMD, the check that says which tries have succeeded";
    if (given.turn && !run_given.session)
        return "--turn is a turn of --from; give that too";
    if (run_given.session && given.agents.count)
        return "a hosted agent cannot go on with another's conversation; leave out --agent or "
               "--from";
    if (run_given.session && RUN_PROMPT.setup.base)
        return "--base and --from each choose the start; give one of them";
    if (given.copies > ENTRANT_COUNT_MAX || (size_t)given.copies * kinds > ENTRANT_COUNT_MAX)
        return "it runs at most 32 tries at once; give fewer models, or a smaller -n";
    /* The rest is as for one new session in a worktree. */
    const char *from = run_given.session;
    run_given.session = NULL;
    RUN_PROMPT.setup.worktree = true;
    const char *reason = run_conflict();
    run_given.session = from;
    return reason;
}

static const char *numbered(arena_t *arena, const char *text, size_t number)
{
    return text ? arena_printf(arena, "%s-%zu", text, number) : NULL;
}

static void add_copies(arena_t *arena, draft_list_t *drafts, const char *model, const char *agent)
{
    for (int64_t i = 0; i < given.copies; i++) {
        draft_t *draft = LIST_PUSH(arena, drafts);
        *draft = run_given.draft;
        prompt_msg_t *prompt = &draft->prompt;
        prompt->setup.model = model;
        prompt->setup.agent = agent;
        prompt->setup.name = numbered(arena, prompt->setup.name, drafts->count);
        prompt->key = numbered(arena, prompt->key, drafts->count);
    }
}

/* A repeat with the same key belongs to the same race. */
static const char *make_race_id(arena_t *arena, const char *key)
{
    return key ? arena_copy(arena, hash_bytes(arena, key, strlen(key)), RACE_ID_SIZE)
               : hash_random_id(arena, RACE_ID_SIZE);
}

static int list_drafts(arena_t *arena, const config_t *config, draft_list_t *drafts, err_t *err)
{
    RUN_PROMPT.setup.race = make_race_id(arena, RUN_PROMPT.key);
    LIST_EACH (model, &given.models)
        add_copies(arena, drafts, *model, NULL);
    LIST_EACH (agent, &given.agents)
        add_copies(arena, drafts, NULL, *agent);
    if (!drafts->count)
        add_copies(arena, drafts, NULL, NULL);
    LIST_EACH (draft, drafts)
        if (models_resolve_setup(arena, config, &draft->prompt.setup, err) != 0)
            return -1;
    return 0;
}

/* Fails if one of the names cannot be had, so that no try starts unless all can. */
static int check_names(cli_t *cli, const draft_list_t *drafts, const char *root)
{
    LIST_EACH (draft, drafts) {
        const char *name = draft->prompt.setup.name;
        if (!name || RUN_PROMPT.key)
            return 0;
        const session_t *namesake = cli_find(cli, name, NULL);
        if (namesake && text_equal(namesake->name, name))
            return err_set(&cli->err,
                           "there is a session named \"%s\" already; choose another --name", name);
        if (cli_ask(cli, (msg_t){MSG_CHECK_WORKTREE, .check_worktree = {root, .name = name}},
                    NULL) != 0)
            return -1;
    }
    return 0;
}

/* All the tries start at one commit, whatever is committed meanwhile. */
static int prepare_new(cli_t *cli, const config_t *config, draft_list_t *drafts)
{
    LIST_EACH (draft, drafts)
        if (draft_for_folder(draft, cli->arena, config, run_folder(), &cli->err) != 0 ||
            slash_commands_expand(draft, cli->arena, config, NULL, &cli->err) != 0)
            return -1;
    assert(drafts->items);
    setup_t *shared = &RUN_PROMPT.setup;
    shared->root = drafts->items->prompt.setup.root;
    shared->base = shared->base ? shared->base : "HEAD";
    if (check_names(cli, drafts, shared->root) != 0 || run_check_worktree(cli, true) != 0)
        return -1;
    LIST_EACH (draft, drafts)
        draft->prompt.setup.base = shared->base;
    return 0;
}

/* Makes the fork that the draft goes to, which takes the draft's name and set-up. */
static const session_t *fork_for(cli_t *cli, const config_t *config, const session_t *source,
                                 draft_t *draft)
{
    setup_t *setup = &draft->prompt.setup;
    const char *key =
        draft->prompt.key ? ARENA_CONCAT(cli->arena, draft->prompt.key, "-fork") : NULL;
    fork_msg_t fork = {key,
                       source->id,
                       given.turn,
                       .name = setup->name,
                       .worktree = true,
                       .script = setup->script,
                       .race = setup->race};
    draft_fork(cli->arena, &cli->home, config, source, &fork);
    setup->name = setup->script = setup->race = NULL;
    setup->worktree = false;
    msg_t reply;
    if (cli_ask(cli, (msg_t){MSG_FORK, .fork = fork}, &reply) != 0)
        return NULL;
    return cli_find(cli, reply.copied.session, NULL);
}

static int prepare_forks(cli_t *cli, const config_t *config, draft_list_t *drafts)
{
    const session_t *source = run_find_session(cli);
    if (!source || check_names(cli, drafts, source->root) != 0)
        return -1;
    LIST_EACH (draft, drafts) {
        draft_t rehearsal = *draft; /* a model with no key must leave no fork behind */
        if (draft_for_session(&rehearsal, cli->arena, config, source, &cli->err) != 0)
            return -1;
    }
    LIST_EACH (draft, drafts) {
        const session_t *fork = fork_for(cli, config, source, draft);
        if (!fork || draft_for_session(draft, cli->arena, config, fork, &cli->err) != 0 ||
            slash_commands_expand(draft, cli->arena, config, fork, &cli->err) != 0)
            return -1;
        /* A turn of the source may end meanwhile, and must not be copied to the later forks. */
        if (source->turns.count && !given.turn)
            given.turn = fork->turn_count;
    }
    return 0;
}

static void warn_once_each(arena_t *arena, const draft_list_t *drafts)
{
    str_list_t warnings = {0};
    LIST_EACH (draft, drafts)
        LIST_EACH (warning, &draft->warnings)
            str_list_add(&warnings, *warning, arena);
    LIST_EACH (warning, &warnings)
        say_warning(*warning);
}

static int run(cli_t *cli)
{
    const char *reason = conflict();
    if (reason)
        return cli_usage(cli, "%s", reason);
    config_t config;
    int code = run_begin(cli, &config);
    if (code != 0)
        return code;
    draft_list_t drafts = {0};
    err_t err;
    if (list_drafts(cli->arena, &config, &drafts, &err) != 0)
        return cli_usage(cli, "%s", err.text);
    if ((run_given.session ? prepare_forks : prepare_new)(cli, &config, &drafts) != 0)
        return -1;
    warn_once_each(cli->arena, &drafts);
    return race_run(cli, drafts.items, drafts.count, view_style_given());
}

const command_t command_try = {
    .name = "try",
    .operands = "PROMPT...",
    .operand_max = OPERANDS_ANY,
    .summary = "Race several models on one job, each in a worktree, and compare them",
    .details = "It needs --until. -m and --agent may be repeated, and each limit is for each try.\n"
               "It merges nothing. Ctrl-C stops them all; closing the terminal does not.\n"
               "Exit: 0 one has passed, 6 none has.",
    .example = "troupe try -m sonnet -m gpt-5 --mode auto --until 'make test' fix the flaky test",
    .options =
        (const option_t[]){
            {"model", 'm', "MODEL", option_texts, &given.models, "A model to try"},
            {"agent", 0, "NAME", option_texts, &given.agents, "A hosted agent to try"},
            {"copies", 'n', "N", option_count, &given.copies, "Try each so many times"},
            {"from", 0, "ID", option_text, &run_given.session,
             "Start from this session's conversation and files"},
            {"turn", 0, "N", option_turn, &given.turn, "As they were after this turn of it"},
            {"name", 0, "NAME", option_text, &RUN_PROMPT.setup.name,
             "Name the sessions NAME-1, NAME-2..."},
            {"worktree", 0, NULL, option_flag, &RUN_PROMPT.setup.worktree,
             "Each has one in any case"},
            RUN_JOB_OPTIONS,
            {"json", 0, NULL, option_flag, &run_given.json, "Print the sessions as `ls` does"},
            {"quiet", 'q', NULL, option_flag, &run_given.quiet, "Print only the table"},
            {0},
        },
    .run = run,
};
