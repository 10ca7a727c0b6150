/* The policy for a path: its rules, the files that are guarded without any, and the modes. */
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/policy/bounds.h"
#include "proto/policy/path_rules.h"
#include "proto/policy/resolve.h"
#include "proto/policy/secret.h"
#include "proto/policy/tmp.h"
#include "proto/policy/user_files.h"
#include "proto/session/rule.h"
#include "proto/session/tools.h"

#include <fnmatch.h>
#include <string.h>

/* One path. */

/* What the answer `session` adds for an edit. It is no pattern: it frees what mode `edit` does. */
#define RULE_WORKSPACE_EDITS "edit(./**)"

typedef enum { READ_INSIDE, READ_OUTSIDE, EDIT_INSIDE, EDIT_GUARDED, USE_COUNT } use_t;

static const decision_t modes[][USE_COUNT] = {
    [MODE_PLAN] = {DECISION_ALLOW, DECISION_ASK, DECISION_DENY, DECISION_DENY},
    [MODE_ASK] = {DECISION_ALLOW, DECISION_ASK, DECISION_ASK, DECISION_ASK},
    [MODE_EDIT] = {DECISION_ALLOW, DECISION_ASK, DECISION_ALLOW, DECISION_ASK},
    [MODE_AUTO] = {DECISION_ALLOW, DECISION_ALLOW, DECISION_ALLOW, DECISION_ALLOW},
};

/* Only for a session that has a /tmp of its own. */
static tmp_t tmp_of(arena_t *arena, const policy_t *policy, const bounds_t *bounds)
{
    tmp_t self = {policy->tmp, {0}};
    LIST_EACH (bound, bounds) {
        bool is_shown = bound->access == ACCESS_READ && !text_equal(bound->path, TMP);
        if ((is_shown || bound->access == ACCESS_WRITE) && file_below(TMP, bound->path))
            *LIST_PUSH(arena, &self.kept) = bound->path;
    }
    return self;
}

place_t policy_place(arena_t *arena, const policy_t *self, const char *real)
{
    const char *seen = tmp_seen(arena, self, real);
    const char *below = file_below(self->workspace, seen);
    const char *name = below ? below : seen;
    return (place_t){real, text_repaired(arena, name, strlen(name)), .inside = below != NULL};
}

/* False for the usual path, which is real as it stands and lies elsewhere. That spares working out
 * the bounds for each path of a command line. */
static bool may_pass_through_tmp(arena_t *arena, const policy_t *self, const char *path)
{
    const char *whole = resolve_joined(arena, self->workspace, path);
    return file_below(TMP, whole) ||
           !text_equal(resolve_real(arena, "/", whole, &(err_t){0}), whole);
}

int policy_locate(arena_t *arena, const policy_t *self, const char *path, place_t *place,
                  err_t *err)
{
    str_list_t aliases = {0};
    tmp_t tmp = {0};
    path = resolve_tilde(arena, self->home, path);
    if (tmp_is_own(self) && may_pass_through_tmp(arena, self, path)) {
        bounds_t bounds = bounds_of(arena, self);
        tmp = tmp_of(arena, self, &bounds);
    }
    const char *seen = resolve_seen(arena, &tmp, self->workspace, path, &aliases, err);
    if (!seen)
        return -1;
    *place = policy_place(arena, self, tmp_real(arena, &tmp, seen));
    place->aliases = aliases;
    return 0;
}

static bool is_output(arena_t *arena, const policy_t *self, const place_t *place)
{
    const char *real = self->output ? resolve_real(arena, "/", self->output, &(err_t){0}) : NULL;
    return real && file_below(real, place->real);
}

static bool is_in_tmp(const policy_t *self, const place_t *place)
{
    return self->tmp && file_below(self->tmp, place->real);
}

static bool is_own(arena_t *arena, const policy_t *self, const place_t *place)
{
    if ((self->worktree && file_below(self->worktree, place->real)) || is_in_tmp(self, place))
        return false;
    LIST_EACH (path, &self->own)
        if (file_below(*path, place->real))
            return !is_output(arena, self, place);
    return false;
}

