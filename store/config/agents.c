#include "store/config/agents.h"

#include "proto/base/text.h"
#include "store/config/mcp_servers.h"

typedef struct {
    const char *name;
    const char *command;
    const char *argument;
    const char *package; /* on npm */
    const char *login;
} built_in_t;

static const built_in_t built_ins[] = {
    {"claude", "claude-agent-acp", NULL, "@agentclientprotocol/claude-agent-acp", "claude /login"},
    {"codex", "codex-acp", NULL, "@agentclientprotocol/codex-acp", "codex login"},
    {"gemini", "gemini", "--acp", "@google/gemini-cli", "gemini"},
    {"opencode", "opencode", "acp", "opencode-ai", "opencode auth login"},
};

static const built_in_t *built_in_named(const char *name)
{
    for (size_t i = 0; i < ARRAY_COUNT(built_ins); i++)
        if (text_equal(built_ins[i].name, name))
            return &built_ins[i];
    return NULL;
}

str_list_t agents_names(arena_t *arena, const config_t *config)
{
    str_list_t names = {0};
    LIST_EACH (entry, &config->agents)
        str_list_add(&names, entry->name, arena);
    for (size_t i = 0; i < ARRAY_COUNT(built_ins); i++)
        str_list_add(&names, built_ins[i].name, arena);
    return names;
}

int agents_find(arena_t *arena, const config_t *config, const char *name, server_t *program,
                err_t *err)
{
    LIST_EACH (entry, &config->agents) {
        if (text_equal(entry->name, name)) {
            *program = servers_of_entry(arena, entry);
            return 0;
        }
    }
    const built_in_t *built_in = built_in_named(name);
    if (built_in) {
        *program = (server_t){.name = name, .command = built_in->command};
        if (built_in->argument)
            *LIST_PUSH(arena, &program->args) = built_in->argument;
        return 0;
    }
    str_list_t names = agents_names(arena, config);
    return err_set(
        err, "there is no agent \"%.100s\"; choose one of %s, or add it under \"agents\" in %s",
        name, str_list_join(&names, ", ", arena), config->path);
}

const char *agents_how_to_install(arena_t *arena, const char *name)
{
    const built_in_t *built_in = built_in_named(name);
    return built_in
               ? arena_printf(arena, "install it with `npm install -g %s`", built_in->package)
               : arena_printf(arena, "install it, or correct \"agents.%s.command\" in the config",
                              name);
}

const char *agents_how_to_log_in(arena_t *arena, const char *name, const char *hint)
{
    const built_in_t *built_in = built_in_named(name);
    const char *way = built_in ? arena_printf(arena, "log in by running `%s`", built_in->login)
                      : hint   ? arena_printf(arena, "log in as it says (\"%s\")", hint)
                               : "log in with its own command";
    return arena_printf(arena, "%s, or name its key in \"agents.%s.env\" in the config", way, name);
}
