#include "proto/session/kinds/agent_kind.h"

#include "proto/base/json.h"
#include "proto/base/text.h"
#include "proto/base/typo.h"
#include "proto/session/kinds/stand_in.h"
#include "proto/session/tools.h"
#include "proto/wire/limits.h"

#include <ctype.h>
#include <fnmatch.h>
#include <strings.h>

/* Names. */

static const char *reading_tools[] = {"read", "glob", "grep"};

static const agent_kind_t general = {.name = "general"};
static const agent_kind_t explore = {
    .name = AGENT_KIND_EXPLORE,
    .listed = true,
    .tools = {.items = reading_tools, .count = ARRAY_COUNT(reading_tools)},
};

const agent_kind_t *agent_kind_named(const settings_t *settings, const char *name)
{
    if (text_is_blank(name))
        return &general;
    LIST_EACH (kind, &settings->kinds)
        if (strcasecmp(kind->name, name) == 0)
            return kind;
    if (strcasecmp(name, general.name) == 0 || strcasecmp(name, "general-purpose") == 0)
        return &general;
    return strcasecmp(name, explore.name) == 0 ? &explore : NULL;
}

const char *agent_kind_unknown(arena_t *arena, const settings_t *settings, const char *name)
{
    str_list_t names = {0};
    LIST_EACH (kind, &settings->kinds)
        *LIST_PUSH(arena, &names) = kind->name;
    str_list_add(&names, explore.name, arena);
    str_list_add(&names, general.name, arena);
    name = text_line(arena, name, NAME_SIZE_MAX);
    return arena_printf(arena,
                        "No subagent was started: there is no type \"%s\"%s\nThe types are: %s.",
                        name, typo_hint(arena, name, &names), str_list_join(&names, ", ", arena));
}

void agent_kind_judge(arena_t *arena, const rules_t *rules, const agent_kind_t *kind,
                      verdict_t *verdict)
{
    char *capitalised = arena_strdup(arena, kind->name); /* as Claude Code has Explore */
    *capitalised = (char)toupper((unsigned char)*capitalised);
    const char *names[] = {kind->name, kind == &general ? "general-purpose" : capitalised};
    str_list_t spellings = {.items = names, .count = ARRAY_COUNT(names)};
    bool was_free = verdict->decision == DECISION_ALLOW;
    ruling_apply(arena, ruling_make(rules, "agent", &spellings, DECISION_ALLOW),
                 ARENA_CONCAT(arena, "agent ", kind->name), NULL, verdict);
    if (was_free)
        ruling_sum_up(arena, "agent", kind->name, verdict);
}

/* Rights. */

static bool is_among(const str_list_t *patterns, const char *tool)
{
    LIST_EACH (pattern, patterns)
        if (fnmatch(*pattern, tool, 0) == 0)
            return true;
    return false;
}

bool agent_kind_has_tool(const agent_kind_t *self, const char *tool)
{
    if (tool_named(tool)->when_deferred) /* these only lead to the tools that the kind has */
        return true;
    return (!self->listed || is_among(&self->tools, tool)) && !is_among(&self->without, tool);
}

session_mode_t agent_kind_mode(const agent_kind_t *self, session_mode_t mode)
{
    return self->mode && (!mode || self->mode < mode) ? self->mode : mode;
}

static str_list_t joined(arena_t *arena, const str_list_t *one, const str_list_t *other)
{
    str_list_t all = {0};
    LIST_EACH (item, one)
        str_list_add(&all, *item, arena);
    LIST_EACH (item, other)
        str_list_add(&all, *item, arena);
    return all;
}

/* Only a star matches a star, so a pattern that `other` matches as text gives nothing that `other`
 * does not. */
static void add_shared_tools(arena_t *arena, str_list_t *tools, const agent_kind_t *one,
                             const agent_kind_t *other)
{
    LIST_EACH (tool, &one->tools)
        if (one->listed && (!other->listed || is_among(&other->tools, *tool)))
            str_list_add(tools, *tool, arena);
}

agent_kind_t agent_kind_within(arena_t *arena, const agent_kind_t *kind, const agent_kind_t *above)
{
    agent_kind_t narrowed = *kind;
    narrowed.listed = kind->listed || above->listed;
    narrowed.tools = (str_list_t){0};
    add_shared_tools(arena, &narrowed.tools, kind, above);
    add_shared_tools(arena, &narrowed.tools, above, kind);
    narrowed.without = joined(arena, &kind->without, &above->without);
    narrowed.rules = (rules_t){.ask = joined(arena, &kind->rules.ask, &above->rules.ask),
                               .deny = joined(arena, &kind->rules.deny, &above->rules.deny)};
    narrowed.mode = agent_kind_mode(above, kind->mode);
    return narrowed;
}

const char *agent_kind_catalog(arena_t *arena, const agent_kind_t *self, const char *catalog)
{
    if (!self->listed && !self->without.count)
        return catalog;
    json_object *tools = NULL;
    json_parse_wrapped(arena, catalog, strlen(catalog), &tools, &(err_t){0});
    buf_t out = {0};
    buf_putc(&out, '[');
    for (size_t i = 0; i < json_count(tools); i++) {
        const char *name = json_str(json_at(tools, i), "name");
        if (name && agent_kind_has_tool(self, name)) {
            json_put_comma(&out);
            json_put(&out, json_at(tools, i));
        }
    }
    buf_putc(&out, ']');
    return buf_finish(&out, arena);
}

/* Models. */

void agent_kind_apply(const agent_kind_t *self, bool needs_price, settings_t *settings)
{
    LIST_EACH (model, &settings->kind_models)
        if (text_equal(model->model, self->model) &&
            (!needs_price || (model->price.input.known && model->price.output.known)))
            stand_in_model(model, settings);
    if (self->effort)
        settings->effort = self->effort;
}

void agent_kind_route(const settings_t *settings, secrets_t *secrets)
{
    for (size_t i = 0; i < settings->kind_models.count && i < secrets->kind_routes.count; i++)
        if (text_equal(settings->kind_models.items[i].model, settings->model))
            stand_in_route(&secrets->kind_routes.items[i], secrets);
    secrets->kind_routes = (model_route_list_t){0};
}
