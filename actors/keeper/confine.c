#include "actors/keeper/confine.h"

#include "actors/keeper/env.h"
#include "actors/keeper/network.h"
#include "store/process/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Debian 12's linux/landlock.h is older than these. */
enum { ACCESS_RESOLVE_UNIX = 1 << 16, SCOPE_ABSTRACT_SOCKETS = 1 << 0, SCOPE_SIGNALS = 1 << 1 };

typedef struct {
    uint64_t handled_access_fs;
    uint64_t handled_access_net;
    uint64_t scoped;
} ruleset_t;

static int usable_landlock(void)
{
    char **variables = env_values(KEEPER_ENV_VARIABLE);
    bool is_off = false;
    for (char **variable = variables; *variable; variable++)
        is_off |= strcmp(*variable, LANDLOCK_OFF) == 0;
    free(variables);
    return is_off ? 0 : landlock_version();
}

/* Allows an access below a folder. A path that is no folder is skipped. */
static void allow(int ruleset, const char *folder, uint64_t access)
{
    struct landlock_path_beneath_attr rule = {access,
                                              open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC)};
    if (rule.parent_fd < 0)
        return;
    syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
    close(rule.parent_fd);
}

/* Landlock would also block the sockets of the session's other commands. Those can only be in the
 * writable folders, so sockets there are allowed. */
static void allow_shared_sockets(int ruleset)
{
    char **words = env_values(KEEPER_ENV_MOUNT);
    for (char **word = words; word[0] && word[1] && word[2]; word++)
        if (strcmp(*word, "--bind") == 0)
            allow(ruleset, word[2], ACCESS_RESOLVE_UNIX);
    free(words);
}

static int apply_landlock(int version, bool is_on_host_network)
{
    /* On any other network the abstract sockets are the session's own. */
    ruleset_t wanted = {.scoped =
                            SCOPE_SIGNALS | (is_on_host_network ? SCOPE_ABSTRACT_SOCKETS : 0)};
    /* Once Landlock watches files at all, a move between folders must be allowed by name. */
    if (version >= LANDLOCK_WITH_SOCKETS)
        wanted.handled_access_fs = ACCESS_RESOLVE_UNIX | LANDLOCK_ACCESS_FS_REFER;
    int ruleset = (int)syscall(SYS_landlock_create_ruleset, &wanted, sizeof wanted, 0);
    if (ruleset < 0)
        return -1;
    if (wanted.handled_access_fs) {
        allow(ruleset, "/", LANDLOCK_ACCESS_FS_REFER);
        allow_shared_sockets(ruleset);
    }
    int result = (int)syscall(SYS_landlock_restrict_self, ruleset, 0);
    close(ruleset);
    return result;
}

static int apply_filter(const struct sock_fprog *filter, unsigned long flags)
{
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, filter);
}

int confine_self(int *listener)
{
    *listener = -1;
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || apply_filter(&filter_usual, 0) != 0)
        return -1;
    bool is_on_host_network = network_kind() == NETWORK_HOST;
    int version = usable_landlock();
    if (version >= LANDLOCK_WITH_SCOPES)
        return apply_landlock(version, is_on_host_network);
    if (!is_on_host_network)
        return 0;
    /* Some containers have the one listener that the kernel allows. The calls then simply fail. */
    *listener = apply_filter(&filter_unix_sockets, SECCOMP_FILTER_FLAG_NEW_LISTENER);
    return *listener >= 0 ? 0 : apply_filter(&filter_unix_sockets, 0);
}
