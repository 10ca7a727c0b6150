/* Runs a call of `bash`. Each step follows from the current state of the command's claim, so
 * starting a command, adopting one and finding that one has ended are the same code. */
#include "actors/capability/lib/job/job_survey.h"
#include "actors/capability/shell/printed.h"
#include "actors/capability/shell/starter.h"
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/policy/resolve.h"
#include "proto/session/session.h"
#include "proto/session/tools.h"

#include <math.h>
#include <string.h>

enum {
    TIMEOUT_MAX_S = 10 * 365 * 24 * 3600,
    /* How long a steer waits for a command, before that becomes a task. */
    STEER_GRACE_MS = 5 * SECOND_MS,
};

typedef struct {
    shell_t *shell;
    job_t *job;
    starter_t starter;
    const char *task; /* if it is to run in the background */
    bool finished;
    alarm_t steer_alarm;
} bash_t;

static int64_t limit_ms(const job_t *job, bool background)
{
    double seconds = json_object_get_double(json_get(job->input, "timeout"));
    if (seconds > 0)
        return (int64_t)ceil(fmin(seconds, TIMEOUT_MAX_S) * SECOND_MS);
    return background || job->typed ? 0 : BASH_TIMEOUT_S * SECOND_MS;
}

/* The real path of the call's folder. One that cannot be followed is given as it is, and so cannot
 * be entered either. */
static const char *folder_of(const job_t *job)
{
    const char *workdir = json_str(job->input, "workdir");
    if (!workdir || !*workdir)
        return job->policy.workspace;
    const char *path = resolve_joined(job->arena, job->policy.workspace,
                                      resolve_tilde(job->arena, job->policy.home, workdir));
    const char *real = resolve_real(job->arena, "/", path, &(err_t){0});
    return real ? real : path;
}

static void judge(job_t *job, verdict_t *verdict)
{
    const char *command = json_str(job->input, "command");
    const char *folder = folder_of(job);
    job->policy.workdir = text_equal(folder, job->policy.workspace) ? NULL : folder;
    err_t err;
    if (job->policy.workdir && !file_real_folder(job->arena, folder, &err)) {
        const char *reason = arena_printf(job->arena, "The command could not start: %s.", err.text);
        *verdict = (verdict_t){DECISION_FAIL, .reason = reason};
        return;
    }
    if (json_flag(job->input, "unsandboxed"))
        policy_judge_unsandboxed(job->arena, &job->policy, command, json_str(job->input, "reason"),
                                 verdict);
    else
        policy_judge_command(job->arena, &job->policy, command, verdict);
    const char *refusal =
        verdict->decision < DECISION_FAIL ? overwrite_refusal(job, command) : NULL;
    if (refusal)
        *verdict = (verdict_t){DECISION_FAIL, .reason = refusal};
}

static void release(void *object)
{
    bash_t *bash = object;
    alarm_cancel(&bash->steer_alarm);
    starter_release(&bash->starter);
}

static void run(void *state, job_t *job)
{
    shell_t *self = state;
    arena_t *arena = job->arena;
    assert(!job->own); /* a call is run once in each instance */
    bash_t *bash = job->own = arena_adopt(arena, arena_alloc(arena, sizeof *bash), release);
    *bash = (bash_t){.shell = self, .job = job};
    if (json_flag(job->input, "background"))
        bash->task = session_task_of_call(arena, job->call);
    const char *output = output_path(self, job->session, bash->task ? bash->task : job->call);
    bash->starter = (starter_t){
        .shell = self,
        .command = {job->home, job->id, &job->policy, job->confinement,
                    .command = json_str(job->input, "command")},
        .spec = {.folder = folder_of(job),
                 .output = arena_strdup(arena, output),
                 .limit_ms = limit_ms(job, bash->task)},
    };
    starter_describe(&bash->starter, arena, &job->secrets);
    if (!bash->task)
        output_show_live(
            self, job->arena,
            (live_output_t){job->session, job->call, bash->starter.spec.output, &job->secrets});
    bash_review(self, job);
}

static void prepare_sandbox(job_t *job)
{
    starter_prepare(&((bash_t *)job->own)->starter);
}

static void on_prepared(void *state, job_t *job)
{
    starter_prepared(&((bash_t *)job->own)->starter);
    bash_review(state, job);
}

