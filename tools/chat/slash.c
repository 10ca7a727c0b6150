#include "tools/chat/slash.h"

#include "proto/base/text.h"
#include "proto/base/typo.h"
#include "proto/session/session.h"
#include "store/config/models.h"
#include "store/config/provider.h"
#include "tools/chat/status.h"
#include "tools/cmdline/operations.h"

#include <string.h>

#define SPACES " \t\n"

enum { MEANING_COLUMN = 22, MEANING_SIZE_MAX = 56 };

typedef struct slash slash_t;

typedef struct {
    chat_t *chat;
    arena_t *arena;
    const slash_t *slash;
    str_list_t operands;
    page_t *past;
} use_t;

struct slash {
    const char *name;
    const char *operands; /* as the help shows them; NULL for none */
    const char *meaning;
    void (*run)(const use_t *use);
    /* Completions of its operand, which starts with `typed`. It may be NULL. */
    str_list_t (*choices)(chat_t *chat, arena_t *arena, const char *typed);
    const command_t *command; /* whose options run_operation takes */
    bool takes_words;         /* any number of them */
};

static void put_entry(page_t *page, attrs_t attrs, const char *name, const char *meaning)
{
    line_t line = {.hang = MEANING_COLUMN};
    line_printf(&line, attrs, "  %-*s ", MEANING_COLUMN - 3, name);
    line_add(&line, ATTR_DIM, meaning);
    page_put_wrapped(page, &line);
}

static const char *origin_of(const chat_t *chat)
{
    return chat->state ? session_origin(chat->state) : chat->folder;
}

slash_offer_list_t slash_offers(chat_t *chat, arena_t *arena)
{
    if (chat_agent(chat))
        return (slash_offer_list_t){0};
    config_t config = chat_lenient_config(chat, arena);
    slash_offer_list_t offers = slash_commands_offer(arena, &config, origin_of(chat));
    server_prompt_list_t prompts = known_prompts_copy(&chat->server_prompts, arena);
    slash_commands_add_prompts(arena, &prompts, &offers);
    return offers;
}

static void run_help(const use_t *use)
{
    static const char *const keys[][2] = {
        {"Enter", "Send; in mid-turn, steer it"},
        {"Alt-Enter, \\ Enter", "Start a new line"},
        {"@PATH", "Attach a file, its lines (@a.c:10-20) or a folder/"},
        {"!COMMAND", "Run a command here; the model sees its output"},
        {"Tab", "Complete a /command or a path"},
        {"Shift-Tab", "Change the mode: plan, ask, edit, auto"},
        {"Up, Down, Ctrl-R", "Recall and search what you have entered"},
        {"Ctrl-O", "Show a call's whole output; again, the one before"},
        {"Esc", "Stop the turn"},
        {"Ctrl-C", "Stop the turn, clear the line, or leave"},
        {"Ctrl-D", "Leave; the work goes on"},
    };
    slash_offer_list_t offers = slash_offers(use->chat, use->arena);
    slash_list(use->past, "/", &offers, offers.count);
    page_gap(use->past);
    for (size_t i = 0; i < ARRAY_COUNT(keys); i++)
        put_entry(use->past, ATTR_CYAN, keys[i][0], keys[i][1]);
}

static str_list_t model_choices(chat_t *chat, arena_t *arena, const char *typed)
{
    config_t config = chat_lenient_config(chat, arena);
    str_list_t names = models_available(arena, &config);
    if (chat->model)
        str_list_add(&names, chat->model, arena);
    return models_completions(arena, &names, typed);
}

/* A row of a list in which a star marks the current choice. */
static void put_choice(page_t *page, const char *name, bool is_chosen)
{
    page_say(page, is_chosen ? ATTR_BOLD : ATTR_PLAIN, 0, "%c %s", is_chosen ? '*' : ' ', name);
}

static void list_models(const use_t *use)
{
    str_list_t names = model_choices(use->chat, use->arena, "");
    LIST_EACH (name, &names)
        put_choice(use->past, *name, text_equal(*name, use->chat->model));
    page_say(use->past, ATTR_DIM, 2, "/model PROVIDER/NAME takes any model of a provider");
}

static void run_model(const use_t *use)
{
    setup_t setup = {0};
    config_t config;
    err_t err;
    if (chat_agent(use->chat))
        chat_refuse(use->chat, "%s chooses its own model", chat_agent(use->chat));
    else if (!use->operands.count)
        list_models(use);
    else if (option_text(use->arena, use->operands.items[0], &setup.model, &err) != 0 ||
             chat_config(use->chat, use->arena, &config, &err) != 0 ||
             models_resolve_setup(use->arena, &config, &setup, &err) != 0 ||
             !provider_of(use->arena, &config, setup.model, &err))
        chat_refuse(use->chat, "/model: %s", err.text);
    else
        chat_update(use->chat, &setup);
}

