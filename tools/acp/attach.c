#include "tools/acp/attach.h"

#include "proto/base/text.h"
#include "store/config/mcp_servers.h"
#include "store/config/reader.h"

/* An array of strings; or with a separator, of {name, value}. It may be absent. */
static bool read_list(arena_t *arena, json_object *array, const char *separator, str_list_t *list)
{
    for (size_t i = 0; i < json_count(array); i++) {
        json_object *item = json_at(array, i);
        const char *name = reader_string(json_get(item, "name"));
        const char *text = reader_string(separator ? json_get(item, "value") : item);
        if (!text || (separator && (!name || strchr(name, *separator))))
            return false;
        *LIST_PUSH(arena, list) =
            separator ? arena_printf(arena, "%s%s%s", name, separator, text) : text;
    }
    return !array || json_is(array, json_type_array);
}

static const char *read_server(arena_t *arena, json_object *given, server_t *server)
{
    const char *type = json_str(given, "type");
    server->name = reader_string(json_get(given, "name"));
    if (!server->name)
        return "needs a \"name\"";
    if (text_equal(type, "http")) {
        server->url = reader_string(json_get(given, "url"));
        if (!server->url || !read_list(arena, json_get(given, "headers"), ": ", &server->headers))
            return "needs a \"url\", and \"headers\" that are each {name, value}";
    } else if (!type || text_equal(type, "stdio")) {
        server->command = reader_string(json_get(given, "command"));
        if (!server->command || !read_list(arena, json_get(given, "args"), NULL, &server->args) ||
            !read_list(arena, json_get(given, "env"), "=", &server->env))
            return "needs a \"command\", \"args\" that are strings, and an \"env\" of {name, "
                   "value}";
    } else {
        return "has a type that is not supported; use stdio or http";
    }
    return NULL;
}

int attach_read_servers(arena_t *arena, json_object *servers, secrets_t *list, err_t *err)
{
    *list = (secrets_t){0};
    for (size_t i = 0; i < json_count(servers); i++) {
        server_t *server = LIST_PUSH(arena, &list->servers);
        const char *fault = read_server(arena, json_at(servers, i), server);
        if (fault)
            return err_set(err, "mcpServers[%zu] (%.100s) %s", i,
                           server->name ? server->name : "unnamed", fault);
    }
    return servers_check(arena, &list->servers, err);
}

void attach_request(attach_t *self, op_t *op, const secrets_t *list, op_reply_fn *then)
{
    request_cancel(&self->renewal);
    self->asked = true;
    self->is_replacing = true;
    op_ask(op, &(msg_t){MSG_ATTACH, .attach = {self->session}}, list, then);
}

void attach_keep(attach_t *self, const secrets_t *list)
{
    self->is_replacing = false;
    free(self->list);
    self->list = record_clone(&kind_secrets, list);
}

void attach_revert(attach_t *self)
{
    bool was_replacing = self->is_replacing;
    self->is_replacing = false;
    if (was_replacing)
        attach_renew(self);
}

bool attach_may_be_lost(const msg_t *news)
{
    return news->type == MSG_WELCOME ||
           (news->type == MSG_ARRIVED && text_equal(news->arrived.actor.name, NAME_REGISTRY));
}

static void on_renewed(void *context, const envelope_t *in)
{
    const attach_t *self = context;
    if (in->msg.type == MSG_REFUSED)
        editor_notice(self->editor, self->session, in->msg.refused.reason);
}

void attach_renew(attach_t *self)
{
    if (self->list && !self->is_replacing)
        peer_ask(self->editor->peer, &self->renewal, NAME_REGISTRY,
                 &(msg_t){MSG_ATTACH, .attach = {self->session}}, self->list, on_renewed, self);
}

void attach_release(attach_t *self)
{
    if (self->asked)
        peer_tell(self->editor->peer, NAME_REGISTRY,
                  &(msg_t){MSG_DETACH, .detach = {self->session}});
    request_cancel(&self->renewal);
    free(self->list);
    self->list = NULL;
    self->asked = self->is_replacing = false;
}

void attach_end(attach_t *self, op_t *op, op_reply_fn *then)
{
    self->asked = false;
    attach_release(self);
    op_ask(op, &(msg_t){MSG_DETACH, .detach = {self->session}}, NULL, then);
}
