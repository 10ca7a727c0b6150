/* The bounds are worked out afresh each time, from files that an earlier command may have written.
 * So nothing that lies in a writable folder, be it a link or one of git's files, may widen them. */
#include "proto/policy/bounds.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/policy/git_files.h"
#include "proto/policy/resolve.h"
#include "proto/policy/tmp.h"
#include "proto/policy/user_files.h"

#include <string.h>
#include <sys/stat.h>

enum { INCLUDE_DEPTH_MAX = 10 }; /* as in git */

/* What troupe runs by name, and what git runs for it. */
static const char *programs[] = {"bash", "bwrap", "diff",  "git",   "git-lfs",
                                 "rg",   "sh",    "shfmt", "troupe"};

const bound_t *bounds_nearest(const bounds_t *self, const char *real)
{
    for (size_t i = self->count; i-- > 0;)
        if (file_below(self->items[i].path, real))
            return &self->items[i];
    return NULL;
}

access_t bounds_access(const bounds_t *self, const char *real)
{
    const bound_t *nearest = bounds_nearest(self, real);
    return nearest ? nearest->access : ACCESS_READ;
}

static int compare(const bound_t *one, const bound_t *other)
{
    int order = strcmp(one->path, other->path);
    return order ? order : (int)one->access - (int)other->access;
}

void bounds_add(bounds_t *self, arena_t *arena, bound_t bound)
{
    size_t at = self->count;
    while (at > 0 && compare(&self->items[at - 1], &bound) > 0)
        at--;
    if (at > 0 && compare(&self->items[at - 1], &bound) == 0) {
        self->items[at - 1].runs_later |= bound.runs_later;
        return;
    }
    (void)LIST_PUSH(arena, self);
    memmove(self->items + at + 1, self->items + at, (self->count - 1 - at) * sizeof bound);
    self->items[at] = bound;
}

static bool is_link(const char *path)
{
    struct stat info;
    return lstat(path, &info) == 0 && S_ISLNK(info.st_mode);
}

/* The real path, or NULL; and the links on the way that a command could replace. */
static const char *follow(const bounds_t *self, arena_t *arena, const char *path, str_list_t *links)
{
    str_list_t aliases = {0};
    const char *real = resolve_aliased(arena, "/", path, &aliases, &(err_t){0});
    LIST_EACH (alias, &aliases) {
        const char *link = NULL;
        for (const char *at = *alias; at[1]; at = file_parent(arena, at))
            link = is_link(at) ? at : link;
        if (link && bounds_access(self, link) == ACCESS_WRITE)
            str_list_add(links, link, arena);
    }
    return real;
}

static const char *follow_guarding(bounds_t *self, arena_t *arena, const char *path)
{
    str_list_t links = {0};
    const char *real = follow(self, arena, path, &links);
    LIST_EACH (link, &links)
        bounds_add(self, arena, (bound_t){*link, ACCESS_GUARDED, .runs_later = true});
    return real;
}

static void guard(bounds_t *self, arena_t *arena, const char *path, bool runs_later)
{
    const char *real = follow_guarding(self, arena, path);
    if (real && bounds_access(self, real) == ACCESS_WRITE)
        bounds_add(self, arena, (bound_t){real, ACCESS_GUARDED, runs_later});
}

void bounds_guard(bounds_t *self, arena_t *arena, const char *path)
{
    guard(self, arena, path, true);
}

static void hide(bounds_t *self, arena_t *arena, const char *path)
{
    const char *real = follow_guarding(self, arena, path);
    if (real && real[1])
        bounds_add(self, arena, (bound_t){real, .access = ACCESS_HIDDEN});
}

static void show(bounds_t *self, arena_t *arena, const char *path)
{
    str_list_t links = {0};
    const char *real = path && *path == '/' ? follow(self, arena, path, &links) : NULL;
    if (real && !links.count && bounds_access(self, real) == ACCESS_READ)
        bounds_add(self, arena, (bound_t){real, .access = ACCESS_READ});
}

/* Programs. */

