/* The events that several parts of the executor append. Each borrows its text. */
#pragma once

#include "proto/wire/types.h"

static inline event_t notice_event(const char *text)
{
    return (event_t){EVENT_NOTICE, .notice = {text}};
}

static inline event_t completion_event(void)
{
    return (event_t){EVENT_TURN_ENDED, .turn_ended = {.status = TURN_COMPLETED}};
}

static inline event_t failure_event(reason_t reason, const char *message)
{
    return (event_t){EVENT_TURN_ENDED, .turn_ended = {TURN_FAILED, reason, .message = message}};
}