static str_list_t names_in(arena_t *arena, const kind_t *kind)
{
    str_list_t names = {0};
    for (unsigned value = 1; value < kind->count; value++)
        *LIST_PUSH(arena, &names) = enum_name(kind, value);
    return names;
}

static str_list_t effort_choices(chat_t *chat, arena_t *arena, const char *typed)
{
    (void)chat, (void)typed;
    return names_in(arena, &kind_effort);
}

static void list_efforts(const use_t *use)
{
    for (effort_t effort = 1; effort < kind_effort.count; effort++)
        put_choice(use->past, enum_name(&kind_effort, effort), effort == chat_effort(use->chat));
    if (!chat_effort(use->chat))
        page_say(use->past, ATTR_DIM, 2, "None is chosen, so the model has its default");
}

static void run_effort(const use_t *use)
{
    setup_t setup = {0};
    err_t err;
    if (chat_agent(use->chat))
        chat_refuse(use->chat, "%s chooses its own effort", chat_agent(use->chat));
    else if (!use->operands.count)
        list_efforts(use);
    else if (option_effort(use->arena, use->operands.items[0], &setup.effort, &err) != 0)
        chat_refuse(use->chat, "/effort: %s", err.text);
    else
        chat_update(use->chat, &setup);
}

static str_list_t mode_choices(chat_t *chat, arena_t *arena, const char *typed)
{
    (void)chat, (void)typed;
    return names_in(arena, &kind_session_mode);
}

static void list_modes(const use_t *use)
{
    for (session_mode_t mode = 1; mode < kind_session_mode.count; mode++) {
        bool is_chosen = mode == chat_mode(use->chat);
        line_t line = {0};
        line_printf(&line, is_chosen ? ATTR_BOLD : ATTR_PLAIN, "%c %-6s", is_chosen ? '*' : ' ',
                    enum_name(&kind_session_mode, mode));
        line.hang = line.columns;
        line_add(&line, ATTR_DIM, session_mode_meaning(mode));
        page_put_wrapped(use->past, &line);
    }
}

static void run_mode(const use_t *use)
{
    setup_t setup = {0};
    err_t err;
    if (!use->operands.count)
        list_modes(use);
    else if (option_mode(use->arena, use->operands.items[0], &setup.mode, &err) != 0)
        chat_refuse(use->chat, "/mode: %s", err.text);
    else if (chat_may_choose(use->chat, &setup))
        chat_update(use->chat, &setup);
}

static bool has_session(const use_t *use)
{
    if (!use->chat->state)
        page_say(use->past, ATTR_DIM, 0, "Nothing has been sent in this session yet");
    return use->chat->state;
}

static void run_operation(const use_t *use)
{
    const slash_t *slash = use->slash;
    str_list_t argv = {0};
    *LIST_PUSH(use->arena, &argv) = slash->name;
    LIST_PUSH_ALL(use->arena, &argv, &use->operands);
    operations_given = (operations_given_t){0};
    str_list_t extra = {0};
    bool help = false;
    err_t err;
    if (options_parse(use->arena, slash->command->options, (int)argv.count,
                      (char **)str_list_vector(&argv, use->arena), &extra, &help, &err) != 0)
        chat_refuse(use->chat, "%s: %s", slash->name, err.text);
    else if (help)
        for (const option_t *option = slash->command->options; option->name; option++)
            put_entry(use->past, ATTR_CYAN,
                      arena_printf(use->arena, "--%s %s", option->name,
                                   option->value ? option->value : ""),
                      option->help);
    else if (extra.count || operations_conflict())
        chat_refuse(use->chat, "%s: %s", slash->name,
                    extra.count ? "it takes only options, which --help lists"
                                : operations_conflict());
    else if (has_session(use))
        chat_operate(use->chat, slash->command);
}

static void run_compact(const use_t *use)
{
    const char *focus = str_list_join(&use->operands, " ", use->arena);
    if (has_session(use))
        chat_send(use->chat, ARENA_CONCAT(use->arena, COMPACT_PROMPT, *focus ? " " : "", focus),
                  (prompt_msg_t){.compact = true});
}

static void run_context(const use_t *use)
{
    const chat_t *chat = use->chat;
    if (chat_agent(chat))
        chat_refuse(use->chat, "%s keeps its own context", chat_agent(chat));
    else if (has_session(use))
        meter_put_context(&chat->meter, chat->state, chat->context_size, use->past);
}

