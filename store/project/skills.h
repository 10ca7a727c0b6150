/* Skills: folders with a SKILL.md, which the model or the user loads by name. */
#pragma once

#include "store/project/front_matter.h"
#include "store/project/survey.h"

typedef struct {
    const char *name; /* its folder's */
    const char *description;
    source_t source; /* its SKILL.md */
    page_t page;
    bool for_model;
    bool for_user;
} skill_t;

typedef LIST_OF(skill_t) skill_list_t;

skill_list_t skills_find(survey_t *survey);

/* The one that a model means, or NULL. It may give the front matter's `name`, /NAME or PLUGIN:NAME.
 */
const skill_t *skills_pick(arena_t *arena, const skill_list_t *skills, const char *name);

/* A line for each that is for the model, in `size_max` bytes, and then a count of any that are left
 * out. NULL if there are none. */
const char *skills_list(arena_t *arena, const skill_list_t *skills, size_t size_max);

/* What the model is told of them, within a bound; NULL if it has none. */
const char *skills_overview(survey_t *survey, const skill_list_t *skills);
