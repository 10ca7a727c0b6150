/* A target takes any bytes, gives them to one of our parsers, and aborts if a promise is broken.
 * tools/fuzz runs the targets under libFuzzer; the tests run them on their seeds, and on the
 * examples and past findings in inputs/NAME. */
#pragma once

#include "proto/base/json.h"
#include "proto/wire/types.h"

typedef LIST_OF(bytes_t) inputs_t;

typedef struct {
    const char *name;
    void (*run)(arena_t *arena, bytes_t input);
    /* Adds seeds that are generated, as from the tables in proto/. May be NULL. */
    void (*add_seeds)(arena_t *arena, inputs_t *seeds);
} target_t;

#define TARGET(name, sources, promise) extern const target_t target_##name;
#include "tests/fuzz/targets.def"

/* fuzz.c */

#define PROMISE(condition, ...) ((condition) ? (void)0 : fuzz_broken(#condition, __VA_ARGS__))
_Noreturn PRINTF_LIKE(2) void fuzz_broken(const char *promise, const char *format, ...);

void fuzz_run(const target_t *target, bytes_t input);

/* Takes a line from the input, without its newline. take_text also repairs it. */
bytes_t take_line(bytes_t *input);
NEVER_NULL const char *take_text(arena_t *arena, bytes_t *input);

/* Takes what one read might give from an input that is not empty: a few bytes, or else all. */
bytes_t take_piece(bytes_t *input, bool in_pieces);

/* The text is valid UTF-8. */
void promise_text(const char *text);

/* The text is JSON on one line. Gives its value. */
json_object *promise_json_line(arena_t *arena, const char *text);

/* The value is unchanged by encoding and decoding, and by cloning. */
void promise_round_trips(arena_t *arena, const kind_t *kind, const void *value);

/* sample.c */

/* A value of the kind, with every field or just the required ones. `variant` picks a union's. Its
 * ids are those that the first session, call, request and task get. */
NEVER_NULL void *sample_new(arena_t *arena, const kind_t *kind, unsigned variant, bool is_full);

/* Adds a full and a bare seed for each type of event: `before`, and then the event's line. */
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
