/* A row's value is the msgpack of a record, and then eight bytes of SipHash over key and value,
 * since LMDB notices no change to either. The row `meta` holds the format and the identity. */
#include "store/db/store.h"

#include "proto/base/clock.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/log.h"
#include "store/db/db.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <setjmp.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    SUM_SIZE = crypto_shorthash_BYTES,
    NUMBER_DIGITS = 14,
    LOCK_FILE_SIZE = 8 * KIB,
    /* The map costs only address space. It stays this far ahead of the data, more than a batch
     * writes. */
    HEADROOM_SIZE = 512 * MIB,
    /* With less than this free, the disk counts as full. */
    ROOM_SIZE_MIN = 64 * KIB,
};

#define META_FIELDS(F) F(int64, format, REQUIRED) F(str, identity, REQUIRED)
PRIVATE_RECORD(meta, META_FIELDS);

static size_t used_size(store_t *self)
{
    MDB_envinfo info;
    MDB_stat stat;
    mdb_env_info(self->env, &info);
    mdb_env_stat(self->env, &stat);
    return (info.me_last_pgno + 1) * stat.ms_psize;
}

static int data_fd(store_t *self)
{
    int fd = -1;
    mdb_env_get_fd(self->env, &fd);
    return fd;
}

size_t db_file_size(store_t *self)
{
    struct stat info;
    return fstat(data_fd(self), &info) == 0 ? (size_t)info.st_size : 0;
}

bool db_check(store_t *self, int code)
{
    if (code != MDB_SUCCESS && code != MDB_NOTFOUND && !self->failure)
        self->failure = code;
    return code == MDB_SUCCESS;
}

bool db_begin(store_t *self)
{
    if (self->txn || self->failure)
        return !self->failure;
    /* An outside reader, such as mdb_dump, that was killed would pin every page freed since. */
    mdb_reader_check(self->env, NULL);
    MDB_envinfo info;
    mdb_env_info(self->env, &info);
    size_t used = used_size(self);
    if (info.me_mapsize < used + HEADROOM_SIZE &&
        !db_check(self, mdb_env_set_mapsize(self->env, 2 * (used + HEADROOM_SIZE))))
        return false;
    return db_check(self, mdb_txn_begin(self->env, NULL, 0, &self->txn));
}

static MDB_val as_val(const char *text)
{
    return (MDB_val){strlen(text), (void *)text};
}

static void checksum(unsigned char *sum, const char *key, const void *data, size_t size)
{
    unsigned char seed[crypto_shorthash_KEYBYTES] = {0};
    crypto_shorthash(sum, (const unsigned char *)key, strlen(key), seed);
    memcpy(seed, sum, SUM_SIZE);
    crypto_shorthash(sum, data, size, seed);
}

static bool checksum_matches(const char *key, const MDB_val *data)
{
    if (data->mv_size <= SUM_SIZE)
        return false;
    size_t size = data->mv_size - SUM_SIZE;
    unsigned char sum[SUM_SIZE];
    checksum(sum, key, data->mv_data, size);
    return memcmp(sum, (const char *)data->mv_data + size, SUM_SIZE) == 0;
}

/* A key that is too long for LMDB counts as missing, and does not fail the transaction. */
static bool can_look_for(store_t *self, const MDB_val *key)
{
    return key->mv_size <= (size_t)mdb_env_get_maxkeysize(self->env) && db_begin(self);
}

bool db_look_up(store_t *self, const char *key, MDB_val *data)
{
    MDB_val name = as_val(key);
    return can_look_for(self, &name) && db_check(self, mdb_get(self->txn, self->dbi, &name, data));
}

bool store_has(store_t *self, const char *key)
{
    return db_look_up(self, key, &(MDB_val){0});
}

row_t store_get(store_t *self, const char *key, const kind_t *kind, void *value, arena_t *arena)
{
    memset(value, 0, kind->size);
    MDB_val data;
    if (!db_look_up(self, key, &data))
        return ROW_MISSING;
    self->bytes_read += data.mv_size;
    err_t ignored; /* its text could quote the row */
    if (checksum_matches(key, &data) &&
        record_decode(arena, (bytes_t){data.mv_data, data.mv_size - SUM_SIZE}, kind, value,
                      &ignored) == 0)
        return ROW_FOUND;
    /* Many callers go on with a default. While the store opens, damage is an error of its own. */
    if (self->identity)
        log_line("the row %s in %s is damaged", key, self->folder);
    memset(value, 0, kind->size);
    return ROW_DAMAGED;
}

