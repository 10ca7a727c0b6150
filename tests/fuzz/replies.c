/* The search for a tool call that a reply has written as text. The input is the reply. */
#include "actors/executor/model/written_call.h"
#include "proto/base/text.h"
#include "tests/fuzz/fuzz.h"

static void run(arena_t *arena, bytes_t input)
{
    const char *text = text_repaired(arena, input.data, input.size);
    (void)written_call_is_in(text);
    const char *code =
        ARENA_CONCAT(arena, "See:\n```\n", text_replace(arena, text, "`", "'"), "\n```");
    PROMISE(!written_call_is_in(code), "%s", code);
    const char *call = ARENA_CONCAT(arena, code, "\n<tool_call>{}</tool_call>");
    PROMISE(written_call_is_in(call), "%s", call);
}

const target_t target_replies = {"replies", run, NULL};
