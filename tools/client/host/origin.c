#include "tools/client/host/origin.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "store/db/store.h"
#include "store/home/vault.h"
#include "store/process/claim.h"
#include "tools/client/host/worktrees.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

bool origin_is_here(const home_t *home, const place_note_t *note)
{
    return note->folder && home_same_file(note->folder, home->folder);
}

/* Finds homes through /proc, since every process of a host has its home as working directory. */
static void add_running_homes(arena_t *arena, str_list_t *folders)
{
    str_list_t names = file_list(arena, "/proc");
    LIST_EACH (name, &names) {
        const char *cwd = ARENA_CONCAT(arena, "/proc/", *name, "/cwd");
        const char *real = file_exists(home_lock(arena, &(home_t){.folder = cwd}, NAME_SUPERVISOR))
                               ? file_real_folder(arena, cwd, &(err_t){0})
                               : NULL;
        if (real)
            str_list_add(folders, real, arena);
    }
}

/* The vault keeps the environment of each open prompt, which says where its client found the home.
 */
static void add_prompted_homes(arena_t *arena, const home_t *home, str_list_t *folders)
{
    str_list_t names = vault_names(arena, home);
    LIST_EACH (name, &names) {
        secrets_t secrets;
        if (vault_get(arena, home, *name, &secrets, &(err_t){0}) != 0)
            continue;
        const char *folder = home_of_environment(arena, &secrets.env);
        if (folder)
            str_list_add(folders, folder, arena);
    }
}

static const char *identity_of(arena_t *arena, const home_t *home, bool by_note)
{
    return by_note ? place_read(arena, home).id
                   : store_read_identity(arena, home_store(arena, home, NAME_REGISTRY));
}

const char *origin_find(arena_t *arena, const home_t *home)
{
    place_note_t note = place_read(arena, home);
    str_list_t suspects = {0};
    if (!note.id) {
        add_prompted_homes(arena, home, &suspects);
    } else if (!origin_is_here(home, &note)) {
        str_list_add(&suspects, note.folder, arena);
        add_running_homes(arena, &suspects); /* the original may have been moved since */
    }
    LIST_EACH (folder, &suspects) {
        const char *identity = home_same_file(*folder, home->folder)
                                   ? NULL
                                   : identity_of(arena, &(home_t){.folder = *folder}, note.id);
        if (identity && text_equal(identity, identity_of(arena, home, note.id)))
            return *folder;
    }
    return worktrees_other_home(arena, home);
}

int origin_refuse_copy(arena_t *arena, const home_t *home, err_t *err)
{
    const char *original = origin_find(arena, home);
    if (!original)
        return 0;
    return err_set(err,
                   "%s is a copy of the home %s, which still exists, so nothing was done; to use "
                   "the copy as a home of its own, run `troupe adopt` in it",
                   home->folder, original);
}

/* The keepers' processes belong to the original home, so in the copy each counts as lost. */
static int close_claims(arena_t *arena, const home_t *home, err_t *err)
{
    const char *folder = home_keepers(arena, home);
    str_list_t names = file_list(arena, folder);
    LIST_EACH (name, &names) {
        const char *path = ARENA_CONCAT(arena, folder, "/", *name);
        int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
        claim_t claim = fd >= 0 ? claim_read(fd) : (claim_t){0};
        int result = 0;
        if (claim.phase == CLAIM_RUNNING || claim.phase == CLAIM_STRAYS) {
            claim.phase = CLAIM_OVER;
            result = claim_write(fd, &claim) == 0 ? 0 : err_errno(err, "cannot write %s", path);
        }
        file_close(&fd);
        if (result != 0)
            return -1;
    }
    return 0;
}

int origin_adopt(arena_t *arena, const home_t *home, err_t *err)
{
    place_note_t note = {file_real_folder(arena, home->folder, err), place_new_id(arena), true};
    /* Until the note is written, last of all, the home is a copy and can be adopted again. */
    if (!note.folder || close_claims(arena, home, err) != 0 ||
        worktrees_adopt(arena, home, &note, err) != 0)
        return -1;
    return place_write(arena, home, &note, err);
}
