/* A server's answer when it is asked for the size of a context. The first line names the model. */
#include "actors/executor/server/probe.h"
#include "tests/fuzz/fuzz.h"

static void run(arena_t *arena, bytes_t input)
{
    const char *name = take_text(arena, &input);
    probe_result_t result = probe_read(arena, input, name);
    PROMISE(result.kind != SERVER_UNKNOWN, "an answer counts as none");
    PROMISE(result.context >= 0 && result.context <= INT32_MAX, "the size is wild");
    PROMISE(result.kind != SERVER_OTHER || !result.context, "another server has named a size");
}

const target_t target_probes = {"probes", run, NULL};
