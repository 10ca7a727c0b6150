/* A hook's matcher. */
#include "proto/base/text.h"
#include "proto/session/hooks.h"
#include "tests/fuzz/fuzz.h"

static void run(arena_t *arena, bytes_t input)
{
    hook_t hook = {HOOK_BEFORE_CALL, .matcher = text_repaired(arena, input.data, input.size)};
    PROMISE(hook_matches(&hook, HOOK_BEFORE_CALL, "mcp__docs__search") ||
                hook_check_matcher(hook.matcher, &(err_t){0}) == 0,
            "%s is invalid, and lets a call pass", hook.matcher);
}

const target_t target_matchers = {"matchers", run, NULL};
