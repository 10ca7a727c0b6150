/* Turns bounds into bubblewrap's options. Bubblewrap reads the whole mount table for each bind, so
 * no mount is made that would change nothing. Nothing is mounted on a path that does not exist,
 * since the mount point would stay behind. */
#include "actors/capability/shell/sandbox/parts.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/policy/git_files.h"
#include "proto/policy/resolve.h"
#include "proto/policy/user_files.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void layout_set(layout_t *self, const char *name, const char *value)
{
    const char *variable = ARENA_CONCAT(self->arena, name, "=", value);
    LIST_EACH (set, &self->spec->env)
        if (strncmp(*set, variable, strlen(name) + 1) == 0)
            *set = variable;
    command_spec_default(self->spec, variable, self->arena);
}

/* Folders for temporary files must be writable, wherever the user has them. */
static void set_temporary(layout_t *self)
{
    static const char *const names[] = {"TMPDIR", "TMP", "TEMP"};
    if (self->read_only)
        layout_set(self, "TMPDIR", "/dev/shm");
    for (size_t i = 0; i < ARRAY_COUNT(names) && !self->read_only; i++) {
        const char *value = user_variable(self->policy, names[i]);
        const char *real = value ? file_real_folder(self->arena, value, &(err_t){0}) : NULL;
        if (value && (!real || bounds_access(&self->bounds, real) != ACCESS_WRITE))
            layout_set(self, names[i], "/tmp");
    }
}

/* Keeps a path under /run leading where it does. */
static void keep_in_run(layout_t *self, const char *path)
{
    const char *real =
        text_starts(path, "/run/") ? resolve_real(self->arena, "/", path, &(err_t){0}) : NULL;
    if (real && file_exists(real) && (text_equal(real, path) || !text_starts(real, "/run/")))
        mounts_add(self, text_equal(real, path) ? MOUNT_READ : MOUNT_LINK, path,
                   text_equal(real, path) ? NULL : real);
    else if (real && file_exists(real))
        mounts_add(self, MOUNT_READ, path, real);
}

static void add_run(layout_t *self)
{
    static const char *const kept[] = {"/run/current-system", "/run/booted-system",
                                       "/run/opengl-driver", "/run/media"};
    arena_t *arena = self->arena;
    const char *run = file_real_folder(arena, "/run", &(err_t){0});
    const char *old_run = file_real_folder(arena, "/var/run", &(err_t){0});
    if (run)
        mounts_add(self, MOUNT_EMPTY, run, NULL);
    if (old_run && !text_equal(old_run, run))
        mounts_add(self, MOUNT_EMPTY, old_run, NULL);
    for (size_t i = 0; i < ARRAY_COUNT(kept); i++)
        keep_in_run(self, kept[i]);

    str_list_t ways = {0};
    const char *resolver = resolve_aliased(arena, "/", "/etc/resolv.conf", &ways, &(err_t){0});
    LIST_EACH (way, &ways)
        keep_in_run(self, *way);
    if (resolver)
        keep_in_run(self, resolver);

    /* Version managers put folders of links under /run on the PATH. */
    char *folders = arena_strdup(arena, user_variable(self->policy, "PATH"));
    for (const char *folder; (folder = strsep(&folders, ":"));)
        if (text_ends(folder, "/bin"))
            keep_in_run(self, folder);

    const char *runtime = user_path(arena, self->policy, "$XDG_RUNTIME_DIR");
    runtime = runtime ? file_real_folder(arena, runtime, &(err_t){0}) : NULL;
    if (runtime && runtime[1] && !text_equal(runtime, "/tmp"))
        mounts_add(self, MOUNT_SCRATCH, runtime, NULL);
}

void mounts_add_system(layout_t *self)
{
    mounts_add(self, MOUNT_DEV, "/dev", NULL);
    mounts_add(self, MOUNT_PROC, "/proc", NULL);
    mounts_add(self, MOUNT_GUARD, "/sys", NULL);
    mounts_add(self, self->read_only ? MOUNT_READ : MOUNT_WRITE, "/tmp", self->policy->tmp);
    add_run(self);
    set_temporary(self);
}

const char *mounts_substitute(layout_t *self, const char *path, bytes_t content)
{
    const char *file = arena_printf(self->arena, "%s/%zu", self->files, self->mounts.count);
    if (file_append(file, content) != 0)
        return NULL;
    mounts_add(self, MOUNT_READ, path, file);
    return file;
}

