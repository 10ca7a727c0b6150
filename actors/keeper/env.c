#include "actors/keeper/env.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char **env_values(const char *name)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **values = calloc(count + 1, sizeof *values);
    if (!values)
        abort();
    for (char **entry = environ, **value = values; *entry; entry++)
        if (strncmp(*entry, name, strlen(name)) == 0)
            *value++ = *entry + strlen(name);
    return values;
}

const char *env_value(const char *name)
{
    char **values = env_values(name);
    const char *value = *values ? *values : "";
    free(values);
    return value;
}

void env_write(FILE *file, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vfprintf(file, format, args);
    va_end(args);
    putc('\0', file);
}
