/* Rules, made ready to match: each pattern is anchored at the folders that it is relative to, and
 * its links are resolved. A deny or ask rule is read as widely as its author may have meant it, and
 * an allow rule as narrowly. */
#include "proto/policy/path_rules.h"

#include "proto/base/text.h"
#include "proto/base/wildcard.h"
#include "proto/os/file.h"
#include "proto/policy/resolve.h"
#include "proto/session/rule.h"

#include <fnmatch.h>
#include <string.h>

typedef struct {
    arena_t *arena;
    const policy_t *policy;
    bool restricts;
    const char *rule;
    bool by_name;
    path_rules_t globs;
} maker_t;

static void add(maker_t *self, const char *base, const char *rest, const char *except)
{
    if (base)
        *LIST_PUSH(self->arena, &self->globs) =
            (path_glob_t){self->rule, base, rest, except, self->by_name};
}

/* A link in the workspace, which the model may have made, must not lead an allow rule elsewhere. */
static void add_allowed(maker_t *self, const char *path, const char *rest)
{
    str_list_t aliases = {0};
    const char *real = resolve_aliased(self->arena, "/", path, &aliases, &(err_t){0});
    LIST_EACH (alias, &aliases) {
        if (policy_folder_of(self->policy, *alias) || file_below(self->policy->top, *alias)) {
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
    if (self->restricts)
        LIST_EACH (folder, &policy->folders)
            add_from(self, *folder, fixed, rest);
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

/* Braces give choices, and stars are the only wildcards. */
static str_list_t globs_by_name(arena_t *arena, const char *pattern)
{
    str_list_t globs = {0};
    pattern = text_replace(arena, text_replace(arena, pattern, "?", "\\?"), "[", "\\[");
    if (text_ends(pattern, "/"))
        pattern = ARENA_CONCAT(arena, pattern, "**");
    return wildcard_expand(arena, pattern, &globs) ? globs : (str_list_t){0};
}

static void add_pattern(maker_t *self, const char *pattern)
{
    arena_t *arena = self->arena;
    bool is_marked = text_starts(pattern, PATH_RULE_BY_NAME);
    pattern += is_marked ? strlen(PATH_RULE_BY_NAME) : 0;
    self->by_name = is_marked && !self->restricts;
    if (text_starts(pattern, "$HOME/") || text_starts(pattern, "${HOME}/"))
        pattern = ARENA_CONCAT(arena, "~", strchr(pattern, '/'));
    str_list_t globs =
        self->by_name ? globs_by_name(arena, pattern) : rule_globs(arena, pattern, self->restricts);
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

static bool matches_by_name(const char *glob, const char *path)
{
    arena_t *arena = arena_new();
    wildcard_t names;
    bool is_match =
        wildcard_parse(arena, ARENA_CONCAT(arena, "./", glob), &names, &(err_t){0}) == 0 &&
        wildcard_matches(arena, &names, path);
    arena_destroy(&arena);
    return is_match;
}

static bool matches(const path_glob_t *glob, const char *path)
{
    const char *below = file_below(glob->base, path);
    if (!below || (glob->except && file_below(glob->except, path)))
        return false;
    if (text_equal(below, "."))
        return !*glob->rest || (text_ends(path, "/") && fnmatch(glob->rest, "", 0) == 0);
    return glob->by_name ? matches_by_name(glob->rest, below) : fnmatch(glob->rest, below, 0) == 0;
}

const char *path_rules_find(const path_rules_t *self, const char *path)
{
    LIST_EACH (glob, self)
        if (matches(glob, path))
            return glob->rule;
    return NULL;
}
