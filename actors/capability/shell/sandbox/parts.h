/* What the files of the sandbox share: the layout of one command's mounts, and the baseline against
 * which its changes are reviewed. */
#pragma once

#include "actors/capability/shell/sandbox/sandbox.h"
#include "proto/policy/bounds.h"

#define WAY_OUT " If that is needed, call bash again with \"unsandboxed\": true and a \"reason\"."
#define WAY_OUT_OF_SCRIPT                                                                          \
    " If that is needed, the user can widen the config's sandbox, or give --no-sandbox."

typedef enum {
    MOUNT_READ,
    MOUNT_WRITE,
    MOUNT_GUARD,   /* read-only, where it would be writable */
    MOUNT_OVERLAY, /* it shows the real files, and keeps changes apart */
    MOUNT_EMPTY,   /* a folder with nothing but the mounts below it */
    MOUNT_REBUILT, /* the same, in place of a read-only one whose entries are mounted again */
    MOUNT_CLOSED,  /* a folder that cannot be entered */
    MOUNT_BLOCKED, /* a file that cannot be opened */
    MOUNT_SCRATCH, /* a folder that goes with the command */
    MOUNT_LINK,
    MOUNT_DEV,
    MOUNT_PROC,
} mount_kind_t;

typedef struct {
    const char *path;
    mount_kind_t kind;
    const char *source; /* if it is not the path itself */
    str_list_t options; /* of an overlay, up to its path */
} mount_t;
typedef LIST_OF(mount_t) mounts_t;

/* The sandbox of one command, as it is worked out. */
typedef struct {
    arena_t *arena;
    const home_t *home;
    const policy_t *policy;
    bool read_only;
    const char *files; /* a folder for this command alone, which it cannot see */
    bounds_t bounds;
    mounts_t mounts; /* in any order; of two on one path, the later is seen */
    command_spec_t *spec;
} layout_t;

/* How things stood as a command started. It is saved, so that any instance can review the end. */
/* clang-format off */
#define BASELINE_FIELDS(F) \
    F(str,        workspace,    REQUIRED) \
    F(str,        folder,       REQUIRED) /* in which the command starts */ \
    F(str,        tmp,          REQUIRED) \
    F(str,        boot,         REQUIRED) \
    F(str,        home,         OPTIONAL) /* the user's HOME */ \
    F(str,        command,      OPTIONAL) /* the start of its text */ \
    F(flag,       read_only,    OPTIONAL) \
    F(network,    network,      OPTIONAL) \
    F(str_list,   paths,        OPTIONAL) /* the path of each bound */ \
    F(int64_list, accesses,     OPTIONAL) /* the access_t of each of `paths` */ \
    F(str_list,   missing,      OPTIONAL) /* guarded paths that must go on not existing */ \
    F(str_list,   links,        OPTIONAL) /* guarded links, which must not change */ \
    F(str_list,   targets,      OPTIONAL) /* the target of each of `links` */ \
    F(str_list,   guarded,      OPTIONAL) /* the git folders that mounts protect */ \
    F(str_list,   configs,      OPTIONAL) /* the text of the config of each of `guarded` */ \
    F(str_list,   pointers,     OPTIONAL) /* each .git that is no folder, and where it leads */ \
    F(str_list,   settings,     OPTIONAL) /* the project's files of rules and hooks */ \
    F(str_list,   texts,        OPTIONAL) /* the text of each of `settings` */ \
    F(flag,       is_bare,      OPTIONAL) /* the workspace itself is a git folder */ \
    F(int64,      unsure_until, OPTIONAL) /* the time of the survey, if it was cut short */ \
    F(str_list,   remarks,      OPTIONAL) /* for the model, however the command ends */ \
    F(flag,       is_script,    OPTIONAL)
/* clang-format on */
typedef struct {
    BASELINE_FIELDS(AS_MEMBER)
} baseline_t;

enum { NOTES_SIZE_MAX = 1500 };

/* Appends arguments to a command line. */
#define ADD_WORDS(arena, words, ...) add_words(arena, words, (const char *[]){__VA_ARGS__, NULL})

static inline void add_words(arena_t *arena, str_list_t *words, const char *const *more)
{
    while (*more)
        *LIST_PUSH(arena, words) = *more++;
}

/* mounts.c */

/* The first adds the mounts that every sandbox has. The second adds those for the bounds, and must
 * come after caches_add. */
void mounts_add_system(layout_t *self);
void mounts_add_bounds(layout_t *self);

/* Gives bubblewrap's options, and makes the mount points that lie in the session's own folders. */
str_list_t mounts_options(layout_t *self);

/* Mounts a new file of this content, read-only, over one that exists. Gives the file's own path,
 * or NULL. */
const char *mounts_substitute(layout_t *self, const char *path, bytes_t content);

static inline void mounts_add(layout_t *self, mount_kind_t kind, const char *path,
                              const char *source)
{
    *LIST_PUSH(self->arena, &self->mounts) = (mount_t){path, kind, .source = source};
}

/* Sets a variable of the command's, in place of any that it has. */
void layout_set(layout_t *self, const char *name, const char *value);

/* caches.c: adds the mounts and variables that give the session its own view of each cache. */
void caches_add(layout_t *self);

/* matches.c: adds the bounds for what rules cover and, if read-only, for secret files. */
int matches_add(layout_t *self, err_t *err);

/* git_view.c: keeps git working, and truthful, where some of its files are guarded or hidden. Gives
 * a remark for the model, or NULL. */
const char *git_view_add(layout_t *self, const char *command);

/* survey.c: the repositories and secret files in a tree. An unchanged folder costs one stat. */
typedef struct {
    bool wants_secrets; /* the caller sets this; it costs a test of every file's name */
    str_list_t git_folders;
    str_list_t pointers; /* each .git that is no folder */
    str_list_t secrets;  /* the files whose names say that they hold secrets */
    bool is_cut;         /* the farthest folders were past the limit */
} survey_t;

enum { SURVEY_FOLDER_COUNT_MAX = 50000 };

/* Adds to `self`. It keeps out of hidden folders. */
void survey_add(survey_t *self, arena_t *arena, const char *root, const bounds_t *bounds,
                size_t folder_count_max);

/* undo.c */

/* Gives back the owner's right to enter each folder on the way to a bound, since what cannot be
 * found is not masked. True if any had lost it. */
bool undo_closed_folders(arena_t *arena, const bounds_t *bounds);

/* Guards the user's own nested repositories, and notes what must stay as it is. */
void undo_prepare(layout_t *self, baseline_t *baseline);

/* Moves what has been planted into the folder `aside`. A sentence on each is added to the notes
 * there and to the file `notes`. What has changed since `gone_ms` is not the command's. */
void undo_plants(arena_t *arena, const baseline_t *baseline, const bounds_t *bounds,
                 const char *aside, const char *notes, int64_t gone_ms);

/* plants.c: what in a git folder would make git run a program. */
str_list_t plants_in(arena_t *arena, const char *folder, const bounds_t *bounds);

/* Whether a config has a setting that may be harmful and is not in the text `old`. */
bool plants_in_config(arena_t *arena, const char *path, const char *old, const bounds_t *bounds);

/* The config's text with each such setting removed, or put back as `old` has it. NULL if no setting
 * is left. */
const char *plants_removed_from_config(arena_t *arena, const char *path, const char *old,
                                       const bounds_t *bounds);

/* denial.c: why the sandbox has made a command print this, and the way out; or NULL. */
const char *denial_remark(arena_t *arena, const baseline_t *baseline, const bounds_t *bounds,
                          const char *output, bool failed);
