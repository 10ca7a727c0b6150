#include "tests/unit/files/rig.h"

#include <sys/stat.h>
#include <sys/xattr.h>

TestSuite(write, .init = rig_start, .fini = rig_stop, .timeout = 60);

static struct stat info_of(const char *name)
{
    struct stat info;
    cr_assert_eq(lstat(test_path(name), &info), 0);
    return info;
}

Test(write, makes_a_file_and_its_folders_with_the_usual_modes)
{
    tool_finished_event_t result = CALL("write", "{'path':'x/y/a','content':'one\\n'}");
    ASSERT_TEXT(ASSERT_OK(result), "Created x/y/a: 4 bytes.");
    ASSERT_TEXT(result.diff, "--- /dev/null\n+++ b/x/y/a\n@@ -0,0 +1 @@\n+one\n");
    ASSERT_TEXT(test_read("x/y/a"), "one\n");
    cr_assert_eq(info_of("x/y/a").st_mode & ALLPERMS, 0644);
    cr_assert_eq(info_of("x").st_mode & ALLPERMS, 0755);

    ASSERT_OK(CALL("write", "{'path':'nul','content':'a\\u0000b'}"));
    cr_assert_eq(info_of("nul").st_size, 3);
    ASSERT_ERROR(CALL("write", "{'path':'x','content':''}"), "is a folder");
    ASSERT_ERROR(CALL("write", "{'path':'new/','content':''}"), "names a folder");
    ASSERT_ERROR(CALL("write", "{'path':'nul/a','content':''}"), "Not a directory");
    cr_assert_eq(rig_ledger_count(), 0);
}

Test(write, replaces_only_what_this_session_has_seen_as_it_is)
{
    const char *input = test_json("{'path':'a','content':'mine'}");
    test_write("a", "old");
    ASSERT_ERROR(CALL("write", input), "have not read it");
    ASSERT_OK(CALL("read", "{'path':'./a'}"));
    ASSERT_ERROR(rig_call((offer_t){"write", input, .session = "other"}).tool_finished, "not read");
    test_write("a", "new");
    ASSERT_ERROR(CALL("write", input), "changed since");
    ASSERT_TEXT(test_read("a"), "new");

    ASSERT_OK(CALL("read", "{'path':'a'}"));
    rig_stop();
    rig_start();
    ASSERT_OK(CALL("write", input));
    ASSERT_OK(CALL("write", input));
    ASSERT_OK(CALL("write", "{'path':'a','content':''}"));
    cr_assert_eq(info_of("a").st_size, 0);
}

Test(write, an_edit_counts_as_seeing_only_if_the_file_had_been_seen)
{
    test_write("a", "1 unseen");
    ASSERT_OK(CALL("edit", "{'path':'a','old':'1','new':'2'}"));
    ASSERT_ERROR(CALL("write", "{'path':'a','content':'x'}"), "have not read it");
    ASSERT_OK(CALL("read", "{'path':'a'}"));
    ASSERT_OK(CALL("edit", "{'path':'a','old':'2','new':'3'}"));
    ASSERT_OK(CALL("write", "{'path':'a','content':'x'}"));
}

Test(write, an_empty_old_only_fills_a_file_that_has_nothing)
{
    ASSERT_ERROR(CALL("edit", "{'path':'a','old':'x','new':'y'}"), "no such file");
    ASSERT_OK(CALL("edit", "{'path':'a','old':'','new':'x'}"));
    ASSERT_ERROR(CALL("edit", "{'path':'a','old':'','new':'y'}"), "`old` is empty");
    ASSERT_ERROR(CALL("edit", "{'path':'a','old':'x','new':'x'}"), "are the same");
    ASSERT_TEXT(test_read("a"), "x");
}

Test(write, links_modes_owners_and_attributes_stay)
{
    test_write("bin/run.sh", "one two");
    cr_assert_eq(symlink("bin/run.sh", test_path("run")), 0);
    bool is_given_away = chown(test_path("run"), 1234, 5678) == 0;
    bool has_attribute = setxattr(test_path("run"), "user.note", "kept", 4, 0) == 0;
    cr_assert_eq(chmod(test_path("run"), 02750), 0);

    ASSERT_OK(CALL("edit", "{'path':'run','old':'one','new':'1'}"));
    cr_assert_eq(link(test_path("bin/run.sh"), test_path("twin")), 0);
    ASSERT_OK(CALL("edit", "{'path':'run','old':'two','new':'2'}"));

    ASSERT_TEXT(test_read("twin"), "1 2");
    cr_assert(S_ISLNK(info_of("run").st_mode));
    cr_assert_eq(info_of("twin").st_mode & ALLPERMS, 02750);
    cr_assert_eq(info_of("twin").st_uid, is_given_away ? 1234 : getuid());
    cr_assert_eq(getxattr(test_path("twin"), "user.note", NULL, 0), has_attribute ? 4 : -1);
}

Test(write, goes_through_a_dangling_link_and_into_a_closed_folder)
{
    cr_assert_eq(symlink("sub/a", test_path("link")), 0);
    ASSERT_OK(CALL("write", "{'path':'link','content':'1'}"));
    cr_assert_eq(chmod(test_path("sub"), 0555), 0);
    ASSERT_OK(CALL("write", "{'path':'link','content':'2'}"));
    cr_assert_eq(chmod(test_path("sub"), 0755), 0);
    ASSERT_TEXT(test_read("sub/a"), "2");
}

