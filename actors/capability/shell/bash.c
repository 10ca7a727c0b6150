/* Runs a call of `bash`. Each step follows from the current state of the command's claim, so
 * starting a command, adopting one and finding that one has ended are the same code. */
#include "actors/capability/shell/parts.h"
#include "proto/base/clock.h"
#include "proto/session/session.h"
#include "proto/session/tools.h"

#include <math.h>
#include <string.h>

enum {
    /* The kernel takes no argument of 128 KiB. */
    ARGUMENT_SIZE_MAX = 120 * KIB,
    TIMEOUT_MAX_S = 10 * 365 * 24 * 3600,
    /* How often to retry a keeper that dies before it has signed its claim. */
    START_COUNT_MAX = 3,
};

/* Commands have no terminal. An editor that changes nothing makes git take its default message,
 * or give up if there is none. */
static const char *const unattended[] = {
    "EDITOR=true",
    "VISUAL=true",
    "GIT_EDITOR=true",
    "GIT_SEQUENCE_EDITOR=true",
    "PAGER=cat",
    "GIT_PAGER=cat",
    "MANPAGER=cat",
    "GCM_INTERACTIVE=never",
    "GIT_TERMINAL_PROMPT=0",
};

/* For a command that is too long to be an argument. The input ends in a dot, since $(...) drops
 * last newlines. */
static const char read_and_run[] =
    "BASH_EXECUTION_STRING=$(</dev/stdin) BASH_EXECUTION_STRING=${BASH_EXECUTION_STRING%.} && "
    "exec </dev/null && eval -- \"$BASH_EXECUTION_STRING\"";

typedef struct {
    command_spec_t spec;
    const char *task;                                  /* if it is to run in the background */
    enum { ROW_NONE, ROW_WRITTEN, ROW_COMMITTED } row; /* in the ledger */
    int start_count;
    bool finished;
} bash_t;

static int64_t limit_ms(const job_t *job, bool background)
{
    double seconds = json_object_get_double(json_get(job->input, "timeout"));
    if (seconds > 0)
        return (int64_t)ceil(fmin(seconds, TIMEOUT_MAX_S) * SECOND_MS);
    return background || job->typed ? 0 : BASH_TIMEOUT_S * SECOND_MS;
}

static void set_script(command_spec_t *spec, const job_t *job, arena_t *arena)
{
    const char *script = json_str(job->input, "command");
    if (strlen(script) > ARGUMENT_SIZE_MAX) {
        script = ARENA_CONCAT(arena, script, ".");
        spec->input = (bytes_t){script, strlen(script)};
        script = read_and_run;
    }
    /* Without --norc, a bash that finds SSH_CLIENT set would read ~/.bashrc. */
    const char *argv[] = {"bash", "--norc", "-c", "--", script};
    for (size_t i = 0; i < ARRAY_COUNT(argv); i++)
        *LIST_PUSH(arena, &spec->argv) = argv[i];
}

static void set_environment(command_spec_t *spec, const job_t *job, arena_t *arena)
{
    command_spec_default(spec, arena_printf(arena, "PWD=%s", spec->folder), arena);
    for (size_t i = 0; i < ARRAY_COUNT(unattended); i++)
        command_spec_default(spec, unattended[i], arena);
    LIST_EACH (variable, &job->secrets.env)
        command_spec_default(spec, *variable, arena);
}

static void judge(job_t *job, verdict_t *verdict)
{
    const char *command = json_str(job->input, "command");
    policy_judge_command(job->arena, &job->policy, command, verdict);
    const char *refusal =
        verdict->decision < DECISION_FAIL ? overwrite_refusal(job, command) : NULL;
    if (refusal)
        *verdict = (verdict_t){DECISION_FAIL, .reason = refusal};
}

static void run(void *state, job_t *job)
{
    shell_t *self = state;
    arena_t *arena = job->arena;
    assert(!job->own); /* a call is run once in each instance */
    bash_t *bash = job->own = arena_alloc(arena, sizeof *bash);
    if (json_flag(job->input, "background"))
        bash->task = session_task_of_call(arena, job->call);
    const char *output = output_path(self, job->session, bash->task ? bash->task : job->call);
    bash->spec = (command_spec_t){
        .folder = job->policy.workspace,
        .output = arena_strdup(arena, output),
        .limit_ms = limit_ms(job, bash->task),
        .umask = job->secrets.umask,
        .nofile = job->secrets.nofile,
    };
    set_script(&bash->spec, job, arena);
    set_environment(&bash->spec, job, arena);
    if (!bash->task)
        output_show_live(self, job, bash->spec.output);
    bash_review(self, job);
}

/* Starts the command, once its row is committed. Returns false if the job was finished
 * instead. */
