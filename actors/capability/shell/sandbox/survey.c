/* Finds repositories and secret files in a tree, before and after each command. What each folder
 * holds is remembered for the most recent trees, and a folder is read again only if its inode or
 * its ctime has changed. */
#include "actors/capability/shell/sandbox/parts.h"
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/policy/secret.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    TREE_COUNT_MAX = 16,
    THREAD_COUNT_MAX = 4,
    THREAD_SHARE_MIN = 400, /* fewer folders do not pay for a thread's start */
    /* A second change within one tick of the file system's clock leaves the same time. */
    TICK_MS = 20,
    COARSE_TICK_MS = 2 * SECOND_MS,
};

typedef enum {
    HAS_HEAD = 1,
    HAS_OBJECTS = 2,
    HAS_REFS = 4,
    HAS_COMMONDIR = 8,
    HAS_POINTER = 16,
} mark_t;

typedef struct folder {
    char *name;
    struct timespec changed; /* zero if it must be read again */
    ino_t inode;
    mark_t marks;
    enum { FOLDER_GONE, FOLDER_CHANGED, FOLDER_UNCHANGED } state; /* by its latest check */
    char *secrets;          /* names, with a slash after each; or NULL */
    struct folder *folders; /* sorted by name */
    size_t count;
} folder_t;

typedef struct {
    folder_t root; /* its name is its whole path */
    bool knows_secrets;
} tree_t;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static tree_t trees[TREE_COUNT_MAX]; /* the latest first */

static void folder_free(folder_t *self)
{
    for (size_t i = 0; i < self->count; i++)
        folder_free(&self->folders[i]);
    free(self->folders);
    free(self->secrets);
    free(self->name);
}

static tree_t tree_take(const char *root, bool knows_secrets)
{
    tree_t tree = {0};
    pthread_mutex_lock(&mutex);
    for (size_t i = 0; i < TREE_COUNT_MAX && !tree.root.name; i++) {
        if (!text_equal(trees[i].root.name, root) || trees[i].knows_secrets != knows_secrets)
            continue;
        tree = trees[i];
        memmove(trees + i, trees + i + 1, (TREE_COUNT_MAX - 1 - i) * sizeof *trees);
        trees[TREE_COUNT_MAX - 1] = (tree_t){0};
    }
    pthread_mutex_unlock(&mutex);
    return tree.root.name ? tree : (tree_t){{.name = mem_strdup(root)}, knows_secrets};
}

static void tree_put_back(tree_t tree)
{
    pthread_mutex_lock(&mutex);
    tree_t oldest = trees[TREE_COUNT_MAX - 1];
    memmove(trees + 1, trees, (TREE_COUNT_MAX - 1) * sizeof *trees);
    trees[0] = tree;
    pthread_mutex_unlock(&mutex);
    folder_free(&oldest.root);
}

static mark_t mark_of(const char *name, bool is_folder)
{
    if (text_equal(name, ".git"))
        return is_folder ? 0 : HAS_POINTER;
    if (text_equal(name, "HEAD"))
        return HAS_HEAD;
    if (text_equal(name, "objects"))
        return HAS_OBJECTS;
    if (text_equal(name, "refs"))
        return HAS_REFS;
    return text_equal(name, "commondir") ? HAS_COMMONDIR : 0;
}

static bool is_git_folder(mark_t marks)
{
    return marks & HAS_HEAD && (marks & HAS_COMMONDIR || (marks & HAS_OBJECTS && marks & HAS_REFS));
}

