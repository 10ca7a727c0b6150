#include "proto/os/file.h"
#include "store/db/store.h"
#include "tests/support/support.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <sys/wait.h>

TestSuite(rewrite, .timeout = 120);

enum { ROW_COUNT = 1000, PADDING = 3 * KIB }; /* which take three steps */

static err_t err;

static store_t *open_store(void)
{
    store_t *store = store_open(test_path(""), 1, &err);
    cr_assert_not_null(store, "%s", err.text);
    return store;
}

static const char *key_of(int row)
{
    return store_key(test_arena(), "row/", row);
}

/* Version 0 is no row. */
static void put(store_t *store, int row, int version)
{
    str_t text = FORMAT("%-*d", PADDING, version);
    if (version)
        store_put(store, key_of(row), &kind_str, &text);
    else
        store_delete(store, key_of(row));
}

static int version_of(store_t *store, int row)
{
    str_t text;
    cr_assert_neq(store_get(store, key_of(row), &kind_str, &text, test_arena()), ROW_DAMAGED);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

static void commit(store_t *store)
{
    cr_assert_eq(store_commit(store, &err), 0, "%s", err.text);
}

static store_t *filled_store(void)
{
    store_t *store = open_store();
    for (int row = 0; row < ROW_COUNT; row++)
        put(store, row, 1);
    commit(store);
    return store;
}

static int rewrite(store_t *store, int64_t *freed)
{
    int result = store_rewrite_begin(store, &err);
    while (result == 0 && store_is_rewriting(store))
        result = store_rewrite_step(store, freed, &err);
    return result;
}

static bytes_t data_file(void)
{
    bytes_t bytes;
    cr_assert_eq(file_read(test_arena(), test_path("data.mdb"), SIZE_MAX - 1, &bytes, &err), 0);
    return bytes;
}

static const char *find_in(bytes_t bytes, const char *text)
{
    return memmem(bytes.data, bytes.size, text, strlen(text));
}

Test(rewrite, the_file_shrinks_and_has_no_deleted_key_or_value)
{
    store_t *store = filled_store();
    const char *identity = arena_strdup(test_arena(), store_identity(store));
    store_put(store, "row/gone-key", &kind_str, &(str_t){"gone-value"});
    commit(store);
    store_delete(store, "row/gone-key");
    for (int row = 10; row < ROW_COUNT; row++)
        put(store, row, 0);
    commit(store);
    bytes_t before = data_file();
    cr_assert(find_in(before, "gone-key") && find_in(before, "gone-value"));

    int64_t freed = 0;
    cr_assert_eq(rewrite(store, &freed), 0, "%s", err.text);
    put(store, 10, 2);

    cr_assert_eq((size_t)freed, before.size - data_file().size);
    commit(store);
    cr_assert_lt(data_file().size, 128 * KIB);
    cr_assert_null(find_in(data_file(), "gone-"));
    store_close(&store);
    store = open_store();
    ASSERT_TEXT(store_identity(store), identity);
    cr_assert(version_of(store, 9) == 1 && version_of(store, 10) == 2 && !version_of(store, 11));
    store_close(&store);
}

Test(rewrite, a_large_file_is_let_go_of_too)
{
    store_t *store = open_store();
    cr_assert(store_take_room(store, 40 * MIB));
    int old = open(test_path("lock.mdb"), O_RDWR | O_CLOEXEC);

    int64_t freed = 0;
    cr_assert_eq(rewrite(store, &freed), 0, "%s", err.text);

    cr_assert_gt(freed, 39 * MIB);
    /* Such a lock conflicts with LMDB's own, though both are of this process. */
    EVENTUALLY(fcntl(old, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0);
    file_close(&old);
    store_close(&store);
}

Test(rewrite, every_write_between_its_steps_is_kept)
{
    static int versions[ROW_COUNT];
    for (int row = 0; row < ROW_COUNT; row++)
        versions[row] = 1;
    store_t *store = filled_store();
    unsigned seed = 1;
    for (int round = 0; round < 4; round++) {
        int step_count = 0;
        cr_assert_eq(store_rewrite_begin(store, &err), 0, "%s", err.text);
        for (; store_is_rewriting(store); step_count++) {
            for (int i = 0; i < ROW_COUNT / 2; i++) {
                int row = rand_r(&seed) % ROW_COUNT;
                put(store, row, versions[row] = rand_r(&seed) % 8);
            }
            commit(store);
            cr_assert_eq(store_rewrite_step(store, &(int64_t){0}, &err), 0, "%s", err.text);
        }
        cr_assert_geq(step_count, 3);
        for (int row = 0; row < ROW_COUNT; row++)
            cr_assert_eq(version_of(store, row), versions[row], "row %d", row);
    }
    store_close(&store);
}

/* Commits rising versions of the first row and the last, with a step of a rewrite after each. */
static void write_until_killed(volatile int *committed)
{
    store_t *store = store_open(test_path(""), 1, &err);
    for (int version = *committed + 1; store; *committed = version++) {
        if (store_is_rewriting(store) ? store_rewrite_step(store, &(int64_t){0}, &err)
                                      : store_rewrite_begin(store, &err))
            break;
        put(store, 0, version);
        put(store, ROW_COUNT - 1, version);
        if (store_commit(store, &err) != 0)
            break;
    }
    _exit(EXIT_FAILURE);
}

Test(rewrite, a_kill_at_any_moment_loses_no_commit)
{
    store_t *store = filled_store();
    store_close(&store);
    volatile int *committed =
        mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    *committed = 1;
    for (int round = 0; round < 12; round++) {
        int goal = *committed + 1 + round % 6, status;
        pid_t pid = fork();
        if (pid == 0)
            write_until_killed(committed);
        EVENTUALLY(*committed >= goal);
        kill(pid, SIGKILL);
        cr_assert(waitpid(pid, &status, 0) == pid && WIFSIGNALED(status));

        store = open_store();
        cr_assert_geq(version_of(store, 0), *committed);
        cr_assert_eq(version_of(store, 0), version_of(store, ROW_COUNT - 1));
        store_close(&store);
        int64_t rows;
        cr_assert(store_verify(test_path(""), &rows, &err) == 0 && rows == ROW_COUNT + 1);
        cr_assert_not(test_exists("rewrite"));
    }
}

/* As after a crash between the two renames, while a reader has the lock file open. */
Test(rewrite, the_lock_file_of_other_data_is_not_believed)
{
    store_t *store = filled_store();
    put(store, 0, 2);
    commit(store);
    store_close(&store);
    cr_assert_eq(file_make_folder(test_path("other"), 0700, &err), 0);
    store_t *other = store_open(test_path("other"), 1, &err);
    put(other, 0, 1);
    commit(other);
    cr_assert_eq(rename(test_path("other/lock.mdb"), test_path("lock.mdb")), 0);

    pid_t pid = fork(); /* since a process does not feel its own locks */
    if (pid == 0) {
        store = store_open(test_path(""), 1, &err);
        str_t text = NULL;
        store_get(store, key_of(0), &kind_str, &text, test_arena());
        _exit(text ? *text : 0);
    }

    int status;
    cr_assert_eq(waitpid(pid, &status, 0), pid);
    cr_assert_eq(WEXITSTATUS(status), '2');
    store_close(&other);
}

static size_t free_room(void)
{
    struct statvfs disk;
    cr_assert_eq(statvfs(test_path(""), &disk), 0);
    return disk.f_bavail * disk.f_bsize;
}

Test(rewrite, a_copy_that_does_not_fit_never_takes_the_last_room_from_the_store)
{
    test_mount_tmpfs(test_path(""), "size=8m");
    store_t *store = filled_store();
    size_t ballast_size = free_room() - 3500 * KIB;
    test_write_bytes("ballast", arena_alloc(test_arena(), ballast_size), ballast_size);

    cr_assert_eq(store_rewrite_begin(store, &err), 0, "%s", err.text);
    while (store_rewrite_step(store, &(int64_t){0}, &err) == 0) {
        cr_assert(store_is_rewriting(store));
        cr_assert_geq(free_room(), MIB);
    }

    ASSERT_HAS(err.text, "is full");
    put(store, 0, 2);
    commit(store);
    store_close(&store);
}

Test(rewrite, a_damaged_row_stays_damaged)
{
    store_t *store = open_store();
    store_put(store, "row", &kind_str, &(str_t){"sound"});
    commit(store);
    store_close(&store);
    bytes_t bytes = data_file();
    *(char *)find_in(bytes, "sound") = 'w';
    test_write_bytes("data.mdb", bytes.data, bytes.size);
    store = open_store();

    cr_assert_eq(rewrite(store, &(int64_t){0}), 0, "%s", err.text);

    cr_assert_eq(store_get(store, "row", &kind_str, &(str_t){0}, test_arena()), ROW_DAMAGED);
    store_close(&store);
}

Test(rewrite, a_store_whose_keys_are_out_of_order_is_left_as_it_is)
{
    store_t *store = open_store();
    store_put(store, "row/first", &kind_str, &(str_t){"1"});
    store_put(store, "row/second", &kind_str, &(str_t){"2"});
    commit(store);
    store_close(&store);
    bytes_t bytes = data_file();
    *(char *)find_in(bytes, "second") = 'a';
    test_write_bytes("data.mdb", bytes.data, bytes.size);
    store = open_store();

    cr_assert_eq(rewrite(store, &(int64_t){0}), -1);

    cr_assert_eq(err.number, EBADMSG, "%s", err.text);
    cr_assert_arr_eq(data_file().data, bytes.data, bytes.size);
    cr_assert_not(test_exists("rewrite"));
    store_close(&store);
}
