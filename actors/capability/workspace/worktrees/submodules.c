#include "actors/capability/workspace/worktrees/submodules.h"

#include "proto/base/text.h"
#include "proto/os/file.h"

#include <dirent.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEPTH_MAX = 8 };

#define SECTION "submodule."

typedef struct {
    const char *name;
    const char *path;
    bool is_unwanted; /* it has `update = none` */
} module_t;
typedef LIST_OF(module_t) module_list_t;

/* A checkout whose submodules are being filled. */
typedef struct {
    git_t git;
    const char *donor;
    const char *vouched;
    const char *top; /* the outermost checkout, from which notes give their paths */
    int depth;
    str_list_t *notes;
} parent_t;

/* Reading .gitmodules. */

static module_list_t list_modules(const git_t *git)
{
    arena_t *arena = git->arena;
    str_list_t settings = {0}; /* each a key, a newline and a value */
    module_list_t modules = {0};
    GIT_NAMES(git, &settings, "config", "--no-includes", "--list", "-z", "--blob",
              "HEAD:.gitmodules");
    LIST_EACH (setting, &settings) {
        const char *key = arena_copy(arena, *setting, strcspn(*setting, "\n"));
        if (fnmatch(SECTION "?*.path", key, 0) != 0 || !(*setting)[strlen(key)])
            continue;
        const char *name = key + strlen(SECTION);
        name = arena_copy(arena, name, strlen(name) - strlen(".path"));
        *LIST_PUSH(arena, &modules) = (module_t){
            name,
            *setting + strlen(key) + 1,
            str_list_has(&settings, ARENA_CONCAT(arena, SECTION, name, ".update\nnone")),
        };
    }
    return modules;
}

/* The whole file counts, since git may take a submodule's url from any part of it. */
static bool is_vouched(const parent_t *self)
{
    const git_t *git = &self->git;
    return self->vouched &&
           text_equal(git_resolve(git, "HEAD:.gitmodules"),
                      git_resolve(git, ARENA_CONCAT(git->arena, self->vouched, ":.gitmodules")));
}

/* Places. */

/* Whether a name leads down from its folder, and nowhere else. */
static bool leads_down(arena_t *arena, const char *name)
{
    return fnmatch("*/?(.|..)/*", ARENA_CONCAT(arena, "/", name, "/"), FNM_EXTMATCH) != 0;
}

static bool is_real_folder(arena_t *arena, const char *path)
{
    return text_equal(path, file_real_folder(arena, path, &(err_t){0}));
}

static bool is_empty(const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return false;
    const struct dirent *entry = readdir(listing);
    while (entry && (text_equal(entry->d_name, ".") || text_equal(entry->d_name, "..")))
        entry = readdir(listing);
    bool has_none = !entry;
    closedir(listing);
    return has_none;
}

/* Where git keeps the submodule's repository. That must not be inside another's, where the files of
 * the one would be the hooks or the config of the other. */
static const char *place_repository(const git_t *git, const module_t *module)
{
    const char *all = git_file(git, "modules");
    if (!all)
        return NULL;
    const char *place = ARENA_CONCAT(git->arena, all, "/", module->name);
    bool is_free = leads_down(git->arena, module->name) && !file_exists(place);
    for (const char *above = place; is_free && strlen(above) > strlen(all);
         above = file_parent(git->arena, above))
        is_free = !file_exists(ARENA_CONCAT(git->arena, above, "/HEAD"));
    if (is_free)
        return place;
    err_set(git->err, "its name in .gitmodules is not a safe one");
    return NULL;
}

/* The repository of the donor's own submodule, or NULL. A command may have made its .git lead to a
 * repository that commands cannot read. */
static const char *find_donor_repository(const git_t *git, const char *folder)
{
    arena_t *arena = git->arena;
    const char *entry = ARENA_CONCAT(arena, folder, "/.git");
    if (!is_real_folder(arena, folder) || !file_exists(entry))
        return NULL;
    git_t there = git_in(git, folder);
    const char *repository = GIT(&there, "rev-parse", "--absolute-git-dir");
    if (!repository || text_equal(repository, entry))
        return repository;
    const char *back = GIT(&there, "config", "--local", "core.worktree");
    if (back && *back != '/')
        back = ARENA_CONCAT(arena, repository, "/", back);
    return back && text_equal(file_real_folder(arena, back, git->err), folder) ? repository : NULL;
}

/* Filling. */

/* Leaves the clone as if it had come from the donor's origin, with no branch of its own. A branch
 * or a reflog that had the donor's commits would later pass for work that exists nowhere else. */
static int adopt_clone(const git_t *inner, const git_t *donor, const char *commit)
{
    const char *branch = GIT(inner, "symbolic-ref", "--quiet", "HEAD");
    const char *url = GIT(donor, "config", "remote.origin.url");
    return GIT(inner, "config", "core.worktree", inner->folder) &&
                   GIT(inner, "update-ref", "--no-deref", "HEAD", commit) &&
                   (!branch || GIT(inner, "update-ref", "-d", branch)) &&
                   GIT(inner, "update-ref", "--no-deref", "-d", "refs/remotes/origin/HEAD") &&
                   GIT(inner, "fetch", "--quiet", "--prune", "--no-recurse-submodules", "origin",
                       "+refs/remotes/origin/*:refs/remotes/origin/*") &&
                   (!url || GIT(inner, "config", "--", "remote.origin.url", url)) &&
                   GIT(inner, "read-tree", "-u", "--reset", "--no-recurse-submodules", "HEAD")
               ? 0
               : -1;
}

