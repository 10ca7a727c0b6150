/* troupe complete: what may come next on a command line. The shells' scripts only pass it on, so
 * they know every command that the table has. It never starts the host. */
#include "proto/base/text.h"
#include "proto/session/session.h"
#include "store/config/agents.h"
#include "store/config/models.h"
#include "tools/cli/commands.h"
#include "tools/client/format.h"
#include "tools/client/host.h"
#include "tools/client/mcp/servers.h"
#include "tools/client/slash_commands.h"
#include "tools/cmdline/output.h"

enum { TIMEOUT_MS = 1000, MEANING_SIZE_MAX = 72 };

typedef struct {
    cli_t *cli;
    const command_t *command;
    const char *lead;  /* "--option=", if the word starts so */
    const char *typed; /* the rest of it */
} completion_t;

static void offer(const completion_t *self, const char *word, const char *meaning)
{
    arena_t *arena = self->cli->arena;
    if (text_starts(word, self->typed))
        buf_printf(out_buffer(), "%s%s\t%s\n", self->lead, text_escaped(arena, word),
                   text_escaped(arena, text_line(arena, meaning ? meaning : "", MEANING_SIZE_MAX)));
}

static void offer_all(const completion_t *self, str_list_t words)
{
    LIST_EACH (word, &words)
        offer(self, *word, NULL);
}

static void offer_commands(const completion_t *self)
{
    COMMANDS_EACH (row)
        if (row->command)
            offer(self, row->command->name, row->command->summary);
}

/* Offers one page of the latest sessions. */
static void offer_sessions(const completion_t *self)
{
    cli_t *cli = self->cli;
    if (host_is_running(cli->arena, &cli->home))
        cli->client = client_open(&cli->home, CLIENT_OBSERVES, &cli->err);
    query_t query = {.msg.type = MSG_LIST_SESSIONS, .timeout_ms = TIMEOUT_MS};
    msg_t page;
    if (!cli->client || client_ask(cli->client, cli->arena, &query, &page, &cli->err) != 0)
        return;
    LIST_EACH (session, &page.sessions.sessions) {
        bool by_name = session->name && text_starts(session->name, self->typed);
        offer(self, by_name ? session->name : session->id,
              arena_printf(cli->arena, "%s: %s", session_status(session),
                           session->title ? session->title : ""));
    }
}

static void offer_answers(const completion_t *self)
{
    offer(self, ANSWER_ALLOW, "Run this call");
    offer(self, ANSWER_SESSION, "Run it, and add its rule to this session");
    offer(self, ANSWER_ALWAYS, "Run it, and add its rule");
    offer(self, ANSWER_DENY, "Stop the turn, or with text go on without it");
}

static void offer_enum(const completion_t *self, const kind_t *kind)
{
    for (unsigned value = 1; value < kind->count; value++)
        offer(self, enum_name(kind, value), NULL);
}

static void offer_modes(const completion_t *self)
{
    offer_enum(self, &kind_session_mode);
}

static void offer_efforts(const completion_t *self)
{
    offer_enum(self, &kind_effort);
}

static void offer_models(const completion_t *self)
{
    config_t config;
    config_read(self->cli->arena, self->cli->home.config, &config, &self->cli->err);
    str_list_t names = models_available(self->cli->arena, &config);
    offer_all(self, models_completions(self->cli->arena, &names, self->typed));
}

static void offer_agents(const completion_t *self)
{
    config_t config;
    config_read(self->cli->arena, self->cli->home.config, &config, &self->cli->err);
    offer_all(self, agents_names(self->cli->arena, &config));
}

static void offer_servers(const completion_t *self)
{
    cli_t *cli = self->cli;
    servers_t known;
    if (servers_read(cli->arena, &cli->home, NULL, ".", &known, &cli->err) != 0)
        return;
    LIST_EACH (server, &known.secrets.servers)
        if (server->url)
            offer(self, server->name, NULL);
}

static void offer_slash_commands(const completion_t *self)
{
    arena_t *arena = self->cli->arena;
    if (*self->typed != '/')
        return;
    config_t config;
    config_read(arena, self->cli->home.config, &config, &self->cli->err);
    slash_offer_list_t offers = slash_commands_offer(arena, &config, ".");
    LIST_EACH (one, &offers)
        offer(self, ARENA_CONCAT(arena, "/", one->name), one->description);
}

static void offer_actors(const completion_t *self)
{
    offer_all(self, host_names(self->cli->arena, &self->cli->home));
}

