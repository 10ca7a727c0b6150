#include "store/project/markdown.h"

#include <string.h>

enum { FENCE_SIZE_MIN = 3 };

const char *markdown_next_line(const char *at)
{
    at = strchrnul(at, '\n');
    return at + (*at == '\n');
}

bool markdown_is_blank(const char *line)
{
    return strchr("\n", line[strspn(line, " \t")]);
}

size_t markdown_run_size(const char *at)
{
    return strspn(at, (char[]){*at, '\0'});
}

code_fence_t markdown_fence(const char *line, const char *margin)
{
    const char *at = line + strspn(line, margin);
    size_t size = *at == '`' || *at == '~' ? markdown_run_size(at) : 0;
    bool is_span = *at == '`' && at[size + strcspn(at + size, "`\n")] == '`';
    if (size < FENCE_SIZE_MIN || is_span)
        return (code_fence_t){.rest = at};
    return (code_fence_t){*at, size, at + size};
}

const char *markdown_closing_line(code_fence_t opening, const char *margin)
{
    const char *line = opening.rest;
    while (*(line = markdown_next_line(line))) {
        code_fence_t fence = markdown_fence(line, margin);
        if (fence.mark == opening.mark && fence.size >= opening.size &&
            markdown_is_blank(fence.rest))
            break;
    }
    return line;
}
