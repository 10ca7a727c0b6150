/* Process 1 of the sandbox. It is the keeper's own program, which bubblewrap runs from a
 * descriptor, so no mount can hide it and no upgrade can change it. It starts the command and
 * reports how that ended, which bubblewrap would blur. It exits when no other process is left or
 * its channel ends, and the kernel then kills all that is inside. */
#pragma once

#define INIT_OPTION "--init"

enum { INIT_CHANNEL_FD = 3 };

/* Its stdin and stdout are the command's. It says on stderr why the sandbox cannot be set up. */
_Noreturn void init_run(void);
