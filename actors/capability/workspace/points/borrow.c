#include "actors/capability/workspace/points/borrow.h"

#include "actors/capability/workspace/points/objects.h"
#include "proto/base/text.h"
#include "proto/os/file.h"

#include <endian.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/sendfile.h>
#include <unistd.h>

/* Any other conversion changes a file's size. */
#define MAY_BE_CONVERTED ":(exclude,attr:!filter !ident !working-tree-encoding)"

/* How an entry of the index starts, as in gitformat-index(5). Each number is big-endian. */
typedef struct {
    uint32_t ctime[2];
    uint32_t mtime[2];
    uint32_t device, inode, mode, user, group, size;
} stored_stat_t;

typedef struct {
    const shadow_t *shadow;
    git_t git; /* the private one, on an arena that the listings do not outlast */
    int top;   /* the checkout's folder */
    uid_t user;
    FILE *index;        /* the private one, at its next entry */
    time_t written;     /* when git wrote that */
    bool is_packed;     /* it is of version 4 */
    map_t *converted;   /* the paths that MAY_BE_CONVERTED */
    const char *plain;  /* the last path that was found to have only plain folders */
    str_list_t doubted; /* in the index's order */
} audit_t;

/* A filter may have made a blob before its attribute was taken away, and kept the size. A pointer
 * of LFS has another size. */
static int check_no_filter(const git_t *user)
{
    str_list_t keys = {0};
    if (GIT_NAMES(user, &keys, "config", "--list", "--name-only", "-z") != 0)
        return -1;
    LIST_EACH (key, &keys)
        if (text_starts(*key, "filter.") && !text_starts(*key, "filter.lfs."))
            return err_set(user->err, "git's settings have %s", *key);
    return 0;
}

/* The copy keeps the index's time, by which git tells the entries that are too fresh to trust. */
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

static const char *blob_of(const char *entry)
{
    return entry + strnlen(entry, strlen("H 100644 "));
}

/* A line for each entry: the size of its blob, or other words if the private directory lacks it. */
static const char *list_sizes(const git_t *git, bytes_t entries)
{
    buf_t blobs = {0};
    for (const char *entry = entries.data; entry < entries.data + entries.size;
         entry = next_entry(entry)) {
        const char *blob = blob_of(entry);
        buf_add(&blobs, blob, strcspn(blob, " "));
        buf_putc(&blobs, '\n');
    }
    git_t fed = git_fed(git, (bytes_t){buf_text(&blobs), blobs.size});
    const char *sizes = GIT(&fed, "cat-file", "--buffer", "--batch-check=%(objectsize)");
    buf_free(&blobs);
    return sizes;
}

/* Git stores a ctime to the nanosecond, but compares only its seconds, and no stable command prints
 * it. So it is read from the index itself. Where the entries there are not those that git lists, as
 * in a sparse index, the times differ and the files are read. */
static int open_index(audit_t *self)
{
    const char *path = shadow_path(self->shadow, "index");
    uint32_t header[3]; /* a signature, the version and the count */
    struct stat status;
    if (!(self->index = fopen(path, "re")) || fstat(fileno(self->index), &status) != 0 ||
        fread(header, sizeof header, 1, self->index) != 1)
        return err_errno(self->git.err, "cannot read %s", path);
    self->written = status.st_mtime;
    self->is_packed = be32toh(header[1]) == 4;
    return 0;
}

static stored_stat_t next_stat(audit_t *self, const char *entry)
{
    enum {
        STAT_SIZE = sizeof(stored_stat_t),
        FLAGS_SIZE = 2,
        HAS_MORE_FLAGS = 0x40,
        HASH_SIZE_MAX = 32
    };
    const char *blob = blob_of(entry);
    size_t size = STAT_SIZE + MIN(strcspn(blob, " ") / 2, HASH_SIZE_MAX) + FLAGS_SIZE;
    union {
        stored_stat_t stat;
        uint8_t bytes[STAT_SIZE + HASH_SIZE_MAX + 2 * FLAGS_SIZE];
    } head;
    FILE *index = self->index;
    if (fread(&head, size, 1, index) != 1)
        return (stored_stat_t){0};
    if (head.bytes[size - FLAGS_SIZE] & HAS_MORE_FLAGS)
        size += fread(head.bytes + size, 1, FLAGS_SIZE, index);
    /* A packed path starts with a number, seven bits to a byte. Any other is padded. */
    while (self->is_packed && getc_unlocked(index) >= 0x80)
        continue;
    while (getc_unlocked(index) > 0)
        size++;
    while (!self->is_packed && ++size % 8)
        getc_unlocked(index);
    return head.stat;
}