/* Returns false if the job was finished instead. */
static bool begin(job_t *job)
{
    bash_t *bash = job->own;
    if (job->cancelled) {
        job_finish_with(job, RESULT_CANCELLED, OUTCOME_CANCELLED);
        return false;
    }
    err_t err;
    starter_step_t next = starter_advance(&bash->starter, &err);
    if (next == STARTER_PREPARE)
        job_offload(job, prepare_sandbox, on_prepared);
    if (next == STARTER_FAILED)
        job_finish_with(job, RESULT_ERROR, "The command could not start: %s", err.text);
    return next != STARTER_FAILED;
}

/* A command works in its `workdir`, or in the folder that it starts by changing to. */
static instruction_list_t instructions_for(const job_t *job)
{
    const char *folder = folder_of(job);
    const char *command = json_str(job->input, "command");
    if (text_starts(command, "cd ")) {
        const char *name = command + strlen("cd");
        name += strspn(name, " ");
        bool is_quoted = *name == '"' || *name == '\'';
        size_t size = strcspn(name + is_quoted, is_quoted ? "\"'" : " \t\n;&|");
        const char *real = resolve_real(
            job->arena, folder, arena_copy(job->arena, name + is_quoted, size), &(err_t){0});
        folder = real && file_exists(real) ? real : folder;
    }
    if (job->typed || text_equal(folder, job->policy.workspace))
        return (instruction_list_t){0};
    return job_instructions(job, folder);
}

static void announce_task(job_t *job, const claim_t *claim, const char *opening)
{
    const char *task = session_task_of_call(job->arena, job->call);
    event_t started = {
        EVENT_TASK_STARTED,
        .task_started = {task, job->call, json_str(job->input, "command"), claim->child},
    };
    const char *output = arena_printf(
        job->arena,
        "%s task %s (pid %d). You get a message when it ends. task_output shows what it has "
        "printed and can wait for it, and task_kill ends it.",
        opening, task, claim->child);
    job_finish(job, &started,
               (tool_finished_event_t){
                   .status = RESULT_OK, .output = output, .instructions = instructions_for(job)});
}

static result_t status_of(const claim_t *claim)
{
    if (claim->cut == CUT_STOPPED)
        return RESULT_CANCELLED;
    if (claim->ending == ENDING_LOST && !claim->cut)
        return RESULT_UNKNOWN;
    return claim_succeeded(claim) ? RESULT_OK : RESULT_ERROR;
}

static bool is_only_cd(const char *command)
{
    command += strspn(command, " \t\n");
    bool is_cd = text_equal(command, "cd") || text_starts(command, "cd ");
    return is_cd && text_is_blank(strpbrk(command, ";&|\n"));
}

/* Whether the model has tried a program that it knows from another agent. */
static bool lacks_apply_patch(const job_t *job, printed_t printed)
{
    return strstr(json_str(job->input, "command"), "apply_patch") &&
           strstr(printed_text(job->arena, printed, NULL, RESULT_SIZE_MAX, NULL),
                  "apply_patch: command not found");
}

/* The lines in brackets that follow the output. */
static const char *remarks_on(shell_t *self, const job_t *job, const claim_t *claim,
                              const char *outcome, printed_t printed)
{
    arena_t *arena = job->arena;
    const char *text = output_with_losses(arena, "", claim);
    if (job->confinement) {
        text = connections_with_refusals(self, arena, job->id, text);
        text = review_with_remarks(self, arena, job->id, text);
        text = text_excerpt(arena, text, job->room / 2, "for want of room");
    }
    if (status_of(claim) == RESULT_UNKNOWN)
        return output_with_remark(arena, text, OUTCOME_UNKNOWN);
    if (job->typed)
        return claim->cut == CUT_MEMORY ? output_with_remark(arena, text, outcome) : text;
    output_note_killed_strays(self, job->session, claim);
    text = output_with_lines(arena, text, output_take_notes(self, job->session, job->call));
    if (claim->phase == CLAIM_STRAYS)
        text = output_with_remark(arena, text,
                                  "A process that this command started is still running.");
    if (lacks_apply_patch(job, printed))
        text = output_with_remark(arena, text, "There is no apply_patch here. Use edit or write.");
    if (claim->cut == CUT_TIMED_OUT)
        outcome = ARENA_CONCAT(arena, outcome, " Give a longer timeout, or set background.");
    if (claim->cut == CUT_MEMORY)
        outcome = ARENA_CONCAT(arena, outcome, " Look for a leak, or run less at once.");
    if (!claim_succeeded(claim))
        return output_with_remark(arena, text, outcome);
    if (is_only_cd(json_str(job->input, "command")))
        return output_with_remark(arena, text,
                                  "Each call is a new shell, so this cd has no effect on the next. "
                                  "Give workdir with the command instead.");
    return text;
}

