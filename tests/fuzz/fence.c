/* Escaping troupe's tags in outside text, and undoing that. */
#include "proto/session/fence.h"
#include "proto/base/text.h"
#include "tests/fuzz/fuzz.h"

static void run(arena_t *arena, bytes_t input)
{
    PROMISE(fence_unescape(arena, input).size <= input.size, "unescaping adds bytes");
    const char *text = text_repaired(arena, input.data, input.size);
    const char *escaped = fence_escape_in(arena, "file", text);
    PROMISE(!strcasestr(escaped, "<troupe>") && !strcasestr(escaped, "</file>"), "%s", escaped);
    bytes_t back = fence_unescape(arena, (bytes_t){escaped, strlen(escaped)});
    PROMISE(bytes_equal(back, (bytes_t){text, strlen(text)}), "%s does not come back", text);
}

const target_t target_fence = {"fence", run, NULL};
