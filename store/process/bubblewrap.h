/* The system's bubblewrap, on which the sandbox stands. */
#pragma once

#include "proto/base/err.h"
#include "proto/base/list.h"

#include <unistd.h>

/* Its path, never by the user's PATH, where a command may write. It is inline for the keeper, which
 * can link nothing else of this file. */
static inline const char *bubblewrap_program(void)
{
    bool is_local =
        access("/usr/bin/bwrap", F_OK) != 0 && access("/usr/local/bin/bwrap", F_OK) == 0;
    return is_local ? "/usr/local/bin/bwrap" : "/usr/bin/bwrap";
}

/* The options of every sandbox, apart from its mounts and its network. */
#define BUBBLEWRAP_ISOLATION                                                                       \
    "--unshare-user", "--unshare-pid", "--unshare-ipc", "--as-pid-1", "--cap-drop", "ALL"

/* It takes 9,000 arguments in all, of which the keeper needs a few. */
enum { BUBBLEWRAP_MOUNT_WORD_COUNT_MAX = 8950 };

/* The cure for what it has said on failing, and the way to do without it. */
NEVER_NULL const char *bubblewrap_cure(arena_t *arena, const char *message);

/* Runs a command that does nothing in a sandbox such as the model's get. A failure names the cause,
 * the cure and --no-sandbox. It blocks for some milliseconds. */
int bubblewrap_check(arena_t *arena, err_t *err);

/* Whether only root's capabilities give this access to the path, as `access` takes it. A command in
 * the sandbox has none. */
bool bubblewrap_loses_access(const char *path, int mode);

/* Whether the kernel's Landlock keeps a command from the sockets in folders that are not hidden. */
bool bubblewrap_blocks_sockets(const str_list_t *env);

/* Whether it can mount overlays, as it can from 0.11 on. It may block. */
bool bubblewrap_has_overlays(void);