/* A command with actions lists them in its details: indented, with the meaning in a column. */
static void offer_actions(const completion_t *self)
{
    str_list_t lines = format_lines(self->cli->arena, self->command->details);
    LIST_EACH (line, &lines) {
        const char *name = *line + strspn(*line, " ");
        if (name != *line)
            offer(self, arena_copy(self->cli->arena, name, strcspn(name, " ")), strstr(name, "  "));
    }
}

static void offer_files(const completion_t *self)
{
    (void)self;
    buf_puts(out_buffer(), "\tfiles\n");
}

static void offer_folders(const completion_t *self)
{
    (void)self;
    buf_puts(out_buffer(), "\tfolders\n");
}

/* By the value's name in the help; or where that is just NAME, by its option or command. */
static const struct {
    const char *key;
    void (*offer)(const completion_t *self);
} sources[] = {
    {"ID", offer_sessions},           {"ANSWER", offer_answers}, {"MODE", offer_modes},
    {"MODEL", offer_models},          {"FILE", offer_files},     {"DIR", offer_folders},
    {"COMMAND", offer_commands},      {"ACTION", offer_actions}, {"agent", offer_agents},
    {"actor", offer_actors},          {"restart", offer_actors}, {"LEVEL", offer_efforts},
    {"PROMPT", offer_slash_commands}, {"SERVER", offer_servers},
};

static void offer_values(const completion_t *self, const char *value, const char *owner)
{
    for (size_t i = 0; i < ARRAY_COUNT(sources); i++)
        if (text_equal(sources[i].key, text_equal(value, "NAME") ? owner : value))
            sources[i].offer(self);
}

/* Of "ID ANSWER [TEXT...]", ANSWER is number 1. The last may stand for many. */
static const char *operand_name(arena_t *arena, const command_t *command, size_t number)
{
    const char *at = command->operands ? command->operands : "";
    for (; number; number--)
        at = strchr(at, ' ') ? strchr(at, ' ') + 1 : strstr(at, "...") ? at : "";
    at += *at == '[';
    return arena_copy(arena, at, strcspn(at, " ]."));
}

/* The option that this word is, if a value must follow it. */
static const option_t *wants_value(const command_t *command, const char *word)
{
    for (const option_t *option = command->options; option && option->name; option++) {
        bool is_long = text_starts(word, "--") && text_equal(word + 2, option->name);
        bool is_short = option->letter && text_equal(word, (char[]){'-', option->letter, '\0'});
        if (option->value && (is_long || is_short))
            return option;
    }
    return NULL;
}

static void offer_options(completion_t *self)
{
    arena_t *arena = self->cli->arena;
    size_t size = strcspn(self->typed, "=");
    const option_t *valued = wants_value(self->command, arena_copy(arena, self->typed, size));
    if (valued && self->typed[size]) {
        self->lead = arena_copy(arena, self->typed, size + 1);
        self->typed += size + 1;
        offer_values(self, valued->value, valued->name);
        return;
    }
    option_list_t options = options_with_help(arena, self->command->options, NULL);
    LIST_EACH (option, &options)
        offer(self, arena_printf(arena, "--%s", option->name), option->help);
}

/* `words` are those between the command and the one that is being typed. */
static void offer_after(completion_t *self, const str_list_t *words)
{
    const option_t *pending = NULL;
    bool only_operands = false;
    size_t operand_count = 0;
    LIST_EACH (word, words) {
        bool is_option = !pending && !only_operands && **word == '-' && (*word)[1];
        operand_count += !pending && !is_option;
        only_operands |= is_option && text_equal(*word, "--");
        pending = is_option ? wants_value(self->command, *word) : NULL;
    }
    if (pending)
        offer_values(self, pending->value, pending->name);
    else if (*self->typed == '-' && !only_operands)
        offer_options(self);
    else
        offer_values(self, operand_name(self->cli->arena, self->command, operand_count),
                     self->command->name);
}

static int run(cli_t *cli)
{
    const str_t *words = cli->operands.items;
    size_t last = cli->operands.count - 1;
    size_t named = *words[0] != '-';
    completion_t self = {cli, commands_find(named ? words[0] : COMMAND_DEFAULT), "", words[last]};
    if (named && last == 0)
        offer_commands(&self);
    else if (self.command)
        offer_after(&self, &(str_list_t){.items = (str_t *)words + named, .count = last - named});
    return EXIT_SUCCESS;
}

const command_t command_complete = {
    .name = "complete",
    .operands = "WORD...",
    .operand_min = 1,
    .operand_max = OPERANDS_ANY,
    .summary = "Complete the last word of a command line, for a shell",
    .details = "Each line is a word, a tab and its meaning. With no word, the meaning is `files`\n"
               "or `folders`, which the shell completes. It does not start the host.",
    .example = "troupe complete -- run --mode a",
    .run = run,
};
