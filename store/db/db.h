/* The inside of a store, which store.c shares with rewrite.c. */
#pragma once

#include "proto/base/map.h"
#include "store/db/store.h"

#include <lmdb.h>

#define DATA_FILE "data.mdb"
#define LOCK_FILE "lock.mdb"
#define REWRITE_FOLDER "rewrite"

/* As of the last step, `copy` had exactly the store's rows up to the key `reached`. */
typedef struct {
    store_t *copy;
    buf_t reached;
    map_t *changed; /* the keys up to that one which have been written since; it owns its objects */
} rewrite_t;

struct store {
    arena_t *arena;
    const char *folder;
    const char *identity;
    MDB_env *env;
    MDB_dbi dbi;
    MDB_txn *txn; /* begun by the first use after a commit */
    int failure;
    bool dirty;
    size_t bytes_read;
    rewrite_t rewrite; /* zeroed unless one is under way */
};

/* A store whose environment is not open yet. store_close frees it. */
store_t *db_new(const char *folder);

/* Returns an LMDB code or an errno. */
int db_open_environment(store_t *self);

/* Begins a transaction unless one is open. False if the transaction has failed. */
bool db_begin(store_t *self);

/* Records the first failure of a transaction. Returns true if `code` is MDB_SUCCESS. */
bool db_check(store_t *self, int code);

/* Finds a row's bytes, checksum and all. */
bool db_look_up(store_t *self, const char *key, MDB_val *data);

/* Puts an LMDB code or an errno into words, and returns -1. */
int db_explain(const store_t *self, int code, err_t *err);

/* The path of a file in the store's folder, in the store's arena. */
const char *db_path_of(store_t *self, const char *name);

size_t db_file_size(store_t *self);
bool db_has_less_room(const store_t *self, size_t size);
