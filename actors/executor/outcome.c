#include "actors/executor/outcome.h"

#include "actors/executor/context/compaction.h"
#include "actors/executor/context/room.h"
#include "actors/executor/judge.h"
#include "actors/executor/model/events.h"
#include "actors/executor/outage.h"

static void add_overflow(const conversation_t *self, event_list_t *events, const attempt_end_t *end)
{
    arena_t *scratch = self->actor->scratch;
    const char *cause = compaction_obstacle(
        self->lease.summarising ? &self->lease.compaction : NULL, self->transcript);
    *LIST_PUSH(scratch, events) =
        cause ? failure_event(REASON_ERROR, arena_printf(scratch, "%s: %s", cause, end->failure))
              : (event_t){EVENT_OVERFLOWED, .overflowed = {self->lease.summarising}};
}

static void add_failure(const conversation_t *self, event_list_t *events, const attempt_end_t *end)
{
    const char *failure = outage_add(self, events, end);
    if (failure)
        *LIST_PUSH(self->actor->scratch, events) = failure_event(REASON_ERROR, failure);
}

static void add_summary(const conversation_t *self, event_list_t *events, const attempt_end_t *end)
{
    const lease_t *lease = &self->lease;
    const char *failure = compaction_conclude(&lease->compaction, self->actor->scratch, events,
                                              self->transcript, lease->state, lease->settings,
                                              &end->events, buf_text(attempt_text(lease->attempt)));
    if (failure)
        *LIST_PUSH(self->actor->scratch, events) = failure_event(REASON_ERROR, failure);
}

static void add_discarded(const conversation_t *self, event_list_t *events)
{
    const lease_t *lease = &self->lease;
    size_t entry_count = transcript_history(self->transcript)->entries.count;
    size_t size = lease->summarising
                      ? lease->compaction.request_size
                      : room_request_size(self->transcript, lease->state, entry_count);
    event_t event = {.type = EVENT_MESSAGE_DISCARDED};
    if (attempt_bill(lease->attempt, size, &event.message_discarded))
        *LIST_PUSH(self->actor->scratch, events) = event;
}

void outcome_add(const conversation_t *self, event_list_t *events, const attempt_end_t *end)
{
    if (end->failure || (self->lease.summarising && judge_is_refusal(end)))
        add_discarded(self, events);
    if (judge_is_refusal(end))
        judge_refusal(self, events, end);
    else if (end->overflow)
        add_overflow(self, events, end);
    else if (end->failure)
        add_failure(self, events, end);
    else if (self->lease.summarising)
        add_summary(self, events, end);
    else
        judge_reply(self, events, end);
}
