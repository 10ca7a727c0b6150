/* The policy for a path: its rules, the files that are guarded without any, and the modes. */
#include "actors/capability/lib/policy/path_rules.h"
#include "actors/capability/lib/policy/resolve.h"
#include "actors/capability/lib/policy/secret.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/session/rule.h"
#include "proto/session/tools.h"

#include <fnmatch.h>
#include <string.h>

/* Rules, made ready to match: each pattern is anchored at the folders that it is relative to, and
 * its links are resolved. A deny or ask rule is read as widely as its author may have meant it, and
 * an allow rule as narrowly. */

typedef struct {
    arena_t *arena;
    const policy_t *policy;
    bool restricts;
    const char *rule;
    path_rules_t globs;
} maker_t;

static void add(maker_t *self, const char *base, const char *rest, const char *except)
{
    if (base)
        *LIST_PUSH(self->arena, &self->globs) = (path_glob_t){self->rule, base, rest, except};
}

/* A link in the workspace, which the model may have made, must not lead an allow rule elsewhere. */
static void add_allowed(maker_t *self, const char *path, const char *rest)
{
    str_list_t aliases = {0};
    const char *real = resolve_aliased(self->arena, "/", path, &aliases, &(err_t){0});
    LIST_EACH (alias, &aliases) {
        if (file_below(self->policy->workspace, *alias) || file_below(self->policy->top, *alias)) {
            real = *alias;
            break;
        }
    }
    add(self, real, rest, NULL);
}

static void add_restricted(maker_t *self, const char *path, const char *rest)
{
    const policy_t *policy = self->policy;
    str_list_t bases = {0};
    const char *real = resolve_aliased(self->arena, "/", path, &bases, &(err_t){0});
    if (!real)
        return;
    str_list_add(&bases, real, self->arena);
    /* A worktree has copies of the repository's files. A rule for all of the repository, though,
     * is there to keep the session in its worktree. */
    const char *below = policy->worktree ? file_below(policy->root, real) : NULL;
    if (below && (!text_equal(below, ".") || rest[strspn(rest, "*/")]))
        *LIST_PUSH(self->arena, &bases) =
            resolve_logical(self->arena, policy->worktree, below, &(err_t){0});
    LIST_EACH (base, &bases)
        add(self, *base, rest, NULL);
}

static void add_from(maker_t *self, const char *folder, const char *fixed, const char *rest)
{
    const char *path = ARENA_CONCAT(self->arena, folder, "/", fixed);
    (self->restricts ? add_restricted : add_allowed)(self, path, rest);
}

static void add_relative(maker_t *self, const char *fixed, const char *rest)
{
    const policy_t *policy = self->policy;
    add_from(self, policy->workspace, fixed, rest);
    if (self->restricts && !text_equal(policy->top, policy->workspace))
        add_from(self, policy->top, fixed, rest);
    if (self->restricts && !text_equal(policy->root, policy->top))
        add_from(self, policy->root, fixed, rest);
}

/* Gives the names before the first that has a wildcard, without their escapes. `*glob_p` moves to
 * that name. */
static const char *take_fixed(arena_t *arena, const char **glob_p)
{
    buf_t fixed = {0};
    size_t size = 0;
    for (const char *at = *glob_p; !*at || !strchr("*?[", *at); at++) {
        if (!*at || *at == '/') {
            size = fixed.size;
            *glob_p = at + !!*at;
        }
        if (!*at)
            break;
        at += at[0] == '\\' && at[1];
        buf_putc(&fixed, *at);
    }
    buf_truncate(&fixed, size);
    return buf_finish(&fixed, arena);
}

/* Whether a pattern that starts with a star names a whole folder next, as one for any .ssh does. */
static bool names_a_folder(const char *pattern)
{
    const char *slash = pattern + strspn(pattern, "*");
    return *slash == '/' && strcspn(slash + 1, "*?[/") == strcspn(slash + 1, "/");
}

