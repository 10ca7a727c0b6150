/* A restore point, read or in the making. A point is a git tree of three entries:
 *
 *   files     a tree
 *   modes     the permissions that git does not keep, as "600 PATH" and a NUL each
 *   omitted   what was there and is not in `files`, as "FINGERPRINT PATH" and a NUL each. A
 *             folder's path ends in a slash. The fingerprint changes with the content, unless it
 *             is POINT_IGNORED. Points of format 1 lack this entry. */
#pragma once

#include "actors/capability/workspace/git/git.h"
#include "actors/capability/workspace/git/paths.h"

#include <sys/stat.h>

#define POINT_IGNORED "-"

/* A point that is open. It lives as long as its git's arena. */
typedef struct {
    git_t git;
    const char *id; /* of the point that it started from */
    map_t *modes;   /* the entries of those two blobs, by path */
    map_t *omitted;
    bool lacks_omitted;
    const char *real_folder; /* the last that was found to be reached through no link */
} point_t;

/* What a point has at a path: a file or a link, or with no `blob` nothing. */
typedef struct {
    const char *blob;
    mode_t mode; /* as in st_mode */
} version_t;

typedef struct {
    const char *path;
    version_t before;
    version_t after;
} delta_t;
typedef LIST_OF(delta_t) delta_list_t;

/* Starts from a point, or with NULL from nothing. The index of `git` holds its files already. */
int point_adopt(point_t *self, const git_t *git, const char *point);

/* As point_adopt, but reads the files into a new index at this path. */
int point_open(point_t *self, const git_t *git, const char *index, const char *point);

/* Reading. */

/* The version_t of each of its files, by path; or NULL. */
map_t *point_versions(const point_t *self);

/* Appends each path whose content or permissions differ. */
int point_compare(const point_t *from, const point_t *to, delta_list_t *deltas);

/* Whether the path, or a folder above it, is omitted. */
bool point_omits(const point_t *self, const char *path);

/* Appends the omitted paths whose content differs, as far as the fingerprints tell. */
void point_compare_omitted(const point_t *from, const point_t *to, str_list_t *paths);

/* Whether a file or a link is on disk at this path, with no link among its folders. */
bool point_stat(point_t *self, const char *path, struct stat *status);

/* Writing. */

/* Takes a file's permissions from its st_mode. */
void point_note_mode(point_t *self, const char *path, mode_t mode);

/* Takes these paths as they are on disk, where they may be absent. */
int point_record(point_t *self, const str_list_t *paths);

/* Takes these paths out of the point. */
int point_drop(point_t *self, const str_list_t *paths);

/* Gives each path the version that it has `after`. */
int point_apply(point_t *self, const delta_list_t *deltas);

/* Starts a point of just these files, in the versions that they have before or after, on a new
 * index at this path. */
int point_of_deltas(point_t *self, const git_t *git, const char *index, const delta_list_t *deltas,
                    bool before);

void point_omit(point_t *self, const char *path, const char *fingerprint);

/* The content of a `modes` or `omitted` blob with these entries. */
bytes_t point_pack(arena_t *arena, map_t *entries);

/* Writes the point, and gives its id or NULL. The draft stays usable. */
const char *point_close(point_t *self);

/* Gives the files on disk the permissions of `self`, where they had those of `earlier` or are among
 * the paths that git has written. */
int point_set_modes(point_t *self, const point_t *earlier, const str_list_t *written);

/* Git's name for the files of a point. */
NEVER_NULL const char *point_files(const git_t *git, const char *point);

/* Appends the paths whose content differs between two points. */
int point_changes(const git_t *git, const char *from, const char *to, str_list_t *paths);
