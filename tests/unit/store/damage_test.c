/* Damage that callers work around must still leave a line in the log. */
#include "store/db/store.h"
#include "store/home/pending_stop.h"
#include "tests/support/support.h"

static void log_to_file(void)
{
    test_write("log", "");
    cr_assert(freopen(test_path("log"), "a", stderr));
    setbuf(stderr, NULL);
}

TestSuite(damage, .init = log_to_file, .timeout = 60);

Test(damage, a_row_that_cannot_be_read_is_named_in_the_log)
{
    err_t err;
    store_t *store = store_open(test_path(""), 1, &err);
    cr_assert(store, "%s", err.text);
    store_put(store, "cursor/notify", &kind_str, &(str_t){"no number"});

    int64_t number = 0;
    cr_assert_eq(store_get(store, "absent", &kind_int64, &number, test_arena()), ROW_MISSING);
    ASSERT_TEXT(test_read("log"), "");
    cr_assert_eq(store_get(store, "cursor/notify", &kind_int64, &number, test_arena()),
                 ROW_DAMAGED);
    ASSERT_HAS(test_read("log"), "the row cursor/notify in");
    store_close(&store);
}

Test(damage, a_stop_that_cannot_be_read_is_named_in_the_log)
{
    test_write("run/a.order", "garbage");
    cr_assert_eq(pending_stop_take_all(test_arena(), &(home_t){.folder = test_path("")}).count, 0);
    ASSERT_HAS(test_read("log"), "run/a.order is lost");
}