void bounds_guard_programs(bounds_t *self, arena_t *arena, const policy_t *policy,
                           const str_list_t *names)
{
    char *folders = arena_strdup(arena, user_variable(policy, "PATH"));
    for (const char *folder; (folder = strsep(&folders, ":"));) {
        const char *real = *folder == '/' ? follow_guarding(self, arena, folder) : NULL;
        bool is_writable = real && bounds_access(self, real) == ACCESS_WRITE;
        LIST_EACH (name, names) {
            const char *program = real ? ARENA_CONCAT(arena, real, "/", *name) : NULL;
            if (is_writable || (program && is_link(program)))
                bounds_guard(self, arena, program);
        }
    }
}

/* This program is one of PREFIX/libexec/troupe. */
static void guard_troupe(bounds_t *self, arena_t *arena)
{
    const char *program = resolve_real(arena, "/", "/proc/self/exe", &(err_t){0});
    const char *folder = program ? file_parent(arena, program) : "";
    if (!text_ends(folder, "/libexec/troupe"))
        return;
    bounds_guard(self, arena, folder);
    bounds_guard(self, arena, ARENA_CONCAT(arena, folder, "/../../bin/troupe"));
}

/* Git. */

/* A hook is often a link to a script of the project's. */
static void guard_hooks(bounds_t *self, arena_t *arena, const char *folder)
{
    bounds_guard(self, arena, folder);
    str_list_t names = file_list(arena, folder);
    LIST_EACH (name, &names) {
        const char *hook = ARENA_CONCAT(arena, folder, "/", *name);
        if (!text_ends(hook, ".sample") && is_link(hook))
            bounds_guard(self, arena, hook);
    }
}

static const char *absolute(arena_t *arena, const policy_t *policy, const char *base,
                            const char *path)
{
    return resolve_joined(arena, base, resolve_tilde(arena, policy->home, path));
}

/* An include counts whatever its condition. Relative hooks are found from `base`. */
static void guard_config(bounds_t *self, arena_t *arena, const policy_t *policy, const char *file,
                         const char *base, str_list_t *seen, int depth)
{
    const char *real = resolve_real(arena, "/", file, &(err_t){0});
    bounds_guard(self, arena, file);
    if (!real || str_list_has(seen, real) || depth > INCLUDE_DEPTH_MAX)
        return;
    *LIST_PUSH(arena, seen) = real;
    bytes_t config = git_content(arena, real);
    git_settings_t settings = {0};
    if (config.data && (strcasestr(config.data, "path") || strcasestr(config.data, "fsmonitor")))
        git_settings(arena, config, &settings);
    LIST_EACH (setting, &settings) {
        if (!*setting->value)
            continue;
        const char *path = absolute(arena, policy, base, setting->value);
        if (text_starts(setting->key, "include") && text_ends(setting->key, ".path")) {
            path = absolute(arena, policy, file_parent(arena, file), setting->value);
            guard_config(self, arena, policy, path, base, seen, depth + 1);
        } else if (text_equal(setting->key, "core.hookspath")) {
            /* Husky's hooks, in .husky/_, run those of the folder above. */
            if (text_ends(path, "/.husky/_"))
                guard_hooks(self, arena, file_parent(arena, path));
            guard_hooks(self, arena, path);
        } else if (text_equal(setting->key, "core.fsmonitor") && strchr(setting->value, '/')) {
            bounds_guard(self, arena, path);
        }
    }
}

void bounds_guard_repository(bounds_t *self, arena_t *arena, const policy_t *policy,
                             const char *folder, const char *top)
{
    str_list_t configs = user_git_configs(arena, policy);
    *LIST_PUSH(arena, &configs) = ARENA_CONCAT(arena, folder, "/config");
    *LIST_PUSH(arena, &configs) = ARENA_CONCAT(arena, folder, "/config.worktree");
    str_list_t seen = {0};
    LIST_EACH (config, &configs)
        guard_config(self, arena, policy, *config, top ? top : folder, &seen, 0);
    guard_hooks(self, arena, ARENA_CONCAT(arena, folder, "/hooks"));
    bounds_guard(self, arena, ARENA_CONCAT(arena, folder, "/commondir"));
}

/* Whether a worktree's .git is one that commands see in their own /tmp, and not the machine's. */
static bool is_in_own_tmp(arena_t *arena, const policy_t *policy, const char *entry)
{
    const char *real = tmp_real(arena, &(tmp_t){.folder = policy->tmp}, entry);
    return !file_exists(entry) && file_exists(real);
}

