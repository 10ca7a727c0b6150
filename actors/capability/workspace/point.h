/* A restore point in the making. A point is a git tree of two entries: the tree `files`, and the
 * blob `modes`, which has the permissions that git does not keep, as "600 PATH" and a NUL each. */
#pragma once

#include "actors/capability/workspace/git.h"
#include "proto/base/map.h"

#include <sys/stat.h>

/* It lives as long as its git's arena. */
typedef struct {
    git_t git;
    map_t *modes;            /* the entries of that blob, by path */
    const char *real_folder; /* the last that was found to be reached through no link */
} point_t;

/* Starts from a point, or with NULL from nothing: on an index that holds its files already, or on
 * a new one at this path. */
int point_adopt(point_t *self, const git_t *git, const char *point);
int point_open(point_t *self, const git_t *git, const char *index, const char *point);

/* Whether a file or a link is at this path, and not merely where a link on the way leads. */
bool point_look(point_t *self, const char *path, struct stat *status);

/* Takes these paths as they are on disk, where they may be absent; and leaves them out. */
int point_record(point_t *self, const str_list_t *paths);
int point_drop(point_t *self, const str_list_t *paths);

/* Writes the point, and gives its id or NULL. The draft stays usable. */
const char *point_close(point_t *self);

/* Gives the files on disk the permissions of `self`, where they had those of `earlier` or are among
 * the paths that git has written. */
int point_set_modes(point_t *self, const point_t *earlier, const str_list_t *written);

/* Git's name for the files of a point. */
NEVER_NULL const char *point_files(const git_t *git, const char *point);

/* Appends the paths that differ between two points, of the kinds that this --diff-filter has. */
int point_changes(const git_t *git, const char *from, const char *to, const char *filter,
                  str_list_t *paths);

str_list_t paths_less(arena_t *arena, const str_list_t *paths, const str_list_t *unwanted);

/* Whether this is a .gitignore. */
bool paths_is_rules(const char *path);
