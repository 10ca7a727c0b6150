#include "tests/bench/lmdb_stats.h"

#include <lmdb.h>

int lmdb_stats_read(const char *folder, lmdb_stats_t *self, err_t *err)
{
    MDB_env *env = NULL;
    MDB_envinfo info;
    MDB_stat stat;
    int code = mdb_env_create(&env);
    if (code == MDB_SUCCESS)
        code = mdb_env_open(env, folder, MDB_RDONLY | MDB_NOLOCK, 0);
    if (code == MDB_SUCCESS) {
        mdb_env_info(env, &info);
        mdb_env_stat(env, &stat);
        *self = (lmdb_stats_t){info.me_last_txnid, (info.me_last_pgno + 1) * stat.ms_psize};
    }
    mdb_env_close(env);
    return code ? err_set(err, "cannot read the store in %s: %s", folder, mdb_strerror(code)) : 0;
}
