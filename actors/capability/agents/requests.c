#include "actors/capability/agents/requests.h"

#include "proto/base/text.h"
#include "proto/os/spawn.h"
#include "store/home/vault.h"

#include <string.h>

static void put_pairs(buf_t *out, const str_list_t *pairs, const char *joint, arena_t *arena)
{
    buf_putc(out, '[');
    LIST_EACH (pair, pairs) {
        size_t size = strcspn(*pair, joint);
        const char *value = *pair + size + ((*pair)[size] != 0);
        json_put_comma(out);
        json_format(out, "{'name':%s,'value':%s}", arena_copy(arena, *pair, size),
                    *joint == ':' ? value + strspn(value, " ") : value);
    }
    buf_putc(out, ']');
}

static void put_server(buf_t *out, const server_t *server, arena_t *arena)
{
    json_put_comma(out);
    if (server->url) {
        json_format(out, "{'type':'http','name':%s,'url':%s,'headers':", server->name, server->url);
        put_pairs(out, &server->headers, ":", arena);
    } else {
        json_format(out, "{'name':%s,'command':%s,'args':", server->name, server->command);
        record_put_json(out, &kind_str_list, &server->args);
        json_put_key(out, "env");
        put_pairs(out, &server->env, "=", arena);
    }
    buf_putc(out, '}');
}

/* ACP asks for the command's absolute path. One that is not found is left for the agent to report.
 */
static server_t located(arena_t *arena, server_t server, const char *cwd, const str_list_t *env)
{
    if (server.url || !server.command)
        return server;
    const str_list_t *searched = env;
    LIST_EACH (variable, &server.env)
        if (text_starts(*variable, "PATH="))
            searched = &server.env;
    server.command = spawn_find(arena, searched, server.command);
    if (*server.command != '/' && strchr(server.command, '/'))
        server.command = ARENA_CONCAT(arena, cwd, "/", server.command);
    return server;
}

server_list_t requests_servers(arena_t *arena, const work_t *work, const secrets_t *secrets,
                               const home_t *home)
{
    const hosted_process_t *process = &work->bookmark.process;
    secrets_t given = {0};
    if (process->servers && vault_get(arena, home, process->servers, &given, &(err_t){0}) != 0)
        given = (secrets_t){0};
    const server_list_t lists[] = {given.servers, secrets->servers};
    str_list_t names = {0};
    server_list_t servers = {0};
    for (size_t i = 0; i < ARRAY_COUNT(lists); i++) {
        LIST_EACH (server, &lists[i]) {
            if (!str_list_has(&names, server->name) && (!server->url || process->speaks_http))
                *LIST_PUSH(arena, &servers) =
                    located(arena, *server, work->session.cwd, &secrets->env);
            str_list_add(&names, server->name, arena);
        }
    }
    return servers;
}

static const char *servers_json(arena_t *arena, const server_list_t *servers)
{
    buf_t out = {0};
    LIST_EACH (server, servers)
        put_server(&out, server, arena);
    return buf_finish(&out, arena);
}

static const char *blocks_of(arena_t *arena, const prompt_event_t *prompt)
{
    buf_t out = {0};
    if (*prompt->text)
        json_format(&out, "{'type':'text','text':%s}", prompt->text);
    LIST_EACH (attachment, &prompt->attachments) {
        json_put_comma(&out);
        if (attachment->text)
            json_format(&out, "{'type':'text','text':%s}",
                        arena_printf(arena, "\n\nAttached, %s:\n%s",
                                     attachment->name ? attachment->name : "a file",
                                     attachment->text));
        else
            json_format(&out, "{'type':'image','mimeType':%s,'data':%s}", attachment->type,
                        attachment->data);
    }
    return buf_finish(&out, arena);
}

const char *requests_line(arena_t *arena, const hosted_letter_t *letter, const work_t *work,
                          const server_list_t *servers)
{
    if (letter->kind == LETTER_TEXT)
        return letter->text;
    const session_t *session = &work->session;
    const char *conversation = work->bookmark.conversation;
    const prompt_event_t *prompt = work_prompt(work);
    if (!session_hosted_turn_is_running(session) || session_is_ending(session) || !servers)
        return NULL;
    buf_t out = {0};
    if (letter->kind == LETTER_INITIALIZE)
        jsonrpc_put_request(&out, letter->number, "initialize",
                            "{'protocolVersion':1,'clientCapabilities':{},'clientInfo':{'name':'"
                            "troupe','version':%s}}",
                            TROUPE_VERSION);
    else if (letter->kind == LETTER_NEW)
        jsonrpc_put_request(&out, letter->number, "session/new", "{'cwd':%s,'mcpServers':[%j]}",
                            session->cwd, servers_json(arena, servers));
    else if (letter->kind != LETTER_PROMPT)
        jsonrpc_put_request(&out, letter->number,
                            letter->kind == LETTER_RESUME ? "session/resume" : "session/load",
                            "{'sessionId':%s,'cwd':%s,'mcpServers':[%j]}", conversation,
                            session->cwd, servers_json(arena, servers));
    else if (prompt)
        jsonrpc_put_request(&out, letter->number, "session/prompt",
                            "{'sessionId':%s,'prompt':[%j]}", conversation,
                            blocks_of(arena, prompt));
    return out.size ? buf_finish(&out, arena) : NULL;
}
