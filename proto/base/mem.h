/* Heap memory that is never NULL. A process that runs out of it aborts, which troupe survives. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#define ARRAY_COUNT(array) (sizeof(array) / sizeof *(array))
#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))
#define NEVER_NULL __attribute__((returns_nonnull))

enum { KIB = 1024, MIB = 1024 * KIB };

/* Returns `memory`, or aborts if an allocator gave NULL. */
NEVER_NULL void *mem_check(void *memory);

/* Returns zeroed memory, which the caller frees. */
NEVER_NULL void *mem_alloc(size_t size);

/* A copy that the caller frees; NULL for NULL. */
char *mem_strdup(const char *text);

/* Frees *slot and puts a copy of `text`, which may be NULL, in its place. */
void mem_assign(char **slot, const char *text);

/* Text that the caller frees. */
NEVER_NULL __attribute__((format(printf, 1, 0))) char *mem_vprintf(const char *format,
                                                                   va_list args);
