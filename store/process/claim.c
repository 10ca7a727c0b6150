#include "store/process/claim.h"

#include "proto/base/clock.h"
#include "store/process/proctree.h"

#include <fcntl.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { RETRY_US = 1000 };

claim_t claim_blank(void)
{
    claim_t blank = {.format = CLAIM_FORMAT, .init_born = tree_born(1)};
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (file && fgets(blank.boot, sizeof blank.boot, file))
        blank.boot[strcspn(blank.boot, "\n")] = '\0';
    if (file)
        fclose(file);
    return blank;
}

claim_t claim_read(int fd)
{
    /* A read may overlap the keeper's write, so it counts only when a second one agrees. */
    claim_t self = {0};
    claim_t before;
    ssize_t size = 0;
    do {
        before = self;
        size = pread(fd, &self, sizeof self, 0);
    } while (memcmp(&self, &before, sizeof self) != 0);

    self.failure[sizeof self.failure - 1] = '\0';
    bool sound = size >= (ssize_t)offsetof(claim_t, failure) && self.format >= CLAIM_FORMAT &&
                 self.phase >= CLAIM_BLANK && self.phase <= CLAIM_OVER &&
                 (self.phase == CLAIM_BLANK) == (self.keeper == 0);
    return sound || size == 0 ? self : (claim_t){.format = CLAIM_FORMAT, .phase = CLAIM_OVER};
}

int claim_write(int fd, const claim_t *self)
{
    return pwrite(fd, self, sizeof *self, 0) == sizeof *self ? 0 : -1;
}

bool claim_lock(int fd)
{
    return fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0;
}

bool claim_is_held(int fd)
{
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

void claim_stop(const claim_t *self)
{
    if (self->keeper > 1 && tree_born(self->keeper) == self->keeper_born) {
        /* In this order: a SIGCONT that finds it exiting hangs LeakSanitizer, in such a build. */
        kill(self->keeper, SIGCONT);
        kill(self->keeper, SIGTERM);
    }
}

/* Whether this free claim is a copy of another file, which its keeper, still running, has locked.
 * An exiting keeper does not count: it loses /proc/PID/exe before its lock. */
static bool is_copy(const claim_t *self)
{
    char program[64];
    snprintf(program, sizeof program, "/proc/%d/exe", self->keeper);
    return access(program, F_OK) == 0;
}

/* The kernel does not reuse the id of a session that still has members. So if another process has
 * the keeper's pid, none of the keeper's processes is left. */
static bool may_have_survivors(const claim_t *self)
{
    claim_t now = claim_blank();
    int64_t born = tree_born(self->keeper);
    return strncmp(self->boot, now.boot, sizeof now.boot) == 0 &&
           self->init_born == now.init_born && (!born || born == self->keeper_born) &&
           !is_copy(self);
}

bool claim_settle(int fd, claim_t *self, cut_t cut, int64_t timeout_ms)
{
    if (self->phase == CLAIM_BLANK || self->phase == CLAIM_OVER)
        return true;
    int64_t deadline_ms = clock_steady_ms() + timeout_ms;
    bool left = may_have_survivors(self) && tree_kill(self->keeper);
    if (left && self->phase == CLAIM_RUNNING && !self->cut)
        self->cut = (int32_t)cut;
    while (left && clock_steady_ms() < deadline_ms) {
        usleep(RETRY_US);
        left = tree_kill(self->keeper);
    }
    self->phase = CLAIM_OVER;
    claim_write(fd, self);
    return !left;
}
