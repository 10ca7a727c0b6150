/* Memory that is freed all at once. A function that takes an arena returns values that live in it,
 * so that most code frees nothing. */
#pragma once

#include "proto/base/mem.h"

#include <stdarg.h>

typedef struct msgpack_zone arena_t;

NEVER_NULL arena_t *arena_new(void);
void arena_destroy(arena_t **self_p);

/* Frees everything in the arena, which stays usable. */
void arena_clear(arena_t *self);

/* Returns zeroed memory. */
NEVER_NULL void *arena_alloc(arena_t *self, size_t size);

/* A copy of `size` bytes, with a NUL after them. */
NEVER_NULL char *arena_copy(arena_t *self, const void *data, size_t size);

/* Copies a string. Returns NULL if `text` is NULL. */
char *arena_strdup(arena_t *self, const char *text);

NEVER_NULL PRINTF_LIKE(2) char *arena_printf(arena_t *self, const char *format, ...);
NEVER_NULL __attribute__((format(printf, 2, 0))) char *
arena_vprintf(arena_t *self, const char *format, va_list args);

/* Concatenates strings, for paths on which arena_printf would be too slow. */
#define ARENA_CONCAT(self, ...) arena_concat(self, (const char *[]){__VA_ARGS__, NULL})
NEVER_NULL char *arena_concat(arena_t *self, const char *const *parts);

/* Calls release(object) when the arena is cleared. Returns `object`. */
void *arena_adopt(arena_t *self, void *object, void (*release)(void *));
