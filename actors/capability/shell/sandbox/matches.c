/* The files that rules cover, and secret files, as they are when a command starts. A command cannot
 * be asked about each file, so a rule that asks counts as one that denies, unless a person has
 * allowed the command. */
#include "actors/capability/shell/sandbox/parts.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/policy/path_rules.h"
#include "proto/policy/resolve.h"
#include "proto/session/rule.h"

#include <fts.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    /* The time that bubblewrap takes grows with the square of its mounts. */
    MATCH_COUNT_MAX = 500,
    OUTSIDE_ENTRY_COUNT_MAX = 20000,
};

typedef struct {
    layout_t *layout;
    path_rules_t rules;
    access_t access;
    str_list_t found;
} search_t;

static bool covers_folder(const search_t *self, arena_t *arena, const char *path)
{
    return path[1] && path_rules_find(&self->rules, ARENA_CONCAT(arena, path, "/"));
}

static bool is_settled(const search_t *self, const char *path)
{
    access_t access = bounds_access(&self->layout->bounds, path);
    return access == ACCESS_HIDDEN || (self->access == ACCESS_GUARDED && access != ACCESS_WRITE) ||
           text_equal(path, "/proc") || text_equal(path, "/sys") || text_equal(path, "/dev");
}

/* A folder that cannot be searched could be opened by the command, and so counts as a match. Git's
 * own folder is left to rules that name it. */
static void walk(search_t *self, const char *root, size_t entry_count_max)
{
    arena_t *arena = self->layout->arena;
    char *roots[] = {arena_strdup(arena, root), NULL};
    FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    for (FTSENT *entry; tree && entry_count_max-- > 0 && (entry = fts_read(tree));) {
        const char *path = entry->fts_path;
        bool is_folder = entry->fts_info == FTS_D;
        if (entry->fts_info == FTS_DP || (entry->fts_info == FTS_NS && !entry->fts_level))
            continue;
        if (is_folder && is_settled(self, path)) {
            fts_set(tree, entry, FTS_SKIP);
            continue;
        }
        bool is_closed = entry->fts_info == FTS_DNR || (is_folder && access(path, X_OK) != 0);
        bool matches = is_closed || (is_folder ? covers_folder(self, arena, path)
                                               : path_rules_find(&self->rules, path) != NULL);
        if (matches)
            *LIST_PUSH(arena, &self->found) = arena_strdup(arena, path);
        if (is_folder && (matches || (entry->fts_level && text_ends(path, "/.git"))))
            fts_set(tree, entry, FTS_SKIP);
    }
    if (tree)
        fts_close(tree);
}

static void search(search_t *self)
{
    const policy_t *policy = self->layout->policy;
    str_list_t whole = {0}, bounded = {0};
    arena_t *arena = self->layout->arena;
    str_list_t folders = policy_folders(arena, policy);
    LIST_EACH (glob, &self->rules) {
        LIST_EACH (folder, &folders)
            if (file_below(glob->base, *folder) && *glob->rest)
                str_list_add(&whole, *folder, arena);
        if (!*glob->rest && file_exists(glob->base))
            *LIST_PUSH(arena, &self->found) = glob->base;
        else if (policy_folder_of(policy, glob->base))
            str_list_add(&whole, glob->base, arena);
        else if (glob->base[1])
            str_list_add(&bounded, glob->base, arena);
    }
    LIST_EACH (root, &whole)
        walk(self, *root, SIZE_MAX);
    LIST_EACH (root, &bounded)
        walk(self, *root, OUTSIDE_ENTRY_COUNT_MAX);
}

static size_t depth_of(const char *path)
{
    size_t depth = 0;
    while ((path = strchr(path, '/')))
        path++, depth++;
    return depth;
}

/* The end of the run of sorted paths that lie in `folder`. */
static size_t end_of_run(const str_list_t *paths, size_t at, const char *folder)
{
    while (at < paths->count && file_below(folder, paths->items[at]))
        at++;
    return at;
}

/* Puts in place of its paths each folder at this depth that has at least `least` of them, for as
 * long as there are too many. */
