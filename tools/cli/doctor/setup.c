/* The checks of what the user has set up: the config, and all that it names. */
#include "proto/base/text.h"
#include "proto/net/jsonrpc.h"
#include "proto/os/environment.h"
#include "proto/os/file.h"
#include "proto/os/repository.h"
#include "store/config/agents.h"
#include "store/config/mcp_servers.h"
#include "store/config/models.h"
#include "store/config/provider.h"
#include "store/config/settings.h"
#include "store/project/settings.h"
#include "tools/cli/doctor/doctor.h"
#include "tools/cli/doctor/probe.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* As long as a turn waits for an MCP server to start. */
enum { SERVER_TIMEOUT_MS = 10000 };

#define CLIENT_INFO "'clientInfo':{'name':'troupe','version':'" TROUPE_VERSION "'}"
#define MCP_GREETING "{'protocolVersion':'2025-11-25','capabilities':{}," CLIENT_INFO "}"
#define ACP_GREETING "{'protocolVersion':1,'clientCapabilities':{}," CLIENT_INFO "}"

/* What holds in the working folder besides the config. */
static project_settings_t project_here(exam_t *exam)
{
    const char *folder = file_real_folder(exam->arena, ".", &(err_t){0});
    if (!folder)
        return (project_settings_t){0};
    return settings_of_folder(exam->arena, exam->home, &exam->config, folder,
                              repository_root(exam->arena, folder));
}

void check_config(exam_t *exam)
{
    err_t err;
    const char *path = exam->home->config;
    exam->has_config = config_read(exam->arena, path, &exam->config, &err) == 0;
    if (!exam->has_config)
        exam_find_error(exam, VERDICT_FAIL, err.text,
                        "correct the file, since until then every prompt is refused");
    LIST_EACH (warning, &exam->config.warnings)
        exam_find_error(exam, VERDICT_WARN, *warning, "correct it, or take it out");
    if (exam->has_config && !exam->config.warnings.count)
        exam_find(exam, VERDICT_OK,
                  file_exists(path) ? "it has no mistake" : "there is none, and none is needed");
    project_settings_t project = project_here(exam);
    LIST_EACH (warning, &project.warnings)
        exam_find(exam, VERDICT_WARN, "%s", *warning)->fix =
            "see `troupe context` for all that is left out here";
}

static bool is_configured(const config_t *config, const char *provider)
{
    LIST_EACH (given, &config->providers)
        if (text_equal(given->name, provider))
            return true;
    return false;
}

static void check_key(exam_t *exam, const provider_t *provider, exam_verdict_t if_bad)
{
    err_t err;
    model_route_t route;
    if (!provider_of(exam->arena, &exam->config, provider->name, &err) ||
        provider_route(provider, exam->arena, &exam->config, &route, &err) != 0)
        exam_find_error(exam, if_bad, err.text, "correct it, and run `troupe doctor` again");
    else if (!provider_has_key(provider))
        exam_find(exam, VERDICT_OK, "%s needs none", provider->name);
    else if (provider_key_source(provider))
        exam_find(exam, VERDICT_OK, "%s has one, from %s", provider->name,
                  provider_key_source(provider));
    else
        exam_find(exam, VERDICT_OK, "%s has one, from %s", provider->name,
                  provider->key_command ? "its key_command" : "a sign-in");
}

/* Only a request could tell whether a provider takes its key, and that may cost money. */
void check_keys(exam_t *exam)
{
    const char *model = models_default(exam->arena, &exam->config, &(err_t){0});
    provider_list_t providers = provider_all(exam->arena, &exam->config);
    LIST_EACH (provider, &providers) {
        bool in_use = model && text_starts(model, ARENA_CONCAT(exam->arena, provider->name, "/"));
        if (in_use || provider_has_key(provider) || is_configured(&exam->config, provider->name))
            check_key(exam, provider, in_use ? VERDICT_FAIL : VERDICT_WARN);
    }
}

static void check_fallback(exam_t *exam, const char *name)
{
    arena_t *arena = exam->arena;
    err_t err;
    const char *model = models_resolve(arena, &exam->config, name, &err);
    const provider_t *provider = model ? provider_of(arena, &exam->config, model, &err) : NULL;
    if (!provider)
        exam_find_error(exam, VERDICT_WARN, err.text, "correct \"fallback\" in the config");
    else if (provider->needs_key && !provider_has_key(provider))
        exam_find(exam, VERDICT_WARN, "the fallback %s has no key", model)->fix =
            "give its provider one, or take it out of \"fallback\" in the config";
    else
        exam_find(exam, VERDICT_OK, "%s is a fallback", model);
}

void check_model(exam_t *exam)
{
    arena_t *arena = exam->arena;
    err_t err;
    const char *model = models_default(arena, &exam->config, &err);
    const provider_t *provider = model ? provider_of(arena, &exam->config, model, &err) : NULL;
    if (!provider) {
        bool may_be_meant = !model && exam->config.agents.count;
        exam_find_error(exam, may_be_meant ? VERDICT_WARN : VERDICT_FAIL, err.text,
                        "correct it, or choose another model");
        return;
    }
    address_t address = address_of(arena, provider->base_url);
    if (address_is_local(address) && probe_connect(address, &err) != 0)
        exam_find(exam, VERDICT_WARN, "%s: %s", model, err.text)->fix =
            "start that server, or correct its address";
    else
        exam_find(exam, VERDICT_OK, "%s, at %s%s", model, address.host,
                  models_describe(&exam->config, model).price.input.known
                      ? ""
                      : "; its price is unknown, so --max-cost is refused");
    LIST_EACH (name, &exam->config.fallback)
        check_fallback(exam, *name);
}