Test(write, refuses_a_read_only_file)
{
    test_write("a", "x");
    cr_assert_eq(chmod(test_path("a"), 0444), 0);
    ASSERT_ERROR(CALL("edit", "{'path':'a','old':'x','new':'y'}"), "read-only");
    ASSERT_TEXT(test_read("a"), "x");
}

static void edit_at_once(const char *one_name, const char *other_name)
{
    offer_t offers[20];
    for (size_t i = 0; i < ARRAY_COUNT(offers); i++)
        offers[i] = (offer_t){
            "edit", test_json("{'path':%s,'old':'.','new':'x.'}", i % 2 ? one_name : other_name),
            .session = FORMAT("s%zu", i)};
    rig_offer(offers, ARRAY_COUNT(offers));
    for (size_t i = 0; i < ARRAY_COUNT(offers); i++)
        ASSERT_OK(rig_await().tool_finished);
    ASSERT_TEXT(test_read(one_name), "xxxxxxxxxxxxxxxxxxxx.");
}

Test(write, edits_of_one_file_by_many_sessions_all_land)
{
    test_write("a", ".");
    cr_assert_eq(symlink("a", test_path("b")), 0);
    edit_at_once("a", "b");
}

Test(write, edits_through_two_hard_links_all_land)
{
    test_write("a", ".");
    cr_assert_eq(link(test_path("a"), test_path("b")), 0);
    edit_at_once("a", "b");
}

Test(write, a_call_of_a_stopped_turn_does_not_begin)
{
    offer_t offer = {"write", test_json("{'path':'a','content':'x'}"), .ending = true};
    cr_assert_eq(rig_call(offer).tool_finished.status, RESULT_CANCELLED);
    ASSERT_TEXT(rig_listing(test_path("")), "");
}

static event_t judged(const char *name, const char *input)
{
    return rig_call((offer_t){name, test_json(input), .phase = CALL_NEW, .mode = MODE_ASK});
}

Test(write, a_request_shows_the_diff_and_a_call_that_must_fail_asks_nobody)
{
    test_write("a", "one\n" RIG_KEY "\n");
    event_t event = judged("edit", "{'path':'a','old':'one','new':'two'}");
    cr_assert_eq(event.type, EVENT_REQUEST_OPENED);
    ASSERT_TEXT(event.request_opened.summary, "edit: a");
    ASSERT_HAS(event.request_opened.detail, "\n-one\n+two\n [redacted]\n");

    ASSERT_ERROR(judged("edit", "{'path':'a','old':'six','new':''}").tool_finished, "not in");
    ASSERT_ERROR(judged("write", "{'path':'a','content':''}").tool_finished, "not read");
    ASSERT_OK(CALL("read", "{'path':'a'}"));
    cr_assert_eq(judged("write", "{'path':'a','content':''}").type, EVENT_REQUEST_OPENED);
    ASSERT_HAS(test_read("a"), "one");
}

Test(write, a_request_without_a_diff_says_why)
{
    test_write("a", "one\n");
    test_write(test_outside("bin/diff"), "#!/bin/sh\necho out of memory >&2; exit 2\n");
    cr_assert_eq(chmod(test_outside("bin/diff"), 0700), 0);
    const char *path = arena_strdup(test_arena(), getenv("PATH"));
    const char *input = "{'path':'a','old':'one','new':'two'}";

    setenv("PATH", test_outside("bin"), true);
    ASSERT_HAS(judged("edit", input).request_opened.detail, "diff exited with 2: out of memory");
    setenv("PATH", test_outside("nothing"), true);
    ASSERT_HAS(judged("edit", input).request_opened.detail, "No diff can be shown: cannot");
    setenv("PATH", path, true);
}

Test(write, a_failed_edit_quotes_nothing_of_a_file_that_may_not_be_read)
{
    test_write(".env", "DATABASE_PASSWORD=hunter2\n");
    offer_t offer = {"edit", test_json("{'path':'.env','old':'DATABASE_PASSWORD=x','new':''}"),
                     .deny = "read(*.env)"};
    ASSERT_LACKS(ASSERT_ERROR(rig_call(offer).tool_finished, "not in the file"), "hunter2");
}

Test(write, a_failed_edit_quotes_nothing_of_a_secret_file)
{
    test_write(".env", "DATABASE_PASSWORD=hunter2\n");
    tool_finished_event_t result =
        CALL("edit", "{'path':'.env','old':'DATABASE_PASSWORD=x','new':''}");
    ASSERT_LACKS(ASSERT_ERROR(result, "not in the file"), "hunter2");
}

Test(write, a_long_diff_is_cut)
{
    buf_t content = {0};
    for (int line = 0; line < 50000; line++)
        buf_printf(&content, "%d\n", line);
    const char *diff =
        CALL("write", "{'path':'a','content':%s}", buf_finish(&content, test_arena())).diff;
    ASSERT_HAS(diff, "too long to show");
    cr_assert_lt(strlen(diff), RESULT_SIZE_MAX + 100);
}
