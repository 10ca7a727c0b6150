#include "proto/policy/resolve.h"

#include "proto/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LINK_COUNT_MAX = 40, SHOWN_SIZE_MAX = 200 };

const char *resolve_link(arena_t *arena, const char *path)
{
    char target[PATH_MAX];
    ssize_t size = readlink(path, target, sizeof target);
    return size > 0 ? arena_copy(arena, target, (size_t)size) : NULL;
}

/* `done` has no slash at its end, so the root is empty. */
static void go_up(buf_t *done)
{
    const char *slash = strrchr(buf_text(done), '/');
    buf_truncate(done, slash ? (size_t)(slash - done->data) : 0);
}

/* One call for the usual path, in place of one for each of its names. The kernel stops at the first
 * name that is missing, from where only ".." could lead back to a link. */
static bool surely_has_no_link(const char *path)
{
    if (strstr(path, "/.."))
        return false;
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
    int fd = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof how);
    if (fd < 0)
        return errno == ENOENT;
    close(fd);
    return true;
}

/* With no `tmp`, it follows no link. */
static char *resolve(arena_t *arena, const char *base, const char *path, const tmp_t *tmp,
                     str_list_t *aliases, err_t *err)
{
    buf_t done = {0};
    int links = 0;
    const char *rest = resolve_joined(arena, base, path);
    if (tmp && !tmp->folder && *rest == '/' && surely_has_no_link(rest))
        tmp = NULL;
    while (*(rest += strspn(rest, "/")) && links <= LINK_COUNT_MAX && done.size < PATH_MAX) {
        const char *name = rest;
        size_t size = strcspn(name, "/");
        rest += size;
        if (size <= 2 && strspn(name, ".") == size) {
            if (size == 2)
                go_up(&done);
            continue;
        }
        buf_putc(&done, '/');
        buf_add(&done, name, size);

        const char *target = tmp && !tmp_leads_to_kept(tmp, done.data)
                                 ? resolve_link(arena, tmp_real(arena, tmp, done.data))
                                 : NULL;
        if (!target)
            continue;
        links++;
        const char *alias =
            aliases ? resolve(arena, done.data, ARENA_CONCAT(arena, ".", rest), NULL, NULL, err)
                    : NULL;
        if (alias)
            *LIST_PUSH(arena, aliases) = alias;
        go_up(&done);
        if (*target == '/')
            buf_truncate(&done, 0);
        rest = ARENA_CONCAT(arena, target, rest);
    }
    if (links > LINK_COUNT_MAX || done.size >= PATH_MAX) {
        errno = links > LINK_COUNT_MAX ? ELOOP : ENAMETOOLONG;
        err_errno(err, "cannot follow the path %s", text_line(arena, path, SHOWN_SIZE_MAX));
        buf_free(&done);
        return NULL;
    }
    if (!done.size)
        buf_putc(&done, '/');
    return buf_finish(&done, arena);
}

char *resolve_real(arena_t *arena, const char *base, const char *path, err_t *err)
{
    return resolve(arena, base, path, &(tmp_t){0}, NULL, err);
}

char *resolve_aliased(arena_t *arena, const char *base, const char *path, str_list_t *aliases,
                      err_t *err)
{
    return resolve(arena, base, path, &(tmp_t){0}, aliases, err);
}

char *resolve_seen(arena_t *arena, const tmp_t *tmp, const char *base, const char *path,
                   str_list_t *aliases, err_t *err)
{
    return resolve(arena, base, path, tmp, aliases, err);
}

char *resolve_logical(arena_t *arena, const char *base, const char *path, err_t *err)
{
    return resolve(arena, base, path, NULL, NULL, err);
}

const char *resolve_joined(arena_t *arena, const char *base, const char *path)
{
    return *path == '/' ? path : ARENA_CONCAT(arena, base, "/", path);
}

const char *resolve_tilde(arena_t *arena, const char *home, const char *path)
{
    bool at_home = home && (text_equal(path, "~") || text_starts(path, "~/"));
    return at_home ? arena_printf(arena, "%s%s", home, path + 1) : path;
}
