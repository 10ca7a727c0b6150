#include "actors/capability/files/replace.h"

#include "actors/capability/files/regular.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/nofollow.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/param.h>
#include <sys/xattr.h>

/* The journal is a folder with these two files. `after` exists only once both are complete. */
#define JOURNAL_BEFORE "%s/before"
#define JOURNAL_AFTER "%s/after"

static int64_t stamp_now(const char *path)
{
    struct stat info;
    return lstat(path, &info) == 0 ? regular_stamp(&info) : 0;
}

static int check_untouched(const replacement_t *self, err_t *err)
{
    return stamp_now(self->path) == self->stamp
               ? 0
               : err_set(err, "something else changed it meanwhile; read it, and try again");
}

/* The mode for a new file. As in the kernel, a folder's default ACL replaces the umask. */
static mode_t new_mode(arena_t *arena, const char *path, mode_t mode, mode_t mask)
{
    bool inherits = getxattr(file_parent(arena, path), "system.posix_acl_default", NULL, 0) > 0;
    return inherits ? mode : mode & ~mask;
}

static int make_folders(arena_t *arena, const char *folder, mode_t mask, err_t *err)
{
    if (file_exists(folder))
        return 0;
    if (make_folders(arena, file_parent(arena, folder), mask, err) != 0)
        return -1;
    const char *pinned = nofollow_pin(arena, folder);
    if (!pinned || (mkdir(pinned, new_mode(arena, pinned, 0777, mask)) != 0 && errno != EEXIST))
        return err_errno(err, "cannot make the folder %s", folder);
    return file_sync_entry(pinned, err);
}

/* Copies the extended attributes, which include ACLs. */
static bool copy_attributes(arena_t *arena, const char *path, int fd)
{
    char *names = arena_alloc(arena, XATTR_LIST_MAX);
    char *value = arena_alloc(arena, XATTR_SIZE_MAX);
    ssize_t total = llistxattr(path, names, XATTR_LIST_MAX);
    for (const char *name = names; name < names + MAX(total, 0); name += strlen(name) + 1) {
        ssize_t size = lgetxattr(path, name, value, XATTR_SIZE_MAX);
        if (size < 0 || fsetxattr(fd, name, value, (size_t)size, 0) != 0)
            return false;
    }
    return true;
}

static bool copy_metadata(arena_t *arena, const char *path, const struct stat *info, int fd)
{
    return fchown(fd, info->st_uid, info->st_gid) == 0 && copy_attributes(arena, path, fd) &&
           fchmod(fd, info->st_mode & ALLPERMS) == 0;
}

/* `info` is NULL for a new file. */
static int replace_by_rename(arena_t *arena, const replacement_t *self, const struct stat *info,
                             bytes_t after, mode_t mask, err_t *err)
{
    const char *path = nofollow_pin(arena, self->path);
    if (!path)
        return err_errno(err, "cannot write in its folder");
    const char *temporary =
        ARENA_CONCAT(arena, file_parent(arena, path), strrchr(self->temporary, '/'));
    mode_t mode = info ? 0600 : new_mode(arena, temporary, 0666, mask);
    int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return err_errno(err, "cannot write in its folder");
    bool is_ready = file_write_fd(fd, after.data, after.size) == 0 &&
                    (!info || copy_metadata(arena, path, info, fd)) && fsync(fd) == 0;
    int result = is_ready ? check_untouched(self, err) : err_errno(err, "cannot write it");
    if (result == 0 && rename(temporary, path) != 0)
        result = err_errno(err, "cannot replace it");
    if (result != 0)
        unlink(temporary);
    close(fd);
    return result;
}

/* A write clears the set-id bits. Only the file's owner can put them back. */
static int restore_mode(int fd, const struct stat *info)
{
    bool has_lost_bits = info->st_mode & (S_ISUID | S_ISGID) && info->st_uid == geteuid();
    return has_lost_bits ? fchmod(fd, info->st_mode & ALLPERMS) : 0;
}

static int overwrite(const char *path, bytes_t content, err_t *err)
{
    struct stat info;
    int fd = nofollow_open(path, O_WRONLY);
    bool is_written =
        fd >= 0 && fstat(fd, &info) == 0 && file_write_fd(fd, content.data, content.size) == 0 &&
        ftruncate(fd, (off_t)content.size) == 0 && restore_mode(fd, &info) == 0 && fsync(fd) == 0;
    int result = is_written ? 0 : err_errno(err, "cannot write it");
    file_close(&fd);
    return result;
}

static bool has_hash(arena_t *arena, const char *path, const char *hash)
{
    struct stat info;
    err_t ignored;
    int fd = regular_open(&(place_t){.real = path, .name = path}, &info, &ignored);
    const char *now = fd < 0 ? NULL : hash_file(arena, fd, CHANGED_SIZE_MAX);
    file_close(&fd);
    return text_equal(now, hash);
}

