/* The handlers that have no state and no header of their own, by file. */
#pragma once

#include "actors/registry/db/context.h"

/* prompts.c */
receive_fn on_prompt, on_enlist;

/* For a prompt whose repeats are known by its `key`. It answers or refuses the request. */
void prompts_accept(registry_t *self, const envelope_t *in, const prompt_msg_t *prompt);

int prompts_check_settings(arena_t *arena, const settings_t *settings, err_t *err);

/* A client's settings as they are logged: the sandbox is on unless they say otherwise. */
settings_t prompts_with_defaults(settings_t settings);

/* hosted.c */
receive_fn on_relay;

/* Refuses the request if the session, as `setup` would leave it, or the prompt, unless that is
 * NULL, has something that cannot be enforced on its agent. */
bool hosted_allows(registry_t *self, const envelope_t *in, const session_t *session,
                   const setup_t *setup, const prompt_msg_t *prompt);

/* control.c */
receive_fn on_stop, on_kill_task, on_pause, on_unpause;

/* follow.c */
receive_fn on_follow_request;

/* answers.c */
receive_fn on_answer, on_list_granted;

/* reports.c */
receive_fn on_lease_request, on_step, on_report, on_revoke, on_expire;

/* copy.c */
receive_fn on_fork, on_import, on_abandon;

/* deletion.c */
receive_fn on_delete_session;

/* rename.c */
receive_fn on_rename;

/* queries.c */
receive_fn on_find, on_list_turns, on_list_tasks, on_find_points;

/* listing.c */
receive_fn on_list_sessions;

/* tail.c */
receive_fn on_find_tail;

/* search.c */
receive_fn on_search;

/* startup.c */

/* Call it last as the registry starts. It fails if a move or an adoption cannot be saved. */
int startup_log(registry_t *self, err_t *err);