static void note_change(store_t *self, const char *key)
{
    rewrite_t *rewrite = &self->rewrite;
    if (rewrite->copy && strcmp(key, buf_text(&rewrite->reached)) <= 0 &&
        !map_get(rewrite->changed, key))
        map_put(rewrite->changed, key, mem_check(strdup(key)));
}

void store_put(store_t *self, const char *key, const kind_t *kind, const void *value)
{
    self->dirty = true;
    if (!db_begin(self))
        return;
    note_change(self, key);
    buf_t bytes = {0};
    record_encode(&bytes, kind, value);
    unsigned char sum[SUM_SIZE];
    checksum(sum, key, bytes.data, bytes.size);
    buf_add(&bytes, sum, SUM_SIZE);
    MDB_val name = as_val(key);
    db_check(self, mdb_put(self->txn, self->dbi, &name, &(MDB_val){bytes.size, bytes.data}, 0));
    buf_free(&bytes);
}

void store_delete(store_t *self, const char *key)
{
    MDB_val name = as_val(key);
    if (!can_look_for(self, &name) || !db_check(self, mdb_del(self->txn, self->dbi, &name, NULL)))
        return;
    self->dirty = true;
    note_change(self, key);
}

static const char *seek(store_t *self, const char *prefix, const char *from, bool forward,
                        arena_t *arena)
{
    MDB_val key = as_val(from);
    MDB_cursor *cursor = NULL;
    if (!can_look_for(self, &key) ||
        !db_check(self, mdb_cursor_open(self->txn, self->dbi, &cursor)))
        return NULL;
    MDB_val data;
    int code = mdb_cursor_get(cursor, &key, &data, MDB_SET_RANGE);
    if (!forward)
        code = mdb_cursor_get(cursor, &key, &data, code == MDB_SUCCESS ? MDB_PREV : MDB_LAST);
    const char *found = db_check(self, code) ? arena_copy(arena, key.mv_data, key.mv_size) : NULL;
    mdb_cursor_close(cursor);
    return found && text_starts(found, prefix) ? found : NULL;
}

const char *store_next(store_t *self, const char *prefix, const char *key, arena_t *arena)
{
    /* Keys are text, so none lies between a key and that key with a byte 1 added. */
    return seek(self, prefix, key ? ARENA_CONCAT(arena, key, "\1") : prefix, true, arena);
}

const char *store_previous(store_t *self, const char *prefix, const char *key, arena_t *arena)
{
    return seek(self, prefix, key ? key : ARENA_CONCAT(arena, prefix, "\377"), false, arena);
}

static bytes_t without_sum(MDB_val data)
{
    return (bytes_t){data.mv_data, data.mv_size > SUM_SIZE ? data.mv_size - SUM_SIZE : 0};
}

bytes_t store_peek(store_t *self, const char *key)
{
    MDB_val data;
    return db_look_up(self, key, &data) ? without_sum(data) : (bytes_t){0};
}

static int64_t number_at(const char *digits)
{
    uint64_t number = 0;
    for (int i = 0; i < NUMBER_DIGITS; i++)
        number =
            number * 16 + (uint64_t)(digits[i] >= 'a' ? digits[i] - 'a' + 10 : digits[i] - '0');
    return (int64_t)number;
}

void store_peek_back(store_t *self, const char *prefix, const char *key, store_visit_fn *visit,
                     void *context)
{
    size_t size = strlen(prefix);
    MDB_val name = as_val(key), data;
    MDB_cursor *cursor = NULL;
    if (!can_look_for(self, &name) ||
        !db_check(self, mdb_cursor_open(self->txn, self->dbi, &cursor)))
        return;
    int code = mdb_cursor_get(cursor, &name, &data, MDB_SET_RANGE);
    for (MDB_cursor_op step = code == MDB_SUCCESS ? MDB_PREV : MDB_LAST;
         db_check(self, mdb_cursor_get(cursor, &name, &data, step)); step = MDB_PREV)
        if (name.mv_size != size + NUMBER_DIGITS || memcmp(name.mv_data, prefix, size) != 0 ||
            !visit(context, without_sum(data), number_at((const char *)name.mv_data + size)))
            break;
    mdb_cursor_close(cursor);
}

