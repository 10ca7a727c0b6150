/* The file tools and the preparation of a turn, through the whole host. */
#include "tests/e2e/inspect.h"

#include <sys/stat.h>

HOST_TEST(files, a_model_finds_reads_and_changes_files)
{
    test_write(".gitignore", "build/\n");
    test_write("build/sum.sh", "echo $(($1 - $2))\n");
    test_write("src/sum.sh", "# adds\r\necho $(($1 - $2))\r\n");
    MODEL_SCRIPT("[{'calls':[{'name':'glob','input':{'pattern':'*.sh'}},"
                 "           {'name':'grep','input':{'pattern':'echo'}},"
                 "           {'name':'read','input':{'path':'src/sum.sh','limit':1}}]},"
                 " {'calls':[{'name':'edit','input':{'path':'src/sum.sh','old':'-','new':'+'}},"
                 "           {'name':'write','input':{'path':'doc/NEWS','content':'It adds.'}}]}]");

    json_object *events = TROUPE_LINES("run", "--json", "--mode", "edit", "fix it");

    ASSERT_TEXT(pluck(events, "tool.finished", "status"), "ok ok ok ok ok");
    ASSERT_HAS(model_heard(1, "tool"), "src/sum.sh\n|src/sum.sh:2:echo $(($1 - $2))\n|1\t# adds\n");
    ASSERT_HAS(pluck(events, "tool.finished", "diff"), "+echo $(($1 + $2))");
    ASSERT_TEXT(test_read("src/sum.sh"), "# adds\r\necho $(($1 + $2))\r\n");
    ASSERT_TEXT(SH("stat -c %a doc doc/NEWS"), "755\n644\n");
}

HOST_TEST(files, an_image_reaches_the_model)
{
    test_write("a.png", "\x89PNG\r\n\x1a\n");
    MODEL_SCRIPT("[{'calls':[{'name':'read','input':{'path':'a.png'}}]}]");
    TROUPE_OK("run", "look");
    ASSERT_HAS(dig_text(model_body(1), "messages"), "data:image/png;base64,iVBORw0KGgo=");
}

HOST_TEST(files, two_edits_in_one_reply_apply_in_order)
{
    test_write("a", "1");
    MODEL_SCRIPT("[{'calls':[{'name':'edit','input':{'path':'a','old':'1','new':'1 2'}},"
                 "           {'name':'edit','input':{'path':'a','old':'2','new':'2 3'}}]}]");
    TROUPE_OK("run", "--mode", "auto", "count");
    ASSERT_TEXT(test_read("a"), "1 2 3");
}

HOST_TEST(files, a_stale_write_is_refused_until_a_fresh_read_which_outlives_a_crash)
{
    test_write("a", "first");
    const char *reading = test_json("[{'name':'read','input':{'path':'a'}}]");
    const char *writing = test_json("[{'name':'write','input':{'path':'a','content':'model'}}]");
    MODEL_SCRIPT("[{'calls':%j}, {'wait':'saved','calls':%j}, {'calls':%j},"
                 " {'wait':'crashed','calls':%j}]",
                 reading, writing, reading, writing);
    const char *id = PROMPT("--mode", "auto", "rewrite it");
    host_await(id, "tool.finished", 1);
    test_write("a", "user");
    test_write("saved", "");
    host_await(id, "tool.finished", 3);
    ASSERT_TEXT(test_read("a"), "user");

    host_crash("files");
    test_write("crashed", "");

    TROUPE_OK("wait", id);
    ASSERT_TEXT(inspect_statuses(id), "ok error ok ok");
    ASSERT_TEXT(test_read("a"), "model");
}

/* G8 */
HOST_TEST(files, each_edit_lands_once_though_the_actor_keeps_being_killed)
{
    buf_t calls = {0};
    buf_t wanted = {0};
    for (int i = 0; i < 40; i++) {
        json_put_comma(&calls);
        json_format(&calls, "{'name':'edit','input':{'path':'dir/a','old':'END','new':%s}}",
                    FORMAT("%d END", i));
        buf_printf(&wanted, "%d ", i);
    }
    buf_puts(&wanted, "END");
    test_write("dir/a", "END");
    MODEL_SCRIPT("[{'calls':[%j]}]", buf_finish(&calls, test_arena()));
    const char *id = PROMPT("--mode", "auto", "count");

    for (int i = 0; i < 40; i += 4) {
        EVENTUALLY(test_count(test_read("dir/a"), " ") > (size_t)i);
        host_crash("files");
    }

    TROUPE_OK("wait", id);
    ASSERT_TEXT(test_read("dir/a"), buf_finish(&wanted, test_arena()));
    cr_assert_eq(test_count(inspect_statuses(id), "ok"), 40);
    ASSERT_TEXT(SH("ls -A dir"), "a\n");
}

HOST_TEST(files, instructions_from_the_root_down_reach_the_model_once)
{
    SH("git init -q");
    test_write("AGENTS.md", "Keep it short.");
    test_write("sub/CLAUDE.md", "Use tabs.");
    test_write("other/AGENTS.md", "Use spaces.");

    TROUPE_OK("run", "one", .cwd = "sub");
    TROUPE_OK("run", "-c", "two", .cwd = "sub");

    const char *heard = dig_text(model_body(1), "messages");
    cr_assert_eq(test_count(heard, "Keep it short."), 1);
    ASSERT_HAS(strstr(heard, "Keep it short."), "Use tabs.");
    ASSERT_LACKS(heard, "Use spaces.");
}

/* G5 */
HOST_TEST(files, a_missing_folder_fails_the_turn_and_not_the_session)
{
    cr_assert_eq(mkdir(test_path("sub"), 0700), 0);
    TROUPE_OK("run", "--name", "job", "--cwd", "sub", "one");
    cr_assert_eq(rmdir(test_path("sub")), 0);

    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "-s", "job", "two"), 1)->err, test_path("sub"));

    cr_assert_eq(mkdir(test_path("sub"), 0700), 0);
    TROUPE_OK("run", "-s", "job", "three");
    ASSERT_TEXT(pluck(host_events("job"), "turn.ended", "status"), "completed failed completed");
}

HOST_TEST(files, instructions_that_cannot_be_used_are_left_out_with_a_notice)
{
    test_write(test_outside("key"), "PRIVATE");
    test_write("prod.env", "PRIVATE");
    SH("git init -q && mkdir -p a/AGENTS.md a/b && mkfifo AGENTS.md && echo Tabs > a/b/CLAUDE.md "
       "&& "
       "ln -s ../prod.env a/CLAUDE.md && ln -s gone.md a/b/AGENTS.md");
    cr_assert_eq(symlink(test_outside("key"), test_path("CLAUDE.md")), 0);

    TROUPE_OK("run", "--name", "s", "one", .cwd = "a/b");
    TROUPE_OK("run", "-s", "s", "two");

    ASSERT_HAS(model_heard(-1, "system"), "Tabs");
    ASSERT_LACKS(dig_text(model_body(-1), "messages"), "PRIVATE");
    const char *log = TROUPE_OK("log", "s", "--json");
    cr_assert_eq(test_count(log, "The model goes without"), 5);
    ASSERT_HAS(log, "a/b/AGENTS.md: Cannot open it: No such file");
    cr_assert_eq(test_count(log, "AGENTS.md: it is not a regular file"), 2);
    cr_assert_eq(test_count(log, "CLAUDE.md: it leads to a file that is"), 2);
}
