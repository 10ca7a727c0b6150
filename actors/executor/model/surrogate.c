#include "actors/executor/model/surrogate.h"

#include <stdbool.h>
#include <string.h>
#include <strings.h>

#define FIRST_HALF "89abAB"
#define SECOND_HALF "cdefCDEF"

enum { ESCAPE_SIZE = 6 };

static bool is_half(const char *text, const char *second_digits)
{
    return strnlen(text, ESCAPE_SIZE) == ESCAPE_SIZE && strncasecmp(text, "\\ud", 3) == 0 &&
           strchr(second_digits, text[3]);
}

bytes_t surrogate_mend(surrogate_t *self, arena_t *arena, const buf_t *json)
{
    const char *from = buf_text(json);
    const char *end = from + json->size;
    if (!strstr(from, "\\ud") && !strstr(from, "\\uD"))
        return (bytes_t){from, json->size};

    const surrogate_t earlier = *self;
    *self = (surrogate_t){0};
    buf_t out = {0};
    while (from < end) {
        if (is_half(from, FIRST_HALF) && from[ESCAPE_SIZE] == '"') {
            memcpy(self->held, from, ESCAPE_SIZE);
            from += ESCAPE_SIZE;
            continue;
        }
        size_t size = *from == '\\' && from + 1 < end ? 2 : 1;
        buf_add(&out, from, size);
        if (*from == '"' && is_half(from + 1, SECOND_HALF))
            buf_puts(&out, earlier.held);
        from += size;
    }
    return buf_finish_bytes(&out, arena);
}
