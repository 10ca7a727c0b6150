#include "actors/capability/files/look.h"

#include "actors/capability/files/files.h"
#include "actors/capability/files/seen.h"

typedef struct {
    look_fn *tool;
    look_t found;
} look_job_t;

void look_judge(job_t *job, verdict_t *verdict)
{
    regular_judge(job, &(place_t){0}, verdict);
}

static void look(job_t *job)
{
    look_job_t *self = job->own;
    look_t *found = &self->found;
    err_t err;
    found->result.status = RESULT_OK;
    if (regular_locate(job, &found->place, &err) != 0 || self->tool(job, found, &err) != 0)
        found->result = (tool_finished_event_t){.status = RESULT_ERROR,
                                                .output = arena_strdup(job->arena, err.text)};
}

static void on_looked(void *state, job_t *job)
{
    const files_t *files = state;
    const look_t *found = &((const look_job_t *)job->own)->found;
    if (job->cancelled) {
        job_finish_with(job, RESULT_CANCELLED, "This call was cancelled.");
        return;
    }
    if (found->hash)
        seen_note(files->actor->store, job->session, found->place.real, found->hash, job->arena);
    job_finish(job, NULL, found->result);
}

void look_run(job_t *job, look_fn *tool)
{
    look_job_t *self = job->own = arena_alloc(job->arena, sizeof *self);
    self->tool = tool;
    job_offload(job, look, on_looked);
}