static const char *program_of(arena_t *arena, const server_t *server)
{
    const char *path = environment_value(&server->env, "PATH");
    return probe_program(arena, server->command, path ? path : getenv("PATH"));
}

static void check_dialogue(exam_t *exam, const server_t *server, const char *greeting,
                           int64_t timeout_ms)
{
    arena_t *arena = exam->arena;
    err_t err;
    buf_t request = {0};
    jsonrpc_put_request(&request, 1, "initialize", greeting);
    str_list_t env = settings_environment(arena, &exam->config);
    if (probe_dialogue(arena, program_of(arena, server), server, &env, buf_finish(&request, arena),
                       timeout_ms, &err) == 0)
        exam_find(exam, VERDICT_OK, "%s starts and answers", server->name);
    else
        exam_find(exam, err.number == ETIMEDOUT ? VERDICT_WARN : VERDICT_FAIL, "%s: %s",
                  server->name, err.text)
            ->fix = arena_printf(
            arena, "run %s by hand to see why, and check its \"args\" and \"env\" in the config",
            server->command);
}

/* A built-in agent is only looked for, since the user has not asked for it to run. */
void check_agents(exam_t *exam)
{
    arena_t *arena = exam->arena;
    const config_t *config = &exam->config;
    str_list_t names = agents_names(arena, config);
    str_list_t missing = {0};
    for (size_t i = 0; i < names.count; i++) {
        server_t agent;
        agents_find(arena, config, names.items[i], &agent, &(err_t){0});
        const char *program = program_of(arena, &agent);
        if (i >= config->agents.count && program)
            exam_find(exam, VERDICT_OK, "%s is %s", agent.name, program);
        else if (i >= config->agents.count)
            *LIST_PUSH(arena, &missing) = agent.name;
        else if (program)
            check_dialogue(exam, &agent, ACP_GREETING,
                           config->hosting.start_ms ? config->hosting.start_ms
                                                    : AGENT_START_MS_DEFAULT);
        else
            exam_find(exam, VERDICT_FAIL, "%s: there is no program %s", agent.name, agent.command)
                ->fix = agents_how_to_install(arena, agent.name);
    }
    if (missing.count)
        exam_find(exam, VERDICT_OK, "optional, and not installed: %s",
                  str_list_join(&missing, ", ", arena));
}

static void check_url(exam_t *exam, const server_t *server, const char *file)
{
    err_t err;
    address_t address = address_of(exam->arena, server->url);
    str_list_t env = settings_environment(exam->arena, &exam->config);
    if (settings_proxy(exam->arena, &env, server->url))
        exam_find(exam, VERDICT_OK, "%s is behind a proxy, and was not tried", server->name);
    else if (probe_connect(address, &err) == 0)
        exam_find(exam, VERDICT_OK, "%s listens at %s; `troupe mcp ls` says if it needs a login",
                  server->name, address.host);
    else
        exam_find(exam, VERDICT_FAIL, "%s: %s", server->name, err.text)->fix = arena_printf(
            exam->arena, "start it, or correct \"mcpServers.%s.url\" in %s", server->name, file);
}

static void find_missing(exam_t *exam, const char *section, const char *name, const char *command,
                         const char *file)
{
    exam_find(exam, VERDICT_FAIL, "%s: there is no program %s", name, command)->fix =
        arena_printf(exam->arena, "install it, or give its whole path as \"%s.%s.command\" in %s",
                     section, name, file);
}

static void check_server(exam_t *exam, const server_t *server, const char *file)
{
    if (server->url)
        check_url(exam, server, file);
    else if (program_of(exam->arena, server))
        check_dialogue(exam, server, MCP_GREETING, SERVER_TIMEOUT_MS);
    else
        find_missing(exam, "mcpServers", server->name, server->command, file);
}

void check_servers(exam_t *exam)
{
    err_t err;
    server_list_t servers = servers_of_config(exam->arena, &exam->config);
    if (servers_check(exam->arena, &servers, &err) != 0) {
        exam_find_error(exam, VERDICT_FAIL, err.text, "correct \"mcpServers\" in the config");
        return;
    }
    project_settings_t project = project_here(exam);
    LIST_EACH (server, &servers)
        if (!settings_server_named(&project, server->name))
            check_server(exam, server, "the config");
    LIST_EACH (entry, &project.servers)
        check_server(exam, &entry->server, entry->path);
    if (!servers.count && !project.servers.count)
        exam_find(exam, VERDICT_OK, "the config has no server");
}

/* Plugins run in the home, and with no client's PATH. */
void check_plugins(exam_t *exam)
{
    LIST_EACH (plugin, &exam->config.plugins) {
        const char *command = plugin->command;
        if (*command != '/' && strchr(command, '/'))
            command = arena_printf(exam->arena, "%s/%s", exam->home->folder, command);
        const char *program =
            probe_program(exam->arena, command, environment_value(&plugin->env, "PATH"));
        if (program)
            exam_find(exam, VERDICT_OK, "%s is %s", plugin->name, program);
        else
            find_missing(exam, "plugins", plugin->name, command, "the config");
    }
}
