#include "actors/capability/workspace/points/borrow.h"

#include "actors/capability/workspace/points/objects.h"
#include "proto/base/text.h"
#include "proto/os/file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <unistd.h>

/* Any other conversion changes a file's size. */
#define MAY_BE_CONVERTED ":(exclude,attr:!filter !ident !working-tree-encoding)"

typedef struct {
    const shadow_t *shadow;
    git_t git; /* the private one, on an arena that the listings do not outlast */
    int top;   /* the checkout's folder */
    uid_t user;
    map_t *converted;   /* the paths that MAY_BE_CONVERTED */
    const char *plain;  /* the last path that was found to be in no nested repository */
    str_list_t doubted; /* in the index's order */
} audit_t;

/* Git tells by an index's time which of its entries are too fresh to trust, so the copy keeps it.
 */
static int copy_index(const shadow_t *shadow)
{
    struct stat status;
    int from = open(shadow->user_index, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    int to = open(shadow_fresh(shadow, "index"), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool is_copied = fstat(from, &status) == 0 && S_ISREG(status.st_mode) &&
                     status.st_size <= GIT_LISTING_SIZE_MAX &&
                     sendfile(to, from, NULL, (size_t)status.st_size) == status.st_size &&
                     futimens(to, (struct timespec[]){status.st_atim, status.st_mtim}) == 0;
    file_close(&from);
    file_close(&to);
    return is_copied ? 0 : err_set(shadow->git.err, "cannot copy %s", shadow->user_index);
}

/* An entry is "TAG MODE BLOB STAGE", a tab, its path and a NUL. */
static const char *next_entry(const char *entry)
{
    return entry + strlen(entry) + 1;
}

/* A line for each entry: the size of its blob, or other words if the private directory lacks it. */
static const char *list_sizes(const git_t *git, bytes_t entries)
{
    buf_t blobs = {0};
    for (const char *entry = entries.data; entry < entries.data + entries.size;
         entry = next_entry(entry)) {
        const char *blob = entry + strnlen(entry, strlen("H 100644 "));
        buf_add(&blobs, blob, strcspn(blob, " "));
        buf_putc(&blobs, '\n');
    }
    git_t fed = git_fed(git, (bytes_t){buf_text(&blobs), blobs.size});
    const char *sizes = GIT(&fed, "cat-file", "--buffer", "--batch-check=%(objectsize)");
    buf_free(&blobs);
    return sizes;
}

/* Paths come in order, so only the folders that the last one did not have are looked at. */
static bool is_in_nested_repository(audit_t *self, const char *path)
{
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        int size = (int)(slash - path) + 1;
        char marker[PATH_MAX];
        if (strncmp(path, self->plain, (size_t)size) != 0 &&
            (snprintf(marker, sizeof marker, "%.*s.git", size, path) >= PATH_MAX ||
             faccessat(self->top, marker, F_OK, 0) == 0))
            return true;
    }
    self->plain = path;
    return false;
}

/* Whether a point would hold this file, as this blob, if its times are still those of the entry.
 * A tag other than H is that of a conflict, or of a file that git has been told not to look at. */
static bool is_sound(audit_t *self, const char *entry, const char *path, off_t blob_size,
                     struct stat *status)
{
    if (!text_starts(entry, "H 10") && !text_starts(entry, "H 12"))
        return false;
    if (map_get(self->converted, path) || shadow_is_own(self->shadow, path) ||
        is_in_nested_repository(self, path) ||
        fstatat(self->top, path, status, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    bool is_readable = status->st_uid == self->user ? status->st_mode & S_IRUSR
                                                    : faccessat(self->top, path, R_OK, 0) == 0;
    return is_readable && status->st_size == blob_size && blob_size <= POINT_UNTRACKED_SIZE_MAX;
}

static int audit(audit_t *self, time_t settled, borrowed_t *borrowed)
{
    arena_t *lasting = self->shadow->git.arena;
    str_list_t converted = {0};
    bytes_t entries;
    const char *sizes;
    if (GIT_NAMES(&self->shadow->user, &converted, "ls-files", "-z", MAY_BE_CONVERTED) != 0 ||
        git_bytes(&self->git, GIT_ARGS("ls-files", "-zsv"), &entries) != 0 ||
        !(sizes = list_sizes(&self->git, entries)))
        return -1;
    self->converted = paths_set(self->git.arena, &converted);
    for (const char *entry = entries.data; entry < entries.data + entries.size;
         entry = next_entry(entry)) {
        const char *path = strchr(entry, '\t');
        if (!path++)
            return err_set(self->git.err, "git ls-files gave an entry with no path");
        char *end;
        off_t size = strtoll(sizes, &end, 10);
        bool has_blob = end > sizes && (*end == '\n' || !*end);
        sizes = strchrnul(end, '\n');
        sizes += *sizes != '\0';
        struct stat status;
        if (!has_blob || !is_sound(self, entry, path, size, &status)) {
            *LIST_PUSH(self->git.arena, &self->doubted) = path;
            continue;
        }
        point_note_mode(&borrowed->draft, path, status.st_mode);
        if (status.st_ctime > settled)
            *LIST_PUSH(lasting, &borrowed->recent) = arena_strdup(lasting, path);
    }
    return 0;
}

/* From the last to the first, or git would move the rest of the index up for each. */
static int drop_doubted(audit_t *self, point_t *draft)
{
    str_list_t reversed = {0};
    for (size_t i = self->doubted.count; i-- > 0;)
        *LIST_PUSH(self->git.arena, &reversed) = self->doubted.items[i];
    return point_drop(draft, &reversed);
}

int borrow_index(const shadow_t *shadow, time_t settled, borrowed_t *borrowed)
{
    *borrowed = (borrowed_t){0};
    if (copy_index(shadow) != 0 || objects_link(shadow) != 0 ||
        point_adopt(&borrowed->draft, &shadow->git, NULL) != 0)
        return -1;
    audit_t self = {shadow, shadow->git, .user = geteuid(), .plain = ""};
    self.git.arena = arena_new();
    self.top = open(shadow->git.folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int result = audit(&self, settled, borrowed) == 0 ? drop_doubted(&self, &borrowed->draft) : -1;
    borrowed->is_whole = !self.doubted.count;
    file_close(&self.top);
    arena_destroy(&self.git.arena);
    return result;
}
