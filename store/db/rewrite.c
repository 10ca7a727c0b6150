/* Rewrites a store to give its free pages back to the disk. The rows are copied a batch at a time
 * while the store is in use, and the copy replaces it once it is whole. store.c notes the rows that
 * change meanwhile, and drops the copy if a commit fails. */
#include "proto/os/file.h"
#include "proto/os/log.h"
#include "store/db/db.h"

#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    REWRITE_BATCH_SIZE = MIB,
    /* A rewrite leaves this much of the disk to the host's other writes. */
    REWRITE_SPARED_SIZE = MIB,
    QUICK_TO_FREE_SIZE_MAX = 32 * MIB,
};

bool store_is_rewriting(const store_t *self)
{
    return self->rewrite.copy;
}

static int give_up_rewrite(store_t *self, int code, err_t *err)
{
    db_explain(self, code, err);
    store_rewrite_drop(self);
    return -1;
}

int store_rewrite_begin(store_t *self, err_t *err)
{
    store_rewrite_drop(self);
    store_t *copy = db_new(db_path_of(self, REWRITE_FOLDER));
    self->rewrite = (rewrite_t){copy, .changed = map_new()};
    /* mkdir fails if the folder of an earlier one could not be removed. */
    int code = mkdir(copy->folder, 0700) == 0 ? db_open_environment(copy) : errno;
    return code ? give_up_rewrite(self, code, err) : 0;
}

/* Copies the row's bytes unchecked, so a damaged row stays damaged. Gives its size. */
static size_t copy_row(store_t *copy, MDB_val key, MDB_val data, unsigned flags)
{
    copy->dirty = true;
    if (db_begin(copy))
        db_check(copy, mdb_put(copy->txn, copy->dbi, &key, &data, flags));
    return key.mv_size + data.mv_size;
}

static size_t copy_changed_rows(store_t *self)
{
    rewrite_t *rewrite = &self->rewrite;
    arena_t *arena = arena_new();
    size_t size = 0;
    MAP_EACH (char, key, rewrite->changed, arena) {
        MDB_val data;
        if (db_look_up(self, key, &data))
            size += copy_row(rewrite->copy, (MDB_val){strlen(key), key}, data, 0);
        else
            store_delete(rewrite->copy, key);
        map_remove(rewrite->changed, key);
        free(key);
    }
    arena_destroy(&arena);
    return size;
}

/* Adds the batch's bytes to `*size`. True if it has reached the end. */
static bool copy_next_rows(store_t *self, size_t *size)
{
    rewrite_t *rewrite = &self->rewrite;
    MDB_cursor *cursor = NULL;
    if (!db_begin(self) || !db_check(self, mdb_cursor_open(self->txn, self->dbi, &cursor)))
        return false;
    MDB_val key = {rewrite->reached.size, rewrite->reached.data}, data;
    MDB_val reached = key;
    int code = mdb_cursor_get(cursor, &key, &data, key.mv_size ? MDB_SET_RANGE : MDB_FIRST);
    if (code == MDB_SUCCESS && reached.mv_size &&
        mdb_cmp(self->txn, self->dbi, &key, &reached) == 0)
        code = mdb_cursor_get(cursor, &key, &data, MDB_NEXT);
    for (size_t end = *size + REWRITE_BATCH_SIZE; db_check(self, code) && *size < end;
         code = mdb_cursor_get(cursor, &key, &data, MDB_NEXT)) {
        *size += copy_row(rewrite->copy, key, data, MDB_APPEND);
        buf_truncate(&rewrite->reached, 0);
        buf_add(&rewrite->reached, key.mv_data, key.mv_size);
    }
    mdb_cursor_close(cursor);
    return code == MDB_NOTFOUND;
}

static size_t row_count(store_t *self)
{
    MDB_stat stat;
    mdb_env_stat(self->env, &stat);
    return stat.ms_entries;
}

static void *close_in_thread(void *env)
{
    mdb_env_close(env);
    return NULL;
}

/* The last close of a deleted file frees its blocks and its cache, which would hold up the loop for
 * about half a second a GiB. */
static void close_old_environment(store_t *self)
{
    pthread_t thread;
    if (db_file_size(self) > QUICK_TO_FREE_SIZE_MAX &&
        pthread_create(&thread, NULL, close_in_thread, self->env) == 0)
        pthread_detach(thread);
    else
        mdb_env_close(self->env);
}

/* The lock file goes first, so that no reader gets the new data with the old locks. One that has
 * the old data open reads on in a file that no longer changes. */
static int move_to_copy(store_t *self, err_t *err)
{
    store_t *copy = self->rewrite.copy;
    assert(!self->txn && !copy->txn);
    const char *lock = ARENA_CONCAT(copy->arena, self->folder, "/" LOCK_FILE);
    const char *data = ARENA_CONCAT(copy->arena, self->folder, "/" DATA_FILE);
    if (rename(db_path_of(copy, LOCK_FILE), lock) != 0)
        return give_up_rewrite(self, errno, err);
    if (rename(db_path_of(copy, DATA_FILE), data) != 0 || file_sync_entry(data, err) != 0) {
        /* Neither file is safe to write now. Either is whole, and the next open settles which. */
        log_line("cannot replace the store in %s: %s", self->folder, strerror(errno));
        _exit(EXIT_FAILURE);
    }
    close_old_environment(self);
    self->env = copy->env;
    self->dbi = copy->dbi;
    copy->env = NULL;
    store_rewrite_drop(self);
    return 0;
}

int store_rewrite_step(store_t *self, int64_t *freed, err_t *err)
{
    store_t *copy = self->rewrite.copy;
    assert(copy && !self->dirty);
    size_t size = copy_changed_rows(self);
    bool is_whole = copy_next_rows(self, &size);
    if (store_commit(self, err) != 0) /* which has only read */
        return -1;
    /* A damaged page may put keys out of order, or hide rows and raise no error. */
    if (copy->failure == MDB_KEYEXIST)
        return give_up_rewrite(self, MDB_CORRUPTED, err);
    /* A row can take up to twice its size in pages. */
    if (db_has_less_room(self, 2 * size + REWRITE_SPARED_SIZE))
        return give_up_rewrite(self, ENOSPC, err);
    if (store_commit(copy, err) != 0) {
        store_rewrite_drop(self);
        return -1;
    }
    if (!is_whole)
        return 0;
    if (row_count(copy) != row_count(self))
        return give_up_rewrite(self, MDB_CORRUPTED, err);
    *freed = MAX((int64_t)db_file_size(self) - (int64_t)db_file_size(copy), 0);
    return move_to_copy(self, err);
}
