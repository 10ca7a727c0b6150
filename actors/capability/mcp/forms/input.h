/* What one field of a form takes, by its schema: text, a number, yes or no, one of some choices, or
 * several of them. */
#pragma once

#include "proto/base/json.h"

/* The schema without the `null` that it may allow besides. The other functions take only this. */
json_object *input_without_null(arena_t *arena, json_object *schema);

bool input_is_supported(arena_t *arena, json_object *schema);

/* In words, such as "a whole number, at least 1". */
NEVER_NULL const char *input_wanted(arena_t *arena, json_object *schema);

/* The answers to offer; none for text and numbers. */
str_list_t input_options(arena_t *arena, json_object *schema);

/* Whether the answer names one of the choices that the schema lists. */
bool input_is_choice(arena_t *arena, json_object *schema, const char *answer);

/* The answer's value as JSON, or NULL if it does not fit. A `pattern` is left to the server. */
const char *input_read(arena_t *arena, json_object *schema, const char *answer);
bool input_read_boolean(const char *answer, bool *value);

/* The answer that gives this value. NULL for null. */
const char *input_spell(arena_t *arena, json_object *schema, json_object *value);
