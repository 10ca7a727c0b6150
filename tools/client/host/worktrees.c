#include "tools/client/host/worktrees.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/spawn.h"
#include "proto/wire/types.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define GITDIR "gitdir: "

enum { TIMEOUT_MS = 120 * SECOND_MS };

typedef struct {
    const char *name;
    const char *folder;
    const char *admin;    /* it may be gone */
    const char *known_at; /* the folder that the admin folder names, or NULL */
} checkout_t;

typedef LIST_OF(checkout_t) checkout_list_t;

/* The path that a file in this folder holds after a prefix, made absolute; or NULL. */
static const char *read_path(arena_t *arena, const char *folder, const char *name,
                             const char *prefix)
{
    bytes_t text;
    if (file_read(arena, ARENA_CONCAT(arena, folder, "/", name), PATH_MAX, &text, &(err_t){0}) ||
        !text_starts(text.data, prefix))
        return NULL;
    const char *path = text.data + strlen(prefix);
    path = arena_copy(arena, path, strlen(path) - text_ends(path, "\n"));
    return *path == '/' ? path : ARENA_CONCAT(arena, folder, "/", path);
}

static checkout_list_t read_checkouts(arena_t *arena, const home_t *home)
{
    checkout_list_t checkouts = {0};
    const char *all = home_worktree(arena, home, NULL);
    str_list_t names = file_list(arena, all);
    LIST_EACH (name, &names) {
        const char *folder = ARENA_CONCAT(arena, all, "/", *name);
        const char *admin = read_path(arena, folder, ".git", GITDIR);
        const char *back = admin ? read_path(arena, admin, "gitdir", "") : NULL;
        if (admin)
            *LIST_PUSH(arena, &checkouts) =
                (checkout_t){*name, folder, admin, back ? file_parent(arena, back) : NULL};
    }
    return checkouts;
}

static bool is_own(const checkout_t *checkout)
{
    return checkout->known_at && home_same_file(checkout->known_at, checkout->folder);
}

const char *worktrees_other_home(arena_t *arena, const home_t *home)
{
    checkout_list_t checkouts = read_checkouts(arena, home);
    LIST_EACH (checkout, &checkouts)
        if (checkout->known_at && !is_own(checkout) &&
            read_path(arena, checkout->known_at, ".git", GITDIR))
            return file_parent(arena, file_parent(arena, checkout->known_at));
    return NULL;
}

/* What a program printed on its first line, or NULL. No variable can point a git elsewhere. */
static const char *run(arena_t *arena, const char *folder, const char *const *words, err_t *err)
{
    str_list_t env = {0}, argv = {0};
    for (char **entry = environ; *entry; entry++)
        if (!text_starts(*entry, "GIT_") || text_starts(*entry, "GIT_CONFIG_"))
            *LIST_PUSH(arena, &env) = *entry;
    *LIST_PUSH(arena, &argv) = spawn_find(arena, &env, *words);
    for (const char *const *word = words + 1; *word; word++)
        *LIST_PUSH(arena, &argv) = *word;
    capture_t capture = {.argv = str_list_vector(&argv, arena),
                         .env = str_list_vector(&env, arena),
                         .cwd = folder,
                         .timeout_ms = TIMEOUT_MS,
                         .output_max = MIB};
    captured_t result;
    if (spawn_capture(arena, &capture, &result, err) != 0)
        return NULL;
    if (!result.exit)
        return arena_copy(arena, result.output.data, strcspn(result.output.data, "\n"));
    err_set(err, "%s failed: %s", *words, text_line(arena, result.errors, KIB));
    return NULL;
}

#define RUN(folder, ...) run(arena, folder, (const char *const[]){__VA_ARGS__, NULL}, err)
#define GIT(folder, ...) RUN(folder, "git", "-c", "core.hooksPath=/dev/null", __VA_ARGS__)

static int save_line(arena_t *arena, const char *path, const char *line, err_t *err)
{
    const char *text = ARENA_CONCAT(arena, line, "\n");
    return file_save(path, (bytes_t){text, strlen(text)}, err);
}

/* A submodule's repository lies below its worktree's admin folder, at a path that may have several
 * parts. It and the submodule's folder name each other, by relative paths. */
static int link_submodules(arena_t *arena, const checkout_t *checkout, const char *below,
                           err_t *err)
{
    const char *mark = ARENA_CONCAT(arena, "/", checkout->name, "/");
    str_list_t names = file_list(arena, below);
    LIST_EACH (name, &names) {
        const char *module = ARENA_CONCAT(arena, below, "/", *name);
        const char *config = ARENA_CONCAT(arena, module, "/config");
        bool is_repository = file_exists(ARENA_CONCAT(arena, module, "/HEAD"));
        const char *was = is_repository ? GIT("/", "config", "-f", config, "core.worktree") : NULL;
        const char *rest = was ? strstr(was, mark) : NULL;
        const char *folder =
            rest ? ARENA_CONCAT(arena, checkout->folder, "/", rest + strlen(mark)) : NULL;
        if (folder && read_path(arena, folder, ".git", GITDIR) &&
            (!GIT("/", "config", "-f", config, "core.worktree", folder) ||
             save_line(arena, ARENA_CONCAT(arena, folder, "/.git"),
                       ARENA_CONCAT(arena, GITDIR, module), err) != 0))
            return -1;
        const char *deeper = is_repository ? ARENA_CONCAT(arena, module, "/modules") : module;
        if (link_submodules(arena, checkout, deeper, err) != 0)
            return -1;
    }
    return 0;
}

