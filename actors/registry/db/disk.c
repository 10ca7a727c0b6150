#include "actors/registry/db/disk.h"

#include "proto/os/file.h"

enum { RESERVE_SIZE = MIB };

struct disk {
    bool is_full;
    err_t cause;
};

static const char *reserve_path(registry_t *self)
{
    return arena_printf(self->scratch, "%s/reserve",
                        home_store(self->scratch, self->actor->home, NAME_REGISTRY));
}

/* Allocates twice the reserve for a moment, so that the space freed by deleting the reserve is not
 * enough to make it again. */
static bool make_reserve(registry_t *self)
{
    int fd = open(reserve_path(self), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    bool made =
        fd >= 0 &&
        (lseek(fd, 0, SEEK_END) == RESERVE_SIZE ||
         (posix_fallocate(fd, 0, 2 * RESERVE_SIZE) == 0 && ftruncate(fd, RESERVE_SIZE) == 0));
    file_close(&fd);
    if (!made)
        unlink(reserve_path(self));
    return made;
}

void disk_open(registry_t *self)
{
    self->disk = arena_alloc(self->arena, sizeof *self->disk);
    make_reserve(self);
}

/* The program that filled the disk would take all the freed space, so the store takes half at
 * once. */
void disk_spend_reserve(registry_t *self, const err_t *failure)
{
    *self->disk = (struct disk){true, *failure};
    unlink(reserve_path(self));
    for (size_t size = RESERVE_SIZE / 2; size && !store_take_room(self->store, size);)
        size /= 2;
}

bool disk_is_full(const registry_t *self)
{
    return self->disk->is_full;
}

bool disk_has_room(registry_t *self, const envelope_t *in)
{
    struct disk *disk = self->disk;
    disk->is_full = disk->is_full && !make_reserve(self);
    if (disk->is_full && in)
        peer_refuse(self->peer, &in->header, REFUSAL_UNSAVED, "nothing was saved: %s",
                    disk->cause.text);
    return !disk->is_full;
}

const char *disk_trouble(registry_t *self, bool measures)
{
    err_t *cause = &self->disk->cause;
    return !disk_has_room(self, NULL) || (measures && store_check_room(self->store, cause) != 0)
               ? cause->text
               : NULL;
}
