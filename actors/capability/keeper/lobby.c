#include "actors/capability/keeper/lobby.h"

#include "actors/capability/keeper/relay.h"
#include "proto/base/file.h"
#include "proto/base/text.h"
#include "store/claim.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    lobby_t *lobby;
    char *name;
    char *claim; /* the path of one that was made ahead, if any */
    standby_t standby;
    alarm_t expiry;
} guest_t;

static void remove_if_blank(const char *path)
{
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd >= 0 && claim_lock(fd) && claim_read(fd).phase == CLAIM_BLANK)
        unlink(path);
    file_close(&fd);
}

/* The claim that was made ahead for it is now this one, or none. */
static void aim(guest_t *guest, const char *claim)
{
    if (guest->claim && !text_equal(guest->claim, claim))
        remove_if_blank(guest->claim);
    mem_assign(&guest->claim, claim);
}

static void guest_destroy(void *object)
{
    guest_t *guest = object;
    if (guest->standby.socket >= 0) {
        standby_dismiss(&guest->standby);
        aim(guest, NULL);
    }
    alarm_cancel(&guest->expiry);
    map_remove(guest->lobby->waiting, guest->name);
    free(guest->claim);
    free(guest->name);
    free(guest);
}

static guest_t *guest_for(lobby_t *self, const post_t *post, const errand_t *errand, err_t *err)
{
    guest_t *guest = map_get(self->waiting, post->name);
    if (guest && standby_suits(&guest->standby, self->scratch, post, errand))
        return guest;
    lobby_dismiss(self, post->name);
    standby_t standby;
    if ((post->stream &&
         file_make_folder(ARENA_CONCAT(self->scratch, post->stream, "/" STREAM_FRAMES), 0700,
                          err) != 0) ||
        standby_start(&standby, self->scratch, post, errand, err) != 0)
        return NULL;
    guest = mem_alloc(sizeof *guest);
    *guest = (guest_t){.lobby = self, .name = mem_strdup(post->name), .standby = standby};
    map_put(self->waiting, post->name, guest);
    return guest;
}

bool lobby_expect(lobby_t *self, const post_t *post, const errand_t *errand, const char *claim,
                  int64_t life_ms)
{
    guest_t *guest = guest_for(self, post, errand, &(err_t){0});
    if (!guest)
        return false;
    alarm_set(&guest->expiry, self->alarms, life_ms, guest_destroy, guest);
    if (claim)
        aim(guest, claim);
    return true;
}

void lobby_dismiss(lobby_t *self, const char *name)
{
    guest_t *guest = map_get(self->waiting, name);
    if (guest)
        guest_destroy(guest);
}

pid_t lobby_hand_over(lobby_t *self, const post_t *post, const errand_t *errand, const char *claim,
                      int claim_fd, err_t *err)
{
    guest_t *guest = guest_for(self, post, errand, err);
    if (!guest)
        return -1;
    pid_t pid = guest->standby.pid;
    standby_release(&guest->standby, post, errand, claim_fd);
    aim(guest, claim);
    guest_destroy(guest);
    return pid;
}

void lobby_close(lobby_t *self)
{
    map_destroy(&self->waiting, guest_destroy);
}