static replace_outcome_t replace_in_place(arena_t *arena, const replacement_t *self, bytes_t before,
                                          bytes_t after, err_t *err)
{
    replace_outcome_t outcome = REPLACE_UNCHANGED;
    if (file_make_folder(self->journal, 0700, err) == 0 &&
        file_sync_entry(self->journal, err) == 0 &&
        file_save(arena_printf(arena, JOURNAL_BEFORE, self->journal), before, err) == 0 &&
        file_save(arena_printf(arena, JOURNAL_AFTER, self->journal), after, err) == 0 &&
        check_untouched(self, err) == 0) {
        err_t ignored;
        if (overwrite(self->path, after, err) == 0)
            outcome = REPLACE_DONE;
        else if (overwrite(self->path, before, &ignored) != 0 &&
                 !has_hash(arena, self->path, self->before))
            outcome = REPLACE_UNKNOWN;
    }
    file_remove_tree(self->journal);
    return outcome;
}

/* Whether an error rules out only the rename, and not writing in place: the folder is read-only, or
 * the file is another user's or a mount point. */
static bool forbids_only_rename(int number)
{
    return number == EACCES || number == EPERM || number == EROFS || number == EBUSY ||
           number == EINVAL || number == ENOTSUP;
}

replace_outcome_t replace_file(arena_t *arena, const replacement_t *self, bytes_t before,
                               bytes_t after, mode_t mask, err_t *err)
{
    struct stat info;
    bool exists = self->stamp && lstat(self->path, &info) == 0;
    if (exists && info.st_nlink > 1)
        return replace_in_place(arena, self, before, after, err);
    if (make_folders(arena, file_parent(arena, self->path), mask, err) != 0)
        return REPLACE_UNCHANGED;
    if (replace_by_rename(arena, self, exists ? &info : NULL, after, mask, err) == 0)
        return file_sync_entry(self->path, err) == 0 ? REPLACE_DONE : REPLACE_UNKNOWN;
    return exists && forbids_only_rename(err->number)
               ? replace_in_place(arena, self, before, after, err)
               : REPLACE_UNCHANGED;
}

/* Whether an interrupted overwrite could have left this content, so that nobody else has edited
 * it. */
static bool is_torn(bytes_t now, bytes_t before, bytes_t after)
{
    if (now.size < before.size || now.size > MAX(before.size, after.size))
        return false;
    for (size_t at = 0; at < now.size; at++)
        if (now.data[at] != (at < before.size ? before.data[at] : '\0') &&
            (at >= after.size || now.data[at] != after.data[at]))
            return false;
    return true;
}

/* Finishes an interrupted overwrite from its journal. REPLACE_PENDING if that cannot decide. */
static replace_outcome_t recover_from_journal(arena_t *arena, const replacement_t *self)
{
    bytes_t before;
    bytes_t after;
    bytes_t now;
    struct stat info;
    err_t err;
    if (file_read(arena, arena_printf(arena, JOURNAL_AFTER, self->journal), CHANGED_SIZE_MAX,
                  &after, &err) != 0 ||
        file_read(arena, arena_printf(arena, JOURNAL_BEFORE, self->journal), CHANGED_SIZE_MAX,
                  &before, &err) != 0 ||
        regular_load(arena, &(place_t){.real = self->path, .name = self->path}, &info, &now,
                     &err) != 0)
        return REPLACE_PENDING;
    if (has_hash(arena, self->path, self->before))
        return REPLACE_UNCHANGED;
    if (!is_torn(now, before, after) && !has_hash(arena, self->path, self->after))
        return REPLACE_PENDING;
    if (overwrite(self->path, after, &err) == 0)
        return REPLACE_DONE;
    return overwrite(self->path, before, &err) == 0 ? REPLACE_UNCHANGED : REPLACE_UNKNOWN;
}

replace_outcome_t replace_recover(arena_t *arena, const replacement_t *self)
{
    /* If the temporary file still exists, the rename never happened. */
    const char *temporary = nofollow_pin(arena, self->temporary);
    if (temporary && unlink(temporary) == 0)
        return REPLACE_UNCHANGED;
    replace_outcome_t outcome = recover_from_journal(arena, self);
    file_remove_tree(self->journal);
    if (outcome != REPLACE_PENDING)
        return outcome;

    err_t ignored;
    if (has_hash(arena, self->path, self->after))
        return file_sync_entry(self->path, &ignored) == 0 ? REPLACE_DONE : REPLACE_UNKNOWN;
    /* The old content alone proves nothing: somebody may have put it back. */
    bool is_untouched = stamp_now(self->path) == self->stamp;
    return is_untouched && has_hash(arena, self->path, self->before) ? REPLACE_UNCHANGED
                                                                     : REPLACE_UNKNOWN;
}
