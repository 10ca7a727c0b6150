#include "store/config/hooks.h"

#include "proto/base/text.h"
#include "proto/base/typo.h"
#include "proto/session/hooks.h"
#include "proto/session/rule.h"
#include "proto/session/tools.h"

#include <ctype.h>
#include <fnmatch.h>
#include <json-c/linkhash.h>
#include <math.h>

enum { HOOK_COUNT_MAX = 200, TIMEOUT_S_MAX = 24 * 60 * 60 };

#define HOOK_FORM "{\"type\": \"command\", \"command\": \"./check\"}"
#define GROUP_FORM "{\"matcher\": \"Bash\", \"hooks\": [" HOOK_FORM "]}"

static int read_timeout(reader_t *self, const char *key, json_object *value, void *slot)
{
    double seconds = reader_number(value);
    if (!(seconds > 0))
        return reader_must_be(self, key, "a number of seconds above 0, unquoted");
    *(int64_t *)slot = (int64_t)ceil(fmin(seconds, TIMEOUT_S_MAX) * 1000);
    return 0;
}

static int read_async(reader_t *self, const char *key, json_object *value, void *slot)
{
    bool flag;
    int result = read_flag(self, key, value, &flag);
    *(bool *)slot |= flag;
    return result;
}

/* Why troupe cannot run a hook that is well formed, or NULL. */
static const char *lack_of(arena_t *arena, json_object *entry, const hook_command_t *run)
{
    const char *shell = json_str(entry, "shell");
    err_t err;
    if (shell && !text_equal(shell, "bash"))
        return arena_printf(arena, "troupe runs no hooks in the shell \"%s\"", shell);
    if (run->condition && rule_check(arena, run->condition, &err) != 0)
        return arena_printf(arena, "in its \"if\": %s", err.text);
    return NULL;
}

static int read_hook(reader_t *self, const char *key, json_object *value, config_hook_t *hook)
{
    static const row_t rows[] = {
        {"command", read_command, offsetof(hook_command_t, command)},
        {"args", read_strings, offsetof(hook_command_t, args)},
        {"timeout", read_timeout, offsetof(hook_command_t, limit_ms)},
        {"if", read_text, offsetof(hook_command_t, condition)},
        {"async", read_async, offsetof(hook_command_t, async)},
        {"asyncRewake", read_async, offsetof(hook_command_t, async)},
        {"type", read_nothing, 0},
        {"shell", read_nothing, 0},
        {"statusMessage", read_nothing, 0},
        {"description", read_nothing, 0},
        {0},
    };
    const char *type = json_str(value, "type");
    if (type && !text_equal(type, "command")) {
        hook->flaw = arena_printf(
            self->arena, "troupe runs hooks of the type \"command\", and this is \"%s\"", type);
        hook->broken = fnmatch("@(prompt|agent|http|mcp_tool)", type, FNM_EXTMATCH) != 0;
        return 0;
    }
    if (read_object(self, key, value, &hook->run, rows) != 0)
        return -1;
    if (!hook->run.command)
        return reader_must_be(self, key, "a hook with a command, such as " HOOK_FORM);
    hook->run.direct = json_get(value, "args") != NULL;
    hook->flaw = lack_of(self->arena, value, &hook->run);
    return 0;
}

/* Checks a matcher with its hooks, and leaves those unread. */
static int read_group(reader_t *self, const char *key, json_object *value, hook_t *when)
{
    static const row_t rows[] = {
        {"matcher", read_text, offsetof(hook_t, matcher)},
        {"hooks", read_nothing, 0},
        {"description", read_nothing, 0},
        {0},
    };
    if (!json_is(json_get(value, "hooks"), json_type_array))
        return reader_must_be(self, key, "an object such as " GROUP_FORM);
    if (read_object(self, key, value, when, rows) != 0)
        return -1;
    bool has_subject = when->point != HOOK_PROMPT && when->point != HOOK_STOP;
    if (!has_subject || text_is_blank(when->matcher) || text_equal(when->matcher, "*"))
        when->matcher = NULL;
    return hook_check_matcher(when->matcher, self->err) == 0
               ? 0
               : err_wrap(self->err, "in \"%s\"", key);
}

/* A matcher with troupe's own name for a tool, or with look-alike letters, would never match, and
 * so guard nothing. */
static void check_names(reader_t *self, const char *key, const hook_t *when)
{
    if (!when->matcher || (when->point != HOOK_BEFORE_CALL && when->point != HOOK_AFTER_CALL))
        return;
    const char *at = when->matcher;
    while (*at && isascii(*at))
        at++;
    if (*at)
        reader_warn(self, arena_printf(self->arena,
                                       "in \"%s\": no tool's name has a character outside ASCII; "
                                       "did you mean plain letters?",
                                       key));
    str_list_t tools = tool_names(self->arena);
    LIST_EACH (tool, &tools) {
        const char *known_as = tool_named(*tool)->hooked_as;
        if (known_as && strstr(when->matcher, *tool) && hook_matches(when, when->point, *tool) &&
            !hook_matches(when, when->point, known_as))
            reader_warn(self, arena_printf(self->arena,
                                           "in \"%s\": hooks know no tool \"%s\"; did you mean %s?",
                                           key, *tool, known_as));
    }
}

