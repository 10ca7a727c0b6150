#include "actors/capability/workspace/worktrees/fill.h"

#include "actors/capability/workspace/git/paths.h"
#include "actors/capability/workspace/worktrees/submodules.h"
#include "proto/base/text.h"
#include "proto/base/utf16.h"
#include "proto/os/file.h"
#include "proto/os/nofollow.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIECE_SIZE = 16 * MIB };

/* Choosing. */

/* Git would find no pattern in UTF-16, and only one in lines that end in CR. */
static int read_patterns(const git_t *user, bytes_t *patterns)
{
    bytes_t text;
    if (git_read(user, git_path(user, INCLUDES), &text) != 0)
        return -1;
    utf16_t order = utf16_detect(text);
    if (order && utf16_decode(user->arena, order, text, &text, user->err) != 0)
        return -1;
    if (text.size && memchr(text.data, '\0', text.size))
        return err_set(user->err, "it is not text in UTF-8 or UTF-16; save it as UTF-8");
    const char *lines =
        text_replace(user->arena, arena_copy(user->arena, text.data, text.size), "\r", "\n");
    *patterns = (bytes_t){lines, text.size};
    return 0;
}

/* The untracked files that the patterns match. */
static int list_named(const git_t *user, str_list_t *names)
{
    bytes_t patterns = {0};
    if (read_patterns(user, &patterns) != 0)
        return -1;
    git_t fed = git_fed(user, patterns);
    return GIT_NAMES(&fed, names, "ls-files", "-z", "--others", "--ignored",
                     "--exclude-from=/dev/stdin");
}

/* Keeps the names that this checkout ignores, and appends the others to `rest`. */
static int keep_ignored(const git_t *git, str_list_t *names, str_list_t *rest)
{
    str_list_t asked = {0};
    str_list_t ignored = {0};
    LIST_EACH (name, names) /* a name that starts with a colon would be taken for magic */
        *LIST_PUSH(git->arena, &asked) = ARENA_CONCAT(git->arena, "./", *name);
    git_t fed = git_fed_names(git, &asked);
    captured_t result;
    if (git_run(&fed, GIT_ARGS("check-ignore", "--no-index", "-z", "--stdin"), SIZE_MAX, &result) !=
        0)
        return -1;
    if (result.exit > 1)
        return git_failed(git, "check-ignore", &result);
    git_unpack(git->arena, result.output, '\0', &ignored); /* in the same order */
    size_t kept = 0;
    for (size_t i = 0; i < asked.count; i++) {
        if (kept < ignored.count && text_equal(ignored.items[kept], asked.items[i]))
            names->items[kept++] = names->items[i];
        else
            *LIST_PUSH(git->arena, rest) = names->items[i];
    }
    names->count = kept;
    return 0;
}

int fill_list_included(const git_t *user, str_list_t *names)
{
    if (file_exists(git_path(user, INCLUDES)) &&
        (list_named(user, names) != 0 || keep_ignored(user, names, &(str_list_t){0}) != 0))
        return err_wrap(user->err, INCLUDES);
    return 0;
}

static bool is_hidden(const git_t *user, const char *name)
{
    const char *path = git_path(user, name);
    LIST_EACH (hidden, &user->hidden)
        if (file_below(*hidden, path) && !file_below(*hidden, user->folder))
            return true;
    return false;
}

/* Whether nothing is at this path, and there are only real folders on the way. */
static bool is_vacant(const git_t *own, const char *name)
{
    for (const char *end = strchrnul(name, '/');; end = strchrnul(end + 1, '/')) {
        struct stat info;
        if (lstat(git_path(own, arena_copy(own->arena, name, (size_t)(end - name))), &info) != 0)
            return errno == ENOENT;
        if (!*end || !S_ISDIR(info.st_mode))
            return false;
    }
}

/* Copying. Commands may be running in the user's checkout, but none is in the new one. */

/* The copies of a file's folders are no more open than they are. */
static int make_folders(const git_t *user, const git_t *own, const char *name)
{
    for (const char *end = name; (end = strchr(end, '/')); end++) {
        const char *part = arena_copy(own->arena, name, (size_t)(end - name));
        struct stat info;
        if (lstat(git_path(user, part), &info) != 0 ||
            (mkdir(git_path(own, part), (info.st_mode & ACCESSPERMS) | S_IRWXU) != 0 &&
             errno != EEXIST))
            return -1;
    }
    return 0;
}

static int copy_bytes(const char *from, const char *to)
{
    struct stat info;
    ssize_t size = -1;
    int target = -1;
    int source = nofollow_open(from, O_RDONLY);
    if (source >= 0 && fstat(source, &info) == 0)
        target = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (target >= 0 && fchmod(target, info.st_mode & ACCESSPERMS) == 0)
        while ((size = TEMP_FAILURE_RETRY(sendfile(target, source, NULL, PIECE_SIZE))) > 0)
            continue;
    int cause = errno;
    file_close(&source);
    file_close(&target);
    errno = cause;
    return size == 0 ? 0 : -1;
}

/* A link is copied as a link, so that it shows nothing that its original does not. */
static int copy(const git_t *user, const git_t *own, const char *name)
{
    const char *from = git_path(user, name);
    char target[PATH_MAX] = "";
    if (make_folders(user, own, name) != 0)
        return -1;
    return readlink(from, target, sizeof target - 1) > 0 ? symlink(target, git_path(own, name))
                                                         : copy_bytes(from, git_path(own, name));
}

static void note_left_out(arena_t *arena, str_list_t *notes, const str_list_t *names,
                          const char *why)
{
    if (names->count)
        *LIST_PUSH(arena, notes) = arena_printf(arena, "Not copied for " INCLUDES ", since %s: %s",
                                                why, paths_line(arena, names));
}

int fill_included(const git_t *user, const char *folder, str_list_t *notes)
{
    arena_t *arena = user->arena;
    git_t own = git_in(user, folder);
    str_list_t named = {0}, wanted = {0};
    str_list_t hidden = {0}, blocked = {0}, unignored = {0}, unreadable = {0};
    if (fill_list_included(user, &named) != 0)
        return -1;
    if (!named.count)
        return 0;
    LIST_EACH (name, &named) {
        str_list_t *list = is_hidden(user, *name)   ? &hidden
                           : is_vacant(&own, *name) ? &wanted
                                                    : &blocked;
        if (!text_ends(*name, "/")) /* as another repository's name does */
            *LIST_PUSH(arena, list) = *name;
    }
    if (keep_ignored(&own, &wanted, &unignored) != 0)
        return err_wrap(user->err, INCLUDES);
    LIST_EACH (name, &wanted) {
        if (git_check_wanted(user) != 0)
            return -1;
        if (copy(user, &own, *name) == 0 || errno == ENOENT)
            continue;
        if (errno != EACCES)
            return err_errno(user->err, "cannot copy %s for " INCLUDES, *name);
        *LIST_PUSH(arena, &unreadable) = *name;
    }
    note_left_out(arena, notes, &hidden, "commands may not see them");
    note_left_out(arena, notes, &blocked, "the worktree has something else there");
    note_left_out(arena, notes, &unignored,
                  "the worktree does not ignore them, and a merge would commit them");
    note_left_out(arena, notes, &unreadable, "they cannot be read");
    return 0;
}

int fill_checkout(const git_t *user, const char *folder, str_list_t *notes)
{
    git_t own = git_in(user, folder);
    if (submodules_fill(&own, user->folder, git_resolve(user, "HEAD"), notes) != 0)
        return -1;
    return fill_included(user, folder, notes);
}
