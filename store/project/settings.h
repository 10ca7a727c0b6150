/* The JSON files of a project and of the user's other agents: their rules, servers and hooks, and
 * the bounds that they give the sandbox. Restrictions always hold, and the rest only with trust. A
 * mistake costs only the entry that has it, and a restriction is never lost without a warning. */
#pragma once

#include "store/config/config.h"
#include "store/project/survey.h"

typedef struct {
    decision_t effect;
    const char *rule; /* in troupe's spelling */
    const char *path; /* of its file */
} project_rule_t;

typedef struct {
    server_t server;
    const char *path;
} project_server_t;

/* What is in force from those files, on top of the config. */
typedef struct {
    LIST_OF(project_rule_t) rules;
    sandbox_t sandbox;
    LIST_OF(project_server_t) servers; /* each replaces the config's of that name */
    config_hook_list_t hooks;          /* with the guards whose trust has lapsed */
    const char *setup; /* the command for a new worktree, from the session's folder; or NULL */
    bool has_untrusted_setup;
    str_list_t warnings; /* each names its file */
} project_settings_t;

/* Reads the files. It also records what the config has, and adds the rules and bounds to the
 * survey's policy. So it comes before the other finders. */
project_settings_t settings_find(survey_t *survey, const config_t *config);

/* The same for a client that sends no prompt, in this folder of the checkout at `top`. What waits
 * for trust is its last warning. */
project_settings_t settings_of_folder(arena_t *arena, const home_t *home, const config_t *config,
                                      const char *folder, const char *top);

/* NULL if there is none. */
const project_server_t *settings_server_named(const project_settings_t *found, const char *name);

/* Adds the project's settings to those that a prompt has from the config. */
void settings_merge(arena_t *arena, const project_settings_t *found, settings_t *settings,
                    secrets_t *secrets);
