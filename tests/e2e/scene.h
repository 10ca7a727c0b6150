/* Turns caught in the middle, for the tests that then kill something. Each goes on once the test
 * calls scene_release. */
#pragma once

#include "tests/support/host.h"

/* Marks its one start in `runs`, waits, and prints 42. */
#define SLOW_COMMAND "echo x >> runs; " SH_AWAIT("go") "; echo $((6 * 7))"

/* Marks its start in `runs`, writes its own pid to `shell` and its keeper's to `keeper`, and waits.
 */
#define SLOW_WITH_PIDS "echo x >> runs; echo $PPID > keeper; echo $$ > shell; " SH_AWAIT("go")

/* Replies for a script: SLOW_COMMAND; and "Hello", which stalls after "Hel". */
#define SLOW_CALL "{'bash':'" SLOW_COMMAND "'}"
#define SLOW_TEXT "{'chunks':['Hel',{'wait':'go'},'lo']}"

/* Each gives a session with no client attached: in SLOW_CALL, and in SLOW_TEXT. */
NEVER_NULL const char *scene_in_command(void);
NEVER_NULL const char *scene_in_stream(void);

void scene_release(void);

/* Releases the command, and checks that it ran once and the model got its real result. */
void scene_finish_command(const char *session);

/* How each turn ended, such as "1 stopped user, 2 completed". */
NEVER_NULL const char *scene_endings(const char *session);

size_t scene_interruptions(const char *session);

/* Runs a turn in a new session. Work that a restart had wrongly revived would be ahead of it. */
void scene_run_another(void);

/* Copies the built programs as an installation, and gives the path of its troupe. */
NEVER_NULL const char *scene_install(void);

/* The path of an actor's program in that installation. */
NEVER_NULL const char *scene_installed(const char *program);
