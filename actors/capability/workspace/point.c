#include "actors/capability/workspace/point.h"

#include "proto/base/file.h"
#include "proto/base/text.h"

#include <stdlib.h>
#include <string.h>

static void release_map(void *object)
{
    map_destroy(&(map_t *){object}, NULL);
}

static const char *path_of(const char *entry)
{
    return strchrnul(entry, ' ') + (strchr(entry, ' ') != NULL);
}

/* The permissions that git would give this file. */
static mode_t usual_mode(const struct stat *status)
{
    return status->st_mode & S_IXUSR ? 0755 : 0644;
}

int point_adopt(point_t *self, const git_t *git, const char *point)
{
    *self = (point_t){.git = *git, .modes = arena_adopt(git->arena, map_new(), release_map)};
    str_list_t entries = {0};
    if (point && GIT_NAMES(git, &entries, "cat-file", "blob",
                           arena_printf(git->arena, "%s:modes", point)) != 0)
        return err_wrap(git->err, "a restore point is no longer in the repository");
    LIST_EACH (entry, &entries)
        map_put(self->modes, path_of(*entry), (void *)*entry);
    return 0;
}

int point_open(point_t *self, const git_t *git, const char *index, const char *point)
{
    git_t own = git_with(git, "GIT_INDEX_FILE", index);
    return point_adopt(self, &own, point) == 0 && GIT(&own, "read-tree", point_files(git, point))
               ? 0
               : -1;
}

bool point_look(point_t *self, const char *path, struct stat *status)
{
    arena_t *arena = self->git.arena;
    const char *full = git_path(&self->git, path);
    if (lstat(full, status) != 0 || !(S_ISREG(status->st_mode) || S_ISLNK(status->st_mode)))
        return false;
    const char *folder = file_parent(arena, full);
    if (!text_equal(folder, self->real_folder) &&
        !text_equal(folder, file_real_folder(arena, folder, &(err_t){0})))
        return false;
    self->real_folder = folder;
    return true;
}

static int update_index(const point_t *self, const str_list_t *paths, const char *how)
{
    git_t git = git_fed(&self->git, git_pack(self->git.arena, paths));
    return !paths->count || GIT(&git, "update-index", how, "--remove", "--replace", "-z", "--stdin")
               ? 0
               : -1;
}

int point_drop(point_t *self, const str_list_t *paths)
{
    LIST_EACH (path, paths)
        map_remove(self->modes, *path);
    return update_index(self, paths, "--force-remove");
}

int point_record(point_t *self, const str_list_t *paths)
{
    arena_t *arena = self->git.arena;
    str_list_t present = {0};
    str_list_t absent = {0};
    LIST_EACH (path, paths) {
        struct stat status;
        if (!point_look(self, *path, &status)) {
            *LIST_PUSH(arena, &absent) = *path;
            continue;
        }
        *LIST_PUSH(arena, &present) = *path;
        mode_t mode = status.st_mode & ALLPERMS;
        map_remove(self->modes, *path);
        if (S_ISREG(status.st_mode) && mode != usual_mode(&status))
            map_put(self->modes, *path, arena_printf(arena, "%o %s", mode, *path));
    }
    return point_drop(self, &absent) == 0 ? update_index(self, &present, "--add") : -1;
}

const char *point_close(point_t *self)
{
    arena_t *arena = self->git.arena;
    str_list_t entries = {.items = (str_t *)map_objects(self->modes, arena),
                          .count = map_count(self->modes)};
    str_list_sort(&entries);
    git_t git = git_fed(&self->git, git_pack(arena, &entries));
    const char *modes = GIT(&git, "hash-object", "-w", "--stdin");
    const char *files = modes ? GIT(&self->git, "write-tree") : NULL;
    if (!files)
        return NULL;
    const char *listing =
        arena_printf(arena, "040000 tree %s\tfiles\n100644 blob %s\tmodes\n", files, modes);
    git.input = (bytes_t){listing, strlen(listing)};
    return GIT(&git, "mktree");
}

static int set_mode(point_t *self, const char *path)
{
    struct stat status;
    if (!point_look(self, path, &status) || !S_ISREG(status.st_mode))
        return 0;
    const char *entry = map_get(self->modes, path);
    mode_t mode = entry ? (mode_t)strtoul(entry, NULL, 8) : usual_mode(&status);
    return mode == (status.st_mode & ALLPERMS) || chmod(git_path(&self->git, path), mode) == 0
               ? 0
               : err_errno(self->git.err, "cannot set the permissions of %s", path);
}

/* For the entries of `one` that `other` lacks. */
static int set_modes_of(point_t *self, map_t *one, map_t *other)
{
    MAP_EACH (char, entry, one, self->git.arena)
        if (!text_equal(entry, map_get(other, path_of(entry))) &&
            set_mode(self, path_of(entry)) != 0)
            return -1;
    return 0;
}

int point_set_modes(point_t *self, const point_t *earlier, const str_list_t *written)
{
    LIST_EACH (path, written)
        if (set_mode(self, *path) != 0)
            return -1;
    return set_modes_of(self, self->modes, earlier->modes) == 0
               ? set_modes_of(self, earlier->modes, self->modes)
               : -1;
}

const char *point_files(const git_t *git, const char *point)
{
    return arena_printf(git->arena, "%s:files", point);
}

int point_changes(const git_t *git, const char *from, const char *to, const char *filter,
                  str_list_t *paths)
{
    return GIT_NAMES(git, paths, "diff-tree", "-r", "-z", "--name-only",
                     arena_printf(git->arena, "--diff-filter=%s", filter), point_files(git, from),
                     point_files(git, to));
}

str_list_t paths_less(arena_t *arena, const str_list_t *paths, const str_list_t *unwanted)
{
    map_t *set = map_new();
    LIST_EACH (path, unwanted)
        map_put(set, *path, set);
    str_list_t rest = {0};
    LIST_EACH (path, paths)
        if (!map_get(set, *path))
            *LIST_PUSH(arena, &rest) = *path;
    map_destroy(&set, NULL);
    return rest;
}

bool paths_is_rules(const char *path)
{
    return text_equal(basename(path), ".gitignore");
}
