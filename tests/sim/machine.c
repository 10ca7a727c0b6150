/* What the actors would ask of the real machine, though no schedule depends on the answer. */
#include "tests/sim/sim.h"

#include "proto/policy/user_files.h"
#include "store/process/bubblewrap.h"

#include <fcntl.h>

WRAPPER(bubblewrap_check);
int __wrap_bubblewrap_check(arena_t *arena, err_t *err)
{
    (void)arena, (void)err;
    return 0;
}

WRAPPER(bubblewrap_has_overlays);
bool __wrap_bubblewrap_has_overlays(void)
{
    return false;
}

WRAPPER(user_credentials);
str_list_t __wrap_user_credentials(arena_t *arena, const policy_t *policy)
{
    (void)arena, (void)policy;
    return (str_list_t){0};
}

/* The registry's reserve would be 2 MiB of zeroed memory at each start. */
WRAPPER(posix_fallocate);
int __wrap_posix_fallocate(int fd, off_t offset, off_t size)
{
    (void)fd, (void)offset, (void)size;
    return 0;
}
