#include "store/home/history.h"
#include "tests/support/support.h"

#include <sys/stat.h>
#include <sys/wait.h>

TestSuite(history, .timeout = 120);

static const home_t *home(void)
{
    static home_t self;
    self.folder = test_path("");
    return &self;
}

static int append(const char *entry)
{
    return history_append(test_arena(), home(), "s1", entry, &(err_t){0});
}

static const char *loaded(void)
{
    str_list_t entries = history_load(test_arena(), home());
    return str_list_join(&entries, "|", test_arena());
}

Test(history, entries_come_back_whole_past_a_damaged_line)
{
    test_write("history", "\n\"first\"\n12\n\"cut sho");
    cr_assert_eq(append("two\nlines \"日本\""), 0);
    cr_assert_eq(append(FORMAT("%*s", HISTORY_ENTRY_SIZE_MAX + 1, "x")), 0);
    ASSERT_TEXT(loaded(), "first|two\nlines \"日本\"");
}

Test(history, erasing_takes_only_what_was_entered_in_those_sessions)
{
    test_write("history", "\n\"older\"\n\"of s2\"\n{\"session\":\"s2\",\"text\":\"of s2\"}"
                          "\n{\"session\":\"s2\",\"text\":\"cut");
    cr_assert_eq(append("of s2"), 0);
    str_list_t sessions = history_sessions(test_arena(), home());
    ASSERT_TEXT(str_list_join(&sessions, " ", test_arena()), "s2 s1");

    sessions.count = 1;
    cr_assert_eq(history_erase(test_arena(), home(), &sessions, &(err_t){0}), 0);

    ASSERT_TEXT(test_read("history"), "\n\"older\"\n{\"session\":\"s1\",\"text\":\"of s2\"}");
}

Test(history, erasing_fails_and_replaces_nothing_if_it_cannot_be_read)
{
    cr_assert_eq(symlink("history", test_path("history")), 0);
    err_t err;

    cr_assert_eq(history_erase(test_arena(), home(), &(str_list_t){0}, &err), -1);

    ASSERT_HAS(err.text, "cannot read");
    cr_assert_not(test_exists("history"));
}

Test(history, sessions_that_add_at_once_keep_it_private_bounded_and_in_order)
{
    enum { WRITER_COUNT = 2, ENTRY_COUNT = 150, PADDING = 5 * KIB };
    home();
    for (int writer = 0; writer < WRITER_COUNT; writer++) {
        if (fork() != 0)
            continue;
        int failures = 0;
        for (int i = 0; i < ENTRY_COUNT; i++)
            failures -= append(FORMAT("%c%-*d", 'a' + writer, PADDING, i));
        _exit(failures);
    }
    for (int status = 0; wait(&status) > 0;)
        cr_assert_eq(status, 0);

    struct stat status;
    cr_assert_eq(stat(test_path("history"), &status), 0);
    cr_assert_eq(status.st_mode & ACCESSPERMS, S_IRUSR | S_IWUSR);
    cr_assert_leq(status.st_size, HISTORY_SIZE_MAX);
    str_list_t entries = history_load(test_arena(), home());
    cr_assert_geq(entries.count, HISTORY_SIZE_MAX / 3 / PADDING);
    long next[WRITER_COUNT] = {0};
    LIST_EACH (entry, &entries) {
        long *expected = &next[**entry - 'a'];
        long number = strtol(*entry + 1, NULL, 10);
        cr_assert(!*expected || number == *expected, "%ld came in place of %ld", number, *expected);
        *expected = number + 1;
    }
    for (int writer = 0; writer < WRITER_COUNT; writer++)
        cr_assert(!next[writer] || next[writer] == ENTRY_COUNT);
}