static bool has_credential(const char *line)
{
    static const char *const signs[] = {"auth", "token", "pass", "key", "secret"};
    const char *url = strstr(line, "://");
    for (size_t i = 0; i < ARRAY_COUNT(signs); i++)
        if (strcasestr(line, signs[i]))
            return true;
    return (url && strchr(url, '@')) || !strpbrk(line, "=:") || strchr("#;", *line);
}

/* An install needs the user's registry, which these files name beside its token. */
static bool add_without_credentials(layout_t *self, const char *path)
{
    const char *home = self->policy->home;
    const char *name = strrchr(path, '/');
    if (!home || self->read_only ||
        !(text_equal(name, "/.npmrc") || text_equal(name, "/.yarnrc.yml")) ||
        !home_same_file(path, ARENA_CONCAT(self->arena, home, name)))
        return false;
    buf_t kept = {0};
    char *rest = arena_strdup(self->arena, git_content(self->arena, path).data);
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (!has_credential(line))
            buf_printf(&kept, "%s\n", line);
    const char *text = buf_finish(&kept, self->arena);
    return mounts_substitute(self, path, (bytes_t){text, strlen(text)});
}

/* To git, an empty folder of the project's would look as if its files were deleted. Elsewhere,
 * programs take a missing file better than one that they may not open. */
static void add_hidden(layout_t *self, const char *path, const struct stat *info)
{
    if (S_ISDIR(info->st_mode))
        mounts_add(self, file_below(self->policy->top, path) ? MOUNT_CLOSED : MOUNT_EMPTY, path,
                   NULL);
    else if (!add_without_credentials(self, path))
        mounts_add(self, MOUNT_BLOCKED, path, NULL);
}

void mounts_add_bounds(layout_t *self)
{
    LIST_EACH (bound, &self->bounds) {
        struct stat info;
        if (lstat(bound->path, &info) != 0 || S_ISLNK(info.st_mode))
            continue;
        if (bound->access == ACCESS_WRITE)
            mounts_add(self, self->read_only ? MOUNT_READ : MOUNT_WRITE, bound->path, NULL);
        else if (text_equal(bound->path, "/tmp"))
            continue;
        else if (bound->access == ACCESS_HIDDEN)
            add_hidden(self, bound->path, &info);
        else
            mounts_add(self, bound->access == ACCESS_READ ? MOUNT_READ : MOUNT_GUARD, bound->path,
                       NULL);
    }
}

/* The options. */

static bool shows_real_files(const mount_t *mount)
{
    return mount->kind <= MOUNT_OVERLAY && !mount->source;
}

static bool is_needed(const mount_t *mount, const mount_t *above)
{
    bool is_writable = shows_real_files(above) && above->kind == MOUNT_WRITE;
    if (above->kind == MOUNT_LINK || above->kind == MOUNT_BLOCKED)
        return false;
    if (above->kind == MOUNT_REBUILT && text_equal(above->path, mount->path))
        return false;
    switch (mount->kind) {
    case MOUNT_READ:
        return mount->source ? !text_equal(mount->source, above->source) : !shows_real_files(above);
    case MOUNT_WRITE:
        return mount->source || !is_writable;
    case MOUNT_GUARD:
        return is_writable;
    case MOUNT_EMPTY:
    case MOUNT_CLOSED:
    case MOUNT_BLOCKED:
        return shows_real_files(above);
    default:
        return true;
    }
}

static int compare(const void *one, const void *other)
{
    const mount_t *first = *(mount_t *const *)one, *second = *(mount_t *const *)other;
    int order = strcmp(first->path, second->path);
    return order ? order : (first > second) - (first < second);
}

/* A link at the path is removed, since bubblewrap would follow it and mount elsewhere. */
static void make_mount_point(const char *path, bool is_folder)
{
    struct stat info;
    if (lstat(path, &info) == 0 && S_ISLNK(info.st_mode))
        unlink(path);
    if (is_folder)
        mkdir(path, 0700);
    else
        mknod(path, S_IFREG | 0600, 0);
}

/* A folder above a mount could be renamed, and the next command would not find what to mask. But
 * the kernel lets nobody rename what is a mount point anywhere in their namespace, even out of
 * sight. So such folders are pinned: each gets a tmpfs, which the writable bind then covers. */
