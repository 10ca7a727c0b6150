#include "tools/acp/hunks.h"

#include "proto/base/text.h"

#include <string.h>

static const char *next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return end + (*end != '\0');
}

static const char *first_hunk(const char *diff)
{
    const char *before = strstr(diff, "\n@@");
    return before ? before + 1 : "";
}

static bool is_of_hunk(const char *line)
{
    return *line && strchr(" -+\\", *line);
}

/* Gives the line after the hunk. */
static const char *read_hunk(arena_t *arena, const char *line, hunk_t *hunk)
{
    buf_t old = {0};
    buf_t new = {0};
    for (; is_of_hunk(line); line = next_line(line)) {
        const char *next = next_line(line);
        /* "\ No newline at end of file" is about the line before it. */
        size_t size = (size_t)(next - line) - 1 - (*next == '\\');
        if (*line == ' ' || *line == '-')
            buf_add(&old, line + 1, size);
        if (*line == ' ' || *line == '+')
            buf_add(&new, line + 1, size);
    }
    *hunk = (hunk_t){buf_finish(&old, arena), buf_finish(&new, arena)};
    return line;
}

hunk_list_t hunks_parse(arena_t *arena, const char *diff)
{
    hunk_list_t hunks = {0};
    if (text_starts(diff, "--- /dev/null\n"))
        return hunks;
    for (const char *line = first_hunk(diff); *line == '@';)
        line = read_hunk(arena, next_line(line), LIST_PUSH(arena, &hunks));
    return hunks;
}

const char *hunks_remark(const char *diff)
{
    const char *line = first_hunk(diff);
    while (*line == '@' || is_of_hunk(line))
        line = next_line(line);
    return line;
}
