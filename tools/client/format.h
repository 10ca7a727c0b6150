/* Figures and outcomes, in words for people. */
#pragma once

#include "proto/base/json.h"
#include "proto/wire/types.h"

/* These give NULL for an unknown number or cost, and for a count of 0 tokens. */
const char *format_number(arena_t *arena, maybe_t number);
const char *format_tokens(arena_t *arena, int64_t count); /* 950, 12.3k, 1M */
const char *format_cost(arena_t *arena, dollars_t cost);

/* "12.3k tokens in (8k cached), 950 out, $0.04" */
NEVER_NULL const char *format_usage(arena_t *arena, const usage_t *usage, dollars_t cost);

/* "1 line", "2 lines" */
NEVER_NULL const char *format_count(arena_t *arena, size_t count, const char *noun);

/* "12s", "3m 05s", "1h 20m" */
NEVER_NULL const char *format_duration(arena_t *arena, int64_t ms);

/* The same, but finer while it is short: "12ms", "1.5s". */
NEVER_NULL const char *format_time_taken(arena_t *arena, int64_t ms);

/* "5m ago" */
NEVER_NULL const char *format_age(arena_t *arena, int64_t time_ms);

/* Local time, in a format of strftime. */
NEVER_NULL const char *format_time(arena_t *arena, int64_t time_ms, const char *format);

/* The lines of a text, each without its newline. */
str_list_t format_lines(arena_t *arena, const char *text);

#define FORMAT_SPACES " \t\r\n"

/* The text without the white space at its ends. */
NEVER_NULL const char *format_trimmed(arena_t *arena, const char *text);

/* The command in a call's input, after a cd to its workdir and a mark if it asks to leave the
 * sandbox; NULL if there is none. */
const char *format_command(arena_t *arena, json_object *input);

/* A call's status, with its exit code unless that is 0. */
NEVER_NULL const char *format_result(arena_t *arena, const tool_finished_event_t *finished);

/* What a `turn.interrupted` means. It says that the turn continues only if the event does. */
NEVER_NULL const char *format_interruption(const turn_interrupted_event_t *interrupted);

/* How a background task has ended: "exit 1", or its status if it has no exit code. */
NEVER_NULL const char *format_task_end(arena_t *arena, const task_ended_event_t *ended);

/* A sentence for each setting that the event changes, such as "The mode is now plan". */
str_list_t format_updates(arena_t *arena, const session_updated_event_t *updated);

/* What has come of a round, as a sentence. */
NEVER_NULL const char *format_round(arena_t *arena, round_end_t end, int64_t round);

/* An entry of a plan, as "[x] Fix the test". */
NEVER_NULL const char *format_plan_entry(arena_t *arena, json_object *entry);
