/* A prompt as a client puts it together: text and attachments within their limit, and then all
 * that the config and this process's environment add. */
#pragma once

#include "store/config/config.h"
#include "store/home/home.h"

/* Start from a zeroed one. The caller sets the user's own choices in `prompt`: its key, origin and
 * flags, and its `setup`, in which models have their full names. */
typedef struct {
    prompt_msg_t prompt;
    secrets_t secrets;
    size_t size;          /* of the text and the attachments */
    str_list_t warnings;  /* for the user, once the draft is complete */
    size_t trust_warning; /* which of them is about trust, from 1; or 0 */
} draft_t;

/* Each of these repairs what is not text, and fails past CONTENT_SIZE_MAX. */
int draft_set_text(draft_t *self, arena_t *arena, bytes_t text, err_t *err);
int draft_attach(draft_t *self, arena_t *arena, const char *name, bytes_t content, err_t *err);

/* Attaches the files that the text names as @path. The model can read one that cannot be attached,
 * and a note says so. */
int draft_attach_mentions(draft_t *self, arena_t *arena, const char *folder, str_list_t *notes,
                          err_t *err);

/* Reads a file, or with NULL stdin, but no further than the room that is left. */
int draft_read(const draft_t *self, arena_t *arena, const char *path, bytes_t *content, err_t *err);

/* Completes the draft for a new session in this folder, or for one that exists. */
int draft_for_folder(draft_t *self, arena_t *arena, const config_t *config, const char *folder,
                     err_t *err);
int draft_for_session(draft_t *self, arena_t *arena, const config_t *config,
                      const session_t *session, err_t *err);

/* Adds the text to the draft's one warning about what waits for trust. */
void draft_warn_of_trust(draft_t *self, arena_t *arena, const char *text);

/* Gives a merge the settings and secrets for its check, and for a turn that settles a conflict. */
int draft_merge(draft_t *self, arena_t *arena, const config_t *config, const session_t *session,
                merge_msg_t *merge, err_t *err);

/* Adds the settings and secrets of a prompt to an answer that may become one, as a late answer to a
 * question does. It fails only if the answer needs them. */
int draft_answer(arena_t *arena, const char *config_path, const session_t *session,
                 answer_msg_t *answer, secrets_t *secrets, err_t *err);

/* Gives a fork with a worktree the project's set-up, unless it or its source has one. */
void draft_fork(arena_t *arena, const home_t *home, const config_t *config, const session_t *source,
                fork_msg_t *fork);
