#include "actors/capability/workspace/points/point.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/nofollow.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { RECORDING_COUNT_MAX = 20 };

static const char *path_of(const char *entry)
{
    return strchrnul(entry, ' ') + (strchr(entry, ' ') != NULL);
}

/* The permissions that git would give a file of this mode. */
static mode_t usual_mode(mode_t mode)
{
    return mode & S_IXUSR ? 0755 : 0644;
}

/* Reads one answer of `cat-file --batch` into the map. False if the blob is missing. */
static bool take_blob(arena_t *arena, const char **answer, map_t *entries)
{
    const char *line_end = strchrnul(*answer, '\n');
    const char *type = memmem(*answer, (size_t)(line_end - *answer), " blob ", strlen(" blob "));
    *answer = line_end + (*line_end != '\0');
    if (!type)
        return false;
    bytes_t blob = {*answer, strtoul(type + strlen(" blob "), NULL, 10)};
    *answer += blob.size + 1;
    str_list_t list = {0};
    git_unpack(arena, blob, '\0', &list);
    LIST_EACH (entry, &list)
        map_put(entries, path_of(*entry), (void *)*entry);
    return true;
}

int point_adopt(point_t *self, const git_t *git, const char *point)
{
    arena_t *arena = git->arena;
    *self = (point_t){*git, point, paths_set(arena, NULL), .omitted = paths_set(arena, NULL)};
    if (!point)
        return 0;
    const char *names = arena_printf(arena, "%s:modes\n%s:omitted\n", point, point);
    git_t fed = git_fed_text(git, names);
    captured_t result;
    if (git_run(&fed, GIT_ARGS("cat-file", "--batch"), SIZE_MAX, &result) != 0)
        return -1;
    if (result.exit)
        return git_failed(git, "cat-file", &result);
    const char *answer = result.output.data;
    if (!take_blob(arena, &answer, self->modes))
        return err_set(git->err, "the restore point %s is no longer there", point);
    self->lacks_omitted = !take_blob(arena, &answer, self->omitted);
    return 0;
}

int point_open(point_t *self, const git_t *git, const char *index, const char *point)
{
    git_t own = git_with(git, "GIT_INDEX_FILE", index);
    if (point_adopt(self, &own, point) != 0)
        return -1;
    return !point || GIT(&own, "read-tree", point_files(git, point)) ? 0 : -1;
}

/* Reading. */

/* Makes a version from a mode and an id as git prints them. */
static version_t version_of(const point_t *self, const char *path, const char *git_mode,
                            const char *blob)
{
    mode_t mode = (mode_t)strtoul(git_mode, NULL, 8);
    const char *entry = map_get(self->modes, path);
    if (entry && S_ISREG(mode))
        mode = S_IFREG | (mode_t)strtoul(entry, NULL, 8);
    return (version_t){mode ? blob : NULL, mode};
}

map_t *point_versions(const point_t *self)
{
    enum { MODE, TYPE, BLOB };
    const git_t *git = &self->git;
    str_list_t entries = {0};
    if (GIT_NAMES(git, &entries, "ls-tree", "-r", "-z", point_files(git, self->id)) != 0)
        return NULL;
    map_t *versions = paths_set(git->arena, NULL);
    LIST_EACH (entry, &entries) {
        const char *tab = strchr(*entry, '\t');
        str_list_t words = {0};
        git_unpack(git->arena, (bytes_t){*entry, (size_t)(tab - *entry)}, ' ', &words);
        version_t *version = arena_alloc(git->arena, sizeof *version);
        *version = version_of(self, tab + 1, words.items[MODE], words.items[BLOB]);
        map_put(versions, tab + 1, version);
    }
    return versions;
}

/* Appends, once each, the paths whose entries differ between two maps. */
static void compare_entries(arena_t *arena, map_t *one, map_t *other, str_list_t *paths)
{
    MAP_EACH (char, entry, one, arena)
        if (!text_equal(entry, map_get(other, path_of(entry))))
            *LIST_PUSH(arena, paths) = path_of(entry);
    MAP_EACH (char, entry, other, arena)
        if (!map_get(one, path_of(entry)))
            *LIST_PUSH(arena, paths) = path_of(entry);
}

