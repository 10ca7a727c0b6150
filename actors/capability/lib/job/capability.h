/* The job runner that the capabilities share. It watches the log, and makes a job of each call that
 * is due for its role. It has the call judged; reports the denial, the request or the start; runs
 * the tool once the log says that the call has started; and reports the result. */
#pragma once

#include "actors/runtime/actor.h"
#include "proto/base/json.h"
#include "proto/policy/policy.h"

#include <stdatomic.h>

typedef struct capability capability_t;

/* However small the model's context, a result has room for a few lines and a closing note. */
enum { JOB_ROOM_MIN = KIB };

/* One call. It lasts until `drop` has been called and no job_offload is under way. */
typedef struct {
    arena_t *arena; /* the job's own; a worker's while it has the job */
    const home_t *home;
    const char *id; /* SESSION.CALL: safe as a key or a file's name */
    const char *session;
    const char *call;
    const char *name;
    json_object *input; /* as arguments_normalize left it */
    size_t room;        /* bytes for its result: from JOB_ROOM_MIN to RESULT_SIZE_MAX */
    policy_t policy;
    secrets_t secrets;
    confinement_t confinement; /* as the log has it, once the call has started */
    const char *allowed;       /* the summary of the request that a person allowed, or NULL */
    bool typed;                /* by the user, as a shell prompt */
    str_list_t given;          /* the instructions that the model has, for given_includes */
    atomic_bool cancelled;     /* its turn is ending, or it has been dropped */
    void *own;                 /* for the capability's use */
} job_t;

/* What a tool does. A tool of proto/wire/tools.def has these as NAME_tool. */
typedef struct {
    /* Optional, on the loop: fetches into job->own what `judge` needs from the store. */
    void (*before_judge)(void *self, job_t *job);

    /* On a worker thread, so it may block. It is skipped when policy_frees the call. With none, a
     * call is asked in every mode but `auto`, unless a rule decides it. */
    void (*judge)(job_t *job, verdict_t *verdict);

    /* The log says that the call has started, under this capability's ledger. An earlier instance
     * may have begun or finished the effect: that must be found, and never caused again. If the job
     * is already `cancelled`, no effect may begin. It leads to job_finish. Once per job. */
    void (*run)(void *self, job_t *job);

    /* The session's latest state, for a job that has been run and has not finished. Optional. */
    void (*update)(void *self, job_t *job, const session_t *session);

    /* A job that has been run, and has not finished, is now `cancelled`. Optional. */
    void (*cancel)(void *self, job_t *job);

    /* The log has the result of a job that was run, from here or from the registry: what the ledger
     * holds on it can go. Not called when the actor stops. Optional. */
    void (*drop)(void *self, job_t *job);
} tool_ops_t;

#define TOOL(name, ...) extern const tool_ops_t name##_tool;
#include "proto/wire/tools.def"

/* An entry of capability_ops_t.tools. Only a tool's owner links its ops. */
#define TOOL_IF_OF(role, name, owner) (owner) == (role) ? &name##_tool : NULL,

typedef struct {
    role_t role;

    /* An entry for each row of tools.def; and the ops for this role's tools that have no row. */
    const tool_ops_t *const *tools;
    const tool_ops_t *unlisted;

    /* Optional: each state that the watch gives, before its jobs are updated. */
    void (*on_work)(void *self, const work_t *work);

    /* Optional, once: all open work has been given, so anything else in the ledger is an orphan. */
    void (*on_caught_up)(void *self);
} capability_ops_t;

/* `ledger` names the records by which `run` finds an earlier effect. A call that was started under
 * another name ends `unknown` without being run, unless it only reads. */
NEVER_NULL capability_t *capability_new(actor_t *actor, const capability_ops_t *ops, void *self,
                                        const char *ledger);
void capability_destroy(capability_t **self_p);

/* The job with this id, or NULL. */
job_t *capability_job(capability_t *self, const char *id);

/* Logs the result, after `before` unless that is NULL. Both are copied, and `call` and `turn` are
 * filled in. The output is text; past the job's `room` it is clipped, and saved whole. */
void job_finish(job_t *job, const event_t *before, tool_finished_event_t result);
PRINTF_LIKE(3) void job_finish_with(job_t *job, result_t status, const char *format, ...);

/* Calls `work` on a worker thread and then, unless the job has been dropped, `done` on the loop. */
void job_offload(job_t *job, void (*work)(job_t *job), void (*done)(void *self, job_t *job));
