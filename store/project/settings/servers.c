/* The `mcpServers` of .mcp.json and troupe.json. Trust is of an entry as it is written, so it does
 * not depend on the environment. Variables come from the prompt's, which has no model keys. */
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "store/config/mcp_servers.h"
#include "store/config/redact.h"
#include "store/project/settings/file.h"

#include <json-c/linkhash.h>

/* Claude Code ignores a shorter timeout, which was likely meant in seconds. */
enum { TIMEOUT_MS_MIN = 1000 };
enum { DIGEST_SHOWN_SIZE = 16 };

static int read_milliseconds(reader_t *self, const char *key, json_object *value, void *slot)
{
    double number = reader_number(value);
    if (number >= TIMEOUT_MS_MIN)
        *(int64_t *)slot = number < INT32_MAX ? (int64_t)number : INT32_MAX;
    return number >= 0 ? 0 : reader_must_be(self, key, "a number of milliseconds, unquoted");
}

static int read_entry(settings_file_t *self, json_object *value, config_program_t *entry)
{
    const row_t rows[] = {
        {"command", read_command, offsetof(config_program_t, command)},
        {"args", read_strings, offsetof(config_program_t, args)},
        {"env", read_env, offsetof(config_program_t, env)},
        {"url", read_text, offsetof(config_program_t, url)},
        {"headers", read_headers, offsetof(config_program_t, headers)},
        {"oauth", read_oauth, offsetof(config_program_t, oauth)},
        {"timeout", self->format == FORMAT_MCP ? read_milliseconds : read_duration,
         offsetof(config_program_t, limit_ms)},
        {"disabled", read_disabled, offsetof(config_program_t, disabled)},
        {"enabled", read_disabled, offsetof(config_program_t, disabled)},
        {"type", read_nothing, 0},
        {0},
    };
    const char *key = reader_key(&self->reader, "mcpServers", entry->name);
    if (read_object(&self->reader, key, value, entry, rows) != 0)
        return -1;
    return entry->disabled || !entry->command != !entry->url
               ? 0
               : err_set(self->reader.err, "\"%s\" needs a \"command\" or a \"url\", but not both",
                         key);
}

/* What the entry needs and troupe lacks, or NULL. */
static const char *lack_of(arena_t *arena, json_object *entry)
{
    const char *type = json_str(entry, "type");
    if (text_equal(type, "sse") || text_equal(type, "ws"))
        return arena_printf(arena, "troupe speaks \"stdio\" and \"http\", and not \"%s\"", type);
    if (json_get(entry, "headersHelper"))
        return "troupe has no \"headersHelper\"; give a token in \"headers\"";
    return NULL;
}

/* The entry's command with its variables, in which the scan for scripts expands ${NAME}. */
static const char *as_scanned(arena_t *arena, const server_t *server)
{
    str_list_t words = {0};
    *LIST_PUSH(arena, &words) = server->command;
    LIST_PUSH_ALL(arena, &words, &server->args);
    LIST_EACH (word, &words)
        *word = ARENA_CONCAT(
            arena, "\"",
            text_replace(arena, text_replace(arena, *word, "\\", "\\\\"), "\"", "\\\""), "\"");
    return str_list_join(&words, " ", arena);
}

/* A token that is written out is shown by its digest, so that a change to it is still one. */
static const char *pair_shown(arena_t *arena, const char *pair, const char *joint)
{
    const char *value = strstr(pair, joint) + strlen(joint);
    const char *token = strrchr(value, ' ') ? strrchr(value, ' ') + 1 : value;
    if (!redact_is_credential(arena_copy(arena, pair, (size_t)(value - pair)), token) ||
        strchr(token, '$') || strchr("/.~", *token))
        return settings_quoted(arena, pair);
    return settings_quoted(arena, arena_printf(arena, "%.*s[token with the digest %.*s]",
                                               (int)(token - pair), pair, DIGEST_SHOWN_SIZE,
                                               hash_text(arena, token)));
}

static void show_oauth(arena_t *arena, const oauth_t *oauth, str_list_t *parts)
{
    if (oauth->client_id)
        *LIST_PUSH(arena, parts) =
            ARENA_CONCAT(arena, "client ", settings_quoted(arena, oauth->client_id));
    if (oauth->client_secret)
        *LIST_PUSH(arena, parts) =
            pair_shown(arena, ARENA_CONCAT(arena, "secret=", oauth->client_secret), "=");
    if (oauth->scopes.count)
        *LIST_PUSH(arena, parts) = ARENA_CONCAT(
            arena, "scopes ", settings_quoted(arena, str_list_join(&oauth->scopes, " ", arena)));
}

