/* The registry's rows. N is a number in store_key's form, and # is a hash. A flag is a row that
 * says something only by being there. A commit takes longer for each part of the tree that it
 * changes, so rows that change together sort together: loose/ comes just after the log's end, and a
 * session's state just after its events.
 *
 * The log, and what follows from it:
 *
 *   log/N               the event with seq N
 *   of/SESSION/N        a flag: the session has the event N
 *   of/SESSION:         its state, and the keys that catalog_index_keys gives
 *   session/SESSION     a flag: the session has a state
 *   recent/N            the session that became the latest to change at N
 *   loose/ROLE/N        the session whose work for that role last changed at N, and is not over
 *   done/ROLE/N         the same, where the work is over
 *   review/N            the session that last changed at N, and waits for review
 *   failed/N            the same, where it is in the group `failed`
 *   name/#              the session of that name
 *   folder/#/N          the session that became the latest in that folder at N
 *   child/SESSION/ID    the session's subagent ID
 *   turn/SESSION/N      how turn N stands or ended
 *   task/SESSION/N      the same for a task
 *   request/SESSION/ID  the seqs at which a request, a rewind or a merge began and ended
 *   point/SESSION/N     the restore points of turn N/2, or for an odd N of a rewind after it
 *   recap/SESSION/N     where a transcript can start, since turn N made a summary
 *   large/SESSION/#     a flag: the user has been told that points leave out that file
 *   writer/#/SESSION    the session has a turn that may write in that checkout
 *
 * What the log does not say:
 *
 *   key/#               the idempotency record of the prompt, fork or import with that key
 *   made/#              the session that was made, empty, with that key
 *   owns/SESSION/KEY    a flag: the row KEY goes when the session does
 *   copy/SESSION        a fork or an import that is not whole, and so has no session/ row
 *   gone/SESSION        a flag: it has been deleted or given up, and its rows are to be purged
 *   head                the last seq that had been given at the latest purge
 *   secret/SESSION/N    the vault's file for an open turn, or for a holder in vault_refs.h
 *   list/FILE           how many sessions have that file of the vault as their MCP servers
 *   granted/#           the `always` rules of a repository or folder
 *   bookmark/SESSION/   where `agents` stands with its hosted agent
 *   home                where the worktrees were at the last start, and the last adoption
 *   reviews             a flag: review/ and failed/ have the sessions from before those tables
 *   plugins             where each plugin starts
 *   unenlisted          the last seq before a host start whose plugins are not known yet */
#pragma once

#include "actors/registry/db/context.h"

enum { SESSION_ID_SIZE = 12 };

#define PREFIX_LOG "log/"
#define PREFIX_SESSION "session/"
#define PREFIX_RECENT "recent/"
#define PREFIX_REVIEW "review/"
#define PREFIX_FAILED "failed/"
#define PREFIX_COPY "copy/"
#define PREFIX_GONE "gone/"
#define KEY_HEAD "head"

/* The tables whose keys go on with a role, a session or a hash. */
#define TABLE_OPEN_WORK "loose"
#define TABLE_DONE_WORK "done"
#define TABLE_NAME "name"
#define TABLE_EVENTS "of"
#define TABLE_CHILD "child"
#define TABLE_TURN "turn"
#define TABLE_TASK "task"
#define TABLE_REQUEST "request"
#define TABLE_POINT "point"
#define TABLE_RECAP "recap"
#define TABLE_LARGE "large"
#define TABLE_OWNS "owns"
#define TABLE_SECRET "secret"
#define TABLE_BOOKMARK "bookmark"

#define SESSION_DELETED "session %s has been deleted"
#define SETTINGS_DAMAGED "this turn's settings are damaged; send its prompt again"

/* Brings an older store up to date as far as that cannot wait, and commits. */
int catalog_upgrade(registry_t *self, err_t *err);

int64_t catalog_last_seq(registry_t *self);

/* Sorts an array by the seq that each item has at this offset, the earliest first. */
void catalog_sort(void *items, size_t count, size_t size, size_t seq_offset);

