/* G31: a fork has its source's turns up to a point, and depends on its source for nothing. */
#include "tests/e2e/life.h"
#include "tests/e2e/repo.h"

#define TASK "{'calls':[{'name':'bash','input':{'command':'sleep 99','background':true}}]}"
#define SUBAGENT "{'calls':[{'name':'agent','input':{'prompt':'CHILD'}}]}"

static const char *two_turns(void)
{
    TROUPE_OK("run", "--name", "source", "ALPHA");
    TROUPE_OK("run", "-s", "source", "BRAVO");
    return dig_text(host_show("source"), "id");
}

HOST_TEST(fork, G31_it_has_the_turns_up_to_one_and_outlives_its_source)
{
    const char *source = two_turns();
    const char *fork = NEW_ID("fork", "source", "--turn", "1", "--idempotency-key", "k");

    TROUPE_OK("rm", source);
    life_await_purge();
    host_crash_all();

    TROUPE_OK("run", "-c", "CHARLIE");
    ASSERT_TEXT(model_heard(-1, "user"), "ALPHA|CHARLIE");
    ASSERT_TEXT(scene_endings(fork), "1 completed, 2 completed");
    ASSERT_TEXT(NEW_ID("fork", source, "--turn", "1", "--idempotency-key", "k"), fork);
}

HOST_TEST(fork, G31_a_stale_revision_or_a_turn_that_has_not_ended_is_refused)
{
    TROUPE_OK("run", "--name", "old", "ALPHA");
    const char *revision = dig_text(host_show("old"), "revision");
    TROUPE_OK("run", "-s", "old", "BRAVO");
    const char *busy = scene_in_stream();

    ASSERT_REFUSED(TROUPE("fork", "old", "--revision", revision), "is at revision");
    ASSERT_REFUSED(TROUPE("fork", "old", "--turn", "3"), "has no turn 3");
    ASSERT_REFUSED(TROUPE("fork", busy), "has not ended");
    cr_assert_eq(life_session_count(), 2);
}

HOST_TEST(fork, G31_a_key_gives_the_same_session_and_never_that_of_another_source_or_a_prompt)
{
    two_turns();
    const char *other = PROMPT("--idempotency-key", "prompted", "other");
    const char *fork = NEW_ID("fork", "source", "--idempotency-key", "k");
    TROUPE_OK("run", "-s", "source", "CHARLIE");

    ASSERT_TEXT(NEW_ID("fork", "source", "--idempotency-key", "k"), fork);
    ASSERT_REFUSED(TROUPE("fork", other, "--idempotency-key", "k"), "has been used");
    ASSERT_REFUSED(TROUPE("fork", "source", "--turn", "1", "--idempotency-key", "k"), "used");
    ASSERT_REFUSED(TROUPE("fork", "source", "--idempotency-key", "prompted"), "has been used");
    ASSERT_REFUSED(TROUPE("run", "--idempotency-key", "k", "hello"), "has been used");

    TROUPE_OK("rm", fork);
    const char *again = NEW_ID("fork", "source", "--idempotency-key", "k");
    life_await_purge();
    cr_assert_str_neq(again, fork);
    ASSERT_TEXT(NEW_ID("fork", "source", "--idempotency-key", "k"), again);
}

HOST_TEST(fork, the_prompts_that_were_queued_behind_its_last_turn_are_left_out)
{
    const char *source = scene_in_command();
    PROMPT("-s", source, "QUEUED");
    PROMPT("-s", source, "STOPPED");
    TROUPE_OK("stop", source, "--turn", "3");
    PROMPT("-s", source, "--steer", "STEER");
    ASSERT_REFUSED(TROUPE("fork", source, "--turn", "3"), "turn 1 of session");
    scene_release();
    TROUPE("wait", source);

    const char *first = NEW_ID("fork", source, "--turn", "1");
    const char *all = NEW_ID("fork", source);

    TROUPE_OK("run", "-s", first, "OWN");
    ASSERT_TEXT(model_heard(-1, "user"), "work|STEER|OWN");
    ASSERT_TEXT(life_conversation(all), life_conversation(source));
    ASSERT_TEXT(test_read("runs"), "x\n");
}

HOST_TEST(fork, a_compaction_comes_out_the_same)
{
    MODEL_SCRIPT("{'<summary>':[],'':['done','done','THE GIST']}");
    two_turns();
    TROUPE_OK("compact", "source");

    const char *conversation = life_conversation(NEW_ID("fork", "source"));

    ASSERT_HAS(conversation, "THE GIST");
    ASSERT_TEXT(conversation, life_conversation("source"));
}

