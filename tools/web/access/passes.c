#include "tools/web/access/passes.h"

#include "proto/base/hash.h"
#include "proto/base/json.h"
#include "proto/base/text.h"
#include "proto/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TOUCH_INTERVAL_MS = 60 * SECOND_MS };

char *passes_folder(arena_t *arena, const home_t *home, pass_kind_t kind)
{
    return ARENA_CONCAT(arena, home->folder, kind == PASS_CODE ? "/web/codes" : "/web/devices");
}

static char *path_of(arena_t *arena, const home_t *home, const pass_t *pass)
{
    return ARENA_CONCAT(arena, passes_folder(arena, home, pass->kind), "/", pass->id);
}

const char *pass_make(arena_t *arena, const home_t *home, pass_t pass, err_t *err)
{
    pass.id = hash_random_id(arena, PASS_ID_SIZE);
    const char *text = ARENA_CONCAT(arena, pass.id, hash_random_id(arena, PASS_SECRET_SIZE));
    buf_t record = {0};
    json_format(&record, "{'hash':%s,'label':%s,'read_only':%b,'made':%i}\n",
                hash_text(arena, text), pass.label, pass.read_only, clock_wall_ms());
    bool saved =
        file_make_folder(passes_folder(arena, home, pass.kind), 0700, err) == 0 &&
        file_save(path_of(arena, home, &pass), (bytes_t){record.data, record.size}, err) == 0;
    buf_free(&record);
    return saved ? text : NULL;
}

static bool starts_with_id(const char *text)
{
    return text && strspn(text, "0123456789abcdefghijklmnopqrstuvwxyz") >= PASS_ID_SIZE;
}

/* A code expires by the wall clock, which also runs while the machine sleeps. That clock may be set
 * back, so the difference counts in both directions. */
static bool has_expired(const pass_t *self)
{
    return self->kind == PASS_CODE && llabs(clock_wall_ms() - self->made_ms) >= CODE_LIFE_MS;
}

static const pass_t *none(err_t *err)
{
    err_set(err, "there is no such code or device");
    err->number = ENOENT;
    return NULL;
}

const pass_t *pass_find(arena_t *arena, const home_t *home, pass_kind_t kind, const char *text,
                        err_t *err)
{
    if (!starts_with_id(text))
        return none(err);
    pass_t *self = arena_alloc(arena, sizeof *self);
    *self = (pass_t){.kind = kind, .id = arena_copy(arena, text, PASS_ID_SIZE)};
    const char *path = path_of(arena, home, self);
    bytes_t content;
    if (file_read(arena, path, KIB, &content, err) != 0)
        return err->number == EFBIG ? none(err) : NULL;
    json_object *record = json_parse_object(arena, content.data);
    self->hash = json_str(record, "hash");
    self->label = json_str(record, "label");
    self->read_only = json_flag(record, "read_only");
    self->made_ms = json_int(record, "made", 0);
    struct stat info;
    if (!self->hash || self->made_ms <= 0 || has_expired(self) || stat(path, &info) != 0)
        return none(err);
    self->used_ms = info.st_mtime * SECOND_MS;
    return self;
}

/* The comparison need not take constant time. Its timing could only tell about the hash, from which
 * the text cannot be found. */
bool pass_matches(arena_t *arena, const pass_t *self, const char *text)
{
    return text_equal(self->hash, hash_text(arena, text));
}

/* Only the file's time is set, since writing the record could restore a device that has just been
 * revoked. */
void pass_touch(arena_t *arena, const home_t *home, const pass_t *self)
{
    if (clock_wall_ms() - self->used_ms >= TOUCH_INTERVAL_MS)
        utimensat(AT_FDCWD, path_of(arena, home, self), NULL, 0);
}

int pass_remove(arena_t *arena, const home_t *home, const pass_t *self, err_t *err)
{
    const char *path = path_of(arena, home, self);
    if (unlink(path) != 0)
        return err_errno(err, "cannot remove %s", path);
    return file_sync_entry(path, err);
}

static int compare_ages(const void *one, const void *other)
{
    const pass_t *first = one, *second = other;
    return (first->made_ms > second->made_ms) - (first->made_ms < second->made_ms);
}

int passes_list(arena_t *arena, const home_t *home, pass_kind_t kind, pass_list_t *all, err_t *err)
{
    const char *folder = passes_folder(arena, home, kind);
    if (access(folder, R_OK | X_OK) != 0 && errno != ENOENT)
        return err_errno(err, "cannot read %s", folder);
    *all = (pass_list_t){0};
    str_list_t names = file_list(arena, folder);
    LIST_EACH (name, &names) {
        if (strlen(*name) != PASS_ID_SIZE)
            continue; /* another process is writing it */
        const pass_t *pass = pass_find(arena, home, kind, *name, err);
        if (pass)
            *LIST_PUSH(arena, all) = *pass;
        else if (err->number == ENOENT)
            unlink(ARENA_CONCAT(arena, folder, "/", *name));
        else
            return -1;
    }
    if (all->count)
        qsort(all->items, all->count, sizeof *all->items, compare_ages);
    return 0;
}
