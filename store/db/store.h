/* One actor's durable state: records under text keys, in an LMDB of its own. One process, one
 * thread. All reads and writes between two commits are one transaction.
 *
 * A write cannot fail by itself: a failure spoils the transaction, and store_commit reports it. */
#pragma once

#include "proto/codec/schema.h"

typedef struct store store_t;

typedef enum { ROW_MISSING, ROW_FOUND, ROW_DAMAGED } row_t;

/* Opens or creates the store in `folder`. The caller holds that folder's lock, and reads
 * every older format: the store is marked as of this one. It fails, leaving
 * the store untouched, for a newer format, and with err->number EBADMSG for a damaged one. */
store_t *store_open(const char *folder, int64_t format, err_t *err);

enum { STORE_FORMAT_MAX = 2 }; /* of any actor's store */

/* Reads every row of a store, which may be in use, and counts them: none if the folder has no
 * store. It fails as store_open does, and a damaged page can crash it. */
int store_verify(const char *folder, int64_t *rows, err_t *err);

/* Drops what was not committed. */
void store_close(store_t **self_p);

/* Renames a store's data to a name with this start, so that the next open makes a new one. */
#define STORE_SET_ASIDE "damaged-"
int store_set_aside(const char *folder, err_t *err);

/* A random id, given to the store when it is created. */
const char *store_identity(const store_t *self);

/* The identity of the store in a folder, which may be in use. NULL if it cannot be read. */
const char *store_read_identity(arena_t *arena, const char *folder);

/* Fills `value` in the arena. Unless it is found, `value` is zeroed. */
row_t store_get(store_t *self, const char *key, const kind_t *kind, void *value, arena_t *arena);
bool store_has(store_t *self, const char *key); /* even if it is damaged */
void store_put(store_t *self, const char *key, const kind_t *kind, const void *value);
void store_delete(store_t *self, const char *key);

/* The first key after `key`, or the last one before it, among those that start with `prefix`.
 * NULL if there is none. A NULL `key` starts from that end. */
const char *store_next(store_t *self, const char *prefix, const char *key, arena_t *arena);
const char *store_previous(store_t *self, const char *prefix, const char *key, arena_t *arena);

#define STORE_EACH(key, self, prefix, arena)                                                       \
    for (const char *key = NULL; (key = store_next(self, prefix, key, arena));)

/* For sifting many rows: a row's msgpack where it lies, with no copy and no check for damage. It
 * lasts until the next write or commit, and is empty if the row is missing. */
bytes_t store_peek(store_t *self, const char *key);

/* Peeks at each row before `key` among those that start with `prefix`, which are all numbered, from
 * the last back, until `visit` gives false. */
typedef bool store_visit_fn(void *context, bytes_t row, int64_t number);
void store_peek_back(store_t *self, const char *prefix, const char *key, store_visit_fn *visit,
                     void *context);

/* A key that sorts by its number, and the number of such a key. */
NEVER_NULL char *store_key(arena_t *arena, const char *prefix, int64_t number);
int64_t store_key_number(const char *key);

/* How many bytes store_get has read, ever: the difference bounds a page. */
size_t store_bytes_read(const store_t *self);

bool store_is_dirty(const store_t *self);

/* Returns once all the writes are on disk, or fails with none of them made. */
int store_commit(store_t *self, err_t *err);

/* Fails if its disk is full, though a commit might still fit in pages that are free. */
int store_check_room(const store_t *self, err_t *err);

/* Preallocates `size` bytes of disk for later commits, until one fails. False if there is no
 * room. */
bool store_take_room(store_t *self, size_t size);

/* Rewriting. LMDB never shrinks a file, and leaves deleted rows in free pages and in the gaps of
 * others. A rewrite copies the rows to a new file while the store stays in use, and then renames
 * that over the old one. A crash at any moment leaves every commit in the store. */

/* Starts from nothing, in place of a rewrite that is under way. */
int store_rewrite_begin(store_t *self, err_t *err);

/* Between transactions: copies the rows that have changed since they were copied, and about 1 MiB
 * more. Once all are copied, the store moves to the new file, and `*freed` says by how many bytes
 * that is smaller. A failure, as for want of room, ends the rewrite and harms nothing. */
int store_rewrite_step(store_t *self, int64_t *freed, err_t *err);

/* False once it is complete, has failed or is dropped. A failed commit drops it, for its room. */
bool store_is_rewriting(const store_t *self);
void store_rewrite_drop(store_t *self);