static bool begin(shell_t *self, job_t *job)
{
    bash_t *bash = job->own;
    if (job->cancelled) {
        job_finish_with(job, RESULT_CANCELLED, OUTCOME_CANCELLED);
        return false;
    }
    err_t err;
    if (bash->row == ROW_NONE) {
        arena_t *scratch = self->actor->scratch;
        if (commands_add(self, job->id, &err) != 0) {
            job_finish_with(job, RESULT_ERROR, "The command could not start: %s", err.text);
            return false;
        }
        *LIST_PUSH(scratch, &self->starting) = arena_strdup(scratch, job->id);
        bash->row = ROW_WRITTEN;
    }
    if (bash->row != ROW_COMMITTED)
        return true;
    if (++bash->start_count > START_COUNT_MAX)
        err_set(&err, "the program %s keeps failing; see `troupe doctor`",
                home_program(job->arena, self->actor->home, KEEPER_PROGRAM));
    else if (keeper_start(self->keepers, job->id, &bash->spec, &err) == 0)
        return true;
    job_finish_with(job, RESULT_ERROR, "The command could not start: %s", err.text);
    return false;
}

static void announce_task(job_t *job, const claim_t *claim)
{
    const bash_t *bash = job->own;
    event_t started = {
        EVENT_TASK_STARTED,
        .task_started = {bash->task, job->call, json_str(job->input, "command"), claim->child},
    };
    const char *output = arena_printf(
        job->arena,
        "Started task %s (pid %d). You get a message when it ends; until then task_output shows "
        "what it has printed, and task_kill ends it.",
        bash->task, claim->child);
    job_finish(job, &started, (tool_finished_event_t){.status = RESULT_OK, .output = output});
}

static result_t status_of(const claim_t *claim)
{
    if (claim->cut == CUT_STOPPED)
        return RESULT_CANCELLED;
    if (claim->ending == ENDING_LOST && !claim->cut)
        return RESULT_UNKNOWN;
    return claim_succeeded(claim) ? RESULT_OK : RESULT_ERROR;
}

static const char *result_text(const job_t *job, const claim_t *claim)
{
    const command_spec_t *spec = &((const bash_t *)job->own)->spec;
    arena_t *arena = job->arena;
    const char *outcome =
        arena_printf(arena, "The command %s.", command_spec_outcome(spec, claim, arena));
    if (claim_failed_to_start(claim))
        return outcome;

    const char *text = output_clipped(arena, spec->output, claim->output_size, &job->secrets);
    text = output_with_losses(arena, text, claim);
    if (status_of(claim) == RESULT_UNKNOWN)
        return output_with_remark(arena, text, OUTCOME_UNKNOWN);
    return claim_succeeded(claim) || job->typed ? text : output_with_remark(arena, text, outcome);
}

/* True once the job has its result. */
static bool step(shell_t *self, job_t *job)
{
    const bash_t *bash = job->own;
    claim_t claim = commands_inspect(self, job->id, true, bash->task);
    if (claim.phase == CLAIM_BLANK)
        return !begin(self, job);
    if (job->cancelled)
        keeper_stop(self->keepers, job->id);

    if (bash->task && claim.child && !job->cancelled && claim.cut != CUT_STOPPED)
        announce_task(job, &claim);
    else if (claim_has_ended(&claim))
        job_finish(job, NULL,
                   (tool_finished_event_t){
                       .status = status_of(&claim),
                       .output = result_text(job, &claim),
                       .exit = claim_exit(&claim),
                       .strays = claim.phase == CLAIM_STRAYS,
                   });
    else
        return false;
    return true;
}

void bash_review(shell_t *self, job_t *job)
{
    bash_t *bash = job->own;
    if (!bash->finished)
        bash->finished = step(self, job);
}

void bash_settle(shell_t *self, job_t *job, const err_t *failure)
{
    bash_t *bash = job->own;
    assert(bash->row == ROW_WRITTEN && !bash->start_count); /* no effect before its row */
    if (failure) {
        bash->finished = true;
        job_finish_with(job, RESULT_ERROR, "The command could not start: %s", failure->text);
        return;
    }
    bash->row = ROW_COMMITTED;
    bash_review(self, job);
}

void bash_discard(shell_t *self, const char *id)
{
    arena_t *arena = self->actor->scratch;
    if (keeper_inspect(self->keepers, id).phase != CLAIM_OVER)
        keeper_stop(self->keepers, id);
    /* The output goes first: the claim and the row are what lead a later instance to it. */
    const char *dot = strrchr(id, '.');
    if (dot)
        output_tidy(arena, output_path(self, arena_copy(arena, id, (size_t)(dot - id)), dot + 1));
    keeper_remove(self->keepers, id);
    commands_remove(self, id);
}

static void cancel(void *state, job_t *job)
{
    bash_review(state, job);
}

static void drop(void *state, job_t *job)
{
    shell_t *self = state;
    if (!map_get(self->background, job->id))
        bash_discard(self, job->id);
}

const tool_ops_t bash_tool = {.judge = judge, .run = run, .cancel = cancel, .drop = drop};