static int clone_from_donor(const parent_t *self, const module_t *module, const char *commit,
                            const char *place)
{
    arena_t *arena = self->git.arena;
    git_t local = git_with(&self->git, "GIT_ALLOW_PROTOCOL", "file");
    local = git_with(&local, "GIT_NO_LAZY_FETCH", "1");
    const char *given = ARENA_CONCAT(arena, self->donor, "/", module->path);
    git_t donor = git_in(&self->git, given);
    donor = git_with(&donor, "GIT_ALLOW_PROTOCOL", "");
    const char *repository = find_donor_repository(&donor, given);
    if (!repository || !git_resolve(&donor, ARENA_CONCAT(arena, commit, "^{commit}")))
        return err_set(local.err, "%s does not have its commit %s", given, commit);
    git_t inner = git_in(&local, git_path(&local, module->path));
    if (file_make_folder(file_parent(arena, place), 0777, local.err) != 0 ||
        !GIT(&local, "clone", "--quiet", "--no-checkout", "--no-reject-shallow", "--origin=origin",
             "--separate-git-dir", place, "--", repository, inner.folder))
        return -1;
    return adopt_clone(&inner, &donor, commit);
}

/* `submodule init` would write the config that the user's checkout shares. */
static int fetch(const parent_t *self, const module_t *module)
{
    git_t git = git_with(&self->git, "GIT_TERMINAL_PROMPT", "0");
    git = git_with(&git, "GIT_LITERAL_PATHSPECS", "1");
    git.config = "submodule.active=.";
    return GIT(&git, "submodule", "--quiet", "update", "--checkout", "--", module->path) ? 0 : -1;
}

/* Takes back a try that has failed. */
static int empty(const git_t *git, const char *folder, const char *place)
{
    struct stat info;
    if (stat(folder, &info) != 0)
        info.st_mode = ACCESSPERMS;
    file_remove_tree(place);
    file_remove_tree(folder);
    return file_make_folder(folder, info.st_mode & ACCESSPERMS, git->err);
}

static int fill_module(const parent_t *self, const module_t *module, const char *commit)
{
    const git_t *git = &self->git;
    const char *folder = git_path(git, module->path);
    const char *place = place_repository(git, module);
    if (!place)
        return -1;
    if (clone_from_donor(self, module, commit, place) == 0)
        return 0;
    const char *why = arena_strdup(git->arena, git->err->text);
    if (empty(git, folder, place) != 0)
        return -1;
    if (module->is_unwanted)
        return 0;
    if (!is_vouched(self))
        return err_set(git->err, "%s, and troupe fetches from no url that a model may have chosen",
                       why);
    if (fetch(self, module) == 0)
        return 0;
    why = arena_strdup(git->arena, git->err->text);
    return empty(git, folder, place) == 0 ? err_set(git->err, "%s", why) : -1;
}

static const char *commit_at(const git_t *git, const char *commit, const char *path)
{
    git_t literal = git_with(git, "GIT_LITERAL_PATHSPECS", "1");
    static const char gitlink[] = "160000 commit ";
    const char *entry = commit ? GIT(&literal, "ls-tree", commit, "--", path) : NULL;
    if (!entry || !text_starts(entry, gitlink))
        return NULL;
    entry += strlen(gitlink);
    return arena_copy(git->arena, entry, strcspn(entry, "\t"));
}

static int fill_all(const parent_t *self)
{
    const git_t *git = &self->git;
    arena_t *arena = git->arena;
    if (self->depth == DEPTH_MAX || !file_exists(git_path(git, ".gitmodules")))
        return 0;
    module_list_t modules = list_modules(git);
    LIST_EACH (module, &modules) {
        const char *folder = git_path(git, module->path);
        const char *entry = ARENA_CONCAT(arena, folder, "/.git");
        /* A sparse checkout has no folder for it, and a fork may have anything there. */
        const char *commit = leads_down(arena, module->path) && is_real_folder(arena, folder)
                                 ? commit_at(git, "HEAD", module->path)
                                 : NULL;
        if (commit && is_empty(folder) && fill_module(self, module, commit) != 0)
            *LIST_PUSH(arena, self->notes) = arena_printf(
                arena,
                "The submodule %s is empty: %s. `git submodule update --init` there fills it.",
                file_below(self->top, folder), git->err->text);
        if (git_check_wanted(git) != 0)
            return -1;
        if (!commit || !file_exists(entry))
            continue;
        parent_t inner = *self;
        inner.git = git_in(git, folder);
        inner.donor = ARENA_CONCAT(arena, self->donor, "/", module->path);
        inner.vouched = commit_at(git, self->vouched, module->path);
        inner.depth++;
        if (fill_all(&inner) != 0)
            return -1;
    }
    return 0;
}

int submodules_fill(const git_t *checkout, const char *donor, const char *vouched,
                    str_list_t *notes)
{
    const char *top = file_real_folder(checkout->arena, checkout->folder, checkout->err);
    if (!top)
        return -1;
    return fill_all(&(parent_t){git_in(checkout, top), donor, vouched, top, .notes = notes});
}
