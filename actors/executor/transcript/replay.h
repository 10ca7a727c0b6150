/* The `replay` of a `message.ended`: what a model needs back beyond its text and calls. It is a
 * stored format, so add to it and change nothing. It is this JSON, or absent if nothing is opaque:
 *
 *   {"api":"anthropic","thought":KEY,"parts":[PART,...]}
 *
 * With "thought", the reply's logged thought goes back as that member of the message. The parts
 * give the order in which the reply came:
 *
 *   {"item":{...}}              reasoning, which goes back as it is
 *   {"text":12,"item":{...}}    the next 12 bytes of the reply's text
 *   {"call":true,"item":{...}}  the reply's next call
 *
 * A text or a call need have no "item". If it has, those are further members for it. */
#pragma once

#include "actors/executor/transcript/quoted.h"
#include "proto/wire/types.h"

typedef enum { PART_REASONING, PART_TEXT, PART_CALL } part_kind_t;

typedef struct {
    part_kind_t kind;
    const char *item; /* a JSON object, or NULL */
    quoted_t text;    /* only its size is encoded */
    size_t call;      /* its place among the reply's calls */
} part_t;
typedef LIST_OF(part_t) part_list_t;

typedef struct {
    api_t api; /* none if there is no replay */
    const char *thought_key;
    part_list_t parts;
} replay_t;

/* NULL if nothing in it is opaque. */
const char *replay_encode(arena_t *arena, const replay_t *self);

/* The parts may borrow the reply's `text`. What cannot be read, or does not fit, is no replay. */
replay_t replay_decode(arena_t *arena, const char *stored, quoted_t text);

/* Appends the part's item, or an empty object, and leaves it open for more members. The rope
 * borrows the item. */
void part_open(rope_t *out, const part_t *self);
