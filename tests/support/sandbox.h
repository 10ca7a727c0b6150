/* What a test of the sandbox starts with.
 *
 *   HOST_TEST(sandbox, a_command_cannot_write_beside_the_workspace)
 *   {
 *       sandbox_turn_on();
 *       const char *file = sandbox_neighbour("file");
 *       MODEL_SCRIPT("[{'bash':%s}, 'Done']", ARENA_CONCAT(test_arena(), "touch ", file));
 *       TROUPE_OK("run", "--mode", "auto", "work");
 *       cr_assert_not(test_exists(file));
 *   } */
#pragma once

#include "tests/support/support.h"

/* Skips the test, and prints why, where bubblewrap cannot run. */
void sandbox_require(void);

/* The same, and then the sandbox is on for all later commands of a HOST_TEST. */
void sandbox_turn_on(void);

/* A real path in a folder that a command in the sandbox can see and not write, wherever TMPDIR is.
 * The folder, which is the path for "", is empty at first and removed when the test ends. It can
 * also serve as HOME. test_write and test_read take such paths. */
NEVER_NULL char *sandbox_neighbour(const char *name);

/* A command's 127.0.0.1 is its own, so this stands for another host. */
#define SITE_ADDRESS "127.0.0.2"
#define SITE_TEXT "the site says hello\n"

/* A web server of the user's, which ends with the test. It answers SITE_TEXT to all but:
 *
 *   /file/NAME   the workspace's file, as HTML if its name ends in .html
 *   /wait/NAME   "before\n", and once the workspace has that file "after\n"
 *   /to/URL      a redirect */
typedef struct {
    const char *url; /* http://ADDRESS:PORT */
    int port;
    pid_t pid;
} site_t;

/* `address` is one of 127.0.0.0/8. */
site_t site_start(const char *address);

/* The paths that it has been asked for, with a space after each. */
NEVER_NULL const char *site_hits(const site_t *self);
