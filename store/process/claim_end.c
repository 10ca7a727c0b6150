/* The keepers' part of `troupe down`. It is apart from claim.c, which the keeper itself links. */
#include "store/process/claim.h"

#include "proto/base/clock.h"
#include "proto/os/file.h"
#include "proto/wire/limits.h"
#include "store/process/proctree.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <unistd.h>

enum {
    /* By then a keeper that works has killed its tree and gone. */
    FORCE_AFTER_MS = KILL_GRACE_MS + 1500,
    EXIT_TIMEOUT_MS = 2000,
    RETRY_US = 2000,
};

typedef struct {
    const char *path;
    bool asked;
    int64_t forced_ms; /* when it got SIGKILL, or 0 */
    bool done;
} target_t;

static void force(int fd, claim_t *claim)
{
    if (claim->keeper <= 1 || tree_born(claim->keeper) != claim->keeper_born)
        return;
    /* The tree first, while its orphans can still be told by their parent. */
    tree_kill(claim->keeper);
    kill(claim->keeper, SIGKILL);
    if (claim->phase == CLAIM_RUNNING && !claim->cut) {
        claim->cut = CUT_STOPPED;
        claim_write(fd, claim);
    }
}

/* A process lets go of its locks a moment before it is gone. */
static void await_exit(const claim_t *claim)
{
    int pidfd = claim->keeper > 1 ? pidfd_open(claim->keeper, 0) : -1;
    if (pidfd >= 0 && tree_born(claim->keeper) == claim->keeper_born)
        poll(&(struct pollfd){.fd = pidfd, .events = POLLIN}, 1, EXIT_TIMEOUT_MS);
    file_close(&pidfd);
}

/* One step towards the end of one keeper. False if something of its tree cannot be killed. */
static bool advance_shutdown(target_t *target, bool by_force)
{
    int fd = open(target->path, O_RDWR | O_CLOEXEC);
    target->done = fd < 0 || !claim_is_held(fd);
    if (fd < 0)
        return true;
    claim_t claim = claim_read(fd);
    bool clean = true;
    if (target->done) {
        await_exit(&claim);
        clean = claim_settle(fd, &claim, CUT_STOPPED, EXIT_TIMEOUT_MS);
    } else if (target->forced_ms) {
        clean = clock_steady_ms() < target->forced_ms + EXIT_TIMEOUT_MS;
        target->done = !clean;
    } else if (by_force) {
        force(fd, &claim);
        target->forced_ms = clock_steady_ms();
    } else if (claim.keeper && !target->asked) {
        claim_stop(&claim);
        target->asked = true;
    }
    close(fd);
    return clean;
}

size_t keepers_count(arena_t *arena, const home_t *home)
{
    const char *folder = home_keepers(arena, home);
    str_list_t names = file_list(arena, folder);
    size_t count = 0;
    LIST_EACH (name, &names) {
        int fd = open(ARENA_CONCAT(arena, folder, "/", *name), O_RDWR | O_CLOEXEC);
        count += fd >= 0 && claim_is_held(fd);
        file_close(&fd);
    }
    return count;
}

int keepers_end_all(arena_t *arena, const home_t *home, err_t *err)
{
    const char *folder = home_keepers(arena, home);
    str_list_t names = file_list(arena, folder);
    LIST_OF(target_t) targets = {0};
    LIST_EACH (name, &names)
        LIST_PUSH(arena, &targets)->path = arena_printf(arena, "%s/%s", folder, *name);

    const char *survivor = NULL;
    int64_t start_ms = clock_steady_ms();
    for (bool waiting = true; waiting;) {
        int64_t waited_ms = clock_steady_ms() - start_ms;
        waiting = false;
        LIST_EACH (target, &targets) {
            if (!target->done && !advance_shutdown(target, waited_ms >= FORCE_AFTER_MS))
                survivor = target->path;
            waiting |= !target->done;
        }
        if (waiting)
            usleep(RETRY_US);
    }
    if (survivor)
        return err_set(err,
                       "a process of the command %s outlives SIGKILL: it is another user's, or is "
                       "stuck in the kernel; look for it with ps",
                       survivor);
    return 0;
}
