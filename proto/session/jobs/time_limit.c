#include "proto/session/jobs/time_limit.h"

#include "proto/base/clock.h"

bool session_hosted_turn_is_timed(const session_t *self)
{
    return session_hosted_turn_is_running(self) && turn_is_prepared(session_current(self)) &&
           !session_is_ending(self) && !session_is_asking(self) && !self->paused;
}

maybe_t session_hosted_deadline(const session_t *self)
{
    if (!self->budget.time_ms.known || !session_hosted_turn_is_timed(self))
        return (maybe_t){0};
    return (maybe_t){true, self->updated + self->budget.time_ms.value - self->active_ms};
}

const char *session_overrun(const session_t *self, int64_t more_ms, arena_t *arena)
{
    maybe_t limit_ms = self->budget.time_ms;
    int64_t active_ms = self->active_ms + more_ms;
    if (!limit_ms.known || active_ms < limit_ms.value)
        return NULL;
    return arena_printf(
        arena, "session %s has worked for %g s of its %g s; go on with a higher --max-time",
        self->id, (double)active_ms / SECOND_MS, (double)limit_ms.value / SECOND_MS);
}
