#include "actors/capability/files/read_only.h"

#include "actors/capability/files/files.h"
#include "actors/capability/files/target.h"
#include "actors/capability/lib/job/job_survey.h"

enum { NOTES_SIZE_MAX = 256 };

void read_only_judge(job_t *job, verdict_t *verdict)
{
    target_judge(job, &(place_t){0}, verdict);
}

static void work(job_t *job)
{
    read_only_t *self = job->own;
    err_t err;
    bool is_located = target_locate(job, &self->place, &err) == 0;
    if (is_located && self->tool(job, self, &err) == 0) {
        self->result.instructions = job_instructions(job, self->place.real);
        return;
    }
    const char *hint = is_located ? target_hint(job, &self->place) : "";
    self->result = (tool_finished_event_t){
        .status = RESULT_ERROR,
        .output = ARENA_CONCAT(job->arena, err.text, *hint ? "." : "", hint)};
}

static void on_worked(void *state, job_t *job)
{
    const files_t *files = state;
    const read_only_t *self = job->own;
    if (job->cancelled) {
        job_finish_with(job, RESULT_CANCELLED, "This call was cancelled.");
        return;
    }
    if (self->seen.hash)
        seen_note(files->actor->store, job->session, self->place.real, self->seen, job->arena);
    job_finish(job, NULL, self->result);
}

void read_only_run(job_t *job, read_only_fn *tool)
{
    read_only_t *self = job->own = arena_alloc(job->arena, sizeof *self);
    *self = (read_only_t){tool, .result.status = RESULT_OK};
    job_offload(job, work, on_worked);
}

size_t read_only_room(const job_t *job)
{
    return job->room - NOTES_SIZE_MAX;
}

void read_only_explain_cut(const job_t *job, buf_t *out)
{
    if (job->room < RESULT_SIZE_MAX)
        buf_puts(out, "[Cut for room, which the calls of one reply share.]\n");
}
