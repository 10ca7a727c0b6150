/* What must be true of a session. It is judged from outside: by what `troupe log` prints, and by
 * the traces that its commands, hooks, server and agent have left. */
#pragma once

#include "tests/soak/story.h"

/* Reads the log again, which must only have grown. */
void audit_read_log(story_t *story);

event_list_t events_of(const event_list_t *events, const char *type);

/* For a session at rest after a prompt. Adds the prompt's files to the story's, and returns
 * whether its job has completed. */
bool audit_prompt(story_t *story, const prompt_t *prompt);

/* For a session at rest: all that began has ended, once. */
void audit_log(const story_t *story);

/* The folder has these of the story's files, each written once, and no others. */
void audit_folder(const story_t *story, const char *folder, const str_list_t *files);

/* The repository's branch has these of the story's files, and no others. */
void audit_branch(const story_t *story, const str_list_t *files);

/* The folder in which a session works. */
const char *audit_folder_of(const char *session);
