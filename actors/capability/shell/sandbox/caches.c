/* The user's caches, which seem writable and never change.
 *
 * Where it can be, a cache is an overlay, whose changes go to a layer of the session's. Two mounts
 * cannot write to one layer, so a command that finds the top one in use starts another above it.
 * Otherwise a folder of the session's takes the cache's place. For a cache that does not exist
 * there is nothing to mount on, and its variable names a folder in /tmp. */
#include "actors/capability/shell/sandbox/parts.h"
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/spawn.h"
#include "proto/policy/resolve.h"
#include "proto/policy/user_files.h"
#include "store/process/bubblewrap.h"

#include <dirent.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LAYER_COUNT_MAX = 16, /* the kernel takes a page of options */
    REBUILT_ENTRY_COUNT_MAX = 16,
    PROBE_PATIENCE_MS = 10 * SECOND_MS,
};

typedef struct {
    const char *name;
    const char *variable;
    const char *usual;  /* its place if the variable is not set */
    const char *part;   /* the folder in it that is the cache, if not all is */
    const char *kept;   /* what programs need of the real one, where there is no overlay */
    const char *option; /* the variable has options, and this one names the folder */
    const char *needs;  /* the variable is set only if PATH has this program */
} cache_t;

/* A cache with no usual place lies in ~/.cache by default, and so is covered by the first row. */
static const cache_t caches[] = {
    {"cache", "XDG_CACHE_HOME", "~/.cache",
     .kept = "ms-playwright puppeteer Cypress pypoetry/virtualenvs node/corepack"},
    {"npm", "npm_config_cache", .usual = "~/.npm"},
    {"cargo", "CARGO_HOME", "~/.cargo", .kept = "bin config config.toml env"},
    {"go", "GOPATH", "~/go", .part = "/pkg"},
    {"maven", "MAVEN_OPTS", "~/.m2/repository", .option = "-Dmaven.repo.local="},
    {"gradle", "GRADLE_USER_HOME", "~/.gradle", .kept = "gradle.properties init.d jdks"},
    /* npm warns of this variable each time that it runs. */
    {"pnpm", "npm_config_store_dir", "~/.local/share/pnpm/store", .needs = "pnpm"},
    {"yarn", "YARN_GLOBAL_FOLDER", .usual = "~/.yarn/berry"},
    {"bun", "BUN_INSTALL_CACHE_DIR", .usual = "~/.bun/install/cache"},
    {"nuget", "NUGET_PACKAGES", .usual = "~/.nuget/packages"},
    {"pub", "PUB_CACHE", "~/.pub-cache", .kept = "bin global_packages"},
    {"old-ccache", .usual = "~/.ccache"},
    {"ivy", .usual = "~/.ivy2/cache"},
    {"ccache", .variable = "CCACHE_DIR"},
    {"sccache", .variable = "SCCACHE_DIR"},
    {"go-build", .variable = "GOCACHE"},
    {"go-mod", .variable = "GOMODCACHE"},
    {"npm-upper", .variable = "NPM_CONFIG_CACHE"},
    {"pip", .variable = "PIP_CACHE_DIR"},
    {"uv", .variable = "UV_CACHE_DIR"},
    {"poetry", .variable = "POETRY_CACHE_DIR"},
    {"old-yarn", .variable = "YARN_CACHE_FOLDER"},
    {"deno", .variable = "DENO_DIR"},
};

/* The first rows, which people and scripts also name by their usual paths. */
enum { WELL_KNOWN_COUNT = 2 };

typedef struct {
    const cache_t *cache;
    const char *real;
} found_t;
typedef LIST_OF(found_t) found_list_t;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static const char *session_folder(const layout_t *self, const char *name)
{
    return ARENA_CONCAT(self->arena, file_parent(self->arena, self->policy->tmp), "/caches/", name);
}

static const char *made(const char *folder)
{
    if (!file_exists(folder))
        file_make_folder(folder, 0700, &(err_t){0});
    return folder;
}

/* Overlays. */

/* The number of the layer that this command writes to; LAYER_COUNT_MAX if all are taken. A link
 * beside each layer leads to the files of the command that had it last. */
