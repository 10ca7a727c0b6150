/* What the kernel's Landlock can add to the sandbox. It needs only libc. */
#pragma once

/* The versions of its interface that brought what the sandbox uses. */
enum {
    LANDLOCK_WITH_SCOPES = 6,  /* abstract sockets and signals, in Linux 6.12 */
    LANDLOCK_WITH_SOCKETS = 9, /* sockets that have a path */
};

/* With this in the user's environment the sandbox does without, as it must on Linux 6.1. */
#define LANDLOCK_OFF "TROUPE_LANDLOCK=off"

/* The kernel's version of the interface, or 0. */
int landlock_version(void);
