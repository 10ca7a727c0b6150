/* Why something failed, in words for the user: the thing, the cause and the way out.
 * Each setter gives -1, so that failing is one line: `return err_set(err, ...)`. */
#pragma once

#include "proto/base/mem.h"

typedef struct {
    char text[2 * KIB];
    int number; /* the errno behind it, or 0 */
} err_t;

PRINTF_LIKE(2) int err_set(err_t *self, const char *format, ...);

/* Sets the message to the formatted text, a colon, and the description of errno. */
PRINTF_LIKE(2) int err_errno(err_t *self, const char *format, ...);

/* Adds context: puts the formatted text and a colon before the existing message. */
PRINTF_LIKE(2) int err_wrap(err_t *self, const char *format, ...);

/* The analyser reads one file at a time, and would otherwise follow a failure as a success. */
#ifdef __clang_analyzer__
static inline int err_failed(int ignored)
{
    (void)ignored;
    return -1;
}
#define err_set(...) err_failed(err_set(__VA_ARGS__))
#define err_errno(...) err_failed(err_errno(__VA_ARGS__))
#define err_wrap(...) err_failed(err_wrap(__VA_ARGS__))
#endif