HOST_TEST(fork, it_keeps_mode_and_rules_and_has_nothing_running_open_or_paused)
{
    MODEL_SCRIPT("{'ROOT':[" TASK "," SUBAGENT
                 ",'Over',{'hang':true}],'CHILD':[{'bash':'touch a'}]}");
    const char *source = PROMPT("--mode", "edit", "--allow", "bash(sleep *)", "ROOT");
    ASSERT_EXIT(TROUPE("wait", source), 3);
    TROUPE_OK("answer", source, "allow");
    ASSERT_EXIT(TROUPE("wait", source), 0);
    PROMPT("-s", source, "OPEN");
    TROUPE_OK("pause", source);

    const char *fork = NEW_ID("fork", source);

    json_object *shown = host_show(fork);
    ASSERT_TEXT(dig_text(shown, "status"), "idle");
    ASSERT_TEXT(dig_text(shown, "mode"), "edit");
    ASSERT_TEXT(dig_text(shown, "tasks"), "0");
    ASSERT_TEXT(dig_text(shown, "requests"), "[]");
    ASSERT_TEXT(pluck(host_events(fork), "session.created", "allow.0"), "bash(sleep *)");
    ASSERT_TEXT(pluck(host_events(fork), "tool.finished", "status"), "ok ok");
    cr_assert_eq(life_session_count(), 3);
    TROUPE_OK("rm", fork);
    ASSERT_TEXT(dig_text(host_show(source), "tasks"), "1");
}

HOST_TEST(fork, G31_plugins_and_budgets_do_not_see_its_copied_events)
{
    HOST_CONFIG("{'models':{'openai/mock':{'price':{'input':1000000,'output':0}}},"
                "'plugins':{'ear':{'command':'sh','args':['-c','cat >> heard'],"
                "'events':['session.created','turn.ended']}}}");
    MODEL_SCRIPT("[{'text':'Dear','usage':{'input':5}}]");
    const char *source = PROMPT("--max-cost", "2", "ALPHA");
    TROUPE("wait", source);
    ASSERT_EXIT(TROUPE("run", "-s", source, "BRAVO"), 5);

    const char *fork = NEW_ID("fork", source);

    TROUPE_OK("run", "-s", fork, "CHARLIE");
    EVENTUALLY(test_count(test_read(host_path("heard")), "\n") >= 5);
    json_object *heard = where(parse_lines(test_read(host_path("heard"))), "session", fork);
    ASSERT_TEXT(pluck(heard, NULL, "type"), "session.created turn.ended");
    ASSERT_TEXT(pluck(heard, "turn.ended", "turn"), "3");
}

HOST_TEST(fork, G31_a_long_one_is_whole_or_unseen_at_a_crash_and_then_goes_on)
{
    const char *source = NEW_ID("import", "-", .input = life_long_export(10000));
    size_t size = life_store_size();
    command_t *fork = TROUPE_START("fork", source);
    EVENTUALLY(life_store_size() > size + MIB);
    kill(fork->pid, SIGSTOP);

    host_crash_all();

    json_object *sessions = TROUPE_JSON("ls", "--json");
    ASSERT_TEXT(dig_text(sessions, "0.last_turn.turn"), "10000");
    kill(fork->pid, SIGCONT);
    const char *id = life_first_line(ASSERT_EXIT(fork, 0)->out);
    cr_assert_eq(life_session_count(), 2);
    ASSERT_TEXT(dig_text(TROUPE_JSON("ls", "--json"), "0.id"), id);
    cr_assert_eq(test_count(TROUPE_OK("export", id), "\"turn.ended\""), 10000);
}

HOST_TEST(fork, what_was_rewound_stays_out_of_it_and_out_of_an_import)
{
    repo_make("echo old > a");
    two_turns();
    TROUPE_OK("rewind", "source");

    const char *fork = NEW_ID("fork", "source");
    const char *copy = NEW_ID("import", "-", .input = TROUPE_OK("export", "source"));
    const char *earlier = NEW_ID("fork", "source", "--turn", "2");

    ASSERT_EXIT(TROUPE("rewind", fork, "--undo"), 1);
    const char *conversation = life_conversation("source");
    ASSERT_LACKS(conversation, "BRAVO");
    ASSERT_TEXT(life_conversation(fork), conversation);
    ASSERT_TEXT(life_conversation(copy), conversation);
    ASSERT_HAS(life_conversation(earlier), "BRAVO");
}

HOST_TEST(fork, G31_that_of_a_worktree_session_outlives_the_worktree)
{
    repo_make("echo old > a");
    TROUPE_OK("run", "--worktree", "--name", "side", "--shell", "echo new > a");
    const char *fork = NEW_ID("fork", "side");
    const char *copy = NEW_ID("import", "-", .input = TROUPE_OK("export", "side"));

    TROUPE_OK("rm", "--force", "side");
    life_await_purge();

    ASSERT_TEXT(TROUPE_OK("run", "-s", fork, "--shell", "cat a"), "old\n");
    ASSERT_TEXT(TROUPE_OK("run", "-s", copy, "--shell", "cat a"), "old\n");
}
