/* All the set-up that a new session in a folder would meet, by the finders that sessions use. */
#pragma once

#include "store/config/config.h"
#include "store/project/survey.h"

/* Starts a survey that obeys the rules of the config and of the files of settings. */
int inventory_open(arena_t *arena, const home_t *home, const config_t *config, const char *folder,
                   survey_t *survey, err_t *err);

/* Leaves the findings in `survey`, and every grant ready for trust_review. */
int inventory_take(arena_t *arena, const home_t *home, const config_t *config, const char *folder,
                   survey_t *survey, err_t *err);