static void run_cost(const use_t *use)
{
    if (has_session(use))
        meter_put_cost(&use->chat->meter, use->chat->state, use->past);
}

static void run_mcp(const use_t *use)
{
    chat_list_servers(use->chat);
}

static str_list_t toggle_choices(chat_t *chat, arena_t *arena, const char *typed)
{
    (void)chat, (void)typed;
    return names_in(arena, &kind_toggle);
}

static void run_thoughts(const use_t *use)
{
    transcript_t *transcript = &use->chat->transcript;
    const char *word = use->operands.count ? use->operands.items[0] : NULL;
    bool shows = word ? text_equal(word, "on") : !transcript->shows_thoughts;
    if (word && !shows && !text_equal(word, "off")) {
        chat_refuse(use->chat, "/thoughts takes on or off");
        return;
    }
    page_say(use->past, ATTR_DIM, 0, "Thoughts are now %s", shows ? "shown" : "hidden");
    transcript_show_thoughts(transcript, shows);
}

static void run_new(const use_t *use)
{
    chat_t *chat = use->chat;
    const char *farewell = status_farewell(chat, use->arena);
    chat_renew(chat);
    page_say(use->past, ATTR_DIM, 0, "%s", farewell);
    page_say(transcript_aside(&chat->transcript), ATTR_BOLD, 0, "A new session in %s%s",
             chat->setup->worktree ? "a worktree of " : "", chat->folder);
}

static void on_picked(void *context, const session_t *session, const char *failure)
{
    chat_t *chat = context;
    if (!session) {
        chat_refuse(chat, "%s", failure);
        return;
    }
    const char *farewell = status_farewell(chat, chat->peer->scratch);
    chat_resume(chat, session);
    page_say(&chat->screen.past, ATTR_DIM, 0, "%s", farewell);
    page_say(transcript_aside(&chat->transcript), ATTR_BOLD, 0, "Session %s in %s",
             session->name ? session->name : session->id, session->cwd);
}

static void run_resume(const use_t *use)
{
    chat_t *chat = use->chat;
    err_t err;
    chat->picker.on_picked = on_picked;
    if (client_wake_host(chat->cli->client, &err) != 0)
        chat_refuse(chat, "%s", err.text);
    else
        picker_open(&chat->picker, &use->operands, origin_of(chat),
                    chat->state ? chat->state->id : NULL);
}

static void run_quit(const use_t *use)
{
    chat_leave(use->chat, EXIT_SUCCESS);
}

static const slash_t slashes[] = {
    {"/help", NULL, "List the commands and keys", .run = run_help},
    {"/model", "[MODEL]", "List the models, or change to one", run_model, .choices = model_choices},
    {"/effort", "[LEVEL]", "List how hard the model can think, or choose", run_effort,
     .choices = effort_choices},
    {"/mode", "[MODE]", "List the modes, or change to one", run_mode, .choices = mode_choices},
    {"/diff", "[--stat]", "Show what has changed in the files", run_operation,
     .command = &command_diff},
    {"/undo", "[--undo]", "Take back the last turn, files and all; or redo it", run_operation,
     .command = &command_rewind},
    {"/compact", "[FOCUS]", "Replace the conversation with a summary", run_compact,
     .takes_words = true},
    {"/tasks", "[--kill T]", "List the background commands, or end one", run_operation,
     .command = &command_tasks},
    {"/context", NULL, "Show what fills the model's context", .run = run_context},
    {"/cost", NULL, "Show what the session has used and cost", .run = run_cost},
    {"/mcp", NULL, "List the MCP servers, with their state and tools", .run = run_mcp},
    {"/thoughts", "[on|off]", "Show what the model thinks, or hide it", run_thoughts,
     .choices = toggle_choices},
    {"/new", NULL, "Start a new session; this one stays", .run = run_new},
    {"/resume", "[WORDS]", "Go to another session: a recent one, or by a search", run_resume,
     .takes_words = true},
    {"/quit", NULL, "Leave, as Ctrl-D does", .run = run_quit},
    {"/exit", NULL, NULL, .run = run_quit},
    {0},
};

static const slash_t *find(const char *line)
{
    size_t size = strcspn(line, SPACES);
    for (const slash_t *slash = slashes; slash->name; slash++)
        if (strlen(slash->name) == size && strncasecmp(line, slash->name, size) == 0)
            return slash;
    return NULL;
}