/* A git directory's hooks and config name programs that git will run. */
static bool is_in_git(arena_t *arena, const place_t *place)
{
    return strstr(arena_printf(arena, "/%s/", place->name), "/.git/");
}

static use_t use_of(arena_t *arena, const policy_t *self, const char *tool, const place_t *place)
{
    bool inside = place->inside || policy_folder_of(self, place->real);
    if (!tool_only_reads(tool))
        return inside && !is_in_git(arena, place) ? EDIT_INSIDE : EDIT_GUARDED;
    bool is_free = inside || is_in_tmp(self, place) || is_output(arena, self, place) ||
                   user_skills_hold(arena, self, place->real);
    return is_free ? READ_INSIDE : READ_OUTSIDE;
}

static decision_t decide_by_mode(const policy_t *self, use_t use)
{
    bool edits = self->mode == MODE_ASK && str_list_has(&self->granted, RULE_WORKSPACE_EDITS);
    return modes[edits ? MODE_EDIT : self->mode][use];
}

static bool is_hidden(arena_t *arena, const policy_t *self, const bounds_t *bounds,
                      const place_t *place)
{
    return !is_in_tmp(self, place) && bounds_access(bounds, place->real) == ACCESS_HIDDEN &&
           !is_output(arena, self, place);
}

/* A repository in the workspace may have its hooks, or more of its config, among its files. */
static void guard_nested(arena_t *arena, const policy_t *self, const place_t *place,
                         bounds_t *bounds)
{
    const char *folder = policy_folder_of(self, place->real);
    for (const char *at = place->real; folder && strlen(at) > strlen(folder);
         at = file_parent(arena, at)) {
        const char *git = ARENA_CONCAT(arena, at, "/.git");
        if (file_exists(ARENA_CONCAT(arena, git, "/config")))
            bounds_guard_repository(bounds, arena, self, git, at);
    }
}

static bool will_have(arena_t *arena, const char *folder, const char *name, const place_t *written)
{
    const char *path = ARENA_CONCAT(arena, folder, "/", name);
    return file_below(path, written->real) || file_exists(path);
}

/* Git takes a folder of any name for a repository if it has certain entries. So the file that
 * completes them counts, as do the hooks and the config of one that has them. */
static bool steers_a_repository(arena_t *arena, const place_t *place)
{
    for (const char *at = place->real; at[1]; at = file_parent(arena, at)) {
        const char *name = strrchr(at, '/') + 1, *folder = file_parent(arena, at);
        bool counts =
            fnmatch("@(hooks|config|config.worktree|commondir)", name, FNM_EXTMATCH) == 0 ||
            (fnmatch("@(HEAD|objects|refs)", name, FNM_EXTMATCH) == 0 && !file_exists(at));
        if (counts && will_have(arena, folder, "HEAD", place) &&
            (will_have(arena, folder, "commondir", place) ||
             (will_have(arena, folder, "objects", place) &&
              will_have(arena, folder, "refs", place))))
            return true;
    }
    return false;
}

