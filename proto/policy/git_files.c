#include "proto/policy/git_files.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/spawn.h"
#include "proto/policy/resolve.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>

enum { FILE_SIZE_MAX = MIB, GIT_PATIENCE_MS = 10 * SECOND_MS, REMEMBERED_SIZE_MAX = 2 * MIB };

bytes_t git_content(arena_t *arena, const char *path)
{
    bytes_t content = {0};
    struct stat info;
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &info) != 0 || !S_ISREG(info.st_mode) ||
        file_read_fd(arena, fd, path, FILE_SIZE_MAX, &content, &(err_t){0}) != 0)
        content = (bytes_t){0};
    file_close(&fd);
    return content;
}

const char *git_pointer(arena_t *arena, const char *file, const char *prefix)
{
    bytes_t content = git_content(arena, file);
    if (!content.data || !text_starts(content.data, prefix))
        return NULL;
    while (content.size > strlen(prefix) && strchr("\r\n", content.data[content.size - 1]))
        content.size--;
    const char *path = arena_copy(arena, content.data, content.size) + strlen(prefix);
    return resolve_real(arena, file_parent(arena, file), path, &(err_t){0});
}

bytes_t git_output(arena_t *arena, const char *const *arguments, const char *variable,
                   bytes_t input)
{
    str_list_t argv = {0};
    *LIST_PUSH(arena, &argv) = "git";
    while (*arguments)
        *LIST_PUSH(arena, &argv) = *arguments++;
    const capture_t capture = {
        .argv = str_list_vector(&argv, arena),
        .env = (const char *[]){"GIT_CONFIG_NOSYSTEM=1", variable, NULL},
        .cwd = "/",
        .input = input,
        .timeout_ms = GIT_PATIENCE_MS,
        .output_max = 16 * FILE_SIZE_MAX,
    };
    captured_t said;
    if (spawn_capture(arena, &capture, &said, &(err_t){0}) != 0 || said.exit || said.cut)
        return (bytes_t){0};
    return said.output.data ? said.output : (bytes_t){"", 0};
}

/* Git's listing of each config is remembered by the config's content, since running git for every
 * command would cost more than all the rest of the sandbox. */
typedef struct {
    bytes_t config;
    bytes_t listing;
} parsed_t;

static struct {
    pthread_mutex_t mutex;
    arena_t *arena;
    LIST_OF(parsed_t) all;
    size_t size;
} remembered = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static bytes_t copy_of(arena_t *arena, bytes_t bytes)
{
    return (bytes_t){arena_copy(arena, bytes.data, bytes.size), bytes.size};
}

static bytes_t recall(arena_t *arena, bytes_t config)
{
    bytes_t listing = {0};
    pthread_mutex_lock(&remembered.mutex);
    LIST_EACH (parsed, &remembered.all)
        if (parsed->config.size == config.size &&
            memcmp(parsed->config.data, config.data, config.size) == 0)
            listing = copy_of(arena, parsed->listing);
    pthread_mutex_unlock(&remembered.mutex);
    return listing;
}

static void remember(bytes_t config, bytes_t listing)
{
    pthread_mutex_lock(&remembered.mutex);
    if (!remembered.arena || remembered.size > REMEMBERED_SIZE_MAX) {
        arena_destroy(&remembered.arena);
        remembered.arena = arena_new();
        remembered.size = remembered.all.count = remembered.all.room = 0;
    }
    arena_t *arena = remembered.arena;
    *LIST_PUSH(arena, &remembered.all) =
        (parsed_t){copy_of(arena, config), copy_of(arena, listing)};
    remembered.size += config.size + listing.size;
    pthread_mutex_unlock(&remembered.mutex);
}

int git_settings(arena_t *arena, bytes_t config, git_settings_t *settings)
{
    static const char *const list[] = {"config", "--file", "-", "--no-includes", "-lz", NULL};
    *settings = (git_settings_t){0};
    if (!config.size)
        return config.data ? 0 : -1;
    bytes_t listing = recall(arena, config);
    if (!listing.data) {
        listing = git_output(arena, list, NULL, config);
        if (!listing.data)
            return -1;
        remember(config, listing);
    }
    for (const char *at = listing.data; at < listing.data + listing.size; at += strlen(at) + 1) {
        size_t size = strcspn(at, "\n");
        *LIST_PUSH(arena, settings) =
            (git_setting_t){arena_copy(arena, at, size), at[size] ? at + size + 1 : "true"};
    }
    return 0;
}

/* Whether the git folder's core.worktree names this checkout, as a submodule's does. */
static bool has_worktree_at(arena_t *arena, const char *folder, const char *top)
{
    git_settings_t settings;
    git_settings(arena, git_content(arena, ARENA_CONCAT(arena, folder, "/config")), &settings);
    LIST_EACH (setting, &settings)
        if (text_equal(setting->key, "core.worktree"))
            return text_equal(resolve_real(arena, folder, setting->value, &(err_t){0}), top);
    return false;
}

/* A commondir is not believed: git puts a worktree's folder at COMMON/worktrees/NAME. */
git_folders_t git_folders_of(arena_t *arena, const char *top)
{
    const char *entry = resolve_logical(arena, top, ".git", &(err_t){0});
    struct stat info;
    if (!entry || lstat(entry, &info) != 0 || S_ISLNK(info.st_mode))
        return (git_folders_t){0};
    if (S_ISDIR(info.st_mode))
        return (git_folders_t){entry, entry};
    const char *own = git_pointer(arena, entry, "gitdir: ");
    if (!own)
        return (git_folders_t){0};
    const char *above = file_parent(arena, own);
    const char *common = file_parent(arena, above);
    if (text_ends(above, "/worktrees") && file_exists(ARENA_CONCAT(arena, common, "/objects")) &&
        text_equal(git_pointer(arena, ARENA_CONCAT(arena, own, "/gitdir"), ""), entry))
        return (git_folders_t){own, common};
    return has_worktree_at(arena, own, top) ? (git_folders_t){own, own} : (git_folders_t){0};
}

const char *git_branch(arena_t *arena, const char *top)
{
    static const char prefix[] = "ref: refs/heads/";
    const char *folder = git_folders_of(arena, top).own;
    const char *path = folder ? ARENA_CONCAT(arena, folder, "/HEAD") : NULL;
    const char *head = path ? git_content(arena, path).data : NULL;
    struct stat info;
    if (!head || lstat(path, &info) != 0 || S_ISLNK(info.st_mode))
        return NULL;
    size_t size = strcspn(head, " \t\r\n");
    if (size && strspn(head, "0123456789abcdef") == size)
        return BRANCH_DETACHED;
    const char *name = text_starts(head, prefix) ? head + strlen(prefix) : "";
    size = strcspn(name, " \t\r\n");
    return size && size < PATH_MAX && *name != '.' ? text_repaired(arena, name, size) : NULL;
}
