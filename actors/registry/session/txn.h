/* Events for one session, folded as they are added and written all or none. Dropping a change
 * without saving it is how a handler changes its mind. */
#pragma once

#include "actors/registry/registry.h"
#include "proto/session/session.h"

typedef struct {
    registry_t *registry;
    session_t session; /* with the events so far */
    event_list_t events;
    session_t earlier; /* its numbers alone: the lists are shared, and change */
    unsigned roles;    /* a bit for each whose work has changed */
    bool copying;      /* its events are marked as copies, and those that have a time keep it */
} change_t;

/* Starts with the session's draft, if it has one. If the session cannot be changed it refuses the
 * request, and gives false. */
bool change_open(change_t *self, registry_t *registry, const envelope_t *in, const char *id);

/* From a session that has been read; for a new one, from a zeroed state. */
void change_begin(change_t *self, registry_t *registry, const session_t *session);

/* Adds an event, giving it its seq, time and session; or gives the fold's objection. */
const char *change_try(change_t *self, event_t event);

/* The same for an event of the registry's own, to which an objection is a bug. */
void change_add(change_t *self, event_t event);

/* The seq that the next event will get. */
int64_t change_next_seq(const change_t *self);

/* An event of this session, saved or not. */
event_t change_event(const change_t *self, int64_t seq);

/* Adds what the events entail, and writes them. */
void change_save(change_t *self);

/* What events entail: consequences.c. */

void change_conclude(change_t *self);

/* Ends the current turn: at once, or when its started calls have their results, its hosted agent
 * has stopped and its changes to the files have been recorded. */
void change_end_turn(change_t *self, turn_status_t status, reason_t reason, const char *message);

/* Ends it without waiting for the first two: as it was going to end, or else like this. */
void change_close_turn(change_t *self, outcome_t end);

/* The same at an ending turn's deadline. A stopped turn then ends before its changes are recorded.
 */
void change_expire_turn(change_t *self);

/* False if it would change nothing. */
bool change_stop(change_t *self, stop_event_t stop);

void change_finish_call(change_t *self, const char *call, result_t status, const char *output);

/* Lets the executor go, if one holds the turn. */
void change_release(change_t *self, reason_t reason);

/* Opens a request under a new id, and lets the executor go. */
const char *change_open_request(change_t *self, event_t event);

/* Logs the `always` rules of the session's root, if they are not those that it has. One that
 * would allow any script is first dropped, with a notice. */
void change_sync_granted(change_t *self);

/* Queues a prompt under these settings, and with this file of the vault. Gives its turn. A
 * steer joins the running turn instead, if there is one that it can. */
int64_t change_queue(change_t *self, prompt_event_t prompt, const settings_t *settings,
                     const char *secrets);

/* Queues a prompt of the host's own, like the last one that went to the model, unless the user has
 * stopped the session. */
void change_wake(change_t *self, const char *origin, const char *text);

/* prompts.c: a prompt whose repeats are known by `key`. It answers or refuses the request. */
void prompts_accept(registry_t *self, const envelope_t *in, const prompt_msg_t *prompt);