static str_list_t names_of_all(chat_t *chat, arena_t *arena)
{
    str_list_t names = {0};
    for (const slash_t *slash = slashes; slash->name; slash++)
        *LIST_PUSH(arena, &names) = slash->name;
    slash_offer_list_t offers = slash_offers(chat, arena);
    LIST_EACH (offer, &offers)
        *LIST_PUSH(arena, &names) = ARENA_CONCAT(arena, "/", offer->name);
    return names;
}

str_list_t slash_choices(chat_t *chat, arena_t *arena, const char *line)
{
    if (!strchr(line, ' '))
        return names_of_all(chat, arena);
    const slash_t *slash = find(line);
    return slash && slash->choices ? slash->choices(chat, arena, strrchr(line, ' ') + 1)
                                   : (str_list_t){0};
}

void slash_list(page_t *page, const char *start, const slash_offer_list_t *offers, size_t count_max)
{
    for (const slash_t *slash = slashes; slash->name; slash++)
        if (slash->meaning && text_starts(slash->name, start))
            put_entry(page, ATTR_CYAN,
                      arena_printf(page->arena, "%s %s", slash->name,
                                   slash->operands ? slash->operands : ""),
                      slash->meaning);
    arena_t *arena = page->arena;
    size_t count = 0;
    LIST_EACH (offer, offers) {
        if (!text_starts(offer->name, start + 1) || ++count > count_max)
            continue;
        const char *use =
            ARENA_CONCAT(arena, "/", offer->name, " ", offer->hint ? offer->hint : "");
        put_entry(page, ATTR_CYAN, text_escaped(arena, use),
                  text_escaped(arena, text_line(arena, offer->description, MEANING_SIZE_MAX)));
    }
    if (count > count_max)
        page_say(page, ATTR_DIM, 2, "and %zu more", count - count_max);
}

static void run(chat_t *chat, arena_t *arena, const char *line)
{
    use_t use = {chat, arena, find(line), .past = &chat->screen.past};
    char *rest = NULL;
    const char *name = strtok_r(arena_strdup(arena, line), SPACES, &rest);
    for (const char *word; (word = strtok_r(NULL, SPACES, &rest));)
        *LIST_PUSH(arena, &use.operands) = word;
    if (!use.slash) {
        str_list_t names = names_of_all(chat, arena);
        const char *hint = typo_hint(arena, name, &names);
        chat_refuse(chat, "%s is no command%s", text_line(arena, name, NAME_SIZE_MAX),
                    *hint ? hint : "; see /help, or put a space before it to send it as text");
    } else if (!use.slash->command && !use.slash->takes_words &&
               use.operands.count > (use.slash->operands ? 1 : 0)) {
        chat_refuse(chat, "%s takes %s", name, use.slash->operands ? "one word" : "nothing more");
    } else {
        /* A compaction is a prompt, and shows as one. */
        if (use.slash->run != run_compact)
            transcript_echo(&chat->transcript, line);
        use.slash->run(&use);
    }
}

/* Whether the line calls a command of the project's or the user's, or may call a hosted agent's. */
static bool is_for_session(chat_t *chat, arena_t *arena, const char *line)
{
    if (*line != '/' || find(line))
        return false;
    config_t config = chat_lenient_config(chat, arena);
    return chat_agent(chat) ? slash_commands_is_call(line)
                            : slash_commands_know(arena, &config, origin_of(chat), line);
}

static void enter_rules(chat_t *chat, arena_t *arena, const char *text)
{
    answer_msg_t answer = {.request = chat->dialog.shown->request};
    err_t err;
    if (request_read_rules(arena, text, &answer, &err) == 0)
        chat_answer(chat, answer);
    else
        chat_refuse(chat, "%s", err.text);
}

void slash_enter(chat_t *chat, const char *line)
{
    arena_t *arena = arena_new();
    answer_msg_t answer = {0};
    bool is_prompt = is_for_session(chat, arena, line);
    chat->is_refused = false;
    if (!find(line) || find(line)->run != run_resume)
        picker_close(&chat->picker);
    if (chat->dialog.is_editing)
        enter_rules(chat, arena, line);
    else if (!is_prompt && slash_commands_is_call(line))
        run(chat, arena, line);
    else if (*line == '!')
        chat_send(chat, line + 1, (prompt_msg_t){.shell = true});
    else if (!slash_commands_is_call(line) &&
             dialog_read(&chat->dialog, arena, line + strspn(line, SPACES), &answer))
        chat_answer(chat, answer);
    else
        chat_send(chat, line, (prompt_msg_t){0});
    arena_destroy(&arena);
}
