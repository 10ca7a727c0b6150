/* The JSON files of a project and of the user's other agents: their rules, servers and hooks, and
 * the bounds that they give the sandbox. */
#pragma once

#include "store/config/config.h"
#include "store/project/survey.h"

/* What holds of them, on top of the config. */
typedef struct {
    rules_t rules;
    sandbox_t sandbox;
    server_list_t servers;
    config_hook_list_t hooks; /* with the guards whose trust has lapsed */
    str_list_t warnings;      /* of restrictions that do not hold; each names its file */
} project_settings_t;

/* It also records what the config has, and gives the survey's policy the rules and bounds of both.
 * So it comes before the other finders. */
project_settings_t settings_find(survey_t *survey, const config_t *config);