char *store_key(arena_t *arena, const char *prefix, int64_t number)
{
    char digits[NUMBER_DIGITS + 1] = {0};
    uint64_t rest = number > 0 ? (uint64_t)number : 0;
    for (int i = NUMBER_DIGITS - 1; i >= 0; i--, rest /= 16)
        digits[i] = "0123456789abcdef"[rest % 16];
    return ARENA_CONCAT(arena, prefix, digits);
}

int64_t store_key_number(const char *key)
{
    size_t size = strlen(key);
    return size < NUMBER_DIGITS ? 0 : strtoll(key + size - NUMBER_DIGITS, NULL, 16);
}

size_t store_bytes_read(const store_t *self)
{
    return self->bytes_read;
}

bool store_is_dirty(const store_t *self)
{
    return self->dirty;
}

const char *store_identity(const store_t *self)
{
    return self->identity;
}

/* A file system with no size limit reports zero blocks. */
bool db_has_less_room(const store_t *self, size_t size)
{
    struct statvfs disk;
    return statvfs(self->folder, &disk) == 0 && disk.f_blocks &&
           disk.f_bavail * disk.f_bsize < size;
}

int db_explain(const store_t *self, int code, err_t *err)
{
    /* LMDB reports a short write as EIO, whatever cut it short. */
    if (code == EIO && db_has_less_room(self, MIB))
        code = ENOSPC;
    if (code == ENOSPC || code == EDQUOT) {
        err_set(err, "the disk of %s is full; free some space", self->folder);
    } else if (code == MDB_INVALID || code == MDB_CORRUPTED || code == MDB_PAGE_NOTFOUND) {
        err_set(err, "the store in %s is damaged (%s)", self->folder, mdb_strerror(code));
        code = EBADMSG;
    } else {
        err_set(err, "cannot use the store in %s: %s", self->folder, mdb_strerror(code));
    }
    err->number = code;
    return -1;
}

int store_check_room(const store_t *self, err_t *err)
{
    return db_has_less_room(self, ROOM_SIZE_MIN) ? db_explain(self, ENOSPC, err) : 0;
}

bool store_take_room(store_t *self, size_t size)
{
    return posix_fallocate(data_fd(self), (off_t)used_size(self), (off_t)size) == 0;
}

int store_commit(store_t *self, err_t *err)
{
    if (self->txn && self->dirty && !self->failure)
        db_check(self, mdb_txn_commit(self->txn));
    else if (self->txn)
        mdb_txn_abort(self->txn);
    int failure = self->failure;
    self->txn = NULL;
    self->dirty = false;
    self->failure = 0;
    if (!failure)
        return 0;
    db_explain(self, failure, err);
    store_rewrite_drop(self);
    /* What a large batch wrote before it failed would keep the disk full. */
    size_t used = used_size(self);
    if (db_file_size(self) > used && ftruncate(data_fd(self), (off_t)used) != 0)
        err_wrap(err, "cannot give back the room that a failed write took");
    return -1;
}

static sigjmp_buf sigbus_return;

static void on_sigbus(int signal)
{
    siglongjmp(sigbus_return, signal);
}

static bool reads_through(store_t *self)
{
    MDB_cursor *cursor = NULL;
    MDB_val key;
    MDB_val data;
    int code = mdb_cursor_open(self->txn, self->dbi, &cursor);
    while (code == MDB_SUCCESS && (code = mdb_cursor_get(cursor, &key, &data, MDB_NEXT)) == 0)
        if (data.mv_size)
            (void)((const volatile char *)data.mv_data)[data.mv_size - 1];
    return code == MDB_NOTFOUND; /* the cursor goes with its transaction */
}

/* A file that has lost its end opens, and raises SIGBUS later. A sound one can be short too, if its
 * last pages were freed before they were ever written; only reading it all tells which this is. */
