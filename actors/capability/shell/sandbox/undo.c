/* Undoes what a command has planted for programs outside the sandbox to run. A mount cannot guard a
 * path that does not exist, a link, or a repository that the command makes, so these are checked
 * afterwards. So is a nested repository with no hooks or risky settings, which is left writable so
 * that commands can set it up and delete it. Nothing is deleted, only moved. A task may be changing
 * the same folders meanwhile, so no link is followed on the way to what is moved. */
#include "actors/capability/shell/sandbox/parts.h"
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/policy/git_files.h"
#include "proto/policy/resolve.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NAME_TRY_COUNT_MAX = 1000, GROWTH_FACTOR_MAX = 10 };

static bool give_rights(arena_t *arena, int fd, mode_t rights)
{
    struct stat info;
    return fstat(fd, &info) == 0 && info.st_uid == geteuid() && (info.st_mode & rights) != rights &&
           chmod(arena_printf(arena, "/proc/self/fd/%d", fd), info.st_mode | rights) == 0;
}

/* An entry of a folder. */
typedef struct {
    int folder;
    const char *name;
    const char *path;
    bool was_closed; /* a folder on the way could not be entered */
} entry_t;

/* Walks a path from the root, and stops at its last name or at the first that is no real folder.
 * A writable folder on the way gets its owner's right of entry back. The caller closes `folder`. */