static int take_layer(const layout_t *self)
{
    int layer = 0;
    const char *folder = made(session_folder(self, "writers"));
    while (lstat(arena_printf(self->arena, "%s/%d", folder, layer + 1), &(struct stat){0}) == 0)
        layer++;
    const char *writer = arena_printf(self->arena, "%s/%d", folder, layer);
    if (file_exists(writer) && !home_same_file(writer, self->files))
        writer = arena_printf(self->arena, "%s/%d", folder, ++layer);
    if (layer == LAYER_COUNT_MAX)
        return layer;
    unlink(writer);
    return symlink(self->files, writer) == 0 ? layer : LAYER_COUNT_MAX;
}

static mount_t overlay_of(const layout_t *self, const found_t *found, int top)
{
    arena_t *arena = self->arena;
    mount_t mount = {found->real, .kind = MOUNT_OVERLAY};
    const char *folder = session_folder(self, found->cache->name);
    for (int layer = -1; layer < top; layer++) {
        const char *lower = layer < 0 ? found->real : arena_printf(arena, "%s.%d", folder, layer);
        if (file_exists(lower))
            ADD_WORDS(arena, &mount.options, "--overlay-src", lower);
    }
    if (top < LAYER_COUNT_MAX)
        ADD_WORDS(arena, &mount.options, "--overlay",
                  made(arena_printf(arena, "%s.%d", folder, top)),
                  made(arena_printf(arena, "%s.%d.work", folder, top)));
    else
        ADD_WORDS(arena, &mount.options, "--tmp-overlay");
    return mount;
}

/* The kernel refuses an overlay on some file systems, and of a folder that has a mount or its own
 * layers in it. The answer is remembered for as long as the caches are the same. */
static bool overlays_work(const layout_t *self, const found_list_t *all, int layer)
{
    static char tried[PATH_MAX];
    static bool worked;
    arena_t *arena = self->arena;
    const char *key = "";
    LIST_EACH (found, all)
        key = ARENA_CONCAT(arena, key, found->real, ":");
    if (text_equal(key, tried))
        return worked;

    str_list_t argv = {0};
    ADD_WORDS(arena, &argv, bubblewrap_program(), BUBBLEWRAP_ISOLATION, "--ro-bind", "/", "/");
    LIST_EACH (found, all) {
        mount_t mount = overlay_of(self, found, layer);
        LIST_PUSH_ALL(arena, &argv, &mount.options);
        *LIST_PUSH(arena, &argv) = mount.path;
    }
    *LIST_PUSH(arena, &argv) = "/bin/true";
    capture_t probe = {
        .argv = str_list_vector(&argv, arena), .timeout_ms = PROBE_PATIENCE_MS, .output_max = KIB};
    captured_t said;
    worked = spawn_capture(arena, &probe, &said, &(err_t){0}) == 0 && said.exit == 0;
    snprintf(tried, sizeof tried, "%s", key);
    return worked;
}

static bool add_overlays(layout_t *self, const found_list_t *all)
{
    pthread_mutex_lock(&mutex);
    int layer = take_layer(self);
    bool work = overlays_work(self, all, layer);
    pthread_mutex_unlock(&mutex);
    for (size_t i = 0; work && i < all->count; i++)
        *LIST_PUSH(self->arena, &self->mounts) = overlay_of(self, &all->items[i], layer);
    return work;
}

/* Stand-ins. */

static void add_stand_in(layout_t *self, const cache_t *cache, const char *real)
{
    mounts_add(self, MOUNT_WRITE, real, made(session_folder(self, cache->name)));
    char *names = arena_strdup(self->arena, cache->kept);
    for (const char *name; (name = strsep(&names, " "));) {
        const char *path = ARENA_CONCAT(self->arena, real, "/", name);
        if (file_exists(path) && bounds_access(&self->bounds, path) == ACCESS_READ)
            mounts_add(self, MOUNT_READ, path, NULL);
    }
}

static bool has_mount(const layout_t *self, const char *path)
{
    LIST_EACH (mount, &self->mounts)
        if (text_equal(mount->path, path))
            return true;
    return false;
}

/* A missing cache needs a mount point, which must not be made in the real HOME. So HOME becomes a
 * tmpfs on which each of its entries is mounted again. False if it has too many entries. */