static const char *result_text(shell_t *self, const job_t *job, const claim_t *claim)
{
    const command_spec_t *spec = &((const bash_t *)job->own)->starter.spec;
    arena_t *arena = job->arena;
    const char *outcome =
        arena_printf(arena, "The command %s.", command_spec_outcome(spec, claim, arena));
    if (claim_failed_to_start(claim))
        return outcome;

    printed_t printed = printed_after(arena, spec->output, 0);
    const char *remarks = remarks_on(self, job, claim, outcome, printed);
    size_t size_max = job->room - (*remarks ? strlen(remarks) + 1 : 0);
    bool is_cut = false;
    const char *text = job->typed ? output_as_printed(job, spec->output, size_max, &is_cut)
                                  : printed_text(arena, printed, &job->secrets, size_max, &is_cut);
    if (is_cut)
        commands_keep_output(self, job->id);
    return output_with_lines(arena, text, remarks);
}

/* True once the job has its result. */
static bool step(shell_t *self, job_t *job)
{
    const bash_t *bash = job->own;
    claim_t claim = commands_inspect(self, job->id, true, bash->task);
    if (claim.phase == CLAIM_BLANK)
        return !begin(job);
    if (job->cancelled)
        keeper_stop(self->keepers, job->id);

    if (bash->task && claim.child && !job->cancelled && claim.cut != CUT_STOPPED)
        announce_task(job, &claim, "Started");
    else if (claim_has_ended(&claim) &&
             review_is_ready(self, job->id, &claim, bash->starter.spec.output))
        job_finish(job, NULL,
                   (tool_finished_event_t){
                       .status = status_of(&claim),
                       .output = result_text(self, job, &claim),
                       .exit = claim_exit(&claim),
                       .strays = claim.phase == CLAIM_STRAYS,
                       .instructions = instructions_for(job),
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
    starter_settle(&((bash_t *)job->own)->starter, failure);
    bash_review(self, job);
}

/* Makes a task of a command that a steer has waited for. All that counts is the one report of the
 * task and the result: until the log has that, a successor still finds a foreground command. */
static void move_to_background(void *context)
{
    bash_t *bash = context;
    shell_t *self = bash->shell;
    job_t *job = bash->job;
    if (bash->finished || job->cancelled)
        return;
    claim_t claim = commands_inspect(self, job->id, true, false);
    const char *link = output_path(self, job->session, session_task_of_call(job->arena, job->call));
    if (claim.phase != CLAIM_RUNNING || !claim.child || claim.cut ||
        !commands_keep_output(self, job->id) ||
        !keeper_link_output(bash->starter.spec.output, link))
        return;
    bash->finished = true;
    announce_task(job, &claim,
                  arena_printf(job->arena,
                               "The user has sent a message, and the command has not finished. It "
                               "goes on, still with its timeout of %g s, as",
                               (double)bash->starter.spec.limit_ms / SECOND_MS));
}

/* A command with calls after it stays in the foreground, since they may count on its end. */
static void update(void *state, job_t *job, const session_t *session)
{
    shell_t *self = state;
    bash_t *bash = job->own;
    bool may_move = !bash->task && !job->typed && session->calls.count == 1 &&
                    session->background.count < TASK_COUNT_MAX;
    if (session->run.steered && may_move && !alarm_is_set(&bash->steer_alarm))
        peer_after(self->actor->peer, &bash->steer_alarm, STEER_GRACE_MS, move_to_background, bash);
}

static void cancel(void *state, job_t *job)
{
    bash_review(state, job);
}

static void drop(void *state, job_t *job)
{
    shell_t *self = state;
    if (!map_get(self->background, job->id))
        starter_discard(self, job->id);
}

const tool_ops_t bash_tool = {
    .judge = judge, .run = run, .update = update, .cancel = cancel, .drop = drop};