/* Appends the files whose permissions alone differ, which git does not see. */
static int compare_modes(const point_t *from, const point_t *to, const str_list_t *seen,
                         delta_list_t *deltas)
{
    arena_t *arena = from->git.arena;
    str_list_t paths = {0};
    compare_entries(arena, from->modes, to->modes, &paths);
    paths = paths_less(arena, &paths, seen);
    map_t *versions = paths.count ? point_versions(to) : NULL;
    if (paths.count && !versions)
        return -1;
    LIST_EACH (path, &paths) {
        const version_t *after = map_get(versions, *path);
        if (!after)
            continue;
        const char *git_mode = after->mode & S_IXUSR ? "100755" : "100644";
        *LIST_PUSH(arena, deltas) =
            (delta_t){*path, version_of(from, *path, git_mode, after->blob), *after};
    }
    return 0;
}

int point_compare(const point_t *from, const point_t *to, delta_list_t *deltas)
{
    enum { OLD_MODE, NEW_MODE, OLD_BLOB, NEW_BLOB };
    const git_t *git = &from->git;
    str_list_t lines = {0}; /* for each file, a colon and those words; and then its path */
    if (GIT_NAMES(git, &lines, "diff-tree", "-r", "-z", "--no-renames", point_files(git, from->id),
                  point_files(git, to->id)) != 0)
        return -1;
    str_list_t paths = {0};
    for (size_t i = 0; i + 1 < lines.count; i += 2) {
        const char *path = *LIST_PUSH(git->arena, &paths) = lines.items[i + 1];
        str_list_t words = {0};
        git_unpack(git->arena, (bytes_t){lines.items[i] + 1, strlen(lines.items[i] + 1)}, ' ',
                   &words);
        *LIST_PUSH(git->arena, deltas) = (delta_t){
            path,
            version_of(from, path, words.items[OLD_MODE], words.items[OLD_BLOB]),
            version_of(to, path, words.items[NEW_MODE], words.items[NEW_BLOB]),
        };
    }
    return compare_modes(from, to, &paths, deltas);
}

bool point_omits(const point_t *self, const char *path)
{
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++)
        if (map_get(self->omitted, arena_copy(self->git.arena, path, (size_t)(slash - path) + 1)))
            return true;
    return map_get(self->omitted, path);
}

static bool has_fingerprint(const point_t *self, const char *path)
{
    const char *entry = map_get(self->omitted, path);
    return entry && !text_starts(entry, POINT_IGNORED);
}

void point_compare_omitted(const point_t *from, const point_t *to, str_list_t *paths)
{
    arena_t *arena = from->git.arena;
    str_list_t differing = {0};
    if (!from->lacks_omitted && !to->lacks_omitted)
        compare_entries(arena, from->omitted, to->omitted, &differing);
    LIST_EACH (path, &differing)
        if (has_fingerprint(from, *path) || has_fingerprint(to, *path))
            *LIST_PUSH(arena, paths) = *path;
}

bool point_stat(point_t *self, const char *path, struct stat *status)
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

/* Writing. */

void point_note_mode(point_t *self, const char *path, mode_t mode)
{
    map_remove(self->modes, path);
    if (S_ISREG(mode) && (mode & ALLPERMS) != usual_mode(mode))
        map_put(self->modes, path, arena_printf(self->git.arena, "%o %s", mode & ALLPERMS, path));
}