static bool rebuild_home(layout_t *self, const char *home)
{
    arena_t *arena = self->arena;
    str_list_t names = {0};
    DIR *folder = bounds_access(&self->bounds, home) == ACCESS_READ ? opendir(home) : NULL;
    if (!folder)
        return false;
    for (struct dirent *entry; names.count <= REBUILT_ENTRY_COUNT_MAX && (entry = readdir(folder));)
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            *LIST_PUSH(arena, &names) = arena_strdup(arena, entry->d_name);
    closedir(folder);
    if (names.count > REBUILT_ENTRY_COUNT_MAX)
        return false;

    mounts_add(self, MOUNT_REBUILT, home, NULL);
    LIST_EACH (name, &names) {
        const char *path = ARENA_CONCAT(arena, home, "/", *name);
        const char *target = resolve_link(arena, path);
        if (target)
            mounts_add(self, MOUNT_LINK, path, target);
        else if (!has_mount(self, path))
            mounts_add(self, MOUNT_READ, path, NULL);
    }
    return true;
}

static void redirect(layout_t *self, const cache_t *cache)
{
    if (cache->needs && *spawn_find(self->arena, &self->spec->env, cache->needs) != '/')
        return;
    const char *folder = ARENA_CONCAT(self->arena, "/tmp/.caches/", cache->name);
    const char *options = cache->option ? user_variable(self->policy, cache->variable) : NULL;
    if (cache->option)
        folder = ARENA_CONCAT(self->arena, cache->option, folder, " ", options ? options : "");
    layout_set(self, cache->variable, folder);
}

/* Whether a bound already decides for this cache, as when the config lists it in `write`. A bound
 * that makes all of HOME writable does not count. */
static bool is_users_choice(const layout_t *self, const char *real, const char *home)
{
    const bound_t *nearest = bounds_nearest(&self->bounds, real);
    return nearest && nearest->access != ACCESS_READ &&
           !(nearest->access == ACCESS_WRITE && home && file_below(nearest->path, home));
}

static bool is_covered(const found_list_t *all, const char *real)
{
    LIST_EACH (found, all)
        if (file_below(found->real, real))
            return true;
    return false;
}

static const char *place_of(const layout_t *self, const cache_t *cache, const char *folder)
{
    const char *part = cache->part ? cache->part : "";
    if (!folder || *folder != '/')
        return NULL;
    folder = arena_printf(self->arena, "%.*s%s", (int)strcspn(folder, ":"), folder, part);
    return resolve_real(self->arena, "/", folder, &(err_t){0});
}

void caches_add(layout_t *self)
{
    arena_t *arena = self->arena;
    const policy_t *policy = self->policy;
    const char *home = policy->home ? file_real_folder(arena, policy->home, &(err_t){0}) : NULL;
    found_list_t existing = {0}, missing = {0};
    for (const cache_t *cache = caches; cache < caches + ARRAY_COUNT(caches); cache++) {
        const char *set =
            cache->variable && !cache->option ? user_variable(policy, cache->variable) : NULL;
        const char *usual = cache->usual ? user_path(arena, policy, cache->usual) : NULL;
        const char *real = place_of(self, cache, set ? set : usual);
        if (!real || is_users_choice(self, real, home) || (home && file_below(real, home)) ||
            is_covered(&existing, real))
            continue;
        if (file_exists(ARENA_CONCAT(arena, real, "/")))
            *LIST_PUSH(arena, &existing) = (found_t){cache, real};
        else if (home && cache < caches + WELL_KNOWN_COUNT &&
                 text_equal(file_parent(arena, real), home) && home[1] && !text_equal(home, "/tmp"))
            *LIST_PUSH(arena, &missing) = (found_t){cache, real};
        else if (cache->variable)
            redirect(self, cache);
    }

    bool has_mount_points = missing.count && rebuild_home(self, home);
    LIST_EACH (found, &missing) {
        if (has_mount_points)
            add_stand_in(self, found->cache, found->real);
        else
            redirect(self, found->cache);
    }
    if (existing.count && !add_overlays(self, &existing))
        LIST_EACH (found, &existing)
            add_stand_in(self, found->cache, found->real);
}
