/* The policy for a path: its rules, the files that are guarded without any, and the modes. */
#include "actors/capability/lib/policy/path_rules.h"
#include "actors/capability/lib/policy/resolve.h"
#include "actors/capability/lib/policy/secret.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/session/rule.h"
#include "proto/session/tools.h"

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
    const char *below = file_below(self->workspace, real);
    const char *name = below ? below : real;
    return (place_t){real, text_repaired(arena, name, strlen(name)), .inside = below != NULL};
}

int policy_locate(arena_t *arena, const policy_t *self, const char *path, place_t *place,
                  err_t *err)
{
    str_list_t aliases = {0};
    const char *real = resolve_aliased(arena, self->workspace,
                                       resolve_tilde(arena, self->home, path), &aliases, err);
    if (!real)
        return -1;
    *place = policy_place(arena, self, real);
    place->aliases = aliases;
    return 0;
}

static bool is_output(arena_t *arena, const policy_t *self, const place_t *place)
{
    const char *real = self->output ? resolve_real(arena, "/", self->output, &(err_t){0}) : NULL;
    return real && file_below(real, place->real);
}

static bool is_own(arena_t *arena, const policy_t *self, const place_t *place)
{
    if (self->worktree && file_below(self->worktree, place->real))
        return false;
    LIST_EACH (path, &self->own)
        if (file_below(*path, place->real))
            return !is_output(arena, self, place);
    return false;
}

static access_t access_of(arena_t *arena, const policy_t *self, const char *tool,
                          const place_t *place)
{
    if (tool_only_reads(tool))
        return place->inside || is_output(arena, self, place) ? READ_INSIDE : READ_OUTSIDE;
    /* A git directory's hooks and config name programs that git will run. */
    bool in_git = strstr(arena_printf(arena, "/%s/", place->name), "/.git/");
    return place->inside && !in_git ? EDIT_INSIDE : EDIT_GUARDED;
}

static bool is_folder(arena_t *arena, const place_t *place)
{
    return file_exists(ARENA_CONCAT(arena, place->real, "/"));
}

static const char *find(arena_t *arena, const path_rules_t *rules, const char *path, bool folder)
{
    const char *rule = path_rules_find(rules, path);
    return rule || !folder ? rule : path_rules_find(rules, ARENA_CONCAT(arena, path, "/"));
}

/* A deny or ask rule also holds for each link through which the place was reached. */
static const char *find_restriction(arena_t *arena, const path_rules_t *rules, const place_t *place,
                                    bool folder)
{
    const char *rule = find(arena, rules, place->real, folder);
    LIST_EACH (alias, &place->aliases)
        rule = rule ? rule : find(arena, rules, *alias, folder);
    return rule;
}

/* A granted path is relative to the checkout's top, so that it names the same file for a session in
 * any folder. */
const char *policy_path_grant(arena_t *arena, const policy_t *policy, const char *tool,
                              const place_t *place)
{
    const char *below = file_below(policy->top, place->real);
    const char *name = below ? below : place->real;
    return rule_exact(arena, tool_only_reads(tool) ? tool : "edit",
                      text_repaired(arena, name, strlen(name)));
}

/* A rule that was added from another checkout of the repository has the absolute path. */
static bool is_granted(arena_t *arena, const policy_t *self, const char *tool, const place_t *place)
{
    const char *other = tool_named(tool)->ruled_as;
    return str_list_has(&self->granted, policy_path_grant(arena, self, tool, place)) ||
           str_list_has(&self->granted, rule_exact(arena, tool, place->real)) ||
           (other && is_granted(arena, self, other, place));
}

/* Whether a file, or a link that led to it, has the name of a secret that no rule allows. */
static bool is_secret(arena_t *arena, const policy_t *self, const char *tool,
                      const path_rules_t *allow, const place_t *place)
{
    bool has_name = secret_is_at(place->real);
    LIST_EACH (alias, &place->aliases)
        has_name |= secret_is_at(*alias) && !path_rules_find(allow, *alias);
    return has_name && !path_rules_find(allow, place->real) &&
           !is_granted(arena, self, tool, place);
}

static bool shows_content(const char *tool)
{
    return rule_covers("read", tool);
}