/* Keeps what is known of the folders that are still there. */
static void set_folders(folder_t *self, str_list_t *names)
{
    str_list_sort(names);
    folder_t *folders = names->count ? mem_alloc(names->count * sizeof *folders) : NULL;
    size_t old = 0;
    for (size_t i = 0; i < names->count; i++) {
        while (old < self->count && strcmp(self->folders[old].name, names->items[i]) < 0)
            folder_free(&self->folders[old++]);
        bool is_known = old < self->count && text_equal(self->folders[old].name, names->items[i]);
        folders[i] =
            is_known ? self->folders[old++] : (folder_t){.name = mem_strdup(names->items[i])};
    }
    while (old < self->count)
        folder_free(&self->folders[old++]);
    free(self->folders);
    self->folders = folders;
    self->count = names->count;
}

/* Git can enter a folder that cannot be listed, so its owner gets that right back. */
static DIR *open_folder(const char *path, const struct stat *info)
{
    if ((info->st_mode & (S_IRUSR | S_IXUSR)) == S_IXUSR && info->st_uid == geteuid())
        fchmodat(AT_FDCWD, path, info->st_mode | S_IRUSR, AT_SYMLINK_NOFOLLOW);
    return opendir(path);
}

static void read_folder(folder_t *self, arena_t *arena, const char *path, const struct stat *info,
                        bool wants_secrets)
{
    int64_t age_ms =
        clock_wall_ms() - info->st_ctim.tv_sec * SECOND_MS - info->st_ctim.tv_nsec / 1000000;
    bool has_settled = age_ms > (info->st_ctim.tv_nsec ? TICK_MS : COARSE_TICK_MS);
    DIR *folder = open_folder(path, info);
    str_list_t names = {0};
    buf_t secrets = {0};
    self->marks = 0;
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        const char *name = entry->d_name;
        struct stat found;
        if (text_equal(name, ".") || text_equal(name, ".."))
            continue;
        bool is_folder = entry->d_type == DT_DIR ||
                         (entry->d_type == DT_UNKNOWN &&
                          fstatat(dirfd(folder), name, &found, AT_SYMLINK_NOFOLLOW) == 0 &&
                          S_ISDIR(found.st_mode));
        self->marks |= mark_of(name, is_folder);
        /* Of a .git, only the parts that hold other git folders. */
        if (text_ends(path, "/.git") && !text_equal(name, "modules") &&
            !text_equal(name, "worktrees"))
            continue;
        if (is_folder)
            *LIST_PUSH(arena, &names) = arena_strdup(arena, name);
        else if (wants_secrets && secret_is_at(ARENA_CONCAT(arena, path, "/", name)))
            buf_printf(&secrets, "%s/", name);
    }
    if (folder)
        closedir(folder);
    set_folders(self, &names);
    mem_assign(&self->secrets, secrets.size ? buf_text(&secrets) : NULL);
    buf_free(&secrets);
    self->changed = folder && has_settled ? info->st_ctim : (struct timespec){0};
    self->inode = info->st_ino;
}

static void add_findings(survey_t *self, arena_t *arena, const folder_t *folder, const char *path)
{
    if (is_git_folder(folder->marks))
        str_list_add(&self->git_folders, path, arena);
    if (folder->marks & HAS_POINTER)
        str_list_add(&self->pointers, ARENA_CONCAT(arena, path, "/.git"), arena);
    char *names = arena_strdup(arena, folder->secrets);
    for (const char *name; (name = strsep(&names, "/")) && *name;)
        *LIST_PUSH(arena, &self->secrets) = ARENA_CONCAT(arena, path, "/", name);
}

typedef struct {
    folder_t *folder;
    const char *path;
} parent_t;

typedef struct {
    survey_t *survey;
    arena_t *arena;
    arena_t *scratch;
    str_list_t avoided;
    LIST_OF(parent_t) parents; /* the folders that have folders, the nearest first */
} walk_t;