static entry_t entry_open(arena_t *arena, const bounds_t *bounds, const char *path)
{
    entry_t self = {.folder = open("/", O_PATH | O_CLOEXEC)};
    for (const char *at = path + 1;; at++) {
        size_t size = strcspn(at, "/");
        self.name = arena_copy(arena, at, size);
        at += size;
        self.path = arena_copy(arena, path, (size_t)(at - path));
        int next =
            *at ? openat(self.folder, self.name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
                : -1;
        if (next < 0)
            return self;
        close(self.folder);
        self.folder = next;
        if (bounds_access(bounds, self.path) == ACCESS_WRITE)
            self.was_closed |= give_rights(arena, next, S_IXUSR);
    }
}

static bool is_below_any(const str_list_t *folders, const char *path)
{
    LIST_EACH (folder, folders)
        if (file_below(*folder, path))
            return true;
    return false;
}

bool undo_closed_folders(arena_t *arena, const bounds_t *bounds)
{
    bool any = false;
    str_list_t writable = {0};
    LIST_EACH (bound, bounds)
        if (bound->access == ACCESS_WRITE)
            *LIST_PUSH(arena, &writable) = bound->path;
    LIST_EACH (bound, bounds) {
        /* A command can close only a folder that it can write. */
        if (!is_below_any(&writable, bound->path))
            continue;
        const char *path = bound->access == ACCESS_WRITE
                               ? ARENA_CONCAT(arena, bound->path, "/.git/HEAD")
                               : bound->path;
        if (lstat(path, &(struct stat){0}) == 0 || errno != EACCES)
            continue;
        entry_t entry = entry_open(arena, bounds, path);
        any |= entry.was_closed;
        file_close(&entry.folder);
    }
    return any;
}

static survey_t survey_writable(arena_t *arena, const bounds_t *bounds, size_t folder_count_max)
{
    survey_t survey = {0};
    LIST_EACH (bound, bounds)
        if (bound->access == ACCESS_WRITE &&
            (!bound->path[1] ||
             bounds_access(bounds, file_parent(arena, bound->path)) != ACCESS_WRITE))
            survey_add(&survey, arena, bound->path, bounds, folder_count_max);
    return survey;
}

/* The git folder to which a .git that is a file or a link leads, or "". */
static const char *destination_of(arena_t *arena, const char *pointer)
{
    const char *real = file_real_folder(arena, pointer, &(err_t){0});
    real = real ? real : git_pointer(arena, pointer, "gitdir: ");
    return real ? real : "";
}

static const char *pointer_text(arena_t *arena, const char *pointer)
{
    return ARENA_CONCAT(arena, pointer, "\n", destination_of(arena, pointer));
}

static bool has_guard(const bounds_t *bounds, const char *path)
{
    return bounds_access(bounds, path) != ACCESS_WRITE;
}

void undo_prepare(layout_t *self, baseline_t *baseline)
{
    arena_t *arena = self->arena;
    int64_t now_ms = clock_wall_ms();
    survey_t survey = survey_writable(arena, &self->bounds, SURVEY_FOLDER_COUNT_MAX);
    baseline->unsure_until = survey.is_cut ? now_ms - SECOND_MS : 0;
    baseline->is_bare = str_list_has(&survey.git_folders, self->policy->workspace);
    LIST_EACH (folder, &survey.git_folders) {
        if (!has_guard(&self->bounds, ARENA_CONCAT(arena, *folder, "/commondir"))) {
            if (!plants_in(arena, *folder, &self->bounds).count)
                continue;
            bounds_guard_repository(&self->bounds, arena, self->policy, *folder,
                                    text_ends(*folder, "/.git") ? file_parent(arena, *folder)
                                                                : NULL);
        }
        const char *config = git_content(arena, ARENA_CONCAT(arena, *folder, "/config")).data;
        *LIST_PUSH(arena, &baseline->guarded) = *folder;
        *LIST_PUSH(arena, &baseline->configs) = config ? config : "";
    }
    LIST_EACH (pointer, &survey.pointers)
        *LIST_PUSH(arena, &baseline->pointers) = pointer_text(arena, *pointer);

    LIST_EACH (bound, &self->bounds) {
        const char *target = bound->runs_later ? resolve_link(arena, bound->path) : NULL;
        if (target) {
            *LIST_PUSH(arena, &baseline->links) = bound->path;
            *LIST_PUSH(arena, &baseline->targets) = target;
        } else if (bound->runs_later && (errno == ENOENT || errno == ENOTDIR)) {
            *LIST_PUSH(arena, &baseline->missing) = bound->path;
        }
    }
}

/* Undoing. */

typedef struct {
    arena_t *arena;
    const baseline_t *baseline;
    const bounds_t *bounds;
    const char *aside;
    const char *notes;
    int64_t gone_ms;
} undoing_t;

static const char *name_aside(const undoing_t *self, const char *name, int number)
{
    return arena_printf(self->arena, "%s/%d-%.200s", self->aside, number, name);
}

/* Moves the entry into the `aside` folder. If that fails, as across file systems, it is renamed in
 * place to a name that no program looks for. Gives its new name, or NULL. */
static const char *move(const undoing_t *self, const entry_t *entry)
{
    arena_t *arena = self->arena;
    int fd = openat(entry->folder, entry->name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    give_rights(arena, fd, S_IWUSR);
    file_close(&fd);
    give_rights(arena, entry->folder, S_IWUSR | S_IXUSR);
    bool stays_here = file_make_folder(self->aside, 0700, &(err_t){0}) != 0;
    for (int i = 1; i < NAME_TRY_COUNT_MAX; i++) {
        const char *name = stays_here ? arena_printf(arena, "%.200s.set-aside-%d", entry->name, i)
                                      : name_aside(self, entry->name, i);
        if (fstatat(entry->folder, name, &(struct stat){0}, AT_SYMLINK_NOFOLLOW) == 0)
            continue;
        if (renameat(entry->folder, entry->name, entry->folder, name) == 0)
            return name;
        if (stays_here || errno == ENOENT)
            return NULL;
        stays_here = true;
        i = 0;
    }
    return NULL;
}

/* A note is written at once, since a successor would not find what has already been moved. */
static void note(const undoing_t *self, const char *path, const char *outcome)
{
    const char *below = file_below(self->baseline->workspace, path);
    arena_t *arena = self->arena;
    const char *text = ARENA_CONCAT(arena, below ? below : path, " ", outcome);
    text = text_escaped(arena, text_repaired(arena, text, strlen(text)));
    text = ARENA_CONCAT(arena, text_line(arena, text, NOTES_SIZE_MAX), ".\n");
    file_append(self->notes, (bytes_t){text, strlen(text)});
    file_append(ARENA_CONCAT(arena, self->aside, "/notes"), (bytes_t){text, strlen(text)});
}

static bool may_be_by_command(const undoing_t *self, const struct stat *info)
{
    return info->st_uid == geteuid() && info->st_ctime <= self->gone_ms / SECOND_MS;
}

/* Sets aside what is at the path, or else the link through which the path now leads. */
static void set_aside(const undoing_t *self, const char *path)
{
    arena_t *arena = self->arena;
    entry_t entry = entry_open(arena, self->bounds, path);
    struct stat info;
    if (fstatat(entry.folder, entry.name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
        may_be_by_command(self, &info) &&
        (text_equal(entry.path, path) ||
         (S_ISLNK(info.st_mode) && lstat(path, &info) == 0 &&
          !has_guard(self->bounds, file_parent(arena, entry.path))))) {
        const char *place = move(self, &entry);
        note(self, entry.path,
             place ? ARENA_CONCAT(arena, "was moved to ", place)
                   : ARENA_CONCAT(arena, "could not be moved (", strerror(errno),
                                  "): tell the user"));
    }
    file_close(&entry.folder);
}

/* Gives the copy's path once it is on the disk, or NULL. */
static const char *copy_aside(const undoing_t *self, const char *path, const char *name)
{
    bytes_t content = git_content(self->arena, path);
    if (!content.data || file_make_folder(self->aside, 0700, &(err_t){0}) != 0)
        return NULL;
    for (int i = 1; i < NAME_TRY_COUNT_MAX; i++) {
        const char *copy = name_aside(self, name, i);
        if (lstat(copy, &(struct stat){0}) != 0)
            return file_save(copy, content, &(err_t){0}) == 0 ? copy : NULL;
    }
    return NULL;
}

/* The config is copied aside and then replaced in one step, so that no crash leaves the repository
 * without one. A config that cannot be copied is moved. */
static void clean_config(const undoing_t *self, const char *path, const char *old)
{
    arena_t *arena = self->arena;
    const char *now = git_content(arena, path).data;
    if (text_equal(now, old) || !plants_in_config(arena, path, old, self->bounds))
        return;
    entry_t entry = entry_open(arena, self->bounds, path);
    const char *pinned = arena_printf(arena, "/proc/self/fd/%d/%s", entry.folder, entry.name);
    struct stat info;
    if (text_equal(entry.path, path) && lstat(pinned, &info) == 0 &&
        may_be_by_command(self, &info)) {
        bool is_file = S_ISREG(info.st_mode);
        const char *cleaned =
            is_file ? plants_removed_from_config(arena, path, old, self->bounds) : NULL;
        const char *text = cleaned ? cleaned : old;
        const char *copy = is_file && *text ? copy_aside(self, pinned, entry.name) : NULL;
        give_rights(arena, entry.folder, S_IWUSR | S_IXUSR);
        if (copy)
            note(
                self, path,
                ARENA_CONCAT(arena, "keeps only its harmless changes, and the whole is in ", copy));
        else
            set_aside(self, path);
        if (*text && file_save(pinned, (bytes_t){text, strlen(text)}, &(err_t){0}) == 0)
            fchmodat(AT_FDCWD, pinned, (info.st_mode & 0664) | 0600, AT_SYMLINK_NOFOLLOW);
        else if (copy)
            set_aside(self, path);
    }
    file_close(&entry.folder);
}

static void restore_link(const undoing_t *self, const char *path, const char *target)
{
    if (text_equal(resolve_link(self->arena, path), target))
        return;
    set_aside(self, path);
    entry_t entry = entry_open(self->arena, self->bounds, path);
    if (text_equal(entry.path, path)) {
        give_rights(self->arena, entry.folder, S_IWUSR | S_IXUSR);
        if (symlinkat(target, entry.folder, entry.name) == 0)
            note(self, path, "is a link again, as it was");
    }
    file_close(&entry.folder);
}

/* Where the baseline did not reach, what is older than the command is the user's. */
static bool may_be_planted(const undoing_t *self, const char *path)
{
    struct stat info;
    return !has_guard(self->bounds, path) && lstat(path, &info) == 0 &&
           (info.st_ctim.tv_sec + 1) * SECOND_MS > self->baseline->unsure_until;
}

static void clean_git_folder(const undoing_t *self, const char *folder)
{
    str_list_t plants = plants_in(self->arena, folder, self->bounds);
    LIST_EACH (plant, &plants) {
        if (!may_be_planted(self, *plant))
            continue;
        if (text_starts(file_below(folder, *plant), "config"))
            clean_config(self, *plant, "");
        else
            set_aside(self, *plant);
    }
}

/* Git changes a config by renaming a new one over it. When the user's git does that, the kernel
 * takes the command's mount away with the old file. That opens nothing in a read-only folder. */
static void clean_guarded_config(const undoing_t *self, const char *folder, const char *old)
{
    arena_t *arena = self->arena;
    const char *path = ARENA_CONCAT(arena, folder, "/config");
    if (str_list_has(&self->baseline->links, path))
        path = resolve_real(arena, "/", path, &(err_t){0});
    if (path && !has_guard(self->bounds, file_parent(arena, path)))
        clean_config(self, path, old);
}

/* Some programs make an empty .git to keep git out of a folder. */
static bool is_empty_file(const char *path)
{
    struct stat info;
    return lstat(path, &info) == 0 && S_ISREG(info.st_mode) && !info.st_size;
}

static void undo_repositories(const undoing_t *self)
{
    arena_t *arena = self->arena;
    const baseline_t *baseline = self->baseline;
    size_t factor = baseline->unsure_until ? 1 : GROWTH_FACTOR_MAX;
    survey_t survey = survey_writable(arena, self->bounds, factor * SURVEY_FOLDER_COUNT_MAX);
    for (size_t i = 0; i < baseline->guarded.count && i < baseline->configs.count; i++)
        clean_guarded_config(self, baseline->guarded.items[i], baseline->configs.items[i]);
    LIST_EACH (folder, &survey.git_folders) {
        if (!str_list_has(&baseline->guarded, *folder))
            clean_git_folder(self, *folder);
        if (text_equal(*folder, baseline->workspace) && !baseline->is_bare)
            set_aside(self, ARENA_CONCAT(arena, *folder, "/HEAD"));
    }
    LIST_EACH (pointer, &survey.pointers)
        if (!str_list_has(&baseline->pointers, pointer_text(arena, *pointer)) &&
            !str_list_has(&survey.git_folders, destination_of(arena, *pointer)) &&
            !is_empty_file(*pointer) && may_be_planted(self, *pointer))
            set_aside(self, *pointer);
}

void undo_plants(arena_t *arena, const baseline_t *baseline, const bounds_t *bounds,
                 const char *aside, const char *notes, int64_t gone_ms)
{
    undoing_t self = {arena, baseline, bounds, aside, notes, gone_ms};
    undo_closed_folders(arena, bounds);
    for (size_t i = 0; i < baseline->links.count && i < baseline->targets.count; i++)
        restore_link(&self, baseline->links.items[i], baseline->targets.items[i]);
    LIST_EACH (path, &baseline->missing) {
        /* The user's `git sparse-checkout` makes this one. */
        if (text_ends(*path, "/config.worktree") &&
            text_equal(resolve_real(arena, "/", *path, &(err_t){0}), *path))
            clean_config(&self, *path, "");
        else if (lstat(*path, &(struct stat){0}) == 0)
            set_aside(&self, *path);
    }
    undo_repositories(&self);
}
