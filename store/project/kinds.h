/* Kinds of subagent: Markdown files in Claude Code's or opencode's format, each with a prompt,
 * tools and a model of its own. A kind can only take rights away, so it needs no trust. */
#pragma once

#include "store/config/config.h"
#include "store/project/survey.h"

typedef struct {
    agent_kind_t kind; /* its `model` is as the file names it */
    const char *description;
} described_kind_t;

typedef LIST_OF(described_kind_t) described_kind_list_t;

/* The project's, and then the user's. The built-in ones are only recorded. */
described_kind_list_t kinds_find(survey_t *survey);

/* For this session's model: the prompt of its own kind if it has one, and the kinds that it may
 * start, within a bound. NULL if there is neither. The survey must be of the folder that
 * kinds_add's was. */
const char *kinds_instructions(survey_t *survey, const session_t *session);

/* Adds the kinds to a prompt's settings and secrets, with those of their models that are at hand.
 */
void kinds_add(survey_t *survey, const config_t *config, settings_t *settings, secrets_t *secrets);