static void check(folder_t *self, int parent)
{
    struct stat info;
    if (fstatat(parent, self->name, &info, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISDIR(info.st_mode))
        self->state = FOLDER_GONE;
    else if (info.st_ino == self->inode && info.st_ctim.tv_sec == self->changed.tv_sec &&
             info.st_ctim.tv_nsec == self->changed.tv_nsec)
        self->state = FOLDER_UNCHANGED;
    else
        self->state = FOLDER_CHANGED;
}

/* The parents at one depth, which threads take in turn. */
typedef struct {
    const parent_t *parents;
    atomic_size_t next;
    size_t end;
} level_t;

static void *check_some(void *context)
{
    level_t *level = context;
    for (size_t at; (at = level->next++) < level->end;) {
        const parent_t *parent = &level->parents[at];
        int fd = open(parent->path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        for (size_t i = 0; i < parent->folder->count; i++)
            check(&parent->folder->folders[i], fd);
        file_close(&fd);
    }
    return NULL;
}

/* Nearly all of a survey's time goes here, and a command waits for it. */
static void check_level(level_t *level, size_t folder_count)
{
    size_t wanted = MIN(folder_count / THREAD_SHARE_MIN, THREAD_COUNT_MAX), count = 0;
    cpu_set_t cores;
    if (wanted > 1 && sched_getaffinity(0, sizeof cores, &cores) == 0)
        wanted = MIN(wanted, (size_t)CPU_COUNT(&cores));
    pthread_t others[THREAD_COUNT_MAX - 1];
    while (count + 1 < wanted && pthread_create(&others[count], NULL, check_some, level) == 0)
        count++;
    check_some(level);
    while (count)
        pthread_join(others[--count], NULL);
}

/* For a folder that has been checked. `prefix` is the path of its parent, with a slash after it. */
static void visit(walk_t *self, folder_t *folder, const char *prefix)
{
    bool has_nothing = !folder->count && !folder->marks && !folder->secrets;
    if (folder->state == FOLDER_GONE || (folder->state == FOLDER_UNCHANGED && has_nothing))
        return;
    const char *path = ARENA_CONCAT(self->arena, prefix, folder->name);
    if (str_list_has(&self->avoided, path))
        return;
    if (folder->state == FOLDER_CHANGED) {
        struct stat info;
        if (lstat(path, &info) != 0 || !S_ISDIR(info.st_mode))
            return;
        read_folder(folder, self->scratch, path, &info, self->survey->wants_secrets);
        arena_clear(self->scratch);
    }
    add_findings(self->survey, self->arena, folder, path);
    if (folder->count)
        *LIST_PUSH(self->arena, &self->parents) = (parent_t){folder, path};
}

void survey_add(survey_t *self, arena_t *arena, const char *root, const bounds_t *bounds,
                size_t folder_count_max)
{
    str_list_t avoided = {0};
    LIST_EACH (bound, bounds)
        if (bound->access == ACCESS_HIDDEN && file_below(root, bound->path))
            *LIST_PUSH(arena, &avoided) = bound->path;
    for (const char **path = (const char *[]){"/proc", "/sys", "/dev", NULL}; *path && !root[1];
         path++)
        *LIST_PUSH(arena, &avoided) = *path;

    walk_t walk = {self, arena, arena_new(), .avoided = avoided};
    tree_t tree = tree_take(root, self->wants_secrets);
    check(&tree.root, AT_FDCWD);
    visit(&walk, &tree.root, "");
    size_t count = 0, at = 0;
    while (at < walk.parents.count && count < folder_count_max) {
        level_t level = {walk.parents.items, at, at};
        size_t count_before = count;
        while (level.end < walk.parents.count && count < folder_count_max)
            count += level.parents[level.end++].folder->count;
        check_level(&level, count - count_before);
        for (; at < level.end; at++) {
            parent_t parent = walk.parents.items[at];
            const char *prefix = ARENA_CONCAT(arena, parent.path[1] ? parent.path : "", "/");
            for (size_t i = 0; i < parent.folder->count; i++)
                visit(&walk, &parent.folder->folders[i], prefix);
        }
    }
    self->is_cut |= at < walk.parents.count;
    tree_put_back(tree);
    arena_destroy(&walk.scratch);
}