static void add_pins(arena_t *arena, const mount_t *mount, const mount_t *above, str_list_t *pins)
{
    const char *below = file_below(above->path, mount->path);
    if (text_equal(below, ".") || (above->kind != MOUNT_WRITE && !above->source))
        return;
    const char *base = above->source ? above->source : above->path;
    base = base[1] ? base : "";
    for (const char *end = below; (end = strchr(end, '/')); end++) {
        const char *pin = arena_printf(arena, "%s/%.*s", base, (int)(end - below), below);
        if (above->source)
            make_mount_point(pin, true);
        if (above->kind == MOUNT_WRITE)
            str_list_add(pins, pin, arena);
    }
    if (above->source)
        make_mount_point(
            ARENA_CONCAT(arena, base, "/", below),
            file_exists(ARENA_CONCAT(arena, mount->source ? mount->source : mount->path, "/")));
}

static void add_options(arena_t *arena, str_list_t *words, const mount_t *mount)
{
    const char *source = mount->source ? mount->source : mount->path;
    switch (mount->kind) {
    case MOUNT_READ:
    case MOUNT_GUARD:
        ADD_WORDS(arena, words, "--ro-bind", source);
        break;
    case MOUNT_WRITE:
        ADD_WORDS(arena, words, "--bind", source);
        break;
    case MOUNT_OVERLAY:
        add_words(arena, words, str_list_vector(&mount->options, arena));
        break;
    case MOUNT_EMPTY:
    case MOUNT_REBUILT:
        ADD_WORDS(arena, words, "--perms", "0555", "--tmpfs");
        break;
    case MOUNT_CLOSED:
        ADD_WORDS(arena, words, "--perms", "0000", "--tmpfs");
        break;
    case MOUNT_SCRATCH:
        ADD_WORDS(arena, words, "--perms", "0700", "--tmpfs");
        break;
    case MOUNT_BLOCKED: /* a bind lets no device be opened */
        ADD_WORDS(arena, words, "--ro-bind", "/dev/null");
        break;
    case MOUNT_LINK:
        ADD_WORDS(arena, words, "--symlink", source);
        break;
    case MOUNT_DEV:
        ADD_WORDS(arena, words, "--dev");
        break;
    case MOUNT_PROC:
        ADD_WORDS(arena, words, "--proc");
        break;
    }
    ADD_WORDS(arena, words, mount->path);
}

str_list_t mounts_options(layout_t *self)
{
    arena_t *arena = self->arena;
    LIST_OF(mount_t *) sorted = {0}, made = {0};
    LIST_EACH (mount, &self->mounts)
        *LIST_PUSH(arena, &sorted) = mount;
    assert(sorted.items); /* every sandbox has the system's */
    qsort(sorted.items, sorted.count, sizeof(mount_t *), compare);

    mount_t root = {"/", .kind = MOUNT_READ};
    *LIST_PUSH(arena, &made) = &root;
    str_list_t pins = {0}, sealed = {0};
    LIST_EACH (each, &sorted) {
        mount_t *mount = *each, **above = made.items + made.count - 1;
        while (!file_below((*above)->path, mount->path))
            above--;
        if (!is_needed(mount, *above))
            continue;
        add_pins(arena, mount, *above, &pins);
        /* The folders on the way to a mount point would be writable. */
        if ((*above)->kind >= MOUNT_EMPTY && (*above)->kind <= MOUNT_CLOSED &&
            !text_equal((*above)->path, mount->path)) {
            (*above)->kind = MOUNT_EMPTY;
            str_list_add(&sealed, (*above)->path, arena);
        }
        /* A bind that is wholly covered is a waste. */
        if (text_equal((*above)->path, mount->path) && (*above)->kind == MOUNT_READ &&
            *above != &root)
            made.count--;
        *LIST_PUSH(arena, &made) = mount;
    }

    str_list_t words = {0};
    add_options(arena, &words, &root);
    str_list_sort_longest_first(&pins);
    LIST_EACH (pin, &pins)
        ADD_WORDS(arena, &words, "--tmpfs", *pin);
    for (size_t i = 1; i < made.count; i++)
        add_options(arena, &words, made.items[i]);
    LIST_EACH (path, &sealed)
        ADD_WORDS(arena, &words, "--remount-ro", *path);
    return words;
}