static int update_index(const point_t *self, const str_list_t *paths, const char *how)
{
    git_t git = git_fed_names(&self->git, paths);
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

static int record(point_t *self, const str_list_t *paths, str_list_t *present)
{
    arena_t *arena = self->git.arena;
    str_list_t absent = {0};
    LIST_EACH (path, paths) {
        struct stat status;
        if (!point_stat(self, *path, &status)) {
            *LIST_PUSH(arena, &absent) = *path;
            continue;
        }
        *LIST_PUSH(arena, present) = *path;
        point_note_mode(self, *path, status.st_mode);
    }
    return point_drop(self, &absent) == 0 ? update_index(self, present, "--add") : -1;
}

/* The paths that may have led to another file at some moment since that time. */
static str_list_t unsettled(const git_t *git, const str_list_t *paths, struct timespec since)
{
    str_list_t left = {0};
    int folder = open(git->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    LIST_EACH (path, paths)
        if (!nofollow_is_settled(folder, *path, since))
            *LIST_PUSH(git->arena, &left) = *path;
    file_close(&folder);
    return left;
}

/* A task may swap a file for a link to a hidden one just as git opens it. So a file that was
 * replaced meanwhile is dropped, and recorded again. */
int point_record(point_t *self, const str_list_t *paths)
{
    str_list_t due = *paths;
    for (int count = 0; count < RECORDING_COUNT_MAX; count++) {
        str_list_t present = {0};
        struct timespec since = nofollow_now(count > 0);
        self->real_folder = NULL;
        if (record(self, &due, &present) != 0)
            return -1;
        if (!self->git.untrusted.count || !(due = unsettled(&self->git, &present, since)).count)
            return 0;
        if (point_drop(self, &due) != 0)
            return -1;
    }
    return err_set(self->git.err,
                   "%s keeps being replaced; end the task that does so, or have git ignore it",
                   *due.items);
}

int point_apply(point_t *self, const delta_list_t *deltas)
{
    arena_t *arena = self->git.arena;
    str_list_t absent = {0};
    str_list_t entries = {0};
    LIST_EACH (delta, deltas) {
        mode_t mode = delta->after.mode;
        point_note_mode(self, delta->path, mode);
        if (delta->after.blob)
            *LIST_PUSH(arena, &entries) = arena_printf(
                arena, "%o %s\t%s", S_ISLNK(mode) ? S_IFLNK : S_IFREG | usual_mode(mode),
                delta->after.blob, delta->path);
        else
            *LIST_PUSH(arena, &absent) = delta->path;
    }
    git_t git = git_fed_names(&self->git, &entries);
    return point_drop(self, &absent) == 0 && GIT(&git, "update-index", "-z", "--index-info") ? 0
                                                                                             : -1;
}

int point_of_deltas(point_t *self, const git_t *git, const char *index, const delta_list_t *deltas,
                    bool before)
{
    delta_list_t chosen = {0};
    LIST_EACH (delta, deltas)
        *LIST_PUSH(git->arena, &chosen) =
            (delta_t){delta->path, .after = before ? delta->before : delta->after};
    return point_open(self, git, index, NULL) == 0 ? point_apply(self, &chosen) : -1;
}

void point_omit(point_t *self, const char *path, const char *fingerprint)
{
    map_put(self->omitted, path, ARENA_CONCAT(self->git.arena, fingerprint, " ", path));
}

bytes_t point_pack(arena_t *arena, map_t *entries)
{
    str_list_t list = {.items = (str_t *)map_objects(entries, arena), .count = map_count(entries)};
    str_list_sort(&list);
    return git_pack(arena, &list);
}

static const char *write_blob(const point_t *self, map_t *entries)
{
    git_t git = git_fed(&self->git, point_pack(self->git.arena, entries));
    return GIT(&git, "hash-object", "-w", "--stdin");
}

const char *point_close(point_t *self)
{
    const char *modes = write_blob(self, self->modes);
    bool are_empty = !map_count(self->modes) && !map_count(self->omitted);
    const char *omitted = modes && !are_empty ? write_blob(self, self->omitted) : modes;
    const char *files = omitted ? GIT(&self->git, "write-tree") : NULL;
    if (!files)
        return NULL;
    const char *listing = arena_printf(
        self->git.arena, "040000 tree %s\tfiles\n100644 blob %s\tmodes\n100644 blob %s\tomitted\n",
        files, modes, omitted);
    git_t git = git_fed_text(&self->git, listing);
    return GIT(&git, "mktree");
}

static int set_mode(point_t *self, const char *path)
{
    struct stat status;
    if (!point_stat(self, path, &status) || !S_ISREG(status.st_mode))
        return 0;
    const char *entry = map_get(self->modes, path);
    mode_t mode = entry ? (mode_t)strtoul(entry, NULL, 8) : usual_mode(status.st_mode);
    return mode == (status.st_mode & ALLPERMS) ||
                   nofollow_chmod(git_path(&self->git, path), mode) == 0
               ? 0
               : err_errno(self->git.err, "cannot set the permissions of %s", path);
}

int point_set_modes(point_t *self, const point_t *earlier, const str_list_t *written)
{
    str_list_t paths = {0};
    compare_entries(self->git.arena, self->modes, earlier->modes, &paths);
    LIST_PUSH_ALL(self->git.arena, &paths, written);
    LIST_EACH (path, &paths)
        if (set_mode(self, *path) != 0)
            return -1;
    return 0;
}

const char *point_files(const git_t *git, const char *point)
{
    return arena_printf(git->arena, "%s:files", point);
}

int point_changes(const git_t *git, const char *from, const char *to, str_list_t *paths)
{
    return GIT_NAMES(git, paths, "diff-tree", "-r", "-z", "--name-only", "--no-renames",
                     point_files(git, from), point_files(git, to));
}
