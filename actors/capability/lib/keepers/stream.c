/* The actor's side of a protocol stream: the part of keeper.h that works on a stream's files. */
#include "actors/capability/lib/keepers/keeper.h"

#include "actors/keeper/bridge.h"
#include "proto/os/file.h"
#include "store/process/proctree.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define DRAFT "draft"

enum { UNREAD_COUNT_MAX = 1000 };

static char *path_of(keepers_t *self, arena_t *arena, const char *id, const char *name)
{
    return arena_printf(arena, "%s/%s", keeper_stream_folder(self, arena, id), name);
}

/* Writes a file of the stream atomically, and signals the keeper. A keeper that has not signed
 * its claim yet will look by itself. Nothing is synced, since no keeper outlives the machine. */
static int publish(keepers_t *self, const char *id, const char *name, bytes_t content, err_t *err)
{
    arena_t *arena = arena_new();
    const char *draft = path_of(self, arena, id, DRAFT);
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool placed = fd >= 0 && file_write_fd(fd, content.data, content.size) == 0 &&
                  rename(draft, path_of(self, arena, id, name)) == 0;
    int result = placed ? 0 : err_errno(err, "cannot write %s", draft);
    file_close(&fd);
    arena_destroy(&arena);

    claim_t claim = keeper_inspect(self, id);
    if (claim.phase == CLAIM_RUNNING && claim.keeper > 1 &&
        tree_born(claim.keeper) == claim.keeper_born)
        kill(claim.keeper, SIGNAL_STREAM);
    return result;
}

int keeper_send(keepers_t *self, const char *id, int64_t number, bytes_t frame, err_t *err)
{
    char name[sizeof STREAM_FRAMES "/-9223372036854775807"];
    snprintf(name, sizeof name, STREAM_FRAMES "/%" PRId64, number - UNREAD_COUNT_MAX);
    arena_t *arena = arena_new();
    bool is_backlogged = file_exists(path_of(self, arena, id, name));
    arena_destroy(&arena);
    if (is_backlogged)
        return err_set(err, "it has left %d messages unread, which is the limit", UNREAD_COUNT_MAX);
    snprintf(name, sizeof name, STREAM_FRAMES "/%" PRId64, number);
    return publish(self, id, name, frame, err);
}

delivery_t keeper_delivery(keepers_t *self, const char *id, int64_t number, bool is_of_this_boot)
{
    arena_t *arena = arena_new();
    int fd = open(path_of(self, arena, id, STREAM_PROGRESS), O_RDONLY | O_CLOEXEC);
    arena_destroy(&arena);
    progress_t progress;
    bool is_known = fd >= 0 && read(fd, &progress, sizeof progress) == sizeof progress;
    file_close(&fd);
    if (!is_known)
        return DELIVERY_UNKNOWN;
    if (progress.read >= number)
        return DELIVERY_READ;
    /* The file is not synced, so after a reboot it may be out of date. */
    bool is_unread = progress.is_over || (is_of_this_boot && progress.offered < number);
    return is_unread ? DELIVERY_UNREAD : DELIVERY_UNKNOWN;
}

excerpt_t keeper_receive(keepers_t *self, arena_t *arena, const char *id, int64_t offset,
                         size_t size_max)
{
    return keeper_read_output(arena, path_of(self, arena, id, STREAM_OUTPUT), offset, size_max);
}

int keeper_release(keepers_t *self, const char *id, int64_t offset, err_t *err)
{
    return publish(self, id, STREAM_TAKEN, (bytes_t){(const char *)&offset, sizeof offset}, err);
}

excerpt_t keeper_stderr_tail(keepers_t *self, arena_t *arena, const char *id, size_t size_max)
{
    return keeper_read_output(arena, path_of(self, arena, id, STREAM_ERRORS), -(int64_t)size_max,
                              size_max);
}
