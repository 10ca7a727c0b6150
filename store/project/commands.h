/* Slash commands: Markdown files whose text stands for /NAME in a prompt. */
#pragma once

#include "store/project/skills.h"
#include "store/project/template.h"

typedef struct {
    const char *name;        /* a file in a subfolder is FOLDER:NAME */
    const char *alias;       /* a skill's field `name`, or NULL */
    const char *description; /* one line, which may be empty */
    const char *hint;        /* what its arguments are, or NULL */
    source_t source;
    template_t template;
    str_list_t ignored; /* the fields of its front matter that would change how it is run */
    bool is_skill;
    bool may_run; /* the user trusts its !`…` */
} slash_command_t;

typedef LIST_OF(slash_command_t) slash_command_list_t;

/* All that the user can call: those of `skills` that are for the user, which win a clash, then the
 * project's commands, then the user's. The !`…` of each, skills too, go through trust_admits. */
slash_command_list_t slash_commands_find(survey_t *survey, const skill_list_t *skills);

/* The one that a name stands for, or NULL. FOLDER/NAME will do for FOLDER:NAME, and so will NAME if
 * only one ends so or has that alias. */
const slash_command_t *slash_commands_pick(arena_t *arena, const slash_command_list_t *all,
                                           const char *name);
