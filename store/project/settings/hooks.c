/* A file's `hooks`. Each waits for trust, under a name that says when it runs and what. */
#include "store/config/hooks.h"

#include "proto/base/text.h"
#include "store/project/settings/file.h"

static const char *command_line_of(arena_t *arena, const hook_command_t *run)
{
    return run->direct ? settings_command_line(arena, run->command, &run->args) : run->command;
}

const char *settings_hook_name(arena_t *arena, const config_hook_t *hook)
{
    buf_t name = {0};
    buf_puts(&name, hook->event);
    if (hook->when.matcher)
        buf_printf(&name, " for %s", settings_quoted(arena, hook->when.matcher));
    if (hook->run.condition)
        buf_printf(&name, " if %s", settings_quoted(arena, hook->run.condition));
    if (hook->run.async)
        buf_puts(&name, " in the background");
    if (hook->run.command)
        buf_printf(&name, " runs %s", command_line_of(arena, &hook->run));
    return buf_finish(&name, arena);
}

static void offer_hook(settings_file_t *self, config_hook_t hook)
{
    arena_t *arena = self->arena;
    const char *name = settings_hook_name(arena, &hook);
    /* Codex has one tool for both. */
    if (self->format == FORMAT_CODEX && hook.when.matcher &&
        strstr(hook.when.matcher, "apply_patch"))
        hook.when.matcher = ARENA_CONCAT(arena, hook.when.matcher, "|Edit|Write");
    *LIST_PUSH(arena, &self->offered.hooks) = hook;
    *LIST_PUSH(arena, &self->pending) = (finding_t){.kind = FOUND_HOOK, .name = name};
    *LIST_PUSH(arena, &self->grant.lines) = ARENA_CONCAT(arena, "hook ", name);
    *LIST_PUSH(arena, &self->grant.commands) = command_line_of(arena, &hook.run);
    if (hook.when.point == HOOK_BEFORE_CALL && !hook.run.async)
        *LIST_PUSH(arena, &self->grant.guards) = hook.when;
}

void settings_read_hooks(settings_file_t *self, json_object *value, bool are_off)
{
    config_hook_list_t hooks = hooks_read(&self->reader, "hooks", value);
    LIST_EACH (hook, &hooks) {
        const char *name = settings_hook_name(self->arena, hook);
        if (are_off)
            settings_record(self, FOUND_HOOK, name, STANDING_SKIPPED, "\"disableAllHooks\" is set");
        else if (!hook->flaw)
            offer_hook(self, *hook);
        else if (hook->broken || hook->when.point == HOOK_BEFORE_CALL)
            settings_complain(self, FOUND_HOOK, name,
                              ARENA_CONCAT(self->arena, "a hook is skipped: ", hook->flaw));
        else
            settings_record(self, FOUND_HOOK, name, STANDING_SKIPPED, hook->flaw);
    }
}

void settings_take_hook(settings_file_t *self, config_hook_t hook)
{
    if (self->grant.source.scope == SCOPE_PROJECT)
        hook.run.scripts = trust_scripts(self->survey, command_line_of(self->arena, &hook.run));
    *LIST_PUSH(self->arena, &self->found->hooks) = hook;
}
