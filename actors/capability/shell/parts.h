/* What the files of the shell share. A command has one id, SESSION.CALL, and its claim lasts while
 * the log has it as a call, as a script, or as an entry of the session's `background`. */
#pragma once

#include "actors/capability/lib/job/capability.h"
#include "actors/capability/lib/keepers/keeper.h"
#include "actors/runtime/worker.h"
#include "proto/base/map.h"

#include <string.h>

typedef struct {
    actor_t *actor;
    capability_t *capability;
    keepers_t *keepers;
    keeper_fn *on_change; /* looks at a command again */
    worker_t *worker;
    map_t *reviews;      /* by id */
    map_t *connections;  /* by session */
    map_t *scripts;      /* by session */
    map_t *background;   /* by id */
    str_list_t starting; /* the commands whose rows this batch commits; in the scratch arena */
    map_t *removed;      /* the ids whose rows the next commit is to delete */
    alarm_t removal;
} shell_t;

/* commands.c: the ledger. A command is added before its keeper starts. */
int commands_add(shell_t *self, const char *id, err_t *err);

/* The row goes in the commit that adds the next command, or soon in one of its own. */
void commands_remove(shell_t *self, const char *id);

/* The command's claim, whose progress is saved. If the claim is gone and the command may have
 * begun, a claim that is over, with the saved outcome or else as lost. */
claim_t commands_inspect(shell_t *self, const char *id, bool is_of_this_boot, bool is_task);

/* The first records that the command's output file must outlast its call, since a result or a task
 * refers to it. It gives false on a full disk. The second reads that record. */
bool commands_keep_output(shell_t *self, const char *id);
bool commands_output_is_kept(shell_t *self, const char *id);

/* What is left of a call's wait, which began when this was first asked, in any instance. */
int64_t commands_time_left(shell_t *self, const char *id, int64_t wait_ms);

/* The ids that have a row or a claim. One that has both comes twice. */
str_list_t commands_list(shell_t *self);

/* bash.c: a call of `bash`, up to its result. */
void bash_review(shell_t *self, job_t *job);

/* Starts the command of a job in `starting`, unless the commit of its row has failed. */
void bash_settle(shell_t *self, job_t *job, const err_t *failure);

/* scripts.c: a session's set-up or check, from `script.due` to `script.ended`. The last three do
 * nothing for the id of another command. */
void scripts_reconcile(shell_t *self, const work_t *work);
void scripts_free(void *object);
void scripts_review(shell_t *self, const char *id);
void scripts_settle(shell_t *self, const char *id, const err_t *failure);
bool scripts_has(shell_t *self, const char *id);

/* overwrite.c: the reason to refuse a command that would write a masked key or a repaired byte
 * over the real bytes of a file; or NULL. It blocks. */
const char *overwrite_refusal(const job_t *job, const char *command);

/* background.c: tasks and strays, from their call's result to their own end. */
void background_reconcile(shell_t *self, const work_t *work);
void background_review(shell_t *self, const char *id);
void background_free(void *object);

/* Records that this call will tell the model if the task ends, so that no wake-up is needed. False
 * if the task has ended already, though the log may not say so yet. */
bool background_watch(shell_t *self, const char *id, const char *call);
void background_unwatch(shell_t *self, const char *id, const char *call);

/* review.c: what the sandbox undoes after a command, and tells the model. The first three start a
 * review if one is due, and give false until it is done, when `on_change` is called. For a command
 * outside the sandbox they give true at once. */

/* Whether the remarks for the command's result are ready. */
bool review_is_ready(shell_t *self, const char *id, const claim_t *claim, const char *output);

/* Whether the command has been reviewed since its last process ended. */
bool review_is_final(shell_t *self, const char *id, const claim_t *claim);

/* The same, and if so deletes its baseline. Until then review_delays_discard is true. */
bool review_discard(shell_t *self, const char *id, const claim_t *claim);
bool review_delays_discard(shell_t *self, const char *id);
NEVER_NULL const char *review_with_remarks(shell_t *self, arena_t *arena, const char *id,
                                           const char *text);
void review_free(void *object);

/* connections.c: the hosts that commands in the sandbox ask for, be they calls, tasks, strays or
 * scripts. */
void connections_reconcile(shell_t *self, const work_t *work);
void connections_review(shell_t *self, const char *id);
void connections_free(void *object);

/* Adds a remark on each host that the command has not reached for want of permission. */
NEVER_NULL const char *connections_with_refusals(shell_t *self, arena_t *arena, const char *id,
                                                 const char *text);

/* output.c: what commands have printed. `name` is a call's id, or for a task the task's. */
NEVER_NULL const char *output_path(shell_t *self, const char *session, const char *name);

/* For the user's own command: text that fits a result, as it was printed but for the keys. */
NEVER_NULL const char *output_as_printed(const job_t *job, const char *path, size_t size_max,
                                         bool *is_cut);

typedef struct {
    const char *session;
    const char *call; /* or a script's id */
    const char *path;
    const secrets_t *secrets;
} live_output_t;

/* Sends the end of a command's output to the registry until the arena is destroyed. The first
 * sample is late enough that a short command has none. */
void output_show_live(shell_t *self, arena_t *arena, live_output_t of);

/* Deletes the file, unless it is too long for any result. */
void output_tidy(arena_t *arena, const char *path);

/* The text, and from the start of a line the `lines`, if there are any. */
NEVER_NULL const char *output_with_lines(arena_t *arena, const char *text, const char *lines);

/* The text, and on a line of its own a remark in brackets. */
NEVER_NULL const char *output_with_remark(arena_t *arena, const char *text, const char *remark);

/* Adds the remark that some could not be saved, if that is so. */
NEVER_NULL const char *output_with_losses(arena_t *arena, const char *text, const claim_t *claim);

/* The remarks on a task that has ended are kept beside its output, for task_output. */
void output_save_remarks(shell_t *self, const char *session, const char *task, const char *remarks);
NEVER_NULL const char *output_saved_remarks(shell_t *self, const char *session, const char *task);

/* Strays have no result of their own. If the memory limit has ended them, the first saves a remark,
 * and the second gives it to the session's next call of `bash`. Both may be repeated. */
void output_note_killed_strays(shell_t *self, const char *session, const claim_t *claim);
NEVER_NULL const char *output_take_notes(shell_t *self, const char *session, const char *call);

/* Answers `read_output`. */
void output_on_read(void *state, const envelope_t *in);

/* The session of a command's id; "" if it is no such id. */
static inline const char *shell_session_of(shell_t *self, const char *id)
{
    const char *dot = strrchr(id, '.');
    return arena_copy(self->actor->scratch, id, dot ? (size_t)(dot - id) : 0);
}

static inline const char *shell_id(shell_t *self, const char *session, const char *call)
{
    return arena_printf(self->actor->scratch, "%s.%s", session, call);
}