/* TABLE/NAME/, TABLE/NAME/N and TABLE/# */
NEVER_NULL char *catalog_prefix(registry_t *self, const char *table, const char *name);
NEVER_NULL char *catalog_numbered(registry_t *self, const char *table, const char *name,
                                  int64_t number);
NEVER_NULL char *catalog_hashed(registry_t *self, const char *table, const char *text);

/* folder/#/ */
NEVER_NULL const char *catalog_folder_prefix(registry_t *self, const char *cwd);

void catalog_put_flag(registry_t *self, const char *key);

/* A row that holds one string. NULL if it is missing or damaged. */
const char *catalog_text(registry_t *self, const char *key);

/* The id of the session with this name, or NULL. */
const char *catalog_named(registry_t *self, const char *name);

/* Whether any session has work for the role with this name. */
bool catalog_has_open_work(registry_t *self, const char *role);

/* The session that a row names, in an index whose keys end in a seq. If the row is damaged, the
 * event with that seq tells. NULL if that is damaged too. */
const char *catalog_indexed_session(registry_t *self, const char *key);

/* An event that cannot be read comes as one of type `damaged`. */
event_t catalog_event(registry_t *self, int64_t seq, const char *session);

/* Steps back through a session's events, from the last if `event` is zeroed. False at the start. */
bool catalog_event_before(registry_t *self, const char *session, event_t *event);

/* Reads the `settings` event with this seq. False if it is damaged. */
__attribute__((warn_unused_result)) bool catalog_settings(registry_t *self, int64_t seq,
                                                          settings_t *settings);

/* A damaged row is folded again from the log, and counts as damaged only if that fails too. */
row_t catalog_session(registry_t *self, const char *id, session_t *session);

/* As catalog_session, but refuses the request unless the session is found. A deleted session is
 * found only by the actors that have work in it to finish. */
bool catalog_need_session(registry_t *self, const envelope_t *in, const char *id,
                          session_t *session);
NEVER_NULL char *catalog_damage(registry_t *self, const char *id);

/* The id that a user means by an id, a prefix or a name. If the prefix is ambiguous, refuses the
 * request and gives NULL. */
const char *catalog_resolve(registry_t *self, const envelope_t *in, const char *given);

/* The session that was last prompted in this folder, or NULL. */
const char *catalog_latest(registry_t *self, const char *cwd);

/* The keys of a session's rows in loose/, done/, review/, failed/ and folder/. */
str_list_t catalog_index_keys(registry_t *self, const char *id);

/* Deletes the session's state, so that it can no longer be found. */
void catalog_delete_entry(registry_t *self, const char *id);

/* Whether the session is deleted or abandoned, and still has rows to purge. */
bool catalog_is_gone(registry_t *self, const char *id);

/* Adds a row to those that are purged with the session, or takes it out of them. */
void catalog_own(registry_t *self, const char *session, const char *key);
void catalog_disown(registry_t *self, const char *session, const char *key);

/* Writes a row that names the session, and is purged with it; and deletes one. */
void catalog_put_owned(registry_t *self, const char *key, const char *session);
void catalog_delete_owned(registry_t *self, const char *key, const char *session);

/* For events that have just been appended: writes the state that they lead to, and the rows by
 * which the session is found. `roles` has a bit for each role whose work has changed. */
void catalog_save_session(registry_t *self, const event_list_t *events, const session_t *session,
                          int64_t earlier_revision, unsigned roles);

/* The `always` rules of a repository or folder. Damaged ones read as none. */
str_list_t catalog_granted(registry_t *self, const char *root);
bool catalog_granted_is_damaged(registry_t *self, const char *root);
void catalog_put_granted(registry_t *self, const char *root, const str_list_t *rules);

/* A damaged bookmark reads as none, and its hosted agent is then ended as an orphan. */
bookmark_t catalog_bookmark(registry_t *self, const char *session);
void catalog_put_bookmark(registry_t *self, const char *session, const bookmark_t *mark);

/* Whether a session above this subagent has a limit on cost. */
bool catalog_is_cost_limited_above(registry_t *self, session_t session);
