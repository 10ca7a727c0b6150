/* One scan of the instructions, skills, settings and so on that a folder and its user have. Each
 * X_find function returns what loads, and records here every file that it has met. Everything
 * blocks on the file system, and may run on any thread. */
#pragma once

#include "proto/policy/policy.h"
#include "store/home/home.h"

typedef enum {
    FOUND_INSTRUCTIONS,
    FOUND_SKILL,
    FOUND_COMMAND,
    FOUND_SUBAGENT,
    FOUND_SERVER,
    FOUND_HOOK,
    FOUND_RULE,
} finding_kind_t;

typedef enum { STANDING_LOADED, STANDING_UNTRUSTED, STANDING_SKIPPED } standing_t;

/* A row of `troupe context`. */
typedef struct {
    finding_kind_t kind;
    const char *name;
    const char *path;
    standing_t standing;
    const char *reason; /* unless it is loaded */
} finding_t;

/* Whose a file is. The config's folder needs no trust, and other agents' folders need `--user`. */
typedef enum { SCOPE_PROJECT, SCOPE_USER, SCOPE_CONFIG } scope_t;

typedef struct {
    const char *path; /* as it was found, absolute */
    scope_t scope;
} source_t;

typedef LIST_OF(source_t) source_list_t;

typedef struct {
    arena_t *arena;
    const home_t *home;
    policy_t policy; /* the folders, the user's environment, and the rules on what may be read */
    int64_t context; /* the model's, in tokens; 0 if it is unknown */
    LIST_OF(finding_t) findings;
    struct trust *trust;             /* read when it is first needed */
    struct link_filter *link_filter; /* made when the first link is met */
} survey_t;

/* A survey for a prompt with these settings and this environment of the user's, which it borrows.
 */
survey_t survey_of_session(arena_t *arena, const home_t *home, const session_t *session,
                           const settings_t *settings, const str_list_t *env);

/* The same for a session that has yet to start in `folder`, a real path. `top` is that of its
 * checkout, or NULL. */
survey_t survey_of_folder(arena_t *arena, const home_t *home, const char *folder, const char *top,
                          const settings_t *settings, const str_list_t *env);

void survey_record(survey_t *self, finding_t finding);

/* A path that cannot be resolved, such as a loop of links, is returned as it is. */
const char *survey_real_path(arena_t *arena, const char *path);

/* Whether a real path is the project's own. A repository that holds the user's home, as one for
 * dotfiles does, also holds all that is private, so there only the workspace counts. */
bool survey_owns(const survey_t *self, const char *real);

/* The files or folders that exist under these relative names, each real path once, in order of
 * precedence: `in_project` from the workspace up to its top, then `in_home` in the user's home.
 * Both end with NULL, or are NULL. What is both the project's and the user's counts as the user's.
 */
source_list_t survey_locate(survey_t *self, const char *const *in_project,
                            const char *const *in_home);

/* The files below a folder whose names match the pattern, in order. Past its bounds of depth and
 * count, it records what it has left out, as it does a project's link to a folder outside it.
 * A pattern with no wildcard names a marker file, as SKILL.md is. A folder that has one may be
 * outside the project, and is not searched further. */
source_list_t survey_files(survey_t *self, finding_kind_t kind, source_t folder,
                           const char *pattern);

/* Where a path leads. It fails unless `read` would give that to the model unasked in mode `auto`,
 * and always for a file that usually holds secrets. */
int survey_follow(survey_t *self, const char *path, place_t *place, err_t *err);

/* A regular file's text, as UTF-8 with no BOM or CR. It fails past `size_max`, and for a project's
 * link to what the model may not have. An error is a finding's reason, and does not name the file.
 */
int survey_read(survey_t *self, source_t file, size_t size_max, const char **text, err_t *err);

/* The same, but of a longer file it gives the start, and sets `is_cut`. */
int survey_read_start(survey_t *self, source_t file, size_t size_max, const char **text,
                      bool *is_cut, err_t *err);
