/* Figures and outcomes, in words for people. */
#pragma once

#include "proto/wire/types.h"

/* Each gives NULL for what is unknown, or 0. */
const char *words_number(arena_t *arena, maybe_t number);
const char *words_tokens(arena_t *arena, int64_t count); /* 950, 12.3k, 1M */
const char *words_cost(arena_t *arena, dollars_t cost);

/* "12.3k tokens in (8k cached), 950 out, $0.04" */
NEVER_NULL const char *words_usage(arena_t *arena, const usage_t *usage, dollars_t cost);

/* "1 line", "2 lines" */
NEVER_NULL const char *words_count(arena_t *arena, size_t count, const char *noun);

/* "5m ago" */
NEVER_NULL const char *words_age(arena_t *arena, int64_t time_ms);

/* Local time, in a format of strftime. */
NEVER_NULL const char *words_time(arena_t *arena, int64_t time_ms, const char *format);

/* Each without its newline. */
str_list_t words_lines(arena_t *arena, const char *text);

/* A call's status, with its exit code unless that is 0. */
NEVER_NULL const char *words_result(arena_t *arena, const tool_finished_event_t *finished);

/* What a `turn.interrupted` means. It promises no more than the event does. */
NEVER_NULL const char *words_interruption(const turn_interrupted_event_t *interrupted);

/* Says on stderr why a turn did not complete, and gives the exit code for how it ended. */
int words_report_end(const outcome_t *outcome);