static void merge(arena_t *arena, str_list_t *paths, const char *workspace, size_t depth,
                  size_t least)
{
    size_t kept = 0;
    for (size_t at = 0, end; at < paths->count; at = end) {
        const char *folder = paths->items[at];
        for (size_t now = depth_of(folder); now > depth; now--)
            folder = file_parent(arena, folder);
        end = end_of_run(paths, at, folder);
        if (end - at >= least && kept + paths->count - at > MATCH_COUNT_MAX &&
            !file_below(folder, workspace))
            paths->items[kept++] = folder;
        else
            while (at < end)
                paths->items[kept++] = paths->items[at++];
    }
    paths->count = kept;
}

/* Too many matches are covered by their folders: first the fullest, and of those the deepest. */
static int add_found(search_t *self, err_t *err)
{
    layout_t *layout = self->layout;
    str_list_t paths = {0};
    size_t depth_max = 0;
    str_list_sort(&self->found);
    LIST_EACH (path, &self->found) {
        if (!paths.count || !text_equal(*path, paths.items[paths.count - 1]))
            *LIST_PUSH(layout->arena, &paths) = *path;
        depth_max = MAX(depth_max, depth_of(*path));
    }
    for (size_t least = MATCH_COUNT_MAX; least > 1; least /= 3)
        for (size_t depth = depth_max; depth > 0 && paths.count > MATCH_COUNT_MAX; depth--)
            merge(layout->arena, &paths, layout->policy->workspace, depth, least);
    if (paths.count > MATCH_COUNT_MAX)
        return err_set(err,
                       "the sandbox can mask %d files, and the permission rules or the names of "
                       "secret files cover %zu at the top of the workspace, such as %s; move them "
                       "into a folder, or narrow the rule",
                       MATCH_COUNT_MAX, paths.count,
                       text_repaired(layout->arena, *paths.items, strlen(*paths.items)));
    LIST_EACH (path, &paths) {
        const char *real = resolve_real(layout->arena, "/", *path, &(err_t){0});
        /* A link is no reason to take the workspace away. */
        if (!real || (!text_equal(real, *path) && file_below(real, layout->policy->workspace)))
            continue;
        if (!is_settled(self, real))
            bounds_add(&layout->bounds, layout->arena, (bound_t){real, .access = self->access});
    }
    return 0;
}

/* A rule for `edit` with no pattern is about the tool, and says nothing of any file. */
static path_rules_t rules_for(const layout_t *self, const char *tool)
{
    const policy_t *policy = self->policy;
    const str_list_t *lists[] = {&policy->rules.deny, &policy->rules.ask};
    str_list_t rules = {0};
    for (size_t i = 0; i < (policy->approved ? 1 : 2); i++)
        LIST_EACH (rule, lists[i])
            if (rule_pattern(self->arena, *rule) || (text_equal(tool, "read") && i == 0))
                *LIST_PUSH(self->arena, &rules) = *rule;
    return path_rules_make(self->arena, policy, &rules, tool, true);
}

static void find_secrets(search_t *self)
{
    layout_t *layout = self->layout;
    survey_t survey = {.wants_secrets = true};
    survey_add(&survey, layout->arena, layout->policy->top, &layout->bounds,
               SURVEY_FOLDER_COUNT_MAX);
    LIST_EACH (folder, &layout->policy->folders)
        survey_add(&survey, layout->arena, *folder, &layout->bounds, SURVEY_FOLDER_COUNT_MAX);
    LIST_EACH (path, &survey.secrets) {
        place_t place = policy_place(layout->arena, layout->policy, *path);
        if (policy_is_secret(layout->arena, layout->policy, &place) &&
            !file_exists(ARENA_CONCAT(layout->arena, *path, "/")))
            *LIST_PUSH(layout->arena, &self->found) = *path;
    }
}

int matches_add(layout_t *self, err_t *err)
{
    search_t reads = {self, rules_for(self, "read"), .access = ACCESS_HIDDEN};
    search(&reads);
    if (self->read_only)
        find_secrets(&reads);
    if (add_found(&reads, err) != 0)
        return -1;
    if (self->read_only)
        return 0;
    search_t edits = {self, rules_for(self, "edit"), .access = ACCESS_GUARDED};
    search(&edits);
    return add_found(&edits, err);
}
