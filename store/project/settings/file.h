/* One file of settings while it is read, and the readers of its keys. Only settings.c and the files
 * of this folder use it. */
#pragma once

#include "store/config/reader.h"
#include "store/project/settings.h"
#include "store/project/trust.h"

typedef enum { FORMAT_TROUPE, FORMAT_CLAUDE, FORMAT_CODEX, FORMAT_MCP } settings_format_t;

typedef struct {
    survey_t *survey;
    arena_t *arena;
    settings_format_t format;
    const char *folder; /* where its paths start: the project, or the user's ~/.claude */
    json_object *root;  /* NULL if it is broken */
    reader_t reader;
    project_settings_t *found; /* what holds already */

    /* What waits for trust. */
    grant_t grant;
    project_settings_t offered;
    LIST_OF(finding_t) pending;
} settings_file_t;

void settings_record(settings_file_t *self, finding_kind_t kind, const char *name,
                     standing_t standing, const char *reason);

/* Records what is skipped for a mistake, and warns of it. */
void settings_complain(settings_file_t *self, finding_kind_t kind, const char *name,
                       const char *reason);

/* Words as a shell would take them. */
NEVER_NULL const char *settings_quoted(arena_t *arena, const char *word);
NEVER_NULL const char *settings_command_line(arena_t *arena, const char *program,
                                             const str_list_t *args);

/* A path from the file's folder as one from the workspace, so that it serves in a worktree too. */
NEVER_NULL const char *settings_from_workspace(const settings_file_t *self, const char *path);

/* A new list, so that neither is changed: `one` may be the config's. */
str_list_t settings_joined(arena_t *arena, const str_list_t *one, const str_list_t *other);

void settings_read_permissions(settings_file_t *self, json_object *permissions);

/* Offers the servers as they are written, but for those that are `disabled` by name. */
void settings_read_servers(settings_file_t *self, json_object *servers, const str_list_t *disabled);

/* Expands an offered server, once it is trusted, and adds it to what holds. */
void settings_take_server(settings_file_t *self, project_server_t offered, const config_t *config);

/* Offers the hooks, or with `are_off` only records them. */
void settings_read_hooks(settings_file_t *self, json_object *value, bool are_off);
NEVER_NULL const char *settings_hook_name(arena_t *arena, const config_hook_t *hook);

/* Adds an offered hook to what holds, once it is trusted, with the digests of its scripts. */
void settings_take_hook(settings_file_t *self, config_hook_t hook);

void settings_read_sandbox(settings_file_t *self, json_object *sandbox);

/* Where both name a network, the narrower holds. */
void settings_add_bounds(arena_t *arena, sandbox_t *sandbox, const sandbox_t *more);
