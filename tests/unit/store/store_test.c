#include "proto/os/file.h"
#include "store/db/store.h"
#include "tests/support/support.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>

TestSuite(store, .timeout = 120);

static err_t err;

static store_t *open_store(int64_t format)
{
    return store_open(test_path(""), format, &err);
}

static void put(store_t *store, const char *key, str_t text)
{
    store_put(store, key, &kind_str, &text);
}

static const char *get(store_t *store, const char *key)
{
    str_t text;
    row_t row = store_get(store, key, &kind_str, &text, test_arena());
    return row == ROW_FOUND ? text : row == ROW_MISSING ? "missing" : "damaged";
}

static bytes_t data_file(void)
{
    bytes_t bytes;
    cr_assert_eq(file_read(test_arena(), test_path("data.mdb"), SIZE_MAX - 1, &bytes, &err), 0);
    return bytes;
}

static void given_a_store_with(int row_count)
{
    store_t *store = open_store(2);
    for (int i = 0; i < row_count; i++)
        put(store, store_key(test_arena(), "row/", i), FORMAT("value %d%400s", i, ""));
    cr_assert_eq(store_commit(store, &err), 0, "%s", err.text);
    store_close(&store);
}

Test(store, only_what_was_committed_is_there_the_next_time)
{
    store_t *store = open_store(1);
    const char *identity = arena_strdup(test_arena(), store_identity(store));
    put(store, "kept", "yes");
    cr_assert_eq(store_commit(store, &err), 0);
    put(store, "dropped", "yes");
    store_delete(store, "kept");
    cr_assert_str_eq(get(store, "dropped"), "yes");
    store_close(&store);

    store = open_store(1);
    cr_assert_str_eq(get(store, "kept"), "yes");
    cr_assert_str_eq(get(store, "dropped"), "missing");
    cr_assert_str_eq(store_identity(store), identity);
    store_close(&store);
}

Test(store, a_walk_goes_by_number_either_way_and_stays_within_its_prefix)
{
    store_t *store = open_store(1);
    arena_t *arena = test_arena();
    put(store, "a", "before");
    put(store, "c", "after");
    for (int64_t number = 4096; number >= 1; number /= 16)
        put(store, store_key(arena, "b/", number), "row");
    int64_t expected = 1;
    STORE_EACH (key, store, "b/", arena) {
        cr_assert_eq(store_key_number(key), expected);
        expected *= 16;
    }
    for (const char *key = NULL; (key = store_previous(store, "b/", key, arena));)
        cr_assert_eq(store_key_number(key), expected /= 16);
    cr_assert_eq(expected, 1);
    store_close(&store);
}

Test(store, a_key_too_long_to_exist_is_missing_and_spoils_nothing)
{
    store_t *store = open_store(1);
    put(store, "kept", "yes");
    cr_assert_str_eq(get(store, FORMAT("%9000d", 1)), "missing");
    cr_assert_eq(store_commit(store, &err), 0, "%s", err.text);
    store_close(&store);
}

Test(store, an_older_format_opens_as_it_is_and_is_then_closed_to_older_builds)
{
    given_a_store_with(1);
    store_t *store = open_store(2);
    const char *identity = arena_strdup(test_arena(), store_identity(store));
    store_close(&store);

    store = open_store(3);
    ASSERT_HAS(get(store, store_key(test_arena(), "row/", 0)), "value 0");
    ASSERT_TEXT(store_identity(store), identity);
    store_close(&store);

    cr_assert_null(open_store(2));
    ASSERT_HAS(err.text, "format 3");
}

Test(store, a_newer_format_is_refused_untouched_with_both_named)
{
    given_a_store_with(1);
    bytes_t before = data_file();
    cr_assert_null(open_store(1));
    ASSERT_HAS(err.text, "format 2, and this build reads up to 1");
    cr_assert(err.number != EBADMSG && before.size == data_file().size);
    cr_assert_arr_eq(data_file().data, before.data, before.size);
}

Test(store, a_changed_byte_damages_its_row_alone)
{
    given_a_store_with(3);
    bytes_t bytes = data_file();
    *(char *)memmem(bytes.data, bytes.size, "value 1", 7) = 'V';
    test_write_bytes("data.mdb", bytes.data, bytes.size);

    store_t *store = open_store(2);
    cr_assert_str_eq(get(store, store_key(test_arena(), "row/", 1)), "damaged");
    ASSERT_HAS(get(store, store_key(test_arena(), "row/", 2)), "value 2");
    store_close(&store);
}

Test(store, a_file_that_was_halved_emptied_or_overwritten_is_damaged_until_it_is_set_aside)
{
    given_a_store_with(2000);
    bytes_t whole = data_file();
    const bytes_t remains[] = {
        {whole.data, whole.size / 8192 * 4096}, {"", 0}, {whole.data + 100, 20000}};
    for (size_t i = 0; i < ARRAY_COUNT(remains); i++) {
        test_write_bytes("data.mdb", remains[i].data, remains[i].size);
        cr_assert_null(open_store(2), "case %zu", i);
        cr_assert_eq(err.number, EBADMSG, "case %zu: %s", i, err.text);
    }
    cr_assert_eq(store_set_aside(test_path(""), &err), 0);
    store_t *store = open_store(2);
    cr_assert_not_null(store, "%s", err.text);
    str_list_t names = file_list(test_arena(), test_path(""));
    ASSERT_HAS(str_list_join(&names, " ", test_arena()), "damaged-");
    store_close(&store);
}

/* LMDB leaves unwritten the pages that one transaction both takes and frees. */
Test(store, a_sound_store_opens_however_its_last_pages_were_used)
{
    for (int count = 1; count < 200; count += 7) {
        store_t *store = open_store(1);
        cr_assert_not_null(store, "%s", err.text);
        for (int i = 0; i < count; i++)
            put(store, store_key(test_arena(), "row/", i), FORMAT("%1500d", i));
        for (int i = count - 1; i > 0; i--)
            store_delete(store, store_key(test_arena(), "row/", i));
        cr_assert_eq(store_commit(store, &err), 0);
        store_close(&store);
    }
}

Test(store, a_commit_that_fails_makes_none_of_its_writes_and_the_next_one_works)
{
    store_t *store = open_store(1);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){MIB, RLIM_INFINITY});
    put(store, "small", "yes");
    put(store, "large", FORMAT("%*d", 2 * MIB, 1));
    cr_assert_eq(store_commit(store, &err), -1);
    ASSERT_HAS(err.text, test_path(""));
    cr_assert_str_eq(get(store, "small"), "missing");
    cr_assert_lt(data_file().size, 64 * KIB);

    put(store, "small", "again");
    cr_assert_eq(store_commit(store, &err), 0, "%s", err.text);
    store_close(&store);
}
