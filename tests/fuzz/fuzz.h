/* A target takes any bytes, gives them to one of our parsers, and aborts if a promise is broken.
 * tools/fuzz runs the targets under libFuzzer; the tests run them on their seeds, and on the
 * stories and past findings in inputs/NAME. */
#pragma once

#include "proto/base/json.h"
#include "proto/wire/types.h"

typedef LIST_OF(bytes_t) inputs_t;

typedef struct {
    const char *name;
    void (*run)(arena_t *arena, bytes_t input);
    /* Adds the seeds that are made from the tables in proto/. May be NULL. */
    void (*sow)(arena_t *arena, inputs_t *seeds);
} target_t;

#define TARGET(name, sources, promise) extern const target_t target_##name;
#include "tests/fuzz/targets.def"

/* fuzz.c */

#define PROMISE(condition, ...) ((condition) ? (void)0 : fuzz_broken(#condition, __VA_ARGS__))
_Noreturn PRINTF_LIKE(2) void fuzz_broken(const char *promise, const char *format, ...);

void fuzz_run(const target_t *target, bytes_t input);

/* Each takes from the input: a line without its end; and a few bytes, as one read might give. */
bytes_t take_line(bytes_t *input);
bytes_t take_some(bytes_t *input);

/* Hands over the buffer's bytes. */
bytes_t bytes_of(buf_t *buffer, arena_t *arena);

/* Each promises what it names. */
void promise_text(const char *text);
json_object *promise_json_line(arena_t *arena, const char *text);
void promise_round_trips(arena_t *arena, const kind_t *kind, const void *value);

/* sample.c */

/* A value of the kind, with every field or just the required ones. `variant` picks a union's. Its
 * ids are those that the first session, call, request and task get. */
NEVER_NULL void *sample_new(arena_t *arena, const kind_t *kind, unsigned variant, bool is_full);

/* For each type of event, and with all of its fields or few: `before` and then that event's line.
 */
void sample_events(arena_t *arena, inputs_t *seeds, const char *before);

/* model.c */

typedef struct transcript transcript_t;

/* The conversation can be sent to any API, as valid JSON. */
void promise_askable(arena_t *arena, const transcript_t *transcript);

/* A transcript in which a turn has started. The caller destroys it. */
NEVER_NULL transcript_t *model_transcript(void);

/* Answers an attempt with this status and body, and logs the reply. Gives all that came of it. */
NEVER_NULL const char *model_answer(arena_t *arena, transcript_t *transcript, api_t api, int status,
                                    bytes_t body, bool in_pieces);
