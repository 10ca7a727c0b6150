#include "store/process/bubblewrap.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/spawn.h"
#include "store/process/landlock.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <stdatomic.h>
#include <sys/syscall.h>

enum { TIMEOUT_MS = 20 * SECOND_MS, OUTPUT_SIZE = 64 * KIB, MESSAGE_SIZE_MAX = 300 };

static int run(arena_t *arena, const char *const *argv, captured_t *result, err_t *err)
{
    capture_t capture = {.argv = argv,
                         .env = (const char *[]){NULL},
                         .cwd = "/",
                         .timeout_ms = TIMEOUT_MS,
                         .output_max = OUTPUT_SIZE};
    if (spawn_capture(arena, &capture, result, err) != 0)
        return -1;
    if (result->exit && text_is_blank(result->errors))
        return err_set(err, "%s exited with status %d", *argv, result->exit);
    return result->exit ? err_set(err, "%s", text_line(arena, result->errors, MESSAGE_SIZE_MAX))
                        : 0;
}

#define CURE_APPARMOR                                                                              \
    "On Ubuntu 24.04, let AppArmor allow it: `sudo apt install apparmor-profiles && sudo install " \
    "-m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && sudo "    \
    "apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`"
#define CURE_CONTAINER                                                                             \
    "A container must allow namespaces and a new /proc: for Docker, `--security-opt "              \
    "seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`"
#define CURE_DISK "Make room on the disk that holds troupe's home"

static const char *cure_for(const char *message)
{
    static const struct {
        const char *sign;
        const char *cure;
    } cures[] = {
        {"bwrap: No such file", "Install it: `sudo apt install bubblewrap`"},
        {"id map", CURE_APPARMOR},
        {"RTM_NEW", CURE_APPARMOR},
        {"namespace", "The sysctl user.max_user_namespaces must be above 0, and "
                      "kernel.unprivileged_userns_clone, if there is one, 1. " CURE_CONTAINER},
        {"mount proc", CURE_CONTAINER},
        {"/ slave", CURE_CONTAINER},
        {"pivot_root", CURE_CONTAINER},
        {"No space left", CURE_DISK},
        {"quota exceeded", CURE_DISK},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cures); i++)
        if (strstr(message, cures[i].sign))
            return cures[i].cure;
    return "Check any path that it names, and that Debian's package bubblewrap is installed whole";
}

const char *bubblewrap_cure(arena_t *arena, const char *message)
{
    return ARENA_CONCAT(arena, cure_for(message),
                        ". To run commands with no sandbox instead, give troupe --no-sandbox");
}

int bubblewrap_check(arena_t *arena, err_t *err)
{
    const char *argv[] = {bubblewrap_program(),
                          BUBBLEWRAP_ISOLATION,
                          "--unshare-net",
                          "--ro-bind",
                          "/",
                          "/",
                          "--dev",
                          "/dev",
                          "--proc",
                          "/proc",
                          "/bin/sh",
                          "-c",
                          ":",
                          NULL};
    captured_t result;
    err_t cause;
    if (run(arena, argv, &result, &cause) == 0)
        return 0;
    return err_set(err, "the sandbox needs bubblewrap, which cannot run here (%s). %s", cause.text,
                   bubblewrap_cure(arena, cause.text));
}

/* The kernel is asked, so that groups, ACLs and the folders above count. Capabilities are each
 * thread's own, so no other thread notices. */
bool bubblewrap_loses_access(const char *path, int mode)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = {0};
    if (geteuid() != 0 || faccessat(AT_FDCWD, path, mode, AT_EACCESS) != 0 ||
        syscall(SYS_capget, &header, held) != 0)
        return false;
    struct __user_cap_data_struct none[] = {held[0], held[1]};
    none[0].effective = none[1].effective = 0;
    if (syscall(SYS_capset, &header, none) != 0)
        return false;
    bool is_lost = faccessat(AT_FDCWD, path, mode, AT_EACCESS) != 0;
    syscall(SYS_capset, &header, held);
    return is_lost;
}

bool bubblewrap_blocks_sockets(const str_list_t *env)
{
    return !str_list_has(env, LANDLOCK_OFF) && landlock_version() >= LANDLOCK_WITH_SOCKETS;
}

bool bubblewrap_has_overlays(void)
{
    static _Atomic enum { UNKNOWN, YES, NO } answer;
    if (answer == UNKNOWN) {
        /* An overlay is tried, since the version does not tell whether the kernel allows one. */
        const char *argv[] = {bubblewrap_program(),
                              BUBBLEWRAP_ISOLATION,
                              "--ro-bind",
                              "/",
                              "/",
                              "--overlay-src",
                              "/usr/bin",
                              "--tmp-overlay",
                              "/tmp",
                              "/bin/sh",
                              "-c",
                              ":",
                              NULL};
        arena_t *arena = arena_new();
        captured_t result;
        err_t err;
        answer = run(arena, argv, &result, &err) == 0 ? YES : NO;
        arena_destroy(&arena);
    }
    return answer == YES;
}
