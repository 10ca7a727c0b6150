/* Runs each script of this folder as a host test: it has a home, a workspace and a scripted model,
 * and nothing that it starts outlives it. harness.mjs says how a script is written. */
#include "tests/support/host.h"

#include <stdio.h>
#include <stdlib.h>

static void run_script(const char *path)
{
    command_setenv("TEST_TROUPE", TROUPE_PROGRAM);
    command_setenv("TEST_SCRIPT", test_outside("script.json"));
    command_setenv("TEST_JOURNAL", test_outside("journal.jsonl"));
    command_setenv("SCREENSHOTS", getenv("SCREENSHOTS"));

    /* The script bounds each of its own waits. */
    command_t *node = command_wait_long(TROUPE_START(path, .program = "node"));
    fputs(node->out, stderr);
    if (node->exit != 0)
        fputs(node->err, stderr);
    cr_assert_eq(node->exit, 0, "%s failed", path);
}

#define SCRIPT(name)                                                                               \
    HOST_TEST(browser, name)                                                                       \
    {                                                                                              \
        run_script(SOURCE_FOLDER "/tests/web/" #name ".test.mjs");                                 \
    }

SCRIPTS