/* Why a command in the sandbox could not do what the tool would; or NULL. */
static const char *out_of_bounds(arena_t *arena, const policy_t *self, const char *tool,
                                 const place_t *place)
{
    if (!self->sandboxed || is_in_tmp(self, place))
        return NULL;
    bounds_t bounds = bounds_of(arena, self);
    if (is_hidden(arena, self, &bounds, place))
        return "the sandbox hides it";
    if (tool_only_reads(tool))
        return NULL;
    guard_nested(arena, self, place, &bounds);
    access_t access = bounds_access(&bounds, place->real);
    if (access == ACCESS_GUARDED || is_in_git(arena, place) || steers_a_repository(arena, place))
        return "it can make a program run outside the sandbox";
    return access == ACCESS_WRITE ? NULL : "it is outside what the sandbox may write";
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
static const char *find_restriction(arena_t *arena, const policy_t *policy,
                                    const path_rules_t *rules, const place_t *place, bool folder)
{
    const char *rule = find(arena, rules, tmp_seen(arena, policy, place->real), folder);
    LIST_EACH (alias, &place->aliases)
        rule = rule ? rule : find(arena, rules, *alias, folder);
    return rule;
}

/* A granted path is relative to the checkout's top, so that it names the same file for a session in
 * any folder. */
const char *policy_path_grant(arena_t *arena, const policy_t *policy, const char *tool,
                              const place_t *place)
{
    const char *seen = tmp_seen(arena, policy, place->real);
    const char *below = file_below(policy->top, seen);
    const char *name = below ? below : seen;
    return rule_exact(arena, tool_only_reads(tool) ? tool : "edit",
                      text_repaired(arena, name, strlen(name)));
}

/* Whether a granted rule has a form that policy_path_grant never gives, so that the user wrote it.
 * Any other names one path, whatever brackets or braces that has. */
static bool is_written_by_hand(arena_t *arena, const policy_t *self, const char *rule)
{
    const char *pattern = rule_pattern(arena, rule);
    if (!pattern)
        return true;
    if (strchr(text_replace(arena, pattern, "\\*", ""), '*'))
        return !text_equal(rule, RULE_WORKSPACE_EDITS);
    return text_starts(pattern, "./") || (pattern[0] && pattern[1] && text_ends(pattern, "/")) ||
           (text_starts(pattern, "~/") && !file_exists(ARENA_CONCAT(arena, self->top, "/~")));
}

/* The allow rules, with the granted ones that are patterns. Those start at the checkout's top. */
static path_rules_t allowing(arena_t *arena, const policy_t *self, const char *tool)
{
    path_rules_t globs = path_rules_make(arena, self, &self->rules.allow, tool, false);
    str_list_t patterns = {0};
    LIST_EACH (rule, &self->granted)
        if (rule_covers(*rule, tool) && is_written_by_hand(arena, self, *rule))
            *LIST_PUSH(arena, &patterns) = *rule;
    policy_t at_top = *self;
    at_top.workspace = self->top;
    path_rules_t granted = path_rules_make(arena, &at_top, &patterns, tool, false);
    LIST_PUSH_ALL(arena, &globs, &granted);
    return globs;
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
    return has_name && !path_rules_find(allow, tmp_seen(arena, self, place->real)) &&
           !is_granted(arena, self, tool, place);
}

static bool shows_content(const char *tool)
{
    return rule_covers("read", tool);
}

/* `by_mode` holds where no rule does. */
static ruling_t rule_on(arena_t *arena, const policy_t *policy, const char *tool,
                        const place_t *place, ruling_t by_mode)
{
    bool folder = is_folder(arena, place);

    path_rules_t deny = path_rules_make(arena, policy, &policy->rules.deny, tool, true);
    const char *rule = find_restriction(arena, policy, &deny, place, folder);
    if (rule || by_mode.decision == DECISION_DENY)
        return (ruling_t){DECISION_DENY, .rule = rule};

    path_rules_t ask = path_rules_make(arena, policy, &policy->rules.ask, tool, true);
    if ((rule = find_restriction(arena, policy, &ask, place, folder)))
        return (ruling_t){DECISION_ASK, .rule = rule};
    if (is_own(arena, policy, place))
        return (ruling_t){DECISION_ASK, .why = "troupe's own files are asked for every time",
                          .every_time = true};

    path_rules_t allow = allowing(arena, policy, tool);
    if (shows_content(tool) && !folder && is_secret(arena, policy, tool, &allow, place))
        return (ruling_t){DECISION_ASK, .why = "such a file usually holds secrets"};
    if (is_granted(arena, policy, tool, place))
        return (ruling_t){.decision = DECISION_ALLOW};
    rule = find(arena, &allow, tmp_seen(arena, policy, place->real), folder);
    /* A rule for many files is not meant to let the model rewrite the rules. */
    if (!tool_only_reads(tool) && !(rule && strstr(rule, basename(place->real))) &&
        user_is_project_settings(arena, policy, place->real))
        return (ruling_t){DECISION_ASK, .why = "it holds the project's rules and hooks"};
    return rule ? (ruling_t){.decision = DECISION_ALLOW} : by_mode;
}

/* It leaves out the sandbox's bounds, since it is for commands, which the sandbox itself stops. */
ruling_t policy_path_ruling(arena_t *arena, const policy_t *policy, const char *tool,
                            const place_t *place)
{
    decision_t by_mode = decide_by_mode(policy, use_of(arena, policy, tool, place));
    return rule_on(arena, policy, tool, place, (ruling_t){.decision = by_mode});
}

void policy_judge_path(arena_t *arena, const policy_t *self, const char *tool, const place_t *place,
                       verdict_t *verdict)
{
    use_t use = use_of(arena, self, tool, place);
    ruling_t by_mode = {.decision = decide_by_mode(self, use)};
    const char *why = out_of_bounds(arena, self, tool, place);
    if (why && by_mode.decision == DECISION_ALLOW)
        by_mode = (ruling_t){DECISION_ASK, .why = why};
    *verdict = (verdict_t){0};
    ruling_apply(arena, rule_on(arena, self, tool, place, by_mode),
                 arena_printf(arena, "%s %s", tool, place->name),
                 policy_path_grant(arena, self, tool, place), verdict);
    if (use == EDIT_INSIDE && !why && verdict->rules.count &&
        !user_is_project_settings(arena, self, place->real))
        *LIST_PUSH(arena, &verdict->session_rules) = RULE_WORKSPACE_EDITS;
    ruling_sum_up(arena, tool, place->name, verdict);
}

bool policy_is_secret(arena_t *arena, const policy_t *self, const place_t *place)
{
    path_rules_t allow = allowing(arena, self, "read");
    return is_own(arena, self, place) || is_secret(arena, self, "read", &allow, place);
}

/* Searches. */

struct policy_filter {
    const policy_t *policy;
    const char *tool;
    const place_t *searched;
    bool searches_own;
    bounds_t bounds; /* none if the search was judged as one of what is hidden */
    tmp_t tmp;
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
        .bounds = self->sandboxed ? bounds_of(arena, self) : (bounds_t){0},
        .allow = allowing(arena, self, tool),
    };
    if (tmp_is_own(self))
        filter->tmp = tmp_of(arena, self, &filter->bounds);
    if (is_hidden(arena, self, &filter->bounds, searched))
        filter->bounds = (bounds_t){0};
    add_hiding(arena, filter, &self->rules.deny);
    /* A read of a folder gives names, as glob does. */
    if (text_equal(tool, "read"))
        *LIST_PUSH(arena, &filter->hiding) =
            path_rules_make(arena, self, &self->rules.deny, "glob", true);
    LIST_EACH (rule, &self->rules.ask) {
        str_list_t one = LIST_ONE(rule);
        path_rules_t asking = path_rules_make(arena, self, &one, tool, true);
        if (!find_restriction(arena, self, &asking, searched, is_folder(arena, searched)))
            add_hiding(arena, filter, &one);
    }
    return filter;
}

