#include "proto/session/kinds/agent_kind.h"
#include "proto/session/tools.h"
#include "tests/support/support.h"

TestSuite(agent_kind, .timeout = 60);

static const char *const patterns[] = {"read",      "bash",      "write",     "*",
                                       "agent",     "mcp__a__*", "mcp__a__x", "mcp__*",
                                       "mcp__*__x", "mcp__b__*"};
static const char *const tools[] = {"read",      "bash",      "write",    "agent",
                                    "mcp__a__x", "mcp__a__y", "mcp__b__x"};

static agent_kind_t any_kind(arena_t *arena, uint64_t *seed)
{
    agent_kind_t kind = {.name = "any",
                         .listed = test_random(seed, 2),
                         .mode = test_random(seed, 2) ? MODE_PLAN : session_mode_none};
    for (size_t i = 0; i < ARRAY_COUNT(patterns); i++) {
        if (test_random(seed, 4) == 0)
            *LIST_PUSH(arena, &kind.tools) = patterns[i];
        if (test_random(seed, 16) == 0)
            *LIST_PUSH(arena, &kind.without) = patterns[i];
    }
    return kind;
}

Test(agent_kind, one_within_another_has_no_right_that_either_lacks)
{
    arena_t *arena = arena_new();
    uint64_t seed = 1;
    for (unsigned round = 0; round < 2000; round++, arena_clear(arena)) {
        agent_kind_t above = any_kind(arena, &seed);
        agent_kind_t own = any_kind(arena, &seed);
        agent_kind_t both = agent_kind_within(arena, &own, &above);
        for (size_t i = 0; i < ARRAY_COUNT(tools); i++) {
            bool shared =
                agent_kind_has_tool(&own, tools[i]) && agent_kind_has_tool(&above, tools[i]);
            bool has = agent_kind_has_tool(&both, tools[i]);
            /* Two patterns may overlap with neither inside the other, and then both are left out.
             */
            if (has != shared && (has || tool_index(tools[i]) >= 0))
                cr_assert_fail("round %u, %s", round, tools[i]);
        }
        if (agent_kind_mode(&both, MODE_AUTO) != (own.mode || above.mode ? MODE_PLAN : MODE_AUTO))
            cr_assert_fail("round %u, the mode", round);
    }
    arena_destroy(&arena);
}
