/* Shows a running command's output to followers. The file is sampled on a timer, so the cost
 * does not depend on how much the command prints. */
#include "actors/capability/shell/parts.h"

enum { LOOK_EVERY_MS = 100, QUIET_LOOK_MAX_MS = 400 };

typedef struct {
    shell_t *shell;
    const job_t *job;
    const char *path;
    int64_t size;
    int64_t wait_ms;
    alarm_t alarm;
} sampler_t;

static void look(void *context)
{
    sampler_t *self = context;
    const job_t *job = self->job;
    actor_t *actor = self->shell->actor;
    const char *text = output_live_tail(actor->scratch, self->path, &job->secrets, &self->size);
    if (text) {
        event_t event = {EVENT_TOOL_PRINTED, .tool_printed = {job->call, self->size, text}};
        peer_tell(actor->peer, NAME_REGISTRY,
                  &(msg_t){MSG_GLIMPSE, .glimpse = {job->session, event}});
        self->wait_ms = LOOK_EVERY_MS;
    } else if (self->wait_ms < QUIET_LOOK_MAX_MS) {
        self->wait_ms *= 2;
    }
    peer_after(actor->peer, &self->alarm, self->wait_ms, look, self);
}

static void stop(void *object)
{
    alarm_cancel(&((sampler_t *)object)->alarm);
}

void live_output_start(shell_t *self, job_t *job, const char *path)
{
    sampler_t *sampler = arena_adopt(job->arena, arena_alloc(job->arena, sizeof *sampler), stop);
    *sampler = (sampler_t){.shell = self, .job = job, .path = path, .wait_ms = LOOK_EVERY_MS};
    peer_after(self->actor->peer, &sampler->alarm, LOOK_EVERY_MS, look, sampler);
}
