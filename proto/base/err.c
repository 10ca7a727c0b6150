#include "proto/base/err.h"

#include "proto/base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Goes through a copy, since the arguments may point into the error itself. */
__attribute__((format(printf, 3, 0))) static int fill(err_t *self, const char *cause,
                                                      const char *format, va_list args)
{
    char text[sizeof self->text + 4];
    vsnprintf(text, sizeof text, format, args);
    size_t size = strlen(text);
    if (cause)
        snprintf(text + size, sizeof text - size, ": %s", cause);

    size = text_floor(text, strnlen(text, sizeof self->text - 1));
    memcpy(self->text, text, size);
    self->text[size] = '\0';
    return -1;
}

int(err_set)(err_t *self, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    self->number = 0;
    int result = fill(self, NULL, format, args);
    va_end(args);
    return result;
}

int(err_errno)(err_t *self, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    self->number = errno;
    int result = fill(self, strerror(self->number), format, args);
    va_end(args);
    return result;
}

int(err_wrap)(err_t *self, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    err_t earlier = *self;
    int result = fill(self, earlier.text, format, args);
    va_end(args);
    return result;
}
