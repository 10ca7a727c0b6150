/* A file's `sandbox`. A bound that narrows it holds at once, and one that widens it needs trust. */
#include "store/config/sandbox.h"

#include "store/project/settings/file.h"

#include <json-c/linkhash.h>

void settings_add_bounds(arena_t *arena, sandbox_t *sandbox, const sandbox_t *more)
{
    sandbox->write = settings_joined(arena, &sandbox->write, &more->write);
    sandbox->hide = settings_joined(arena, &sandbox->hide, &more->hide);
    int64_list_t ports = {0};
    LIST_PUSH_ALL(arena, &ports, &sandbox->ports);
    LIST_EACH (port, &more->ports) {
        bool is_new = true;
        LIST_EACH (earlier, &ports)
            is_new &= *earlier != *port;
        if (is_new)
            *LIST_PUSH(arena, &ports) = *port;
    }
    sandbox->ports = ports;
    if (more->network &&
        (!sandbox->network || sandbox->network == NETWORK_HOST || more->network == NETWORK_OFF))
        sandbox->network = more->network;
}

static void start_at_folder(const settings_file_t *self, str_list_t *paths)
{
    LIST_EACH (path, paths)
        if (**path != '/' && **path != '~')
            *path = settings_from_workspace(self, *path);
}

static void read_bound(settings_file_t *self, const char *key, json_object *value)
{
    arena_t *arena = self->arena;
    const char *name = arena_printf(arena, "sandbox.%s %s", key, json_text(arena, value));
    json_object *alone = json_object_new_object();
    json_object_object_add(alone, key, json_object_get(value));
    sandbox_t bound = {0};
    int result = read_sandbox(&self->reader, "sandbox", alone, &bound);
    json_object_put(alone);
    if (result != 0) {
        settings_complain(self, FOUND_RULE, name, self->reader.err->text);
        return;
    }
    start_at_folder(self, &bound.write);
    start_at_folder(self, &bound.hide);
    bool widens = bound.write.count || bound.ports.count || bound.network == NETWORK_HOST;
    settings_add_bounds(arena, widens ? &self->offered.sandbox : &self->found->sandbox, &bound);
    if (!widens) {
        settings_record(self, FOUND_RULE, name, STANDING_LOADED, NULL);
        return;
    }
    *LIST_PUSH(arena, &self->grant.lines) = name;
    *LIST_PUSH(arena, &self->pending) = (finding_t){.kind = FOUND_RULE, .name = name};
}

void settings_read_sandbox(settings_file_t *self, json_object *sandbox)
{
    if (json_is(sandbox, json_type_object)) {
        json_object_object_foreach (sandbox, key, value)
            read_bound(self, key, value);
    } else if (!json_flag(self->root, "sandbox") || !self->survey->policy.sandboxed) {
        settings_complain(self, FOUND_RULE, "sandbox",
                          "\"sandbox\" is ignored, since a project can only give it bounds, such "
                          "as {\"hide\": [\"data\"]}");
    }
}
