/* The policy for a path: the table of modes, and the spellings that rules are matched against. */
#include "actors/capability/policy/resolve.h"
#include "actors/capability/policy/ruling.h"
#include "actors/capability/policy/secret.h"
#include "proto/base/file.h"
#include "proto/base/text.h"
#include "proto/rule.h"
#include "proto/tools.h"

#include <string.h>

typedef enum { READ_INSIDE, READ_OUTSIDE, EDIT_INSIDE, EDIT_GUARDED, ACCESS_COUNT } access_t;

static const decision_t modes[][ACCESS_COUNT] = {
    [MODE_PLAN] = {DECISION_ALLOW, DECISION_ASK, DECISION_DENY, DECISION_DENY},
    [MODE_ASK] = {DECISION_ALLOW, DECISION_ASK, DECISION_ASK, DECISION_ASK},
    [MODE_EDIT] = {DECISION_ALLOW, DECISION_ASK, DECISION_ALLOW, DECISION_ASK},
    [MODE_AUTO] = {DECISION_ALLOW, DECISION_ALLOW, DECISION_ALLOW, DECISION_ALLOW},
};

place_t policy_place(arena_t *arena, const policy_t *self, const char *real)
{
    const char *below = resolve_below(self->workspace, real);
    const char *name = below ? below : real;
    return (place_t){real, text_repaired(arena, name, strlen(name)), below != NULL};
}

int policy_locate(arena_t *arena, const policy_t *self, const char *path, place_t *place,
                  err_t *err)
{
    const char *real =
        resolve_real(arena, self->workspace, resolve_tilde(arena, self->home, path), err);
    if (!real)
        return -1;
    *place = policy_place(arena, self, real);
    return 0;
}

/* What is left of the place below a folder, which may be NULL and need not be a real path. */
static const char *below(arena_t *arena, const char *folder, const place_t *place)
{
    err_t ignored;
    const char *real = folder ? resolve_real(arena, "/", folder, &ignored) : NULL;
    return real ? resolve_below(real, place->real) : NULL;
}

static access_t access_of(arena_t *arena, const policy_t *self, const char *tool,
                          const place_t *place)
{
    if (tool_only_reads(tool))
        return place->inside || below(arena, self->output, place) ? READ_INSIDE : READ_OUTSIDE;
    /* Its hooks and its config name programs that git will run. */
    bool in_git = strstr(arena_printf(arena, "/%s/", place->name), "/.git/");
    return place->inside && !in_git ? EDIT_INSIDE : EDIT_GUARDED;
}

/* A folder also ends in a slash, so that a rule for all that is in it covers a search of it. */
static str_list_t spell(arena_t *arena, const policy_t *self, const place_t *place, bool is_folder)
{
    str_list_t spellings = {0};
    *LIST_PUSH(arena, &spellings) = place->name;
    const char *at_home = place->inside ? NULL : below(arena, self->home, place);
    if (at_home)
        *LIST_PUSH(arena, &spellings) = arena_printf(arena, "~/%s", at_home);
    for (size_t i = 0, count = spellings.count; is_folder && i < count; i++) {
        const char *slashed = arena_printf(arena, "%s/", spellings.items[i]);
        *LIST_PUSH(arena, &spellings) = slashed;
    }
    return spellings;
}

static str_list_t spell_as_it_is(arena_t *arena, const policy_t *self, const place_t *place)
{
    return spell(arena, self, place, file_exists(arena_printf(arena, "%s/", place->real)));
}

ruling_t ruling_on_path(arena_t *arena, const policy_t *policy, const char *tool,
                        const place_t *place)
{
    str_list_t spellings = spell_as_it_is(arena, policy, place);
    return ruling_make(policy, tool, &spellings,
                       modes[policy->mode][access_of(arena, policy, tool, place)]);
}

void policy_judge_path(arena_t *arena, const policy_t *self, const char *tool, const place_t *place,
                       verdict_t *verdict)
{
    *verdict = (verdict_t){0};
    ruling_apply(arena, ruling_on_path(arena, self, tool, place),
                 arena_printf(arena, "%s %s", tool, place->name),
                 rule_exact(arena, tool_only_reads(tool) ? tool : "edit", place->name), verdict);
    ruling_sum_up(arena, tool, place->name, verdict);
}

bool policy_is_secret(arena_t *arena, const policy_t *self, const place_t *place)
{
    str_list_t spellings = spell(arena, self, place, false);
    return secret_is_at(place->real) && !ruling_find(&self->rules.allow, "read", &spellings);
}

static bool hides(const str_list_t *rules, const char *tool, const str_list_t *found)
{
    return ruling_find(rules, "read", found) || ruling_find(rules, tool, found);
}

bool policy_shows(arena_t *arena, const policy_t *self, const char *tool, const place_t *searched,
                  const place_t *found)
{
    if (!self->rules.deny.count && !self->rules.ask.count)
        return true;
    str_list_t spellings = spell(arena, self, found, false);
    LIST_EACH (rule, &self->rules.ask) {
        str_list_t one = LIST_ONE(rule);
        if (!hides(&one, tool, &spellings))
            continue;
        str_list_t asked = spell_as_it_is(arena, self, searched);
        if (!ruling_find(&one, tool, &asked))
            return false;
    }
    return !hides(&self->rules.deny, tool, &spellings);
}