/* `git worktree repair` leaves submodules out, and rewrites the repository's other worktrees. */
static int link_back(arena_t *arena, const checkout_t *checkout, const char *admin, err_t *err)
{
    int result = link_submodules(arena, checkout, ARENA_CONCAT(arena, admin, "/modules"), err);
    const char *dot_git = ARENA_CONCAT(arena, checkout->folder, "/.git");
    return save_line(arena, ARENA_CONCAT(arena, admin, "/gitdir"), dot_git, err) == 0 ? result : -1;
}

void worktrees_repair(arena_t *arena, const home_t *home)
{
    checkout_list_t checkouts = read_checkouts(arena, home);
    LIST_EACH (checkout, &checkouts)
        if (checkout->known_at && !text_equal(checkout->known_at, checkout->folder))
            link_back(arena, checkout, checkout->admin, &(err_t){0});
}

/* The last write to the log before the copy was made, in git's form for a time in a reflog. */
static const char *time_of_copy(arena_t *arena, const home_t *home)
{
    struct stat log;
    struct tm utc;
    char text[64] = "";
    if (stat(ARENA_CONCAT(arena, home_store(arena, home, NAME_REGISTRY), "/data.mdb"), &log) == 0)
        strftime(text, sizeof text, "@{%F %T +0000}", gmtime_r(&log.st_mtime, &utc));
    return arena_strdup(arena, text);
}

/* The commit that the original was at when it was copied, so that what it has committed since does
 * not look undone. If the original's worktree is gone, the main checkout's is the nearest. */
static const char *find_start(arena_t *arena, const checkout_t *checkout, const char *repository,
                              const char *then, err_t *err)
{
    const char *const folders[] = {checkout->admin, repository};
    const char *const names[] = {ARENA_CONCAT(arena, "HEAD", then), "HEAD"};
    const char *commit = NULL;
    for (size_t i = 0; i < ARRAY_COUNT(folders); i++)
        for (size_t j = 0; j < ARRAY_COUNT(names) && !commit; j++)
            commit = GIT(folders[i], "--git-dir=.", "rev-parse", "--verify", names[j]);
    return commit;
}

/* Git adds no worktree in a folder that has files. So it adds an empty one beside it, whose `.git`
 * then takes the place of the copied one. */
static int give_own_admin(arena_t *arena, const home_t *home, const checkout_t *checkout,
                          const char *repository, err_t *err)
{
    const char *start = find_start(arena, checkout, repository, time_of_copy(arena, home), err);
    const char *empty = ARENA_CONCAT(arena, checkout->folder, "-", place_new_id(arena));
    if (!start || !GIT(repository, "--git-dir=.", "worktree", "add", "--quiet", "--no-checkout",
                       "--detach", "--lock", empty, start))
        return -1;
    const char *admin = read_path(arena, empty, ".git", GITDIR);
    const char *modules = ARENA_CONCAT(arena, checkout->admin, "/modules");
    if ((file_exists(modules) && !RUN("/", "cp", "-a", modules, admin)) ||
        link_back(arena, checkout, admin, err) != 0)
        return -1;
    if (rename(ARENA_CONCAT(arena, empty, "/.git"),
               ARENA_CONCAT(arena, checkout->folder, "/.git")) != 0)
        return err_errno(err, "cannot replace its .git");
    rmdir(empty);
    return 0;
}

int worktrees_adopt(arena_t *arena, const home_t *home, const place_note_t *note, err_t *err)
{
    checkout_list_t checkouts = read_checkouts(arena, home);
    LIST_EACH (checkout, &checkouts) {
        const char *repository = file_parent(arena, file_parent(arena, checkout->admin));
        if (!file_exists(repository))
            continue;
        const char *ref =
            ARENA_CONCAT(arena, "refs/heads/", place_branch(arena, note, checkout->name));
        if ((!is_own(checkout) && give_own_admin(arena, home, checkout, repository, err) != 0) ||
            !GIT(checkout->folder, "update-ref", ref, "HEAD") ||
            !GIT(checkout->folder, "symbolic-ref", "HEAD", ref) ||
            !GIT(checkout->folder, "read-tree", "HEAD"))
            return err_wrap(err, "cannot give %s a branch of its own", checkout->folder);
    }
    return 0;
}
