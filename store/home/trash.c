#include "store/home/trash.h"

#include "proto/base/clock.h"
#include "proto/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <sys/stat.h>

enum { DAY_S = 24 * 60 * 60 };

char *trash_path(arena_t *arena, const home_t *home, const char *session)
{
    return arena_printf(arena, "%s/trash/%s", home->folder, session);
}

int trash_put(arena_t *arena, const home_t *home, const char *session, const char *folder,
              err_t *err)
{
    const char *path = trash_path(arena, home, session);
    const char *trash = file_parent(arena, path);
    if (file_make_folder(trash, 0700, err) != 0 || file_sync_entry(trash, err) != 0)
        return -1;
    /* The time is set first, or a crash could leave trash that has expired already. */
    if (utimensat(AT_FDCWD, folder, NULL, 0) != 0 || rename(folder, path) != 0)
        return err_errno(err, "cannot move %s to %s", folder, path);
    return file_sync_entry(path, err);
}

str_list_t trash_expired(arena_t *arena, const home_t *home)
{
    int64_t now_s = clock_wall_ms() / SECOND_MS;
    str_list_t sessions = file_list(arena, trash_path(arena, home, ""));
    str_list_t expired = {0};
    LIST_EACH (session, &sessions) {
        const char *path = trash_path(arena, home, *session);
        struct stat info;
        if (lstat(path, &info) == 0 && (now_s - info.st_mtime) / DAY_S >= TRASH_KEPT_DAYS)
            *LIST_PUSH(arena, &expired) = path;
    }
    return expired;
}

int trash_destroy(const char *folder, err_t *err)
{
    FTS *walk = fts_open((char *[]){(char *)folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!walk)
        return err_errno(err, "cannot remove %s", folder);
    int result = 0;
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_D)
            chmod(entry->fts_path, S_IRWXU);
        else if (remove(entry->fts_path) != 0 && errno != ENOENT && result == 0)
            result = err_errno(err, "cannot remove %s", entry->fts_path);
    }
    fts_close(walk);
    return result;
}