static void offer(settings_file_t *self, const config_program_t *entry)
{
    arena_t *arena = self->arena;
    server_t server = {entry->name,
                       entry->command,
                       entry->args,
                       entry->env,
                       entry->url,
                       entry->headers,
                       .limit_ms = entry->limit_ms,
                       .oauth = entry->oauth};
    str_list_t parts = {0};
    *LIST_PUSH(arena, &parts) = arena_printf(
        arena, "server %s %s %s", settings_quoted(arena, server.name), server.url ? "at" : "runs",
        settings_command_line(arena, server.url ? server.url : server.command, &server.args));
    LIST_EACH (variable, &server.env)
        *LIST_PUSH(arena, &parts) = ARENA_CONCAT(arena, "env ", pair_shown(arena, *variable, "="));
    LIST_EACH (header, &server.headers)
        *LIST_PUSH(arena, &parts) =
            ARENA_CONCAT(arena, "header ", pair_shown(arena, *header, ": "));
    show_oauth(arena, &server.oauth, &parts);
    *LIST_PUSH(arena, &self->grant.lines) = str_list_join(&parts, "; ", arena);
    if (server.command)
        *LIST_PUSH(arena, &self->grant.commands) = as_scanned(arena, &server);
    *LIST_PUSH(arena, &self->offered.servers) =
        (project_server_t){server, .path = self->reader.config->path};
}

void settings_read_servers(settings_file_t *self, json_object *servers, const str_list_t *disabled)
{
    if (!json_is(servers, json_type_object) ||
        json_object_object_length(servers) > SERVER_COUNT_MAX) {
        settings_complain(self, FOUND_SERVER, "mcpServers",
                          arena_printf(self->arena,
                                       "\"mcpServers\" must be an object of up to %d servers, such "
                                       "as {\"NAME\": {\"command\": ...}}",
                                       SERVER_COUNT_MAX));
        return;
    }
    json_object_object_foreach (servers, name, value) {
        config_program_t entry = {.name = name};
        const char *lack = lack_of(self->arena, value);
        if (!value)
            continue;
        if (lack)
            settings_record(self, FOUND_SERVER, name, STANDING_SKIPPED, lack);
        else if (read_entry(self, value, &entry) != 0)
            settings_complain(self, FOUND_SERVER, name, self->reader.err->text);
        else if (entry.disabled || (self->format == FORMAT_MCP && str_list_has(disabled, name)))
            settings_record(self, FOUND_SERVER, name, STANDING_SKIPPED, "it is disabled");
        else
            offer(self, &entry);
    }
}

/* Only a variable, a header or a part of `oauth` can do without its value. */
static int expand(settings_file_t *self, const server_t *written, server_t *server, err_t *err)
{
    arena_t *arena = self->arena;
    str_list_t env = {0};
    *LIST_PUSH(arena, &env) = ARENA_CONCAT(arena, "CLAUDE_PROJECT_DIR=", self->folder);
    LIST_PUSH_ALL(arena, &env, &self->survey->policy.env);
    expansion_t how = {&env, .defaults = true};
    *server = (server_t){.name = written->name, .limit_ms = written->limit_ms};
    if (written->url)
        server->url = servers_expand_text(arena, written->url, &how);
    else
        server->command = servers_expand_text(arena, written->command, &how);
    LIST_EACH (arg, &written->args)
        *LIST_PUSH(arena, &server->args) = servers_expand_text(arena, *arg, &how);
    if (how.unset.count)
        return err_set(err, "the MCP server \"%s\" needs the variable %s; set it", server->name,
                       how.unset.items[0]);
    how.bare = self->format == FORMAT_TROUPE;
    LIST_EACH (variable, &written->env)
        *LIST_PUSH(arena, &server->env) = servers_expand_pair(arena, *variable, "=", &how);
    LIST_EACH (header, &written->headers)
        *LIST_PUSH(arena, &server->headers) = servers_expand_pair(arena, *header, ":", &how);
    server->oauth = servers_expand_oauth(arena, written->oauth, &how);
    if (how.unset.count)
        *LIST_PUSH(arena, &self->found->warnings) = arena_printf(
            arena, "%s: the MCP server \"%s\" gets no value for %s", self->reader.config->path,
            server->name, str_list_join(&how.unset, ", ", arena));
    return servers_check(arena, &(server_list_t)LIST_ONE(server), err);
}

void settings_take_server(settings_file_t *self, project_server_t offered, const config_t *config)
{
    server_t written = offered.server;
    const project_server_t *earlier = settings_server_named(self->found, written.name);
    err_t err;
    if (earlier) {
        settings_record(self, FOUND_SERVER, written.name, STANDING_SKIPPED,
                        arena_printf(self->arena, "%s has one of that name", earlier->path));
    } else if (config->servers.count + self->found->servers.count >= SERVER_COUNT_MAX) {
        err_set(&err, "the MCP server \"%s\" is over the limit of %d", written.name,
                SERVER_COUNT_MAX);
        settings_complain(self, FOUND_SERVER, written.name, err.text);
    } else if (expand(self, &written, &offered.server, &err) != 0) {
        settings_complain(self, FOUND_SERVER, written.name, err.text);
    } else {
        if (written.command)
            trust_seal_server(self->survey, as_scanned(self->arena, &written), &offered.server);
        *LIST_PUSH(self->arena, &self->found->servers) = offered;
        settings_record(self, FOUND_SERVER, written.name, STANDING_LOADED, NULL);
    }
}
