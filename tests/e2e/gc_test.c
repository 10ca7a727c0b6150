/* troupe gc: the disk comes back, and no file of the home has text of a deleted session. */
#include "tests/e2e/hosted.h"
#include "tests/e2e/inspect.h"
#include "tests/e2e/life.h"
#include "tests/e2e/replies.h"
#include "tests/e2e/repo.h"
#include "tests/e2e/tmux.h"
#include "tests/support/mcp.h"
#include "tests/support/sandbox.h"

#include <sys/stat.h>

/* Each text that a test plants is "zq" and a word. This gives those that any file of the home has
 * in its name, its bytes or its git objects. */
static const char *marks(void)
{
    return SH("cd \"$TROUPE_HOME\"; { find .; find . -type f -exec cat {} + 2>&1; "
              "for points in points/*; do "
              "git --git-dir=$points cat-file --batch-all-objects --batch 2>&1; done; } | "
              "grep -aoE 'zq[a-z]+-' | sort -u | sed s/^zq// | tr -d '\\n'");
}

static void erase(const char *session)
{
    TROUPE_OK("rm", "--force", session);
    life_await_purge();
}

#define TOOL(name, input) ONE_CALL(name, input) ","
#define FORM "{'message':'zqform-','requestedSchema':{'properties':{'a':{'type':'string'}}}}"

HOST_TEST(gc, nothing_is_left_of_a_session_in_a_checkout_that_another_still_uses)
{
    repo_make("echo old > a");
    HOST_CONFIG("{'mode':'auto','mcpServers':{'docs':{%j}},"
                "'plugins':{'tell':{'command':'cat','events':['prompt']}},"
                "'hooks':{'PreToolUse':[{'hooks':[{'type':'command','command':%s}]}],"
                "'UserPromptSubmit':[{'hooks':[{'type':'command','command':'cat ~/hook'}]}]}}",
                mcp_stdio("docs", "stubborn"), "cat >&2");
    test_write(test_outside("hook"), "");
    const char *kept = repo_session("echo zqkept- > a");
    test_write(test_outside("hook"), "zqhook-");
    test_write(test_outside("attached"), "zqattachment-");
    /* clang-format off */
    MODEL_SCRIPT("{'zqprompt-':[{'bash':': zqcommand-; seq 20000; echo zq$(echo output)-'},"
                 TOOL("write", "{'path':'zqpath-','content':'zqfile-'}")
                 TOOL("edit", "{'path':'zqpath-','old':'zqfile-','new':'zqdiff-'}")
                 TOOL("agent", "{'prompt':'zqsubagent-'}")
                 TOOL("mcp__docs__echo", "{'text':'zqcall-','ask':'elicitation/create',"
                                         "'params':" FORM ",'wait':'answered'}")
                 "'zqreply-']}");
    /* clang-format on */
    const char *id = PROMPT("--name", "zqname-a", "-f", test_outside("attached"), "zqprompt-");
    host_await(id, "request.opened", 1);
    TROUPE_OK("answer", id, "zqanswer-");
    TROUPE_OK("wait", id);
    TROUPE_OK("rename", id, "zqrenamed-a");
    ASSERT_TEXT(pluck(host_events(id), "tool.finished", "status"), "ok ok ok ok ok");
    ASSERT_TEXT(marks(), "answer-attachment-call-command-diff-file-form-hook-kept-name-output-path-"
                         "prompt-renamed-reply-subagent-");

    erase(id);

    ASSERT_TEXT(marks(), "kept-");
    ASSERT_HAS(TROUPE_OK("diff", kept), "+zqkept-");
    test_write(test_outside("hook"), "");
    repo_turn(kept, "echo later > b");
    ASSERT_HAS(TROUPE_OK("diff", kept), "+later");
}

HOST_TEST(gc, nothing_is_left_of_a_worktree_a_sandbox_and_a_task_that_a_crash_has_cut)
{
    sandbox_turn_on();
    repo_make("echo old > a");
    /* clang-format off */
    MODEL_SCRIPT("[{'bash':'echo zq$(echo tmp)- > /tmp/x; echo zq$(echo file)- > a'},"
                 TOOL("bash", "{'command':'echo zq$(echo task)-; sleep 600','background':true}")
                 "{'chunks':['zqpiece-',{'wait':'never'}]}]");
    /* clang-format on */
    const char *id = PROMPT("--worktree", "--mode", "auto", "zqprompt-");
    EVENTUALLY(strcmp(marks(), "file-piece-prompt-task-tmp-") == 0);
    host_wipe();

    erase(id);

    ASSERT_TEXT(marks(), "");
}

HOST_TEST(gc, nothing_is_left_of_a_hosted_agent_or_in_a_store_that_was_set_aside)
{
    hosted_config(RESUMES ",", "");
    hosted_begin(STEPS("{'say':'zqsaid-'}", CALL("c", "'title':'zqcall-'"),
                       "{'update':{'sessionUpdate':'session_info_update','title':'zqtitle-'}}"));
    TROUPE_OK("wait", "it");
    test_write(host_path("state/files/damaged-1.mdb"), "zqaside-");
    ASSERT_TEXT(marks(), "aside-call-said-title-");

    erase("it");

    ASSERT_TEXT(marks(), "");
}

