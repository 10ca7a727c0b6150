/* Sessions that wait for review: their list, the size of their changes, and what a merge would
 * bring. */
#include "proto/base/text.h"
#include "tests/e2e/repo.h"

/* The counts of changed files, added lines and removed lines, with spaces between. */
static const char *size_of(const char *session)
{
    json_object *shown = host_show(session);
    return FORMAT("%s %s %s", dig_text(shown, "changes.files"), dig_text(shown, "changes.added"),
                  dig_text(shown, "changes.removed"));
}

static const char *to_review(void)
{
    return pluck(TROUPE_JSON("ls", "--review", "--json"), NULL, "name");
}

HOST_TEST(review, a_worktree_waits_with_what_its_merge_would_bring_until_it_is_merged)
{
    repo_make("git config user.name me; git config user.email me@localhost; seq 9 > a; echo b > b");
    repo_worktree("job", "sed -i s/1/one/ a; git commit -qam one; echo same > c; rm b");
    repo_worktree("idle", "true");
    ASSERT_TEXT(size_of("job"), "3 2 2");
    ASSERT_TEXT(size_of("idle"), "0 0 0");
    ASSERT_TEXT(to_review(), "job");
    ASSERT_HAS(TROUPE_OK("ls"), "(3 files +2 -2)");

    /* What the user adds there is brought too. What main has gained, or has already, is not. */
    SH("echo mine > \"$0/d\"", dig_text(host_show("job"), "cwd"));
    SH("sed -i s/9/nine/ a; echo same > c; git add .; git commit -qm more");
    ASSERT_TEXT(repo_changes(TROUPE_OK("diff", "job")), "-1|+one|-b|+mine");

    TROUPE_OK("merge", "job");
    host_crash_all();
    ASSERT_TEXT(to_review(), "");
    ASSERT_HAS(TROUPE_OK("ls"), "merged");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("diff", "job"), 0)->err, "Nothing is left to merge");

    repo_turn("job", "echo more >> d");
    ASSERT_TEXT(size_of("job"), "1 1 0");
    ASSERT_TEXT(to_review(), "job");
    TROUPE_OK("rewind", "job");
    ASSERT_TEXT(to_review(), "");
}

HOST_TEST(review, files_that_git_converts_count_as_it_would_commit_them_and_no_filter_runs)
{
    repo_make("git config filter.up.clean 'touch \"$HOME/ran\"; tr a-z A-Z'; "
              "git config filter.up.smudge 'tr A-Z a-z'; "
              "printf '*.bat eol=crlf\\n*.up filter=up\\n' > .gitattributes; "
              "printf '1\\r\\n2\\r\\n' | tee kept.bat > edited.bat; echo x > kept.up");
    repo_worktree("job", "rm \"$HOME/ran\"; printf '3\\r\\n' >> edited.bat; truncate -s 17M big");

    command_t *diff = ASSERT_EXIT(TROUPE("diff", "job"), 0);
    ASSERT_TEXT(repo_changes(diff->out), "+3");
    ASSERT_HAS(diff->err, "big");
    ASSERT_TEXT(size_of("job"), "2 1 0");
    SH("! test -e \"$HOME/ran\"");

    /* At a terminal it is coloured and paged, and a pager that is missing loses nothing. */
    repo_turn("job", "printf '\\033[2J\\n' > clears");
    TROUPE_OK("diff", "job", .pty = true, .env = {"TERM=xterm", "PAGER=cat > paged"});
    ASSERT_HAS(test_read("paged"), "\033[32m+3\033[m");
    ASSERT_LACKS(test_read("paged"), "\033[2J");
    ASSERT_HAS(TROUPE_OK("diff", "job", .pty = true, .env = {"PAGER=no-such-pager"}), "+3");
}

HOST_TEST(review, the_size_of_a_session_in_a_shared_checkout_leaves_out_the_work_of_others)
{
    repo_make("seq 9 > a");
    const char *id = repo_session("sed -i s/1/one/ a; echo 1 > new");
    SH("sed -i s/9/nine/ a; seq 50 > mine");
    repo_turn(id, "sed -i s/one/uno/ a; echo 2 >> new");
    ASSERT_TEXT(size_of(id), "2 3 1");
    repo_turn(id, "echo mine > .gitignore");
    ASSERT_TEXT(size_of(id), "3 4 1");
    TROUPE_OK("rewind", id, "--turn", "2");
    ASSERT_TEXT(size_of(id), "2 2 1");
    ASSERT_TEXT(to_review(), "");
}

HOST_TEST(review, sessions_are_renamed_listed_above_their_subagents_and_deleted_together)
{
    MODEL_SCRIPT(
        "{'ROOT':[{'calls':[{'name':'agent','input':{'prompt':'CHILD'}}]}],'CHILD':['Done']}");
    TROUPE_OK("run", "--name", "old", "ROOT");
    TROUPE_OK("run", "--name", "other", "--shell", "true");
    const char *subagent = dig_text(host_await("old", "agent.started", 1), "agent");
    TROUPE_OK("rename", subagent, "child");
    TROUPE_OK("rename", "old", "new");
    TROUPE_OK("rename", "new", "new");
    ASSERT_REFUSED(TROUPE("rename", "new", "other"), "is named \"other\" already");
    ASSERT_REFUSED(TROUPE("rename", "new", "two\nlines"), "one line");
    TROUPE_OK("rename", "other", "old");
    ASSERT_TEXT(pluck(TROUPE_JSON("ls", "--json"), NULL, "name"), "old new child");
    TROUPE_OK("rename", "child", "latest");
    ASSERT_TEXT(SH("\"$0\" ls | awk 'NR > 1 { print $2 }'", TROUPE_PROGRAM), "old\nnew\nlatest\n");
    ASSERT_HAS(TROUPE_OK("export", "old"), "\"name\":\"old\",");

    /* Deleting the session that had a name first does not take it from its new owner. */
    ASSERT_REFUSED(TROUPE("rm", "missing", "new"), "troupe: missing: there is no session");
    ASSERT_TEXT(pluck(TROUPE_JSON("ls", "--json"), NULL, "name"), "old");
    TROUPE_OK("gc");
    TROUPE_OK("rm", "old", "old");
}