ruling_t policy_path_ruling(arena_t *arena, const policy_t *policy, const char *tool,
                            const place_t *place)
{
    bool folder = is_folder(arena, place);
    decision_t by_mode = modes[policy->mode][access_of(arena, policy, tool, place)];

    path_rules_t deny = path_rules_make(arena, policy, &policy->rules.deny, tool, true);
    const char *rule = find_restriction(arena, &deny, place, folder);
    if (rule || by_mode == DECISION_DENY)
        return (ruling_t){DECISION_DENY, .rule = rule};

    path_rules_t ask = path_rules_make(arena, policy, &policy->rules.ask, tool, true);
    if ((rule = find_restriction(arena, &ask, place, folder)))
        return (ruling_t){DECISION_ASK, .rule = rule};
    if (is_own(arena, policy, place))
        return (ruling_t){DECISION_ASK, .why = "troupe's own files are asked for every time",
                          .every_time = true};

    path_rules_t allow = path_rules_make(arena, policy, &policy->rules.allow, tool, false);
    if (shows_content(tool) && !folder && is_secret(arena, policy, tool, &allow, place))
        return (ruling_t){DECISION_ASK, .why = "such a file usually holds secrets"};
    bool is_allowed =
        find(arena, &allow, place->real, folder) || is_granted(arena, policy, tool, place);
    return (ruling_t){.decision = is_allowed ? DECISION_ALLOW : by_mode};
}

void policy_judge_path(arena_t *arena, const policy_t *self, const char *tool, const place_t *place,
                       verdict_t *verdict)
{
    *verdict = (verdict_t){0};
    ruling_apply(arena, policy_path_ruling(arena, self, tool, place),
                 arena_printf(arena, "%s %s", tool, place->name),
                 policy_path_grant(arena, self, tool, place), verdict);
    ruling_sum_up(arena, tool, place->name, verdict);
}

bool policy_is_secret(arena_t *arena, const policy_t *self, const place_t *place)
{
    path_rules_t allow = path_rules_make(arena, self, &self->rules.allow, "read", false);
    return is_own(arena, self, place) || is_secret(arena, self, "read", &allow, place);
}

/* Searches. */

struct policy_filter {
    const policy_t *policy;
    const char *tool;
    const place_t *searched;
    bool searches_own;
    LIST_OF(path_rules_t) hiding;
    path_rules_t allow;
};

/* What a rule for `read` covers is hidden from glob too. */
static void add_hiding(arena_t *arena, policy_filter_t *self, const str_list_t *rules)
{
    *LIST_PUSH(arena, &self->hiding) =
        path_rules_make(arena, self->policy, rules, self->tool, true);
    if (!shows_content(self->tool))
        *LIST_PUSH(arena, &self->hiding) =
            path_rules_make(arena, self->policy, rules, "read", true);
}

const policy_filter_t *policy_filter(arena_t *arena, const policy_t *self, const char *tool,
                                     const place_t *searched)
{
    policy_filter_t *filter = arena_alloc(arena, sizeof *filter);
    *filter = (policy_filter_t){
        .policy = self,
        .tool = tool,
        .searched = searched,
        .searches_own = is_own(arena, self, searched),
        .allow = path_rules_make(arena, self, &self->rules.allow, tool, false),
    };
    add_hiding(arena, filter, &self->rules.deny);
    LIST_EACH (rule, &self->rules.ask) {
        str_list_t one = LIST_ONE(rule);
        path_rules_t asking = path_rules_make(arena, self, &one, tool, true);
        if (!find_restriction(arena, &asking, searched, is_folder(arena, searched)))
            add_hiding(arena, filter, &one);
    }
    return filter;
}

bool policy_shows(arena_t *arena, const policy_filter_t *filter, const char *real)
{
    const place_t *searched = filter->searched;
    /* A search of one file has been judged as a read of it. */
    if (text_equal(real, searched->real))
        return true;
    place_t found = {.real = real};
    LIST_EACH (alias, &searched->aliases)
        *LIST_PUSH(arena, &found.aliases) =
            ARENA_CONCAT(arena, *alias, "/", file_below(searched->real, real));
    LIST_EACH (rules, &filter->hiding)
        if (find_restriction(arena, rules, &found, false))
            return false;
    if (!filter->searches_own && is_own(arena, filter->policy, &found))
        return false;
    return !shows_content(filter->tool) ||
           !is_secret(arena, filter->policy, filter->tool, &filter->allow, &found);
}