static void chat(const char *line, const char *first, const char *second)
{
    tmux_chat(line);
    KEYS(first, "Enter");
    AWAIT_SCREEN("Reply 1");
    KEYS(second, "Enter");
    AWAIT_SCREEN("Reply 2");
    tmux_leave();
    KEYS("clear", "Enter");
    TMUX("clear-history");
    AWAIT_GONE("Reply");
}

HOST_TEST(gc, the_terminals_history_loses_only_what_was_entered_in_deleted_sessions)
{
    MODEL_SCRIPT("['Reply 1','Reply 2']");
    tmux_open(80, 30);
    chat("troupe --name gone", "zqfirst-", "zqsecond-");
    chat("troupe", "zqone-", "zqtwo-");
    SH("printf '\\n\"zqolder-\"' >> \"$TROUPE_HOME/history\"");

    erase("gone");

    ASSERT_TEXT(marks(), "older-one-two-");
    ASSERT_TEXT(SH("grep -o 'zq[a-z]*-' \"$TROUPE_HOME/history\" | uniq"),
                "zqone-\nzqtwo-\nzqolder-\n");
}

static void plant_record_of_a_fault(void)
{
    test_write(host_path("logs/plugin-old.log"), "zqlog-");
    test_write(host_path("state/files/damaged-1.mdb"), "zqaside-");
}

HOST_TEST(gc, logs_and_damaged_stores_go_only_after_a_deletion)
{
    TROUPE_OK("up");
    for (int round = 0; round < 2; round++) {
        TROUPE_OK("run", "--name", "it", "--shell", "true");
        plant_record_of_a_fault();

        TROUPE_OK("gc");
        ASSERT_TEXT(marks(), "aside-log-");

        erase("it");
        ASSERT_TEXT(marks(), "");
    }
}

HOST_TEST(gc, the_next_point_does_not_trust_an_index_that_a_command_has_written)
{
    repo_make("echo old > a && touch -d yesterday a");
    const char *id =
        repo_session("echo a filter=lie > ../attributes && git -c "
                     "filter.lie.clean='echo lie' -c core.attributesFile=../attributes "
                     "add --renormalize a");

    TROUPE_OK("gc");

    repo_turn(id, "echo new > a");
    ASSERT_TEXT(repo_changes(TROUPE_OK("diff", id, "--turn", "2")), "-old|+new");
    TROUPE_OK("gc");
    TROUPE_OK("rewind", id, "--turn", "2");
    ASSERT_TEXT(SH("cat a"), "old\n");
}

HOST_TEST(gc, the_disk_comes_back_while_a_turn_goes_on_and_no_actor_restarts)
{
    const char *large = NEW_ID("import", "-", .input = life_long_export(5000));
    const char *id = scene_in_command();
    const char *pids = host_pids_except(NULL);
    cr_assert_gt(life_store_size(), 3 * MIB);
    TROUPE_OK("rm", large);

    command_t *beside = TROUPE_START("gc");
    life_await_purge();

    ASSERT_TEXT(ASSERT_EXIT(beside, 0)->err, "");
    cr_assert_lt(life_store_size(), 256 * KIB);
    scene_finish_command(id);
    ASSERT_TEXT(host_pids_except(NULL), pids);
}

HOST_TEST(gc, it_begins_again_when_the_registry_is_killed_in_the_middle)
{
    const char *id = NEW_ID("import", "-", .input = life_long_export(10000));
    const char *saved = TROUPE_OK("export", id);
    command_t *gc = TROUPE_START("gc");
    const char *copy = host_path("state/registry/rewrite");
    while (!test_exists(copy) && command_poll(gc)->exit < 0)
        continue;

    host_kill("registry");

    ASSERT_TEXT(ASSERT_EXIT(gc, 0)->err, "");
    cr_assert(strcmp(TROUPE_OK("export", id), saved) == 0);
    cr_assert_not(test_exists(copy));
}

HOST_TEST(gc, with_no_room_for_a_copy_it_says_so_and_leaves_the_room_that_there_is)
{
    cr_assert_eq(mkdir(host_home()->folder, 0700), 0);
    test_mount_tmpfs(host_home()->folder, "size=32m");
    TROUPE_OK("up");
    const char *id = NEW_ID("import", "-", .input = life_long_export(5000));
    const char *pids = host_pids_except(NULL);
    SH("cd \"$TROUPE_HOME\"; cat /dev/zero > ballast; truncate -s -3500K ballast");

    const char *said = ASSERT_EXIT(TROUPE("gc"), 1)->err;

    ASSERT_HAS(said, "Kept: the deleted rows in the store of registry: the disk of");
    cr_assert_not(test_exists(host_path("state/registry/rewrite")));
    TROUPE_OK("rm", id);
    life_await_purge();
    cr_assert_lt(life_store_size(), 256 * KIB);
    ASSERT_TEXT(host_pids_except(NULL), pids);
}

HOST_TEST(gc, it_removes_the_output_of_no_session_and_says_so)
{
    TROUPE_OK("run", "--shell", "seq 100000");
    test_write(host_path("output/leftbehind/c1"), "output");

    ASSERT_TEXT(TROUPE_OK("gc"), "Folders of output removed: 1\n");

    cr_assert_eq(inspect_file_count("output"), 1);
    ASSERT_TEXT(TROUPE_OK("gc"), "Nothing to reclaim\n");
}