/* Other programs take a leading slash for the project's top, and two for the root. */
static bool may_start_at_top(arena_t *arena, const char *glob)
{
    size_t size = 1 + strcspn(glob + 1, "/");
    return !strchr("/*", glob[1]) && !file_exists(arena_copy(arena, glob, size));
}

/* A pattern that starts with a star is tried on whole paths too, except in the folder that this
 * gives. Otherwise a rule for *key* would cover all of a project called monkey, and one for any
 * folder called state all of a worktree in ~/.local/state. */
static const char *matched_relatively(const maker_t *self, const char *pattern)
{
    if (!self->restricts)
        return self->policy->workspace;
    return names_a_folder(pattern) ? self->policy->worktree : self->policy->top;
}

static void add_glob(maker_t *self, const char *pattern, const char *glob)
{
    const policy_t *policy = self->policy;
    const char *rest = glob;
    const char *fixed = take_fixed(self->arena, &rest);
    rest = resolve_logical(self->arena, "/", rest, &(err_t){0});
    if (!rest++)
        return;
    if (*glob == '/')
        add_from(self, "", fixed, rest);
    else if (policy->home && *pattern == '~' &&
             (text_equal(fixed, "~") || text_starts(fixed, "~/")))
        add_from(self, policy->home, fixed + 1, rest);
    else
        add_relative(self, fixed, rest);

    if (*glob == '/' && self->restricts && may_start_at_top(self->arena, glob))
        add_relative(self, fixed, rest);
    if (*pattern == '*' && (self->restricts || pattern[1] != '*'))
        add(self, "/", glob, matched_relatively(self, pattern));
}

static void add_pattern(maker_t *self, const char *pattern)
{
    arena_t *arena = self->arena;
    if (text_starts(pattern, "$HOME/") || text_starts(pattern, "${HOME}/"))
        pattern = ARENA_CONCAT(arena, "~", strchr(pattern, '/'));
    str_list_t globs = rule_globs(arena, pattern, self->restricts);
    LIST_EACH (glob, &globs) {
        const char *slash = strrchr(*glob, '/');
        const char *last = slash ? slash + 1 : *glob;
        if (*last)
            add_glob(self, pattern, *glob);
        /* All that is in a folder. A restriction needs no slash after the folder's name. */
        if (!*last || (self->restricts && !strchr(last, '*')))
            add_glob(self, pattern, ARENA_CONCAT(arena, *glob, *last ? "/*" : "*"));
    }
}

path_rules_t path_rules_make(arena_t *arena, const policy_t *policy, const str_list_t *rules,
                             const char *tool, bool restricts)
{
    maker_t self = {arena, policy, restricts, .globs = {0}};
    LIST_EACH (rule, rules) {
        if (!rule_covers(*rule, tool))
            continue;
        const char *pattern = rule_pattern(arena, *rule);
        self.rule = *rule;
        add_pattern(&self, pattern ? pattern : "/*");
    }
    return self.globs;
}

static bool matches(const path_glob_t *glob, const char *path)
{
    const char *below = file_below(glob->base, path);
    if (!below || (glob->except && file_below(glob->except, path)))
        return false;
    if (text_equal(below, "."))
        return !*glob->rest || (text_ends(path, "/") && fnmatch(glob->rest, "", 0) == 0);
    return fnmatch(glob->rest, below, 0) == 0;
}

const char *path_rules_find(const path_rules_t *self, const char *path)
{
    LIST_EACH (glob, self)
        if (matches(glob, path))
            return glob->rule;
    return NULL;
}

/* One path. */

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
    /* A read of a folder gives names, as glob does. */
    if (text_equal(tool, "read"))
        *LIST_PUSH(arena, &filter->hiding) =
            path_rules_make(arena, self, &self->rules.deny, "glob", true);
    LIST_EACH (rule, &self->rules.ask) {
        str_list_t one = LIST_ONE(rule);
        path_rules_t asking = path_rules_make(arena, self, &one, tool, true);
        if (!find_restriction(arena, &asking, searched, is_folder(arena, searched)))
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
        if (find_restriction(arena, rules, &found, folder))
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
