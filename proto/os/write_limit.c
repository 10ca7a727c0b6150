#include "proto/os/write_limit.h"

#include "proto/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CHANGES                                                                                    \
    (LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_REMOVE_DIR |                               \
     LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG |  \
     LANDLOCK_ACCESS_FS_MAKE_SYM)

typedef struct {
    void (*work)(void *context);
    void *context;
    int ruleset;
    int error;
} limited_t;

static void allow(int ruleset, const char *path, uint64_t access)
{
    int fd = open(path, O_PATH | O_CLOEXEC);
    struct landlock_path_beneath_attr rule = {.allowed_access = access, .parent_fd = fd};
    syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
    file_close(&fd);
}

/* A Landlock limit cannot be lifted, but binds only the calling thread and the programs that it
 * starts. So the work gets a thread of its own. */
static void *run(void *context)
{
    limited_t *self = context;
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        syscall(SYS_landlock_restrict_self, self->ruleset, 0) == 0)
        self->work(self->context);
    else
        self->error = errno;
    return NULL;
}

int write_limit_run(const str_list_t *folders, void (*work)(void *context), void *context,
                    err_t *err)
{
    struct landlock_ruleset_attr handled = {.handled_access_fs = CHANGES};
    int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (ruleset < 0) {
        work(context);
        return 0;
    }
    allow(ruleset, "/dev/null", LANDLOCK_ACCESS_FS_WRITE_FILE);
    LIST_EACH (folder, folders)
        allow(ruleset, *folder, CHANGES);
    limited_t self = {work, context, ruleset, 0};
    pthread_t thread;
    int error = pthread_create(&thread, NULL, run, &self);
    if (!error)
        pthread_join(thread, NULL);
    close(ruleset);
    errno = error ? error : self.error;
    return errno ? err_errno(err, "cannot limit what is written") : 0;
}