/* Other checkouts are not this session's to change; and a git that does not find one, as it is
 * hidden, would prune it. Those that lie in what is writable stay usable. */
static void guard_other_worktrees(bounds_t *self, arena_t *arena, const policy_t *policy,
                                  const git_folders_t *git)
{
    const char *all = ARENA_CONCAT(arena, git->common, "/worktrees");
    str_list_t names = file_list(arena, all);
    str_list_t usable = {0};
    LIST_EACH (name, &names) {
        const char *folder = ARENA_CONCAT(arena, all, "/", *name);
        const char *entry = git_pointer(arena, ARENA_CONCAT(arena, folder, "/gitdir"), "");
        if (text_equal(folder, git->own) ||
            (entry && !is_link(folder) &&
             (bounds_access(self, entry) == ACCESS_WRITE || is_in_own_tmp(arena, policy, entry))))
            *LIST_PUSH(arena, &usable) = folder;
    }
    if (usable.count == names.count || is_link(all))
        return;
    guard(self, arena, all, false);
    LIST_EACH (folder, &usable)
        bounds_add(self, arena, (bound_t){*folder, .access = ACCESS_WRITE});
}

/* To delete any ref, git makes a lock in the common folder, so all of that is writable at first. */
static void guard_git(bounds_t *self, arena_t *arena, const policy_t *policy,
                      const git_folders_t *git)
{
    static const char *const main_checkouts[] = {"HEAD", "index", "modules"};
    if (!git->own) {
        str_list_t configs = user_git_configs(arena, policy);
        str_list_t seen = {0};
        LIST_EACH (config, &configs)
            guard_config(self, arena, policy, *config, "/nonexistent", &seen, 0);
        return;
    }
    guard_other_worktrees(self, arena, policy, git);
    guard(self, arena, ARENA_CONCAT(arena, git->common, "/refs/troupe"), false);
    bounds_guard_repository(self, arena, policy, git->common, policy->top);
    const char *entry = ARENA_CONCAT(arena, policy->top, "/.git");
    if (!file_exists(ARENA_CONCAT(arena, entry, "/")))
        bounds_guard(self, arena, entry);
    if (text_equal(git->own, git->common))
        return;
    bounds_guard_repository(self, arena, policy, git->own, policy->top);
    bounds_guard(self, arena, ARENA_CONCAT(arena, git->own, "/gitdir"));
    for (size_t i = 0; i < ARRAY_COUNT(main_checkouts); i++)
        guard(self, arena, ARENA_CONCAT(arena, git->common, "/", main_checkouts[i]), false);
}

/* A further folder's repository gets no more writable than the folder makes it. Its checkout may
 * begin above the folder, and have its hooks in there. */
static void guard_git_of_folder(bounds_t *self, arena_t *arena, const policy_t *policy,
                                const char *folder)
{
    const char *top = folder;
    while (top[1] && !file_exists(ARENA_CONCAT(arena, top, "/.git")))
        top = file_parent(arena, top);
    git_folders_t git = git_folders_of(arena, top);
    if (!git.own)
        return;
    const char *entry = ARENA_CONCAT(arena, top, "/.git");
    if (!file_exists(ARENA_CONCAT(arena, entry, "/")))
        bounds_guard(self, arena, entry);
    guard(self, arena, ARENA_CONCAT(arena, git.common, "/refs/troupe"), false);
    bounds_guard_repository(self, arena, policy, git.common, top);
    bounds_guard_repository(self, arena, policy, git.own, top);
    if (bounds_access(self, git.common) == ACCESS_WRITE)
        guard_other_worktrees(self, arena, policy, &git);
}

/* The whole. */

static bool is_in_troupes_home(const policy_t *policy, const char *real)
{
    return policy->own.count && file_below(policy->own.items[0], real);
}

/* A further folder, or a path of the config's `write`, that leads through a link in what is
 * writable is left out. So is one with a link anywhere in a worktree, which may be of a commit that
 * a model has made. */
