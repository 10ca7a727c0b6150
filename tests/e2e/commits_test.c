/* What a turn costs the registry in commits. */
#include "proto/wire/envelope.h"
#include "tests/bench/lmdb_stats.h"
#include "tests/support/acp.h"

#include <sys/param.h>

static size_t commit_count(void)
{
    lmdb_stats_t stats;
    err_t err;
    const char *folder = home_store(test_arena(), host_home(), NAME_REGISTRY);
    cr_assert_eq(lmdb_stats_read(folder, &stats, &err), 0, "%s", err.text);
    return stats.commits;
}

/* The least of several, since a slow machine logs a reply's pieces before its end. */
HOST_TEST(commits, a_trivial_turn_needs_three)
{
    acp_t *acp = acp_open("{}");
    const char *id = acp_new(acp);
    size_t least = SIZE_MAX;
    for (int turn = 0; turn < 10; turn++) {
        size_t before = commit_count();
        ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, id, "go")), "end_turn");
        size_t taken = commit_count() - before;
        least = MIN(least, taken);
    }
    cr_assert_eq(least, 3, "it took %zu", least);
}
