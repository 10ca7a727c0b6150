#include "proto/base/mem.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *mem_check(void *memory)
{
    if (!memory) {
        fputs("troupe: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *mem_alloc(size_t size)
{
    return mem_check(calloc(1, size ? size : 1));
}

char *mem_strdup(const char *text)
{
    return text ? mem_check(strdup(text)) : NULL;
}

void mem_assign(char **slot, const char *text)
{
    char *copy = mem_strdup(text);
    free(*slot);
    *slot = copy;
}

char *mem_vprintf(const char *format, va_list args)
{
    char *text = NULL;
    return mem_check(vasprintf(&text, format, args) < 0 ? NULL : text);
}