static void add_configured(bounds_t *self, arena_t *arena, const policy_t *policy)
{
    str_list_t paths = policy_also_writable(arena, policy);
    bounds_t widest = {0};
    LIST_EACH (bound, self)
        bounds_add(&widest, arena, *bound);
    if (policy->worktree)
        bounds_add(&widest, arena, (bound_t){policy->worktree, .access = ACCESS_WRITE});
    LIST_EACH (path, &paths) {
        const char *full = absolute(arena, policy, policy->workspace, *path);
        const char *real = resolve_real(arena, "/", full, &(err_t){0});
        if (real)
            bounds_add(&widest, arena, (bound_t){real, .access = ACCESS_WRITE});
    }
    LIST_EACH (path, &paths) {
        str_list_t links = {0};
        const char *real =
            follow(&widest, arena, absolute(arena, policy, policy->workspace, *path), &links);
        bool is_own = false;
        LIST_EACH (own, &policy->own)
            is_own |= real && file_below(*own, real) && !file_below(*own, policy->workspace);
        if (real && !links.count && !is_own && !is_in_troupes_home(policy, real))
            bounds_add(self, arena, (bound_t){real, .access = ACCESS_WRITE});
    }
}

static bool holds_users_work(arena_t *arena, const policy_t *policy, const char *folder)
{
    const char *home = policy->home ? resolve_real(arena, "/", policy->home, &(err_t){0}) : NULL;
    return file_below(folder, policy->workspace) || (home && file_below(folder, home));
}

/* The first of troupe's own paths is its home. A config may lie in a folder that is not troupe's.
 */
static void hide_own(bounds_t *self, arena_t *arena, const policy_t *policy)
{
    LIST_EACH (own, &policy->own) {
        bool is_shared = holds_users_work(arena, policy, *own) && !policy->worktree;
        if (own != policy->own.items && (is_shared || text_equal(*own, policy->home)))
            continue;
        bounds_guard(self, arena, *own);
        hide(self, arena, *own);
    }
    static const char *const ways[] = {
        "$TROUPE_HOME",           "$TROUPE_CONFIG",
        "$XDG_STATE_HOME/troupe", "$XDG_CONFIG_HOME/troupe/config.json",
        "~/.local/state/troupe",  "~/.config/troupe/config.json"};
    for (size_t i = 0; i < ARRAY_COUNT(ways); i++) {
        const char *path = user_path(arena, policy, ways[i]);
        if (path) {
            bounds_guard(self, arena, path);
            hide(self, arena, path);
        }
    }
    const char *output =
        policy->output ? resolve_real(arena, "/", policy->output, &(err_t){0}) : NULL;
    if (output)
        bounds_add(self, arena, (bound_t){output, .access = ACCESS_READ});
}

bounds_t bounds_of(arena_t *arena, const policy_t *policy)
{
    bounds_t self = {0};
    if (policy->worktree || !is_in_troupes_home(policy, policy->workspace))
        bounds_add(&self, arena, (bound_t){policy->workspace, .access = ACCESS_WRITE});
    git_folders_t git = git_folders_of(arena, policy->top);
    if (git.common && is_in_troupes_home(policy, git.common) &&
        bounds_access(&self, git.common) != ACCESS_WRITE)
        git = (git_folders_t){0};
    if (git.common && bounds_access(&self, git.common) != ACCESS_WRITE)
        bounds_add(&self, arena, (bound_t){git.common, .access = ACCESS_WRITE});
    add_configured(&self, arena, policy);
    show(&self, arena, policy->home);
    show(&self, arena, policy->worktree);

    hide_own(&self, arena, policy);
    show(&self, arena, policy->top);
    show(&self, arena, policy->root);
    str_list_t paths = user_startup_files(arena, policy);
    LIST_EACH (path, &paths)
        bounds_guard(&self, arena, *path);
    paths = user_credentials(arena, policy);
    LIST_EACH (path, &paths)
        hide(&self, arena, *path);
    LIST_EACH (path, &policy->sandbox.hide)
        hide(&self, arena, absolute(arena, policy, policy->workspace, *path));

    guard_git(&self, arena, policy, &git);
    LIST_EACH (folder, &policy->folders)
        guard_git_of_folder(&self, arena, policy, *folder);
    guard_troupe(&self, arena);
    bounds_guard_programs(&self, arena, policy,
                          &(str_list_t){.items = programs, .count = ARRAY_COUNT(programs)});
    return self;
}