static place_t place_found(arena_t *arena, const place_t *searched, const char *real)
{
    place_t found = {.real = real};
    LIST_EACH (alias, &searched->aliases)
        *LIST_PUSH(arena, &found.aliases) =
            ARENA_CONCAT(arena, *alias, "/", file_below(searched->real, real));
    return found;
}

bool policy_lists(arena_t *arena, const policy_filter_t *filter, const char *real, bool folder)
{
    place_t found = place_found(arena, filter->searched, real);
    LIST_EACH (rules, &filter->hiding)
        if (find_restriction(arena, filter->policy, rules, &found, folder))
            return false;
    /* A search from above comes upon the machine's /tmp, where the session sees its own. */
    if (!is_in_tmp(filter->policy, &found) && !text_equal(real, TMP) &&
        tmp_real(arena, &filter->tmp, real) != real)
        return false;
    if (is_hidden(arena, filter->policy, &filter->bounds, &found) &&
        !find(arena, &filter->allow, real, folder))
        return false;
    return filter->searches_own || !is_own(arena, filter->policy, &found);
}

bool policy_shows(arena_t *arena, const policy_filter_t *filter, const char *real)
{
    /* A search of one file has been judged as a read of it. */
    if (text_equal(real, filter->searched->real))
        return true;
    place_t found = place_found(arena, filter->searched, real);
    return policy_lists(arena, filter, real, false) &&
           (!shows_content(filter->tool) ||
            !is_secret(arena, filter->policy, filter->tool, &filter->allow, &found));
}
