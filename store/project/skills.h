/* Skills: folders with a SKILL.md, which the model or the user loads by name. */
#pragma once

#include "store/project/front_matter.h"
#include "store/project/survey.h"

typedef struct {
    const char *name;
    const char *description;
    source_t source; /* its SKILL.md */
    page_t page;
    bool for_model;
    bool for_user;
} skill_t;

typedef LIST_OF(skill_t) skill_list_t;

skill_list_t skills_find(survey_t *survey);

/* What the model is told of them, within a bound; NULL if it has none. */
const char *skills_overview(survey_t *survey, const skill_list_t *skills);