static void add_broken(reader_t *self, config_hook_list_t *hooks, config_hook_t hook)
{
    hook.flaw = arena_strdup(self->arena, self->err->text);
    hook.broken = true;
    *LIST_PUSH(self->arena, hooks) = hook;
}

static void add_group(reader_t *self, const char *key, json_object *group, config_hook_t shared,
                      config_hook_list_t *hooks)
{
    if (read_group(self, key, group, &shared.when) != 0) {
        add_broken(self, hooks, shared);
        return;
    }
    check_names(self, key, &shared.when);
    json_object *entries = json_get(group, "hooks");
    for (size_t i = 0; i < json_count(entries) && hooks->count <= HOOK_COUNT_MAX; i++) {
        config_hook_t hook = shared;
        if (read_hook(self, reader_key(self, key, "hooks"), json_at(entries, i), &hook) != 0)
            add_broken(self, hooks, hook);
        else
            *LIST_PUSH(self->arena, hooks) = hook;
    }
}

/* "; did you mean X?", or "". */
static const char *hint_for(arena_t *arena, const char *event)
{
    str_list_t events = {0};
    for (unsigned point = HOOK_SESSION_START; point <= HOOK_NOTIFICATION; point++)
        *LIST_PUSH(arena, &events) = enum_name(&kind_hook_point, point);
    /* Claude Code has that event, so it is not a misspelling of Stop. */
    return text_equal(event, "Setup") ? "" : typo_hint(arena, event, &events);
}

static void add_event(reader_t *self, const char *key, json_object *groups, config_hook_t shared,
                      config_hook_list_t *hooks)
{
    if (!shared.when.point) {
        const char *hint = hint_for(self->arena, shared.event);
        shared.flaw = arena_printf(self->arena, "troupe has no event \"%s\"%s", shared.event, hint);
        shared.broken = *hint;
        *LIST_PUSH(self->arena, hooks) = shared;
        return;
    }
    if (reader_check_once(self, key) != 0)
        add_broken(self, hooks, shared);
    if (!json_is(groups, json_type_array)) {
        reader_must_be(self, key, "a list such as [" GROUP_FORM "]");
        add_broken(self, hooks, shared);
    }
    for (size_t i = 0; i < json_count(groups) && hooks->count <= HOOK_COUNT_MAX; i++)
        add_group(self, key, json_at(groups, i), shared, hooks);
}

config_hook_list_t hooks_read(reader_t *self, const char *key, json_object *value)
{
    config_hook_list_t hooks = {0};
    config_hook_t whole = {.event = key, .run.source = self->config->path};
    if (!json_is(value, json_type_object)) {
        reader_must_be(self, key, "an object such as {\"PreToolUse\": [" GROUP_FORM "]}");
        add_broken(self, &hooks, whole);
        return hooks;
    }
    json_object_object_foreach (value, event, groups) {
        config_hook_t shared = whole;
        shared.event = event;
        shared.when.point = enum_value(&kind_hook_point, event);
        bool is_empty = !groups || (json_is(groups, json_type_array) && !json_count(groups));
        if (!is_empty && hooks.count <= HOOK_COUNT_MAX)
            add_event(self, reader_key(self, key, event), groups, shared, &hooks);
    }
    if (hooks.count > HOOK_COUNT_MAX) {
        hooks.count = HOOK_COUNT_MAX;
        err_set(self->err, "\"%s\" has more than %d hooks; join some in a script", key,
                HOOK_COUNT_MAX);
        add_broken(self, &hooks, whole);
    }
    return hooks;
}

int read_hooks(reader_t *self, const char *key, json_object *value, void *slot)
{
    config_hook_list_t *hooks = slot;
    *hooks = hooks_read(self, key, value);
    LIST_EACH (hook, hooks) {
        if (hook->broken)
            return err_set(self->err, "%s", hook->flaw);
        if (hook->flaw)
            reader_warn(self, arena_printf(self->arena, "a hook in \"%s\" is skipped: %s",
                                           reader_key(self, key, hook->event), hook->flaw));
    }
    return 0;
}

static bool is_same(const config_hook_t *hook, const hook_t *when, const hook_command_t *run)
{
    return hook->when.point == when->point && text_equal(hook->when.matcher, when->matcher) &&
           text_equal(hook->run.command, run->command) && hook->run.direct == run->direct &&
           str_list_equal(&hook->run.args, &run->args) &&
           text_equal(hook->run.condition, run->condition) && hook->run.async == run->async;
}

void hooks_add(arena_t *arena, const config_hook_list_t *hooks, settings_t *settings,
               secrets_t *secrets)
{
    LIST_EACH (hook, hooks) {
        bool is_due = !hook->flaw;
        for (size_t i = 0; is_due && i < settings->hooks.count; i++)
            is_due = !is_same(hook, &settings->hooks.items[i], &secrets->hooks.items[i]);
        if (!is_due)
            continue;
        *LIST_PUSH(arena, &settings->hooks) = hook->when;
        *LIST_PUSH(arena, &secrets->hooks) = hook->run;
    }
}