static bool is_time(const uint32_t stored[2], struct timespec time)
{
    return be32toh(stored[0]) == time.tv_sec && be32toh(stored[1]) == time.tv_nsec;
}

/* Whether `git diff-files` would pass over the file without reading it. Git trusts no entry whose
 * file is as new as the index. */
static bool is_unchanged(const audit_t *self, const stored_stat_t *stored,
                         const struct stat *status)
{
    mode_t kept = S_ISLNK(status->st_mode) ? S_IFMT : S_IFMT | S_IXUSR;
    return is_time(stored->mtime, status->st_mtim) && status->st_mtime < self->written &&
           be32toh(stored->inode) == (uint32_t)status->st_ino &&
           be32toh(stored->size) == status->st_size &&
           (be32toh(stored->mode) & kept) == (status->st_mode & kept);
}

/* Whether no folder on the way is a link or another repository. Paths come in order, so only the
 * folders that the last one did not have are looked at. */
static bool has_plain_folders(audit_t *self, const char *path)
{
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        int size = (int)(slash - path);
        if (strncmp(path, self->plain, (size_t)size + 1) == 0)
            continue;
        char name[PATH_MAX];
        if (snprintf(name, sizeof name, "%.*s/.git", size, path) >= PATH_MAX ||
            faccessat(self->top, name, F_OK, 0) == 0)
            return false;
        name[size] = '\0';
        struct stat status;
        if (fstatat(self->top, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISDIR(status.st_mode))
            return false;
    }
    self->plain = path;
    return true;
}

/* Whether a point would hold this file, as this blob, if its times are still those of the entry.
 * A tag other than H is that of a conflict, or of a file that git has been told not to look at. */
static bool is_sound(audit_t *self, const char *entry, const char *path, off_t blob_size,
                     struct stat *status)
{
    if (!text_starts(entry, "H 10") && !text_starts(entry, "H 12"))
        return false;
    if (map_get(self->converted, path) || shadow_is_own(self->shadow, path) ||
        !has_plain_folders(self, path) ||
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
        !(sizes = list_sizes(&self->git, entries)) || open_index(self) != 0)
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
        stored_stat_t stored = next_stat(self, entry);
        struct stat status;
        if (!has_blob || !is_sound(self, entry, path, size, &status) ||
            !is_time(stored.ctime, status.st_ctim)) {
            *LIST_PUSH(self->git.arena, &self->doubted) = path;
            continue;
        }
        point_note_mode(&borrowed->draft, path, status.st_mode);
        if (status.st_ctime > settled || !is_unchanged(self, &stored, &status))
            *LIST_PUSH(lasting, &borrowed->unsure) = arena_strdup(lasting, path);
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
    if (check_no_filter(&shadow->user) != 0 || copy_index(shadow) != 0 ||
        objects_link(shadow) != 0 || point_adopt(&borrowed->draft, &shadow->git, NULL) != 0)
        return -1;
    audit_t self = {shadow, shadow->git, .user = geteuid(), .plain = ""};
    self.git.arena = arena_new();
    self.top = open(shadow->git.folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int result = audit(&self, settled, borrowed) == 0 ? drop_doubted(&self, &borrowed->draft) : -1;
    borrowed->is_whole = !self.doubted.count;
    file_close(&self.top);
    if (self.index)
        fclose(self.index);
    arena_destroy(&self.git.arena);
    return result;
}