static bool is_truncated(store_t *self)
{
    if (db_file_size(self) >= used_size(self))
        return false;
    struct sigaction usual;
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_sigbus}, &usual);
    volatile bool sound = false;
    if (sigsetjmp(sigbus_return, true) == 0)
        sound = db_file_size(self) % (size_t)getpagesize() == 0 && reads_through(self);
    sigaction(SIGBUS, &usual, NULL);
    return !sound;
}

const char *db_path_of(store_t *self, const char *name)
{
    return ARENA_CONCAT(self->arena, self->folder, "/", name);
}

static void close_environment(store_t *self)
{
    if (self->txn)
        mdb_txn_abort(self->txn);
    if (self->env)
        mdb_env_close(self->env);
    self->txn = NULL;
    self->env = NULL;
}

/* Whether the lock file belongs to other data. It says which commit is the latest, and LMDB resets
 * that only if no other process has it open. After a rewrite, a reader of the old data may. */
static bool has_foreign_lock(store_t *self)
{
    MDB_envinfo info;
    mdb_env_info(self->env, &info);
    return mdb_txn_id(self->txn) != info.me_last_txnid + 1;
}

int db_open_environment(store_t *self)
{
    /* LMDB maps its lock file, and so a new one on a full disk would raise SIGBUS. */
    const char *lock = db_path_of(self, LOCK_FILE);
    int fd = open(lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    int code = fd < 0 ? errno : posix_fallocate(fd, 0, LOCK_FILE_SIZE);
    file_close(&fd);
    if (code == MDB_SUCCESS)
        code = mdb_env_create(&self->env);
    if (code == MDB_SUCCESS)
        code = mdb_env_open(self->env, self->folder, MDB_NORDAHEAD, 0600);
    if (code != MDB_SUCCESS)
        return code;

    if (db_begin(self) && has_foreign_lock(self)) {
        close_environment(self);
        return unlink(lock) == 0 ? db_open_environment(self) : errno;
    }
    if (db_begin(self) && db_check(self, mdb_dbi_open(self->txn, NULL, 0, &self->dbi)) &&
        is_truncated(self))
        return MDB_CORRUPTED;
    return self->failure;
}

/* A marker file, made after the first commit. If it exists, a store without `meta` has lost
 * data. */
static const char *created_mark(store_t *self)
{
    return db_path_of(self, "created");
}

/* `meta` is left zeroed for a new store. */
static int check_meta(store_t *self, int64_t format, meta_t *meta, err_t *err)
{
    row_t row = store_get(self, "meta", &kind_meta, meta, self->arena);
    if (row == ROW_DAMAGED || (row == ROW_MISSING && file_exists(created_mark(self))))
        return db_explain(self, MDB_CORRUPTED, err);
    if (meta->format > format)
        return err_set(err,
                       "the store in %s has format %" PRId64 ", and this build reads up to %" PRId64
                       "; upgrade troupe",
                       self->folder, meta->format, format);
    return 0;
}

static int read_meta(store_t *self, int64_t format, err_t *err)
{
    meta_t meta;
    if (check_meta(self, format, &meta, err) != 0)
        return -1;
    bool is_new = !meta.identity;
    if (meta.format < format) {
        meta = (meta_t){format, is_new ? hash_random_id(self->arena, 26) : meta.identity};
        store_put(self, "meta", &kind_meta, &meta);
    }
    self->identity = meta.identity;
    if (store_commit(self, err) != 0)
        return -1;
    if (!is_new)
        return 0;
    const char *mark = created_mark(self);
    int fd = open(mark, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    file_close(&fd);
    return file_sync_entry(mark, err) == 0 ? file_sync_entry(self->folder, err) : -1;
}

store_t *db_new(const char *folder)
{
    store_t *self = mem_alloc(sizeof *self);
    self->arena = arena_new();
    self->folder = arena_strdup(self->arena, folder);
    return self;
}

/* The folder of a rewrite outlasts its renames until they are on disk. No commit may be made before
 * that, since a loss of power could bring the old file back. */
static int settle_rewrite(store_t *self, err_t *err)
{
    const char *folder = db_path_of(self, REWRITE_FOLDER);
    if (!file_exists(folder))
        return 0;
    if (file_sync_entry(folder, err) != 0)
        return -1;
    file_remove_tree(folder);
    return 0;
}

store_t *store_open(const char *folder, int64_t format, err_t *err)
{
    store_t *self = db_new(folder);
    int result = settle_rewrite(self, err);
    if (result == 0) {
        int code = db_open_environment(self);
        result = code ? db_explain(self, code, err) : read_meta(self, format, err);
    }
    if (result != 0)
        store_close(&self);
    return self;
}

void store_rewrite_drop(store_t *self)
{
    rewrite_t *rewrite = &self->rewrite;
    if (!rewrite->copy)
        return;
    file_remove_tree(rewrite->copy->folder);
    store_close(&rewrite->copy);
    buf_free(&rewrite->reached);
    map_destroy(&rewrite->changed, free);
    *rewrite = (rewrite_t){0};
}

void store_close(store_t **self_p)
{
    store_t *self = *self_p;
    if (!self)
        return;
    store_rewrite_drop(self);
    close_environment(self);
    arena_destroy(&self->arena);
    free(self);
    *self_p = NULL;
}

int store_set_aside(const char *folder, err_t *err)
{
    arena_t *arena = arena_new();
    const char *data = arena_printf(arena, "%s/" DATA_FILE, folder);
    const char *aside =
        arena_printf(arena, "%s/" STORE_SET_ASIDE "%" PRId64 ".mdb", folder, clock_wall_ms());
    remove(arena_printf(arena, "%s/created", folder));
    int result = rename(data, aside) == 0 || errno == ENOENT
                     ? 0
                     : err_errno(err, "cannot set %s aside", data);
    arena_destroy(&arena);
    return result;
}

/* Reading a store that another process may be using. */

static int verify_rows(store_t *self, int64_t *rows, err_t *err)
{
    MDB_stat stat = {0};
    mdb_stat(self->txn, self->dbi, &stat);
    MDB_cursor *cursor = NULL;
    MDB_val key;
    MDB_val data;
    size_t count = 0;
    size_t damaged = 0;
    buf_t name = {0};
    int code = mdb_cursor_open(self->txn, self->dbi, &cursor);
    for (; !code && count <= stat.ms_entries &&
           !(code = mdb_cursor_get(cursor, &key, &data, MDB_NEXT));
         count++) {
        buf_truncate(&name, 0);
        buf_add(&name, key.mv_data, key.mv_size);
        damaged += !checksum_matches(buf_text(&name), &data);
    }
    buf_free(&name);
    mdb_cursor_close(cursor);
    *rows = (int64_t)count;
    if (code != MDB_NOTFOUND || count != stat.ms_entries)
        return db_explain(self, MDB_CORRUPTED, err);
    if (!damaged)
        return 0;
    err_set(err, "the store in %s is damaged in %zu of its %zu records", self->folder, damaged,
            count);
    err->number = EBADMSG;
    return -1;
}

static int open_to_read(store_t *self, meta_t *meta, err_t *err)
{
    int code = mdb_env_create(&self->env);
    code = code ? code : mdb_env_open(self->env, self->folder, MDB_RDONLY, 0600);
    code = code ? code : mdb_txn_begin(self->env, NULL, MDB_RDONLY, &self->txn);
    code = code ? code : mdb_dbi_open(self->txn, NULL, 0, &self->dbi);
    /* LMDB gives these codes for a data file that is missing or empty. */
    if (code == ENOENT || code == EBADF)
        code = MDB_CORRUPTED;
    return code ? db_explain(self, code, err) : check_meta(self, STORE_FORMAT_MAX, meta, err);
}

int store_verify(const char *folder, int64_t *rows, err_t *err)
{
    store_t *self = db_new(folder);
    *rows = 0;
    bool failed = file_exists(created_mark(self)) &&
                  (open_to_read(self, &(meta_t){0}, err) != 0 || verify_rows(self, rows, err) != 0);
    store_close(&self);
    return failed ? -1 : 0;
}

const char *store_read_identity(arena_t *arena, const char *folder)
{
    store_t *self = db_new(folder);
    meta_t meta;
    bool found = file_exists(created_mark(self)) && open_to_read(self, &meta, &(err_t){0}) == 0;
    const char *identity = found ? arena_strdup(arena, meta.identity) : NULL;
    store_close(&self);
    return identity;
}
