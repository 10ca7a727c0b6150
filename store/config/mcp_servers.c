#include "store/config/mcp_servers.h"

#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/os/environment.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static size_t variable_size(const char *text)
{
    size_t size = 0;
    while (text[size] == '_' || (size ? isalnum : isalpha)((unsigned char)text[size]))
        size++;
    return size;
}

const char *servers_expand_text(arena_t *arena, const char *text, expansion_t *how)
{
    buf_t out = {0};
    for (const char *at = text; *at;) {
        bool braced = text_starts(at, "${");
        const char *name = at + 1 + braced;
        size_t size = *at == '$' ? variable_size(name) : 0;
        const char *end = name + size;
        bool has_default = size && braced && how->defaults && text_starts(end, ":-");
        if (has_default)
            end = strchrnul(end, '}');
        if (!size || !(braced ? *end == '}' : how->bare && (at == text || at[-1] == ' '))) {
            buf_putc(&out, *at++);
            continue;
        }
        const char *variable = arena_copy(arena, name, size);
        const char *found = how->env ? environment_value(how->env, variable) : getenv(variable);
        str_list_add(&how->names, variable, arena);
        if (found && (*found || !has_default))
            buf_puts(&out, found);
        else if (has_default)
            buf_add(&out, name + size + 2, (size_t)(end - name) - size - 2);
        else
            str_list_add(&how->unset, variable, arena);
        at = end + braced;
    }
    return buf_finish(&out, arena);
}

const char *servers_expand_pair(arena_t *arena, const char *pair, const char *joint,
                                expansion_t *how)
{
    size_t size = strcspn(pair, joint) + 1;
    return ARENA_CONCAT(arena, arena_copy(arena, pair, size),
                        servers_expand_text(arena, pair + size, how));
}

const char *servers_expand(arena_t *arena, const char *pair, const char *joint, str_list_t *names)
{
    expansion_t how = {.bare = true, .names = names ? *names : (str_list_t){0}};
    const char *expanded = servers_expand_pair(arena, pair, joint, &how);
    if (names)
        *names = how.names;
    return expanded;
}

static const char *expand_or_omit(arena_t *arena, const char *text, expansion_t *how)
{
    const char *expanded = servers_expand_text(arena, text ? text : "", how);
    return *expanded ? expanded : NULL;
}

oauth_t servers_expand_oauth(arena_t *arena, oauth_t oauth, expansion_t *how)
{
    oauth.client_id = expand_or_omit(arena, oauth.client_id, how);
    oauth.client_secret = expand_or_omit(arena, oauth.client_secret, how);
    return oauth;
}

server_t servers_of_entry(arena_t *arena, const config_program_t *entry)
{
    server_t server = {.name = entry->name,
                       .command = entry->command,
                       .args = entry->args,
                       .url = entry->url,
                       .limit_ms = entry->limit_ms};
    LIST_EACH (variable, &entry->env)
        *LIST_PUSH(arena, &server.env) = servers_expand(arena, *variable, "=", NULL);
    LIST_EACH (header, &entry->headers)
        *LIST_PUSH(arena, &server.headers) = servers_expand(arena, *header, ":", NULL);
    server.oauth = servers_expand_oauth(arena, entry->oauth, &(expansion_t){.bare = true});
    return server;
}

server_list_t servers_of_config(arena_t *arena, const config_t *config)
{
    server_list_t servers = {0};
    LIST_EACH (entry, &config->servers)
        *LIST_PUSH(arena, &servers) = servers_of_entry(arena, entry);
    return servers;
}

size_t servers_header_name_size(const char *text)
{
    size_t size = 0;
    while (isalnum((unsigned char)text[size]) ||
           (text[size] && strchr("!#$%&'*+-.^_`|~", text[size])))
        size++;
    return size;
}

bool servers_is_header(const char *header)
{
    size_t size = servers_header_name_size(header);
    return size && header[size] == ':' && !strpbrk(header, "\r\n");
}

static const char *server_error(const server_t *server)
{
    if (text_is_blank(server->name) || strlen(server->name) > NAME_SIZE_MAX)
        return "its name is empty or too long";
    if (text_is_blank(server->command) == !server->url)
        return "it needs a command or a URL, and not both";
    if (server->url && !config_is_url(server->url))
        return "its URL must start with http:// or https://, and have no space in it";
    LIST_EACH (variable, &server->env)
        if (**variable == '=' || !strchr(*variable, '='))
            return "one of its variables has no name";
    LIST_EACH (header, &server->headers)
        if (!servers_is_header(*header))
            return "one of its headers has an illegal name, or a line break in its value";
    return NULL;
}

int servers_check(arena_t *arena, const server_list_t *servers, err_t *err)
{
    if (servers->count > SERVER_COUNT_MAX)
        return err_set(err, "%zu MCP servers are over the limit of %d", servers->count,
                       SERVER_COUNT_MAX);
    str_list_t names = {0};
    LIST_EACH (server, servers) {
        const char *error =
            str_list_has(&names, server->name) ? "another has the same name" : server_error(server);
        if (error)
            return err_set(err, "the MCP server \"%s\" cannot be used: %s",
                           text_line(arena, server->name, NAME_SIZE_MAX), error);
        str_list_add(&names, server->name, arena);
    }
    return 0;
}

static int compare_names(const void *one, const void *other)
{
    return strcmp(((const server_t *)one)->name, ((const server_t *)other)->name);
}

static str_list_t last_of_each(arena_t *arena, const str_list_t *env)
{
    str_list_t kept = {0};
    map_t *seen = map_new();
    for (size_t i = env->count; i-- > 0;) {
        char *name = arena_copy(arena, env->items[i], strcspn(env->items[i], "="));
        if (!map_get(seen, name))
            *LIST_PUSH(arena, &kept) = env->items[i];
        map_put(seen, name, name);
    }
    map_destroy(&seen, NULL);
    return kept;
}

static str_list_t in_lower_case(arena_t *arena, const str_list_t *headers)
{
    str_list_t lowered = {0};
    LIST_EACH (header, headers) {
        char *copy = arena_strdup(arena, *header);
        for (char *at = copy; *at != ':'; at++)
            *at = (char)tolower((unsigned char)*at);
        *LIST_PUSH(arena, &lowered) = copy;
    }
    return lowered;
}

server_list_t servers_normalised(arena_t *arena, const server_list_t *servers)
{
    server_list_t list = {0};
    LIST_EACH (server, servers) {
        server_t *copy = LIST_PUSH(arena, &list);
        *copy = *server;
        copy->env = last_of_each(arena, &server->env);
        copy->headers = in_lower_case(arena, &server->headers);
        str_list_sort(&copy->env);
        str_list_sort(&copy->headers);
    }
    if (list.count)
        qsort(list.items, list.count, sizeof *list.items, compare_names);
    return list;
}

str_list_t servers_names(arena_t *arena, const server_list_t *servers)
{
    str_list_t names = {0};
    LIST_EACH (server, servers)
        *LIST_PUSH(arena, &names) = text_repaired(arena, server->name, strlen(server->name));
    return names;
}
