/* The interactive session, on the screen of a real terminal. */
#include "tests/e2e/repo.h"
#include "tests/e2e/tmux.h"

#define ASKING "y  allow it once"

static void start(const char *line)
{
    tmux_open(80, 30);
    tmux_chat(line);
}

static const char *latest_id(void)
{
    return dig_text(TROUPE_JSON("show", "--json"), "id");
}

HOST_TEST(chat, a_turn_shows_its_reply_calls_diff_and_cost)
{
    HOST_CONFIG("{'models':{'openai/mock':{'context':10000,'price':{'input':1000,'output':0}}}}");
    MODEL_SCRIPT(
        "[{'calls':[{'name':'write','input':{'path':'a','content':'new\\n'}}]},"
        " {'bash':'seq 20; " SH_AWAIT(
            "go") "; exit 3'},"
                  " {'chunks':['It is **do', {'wait':'end'}, 'ne**'],'usage':{'input':249}}]");
    start("troupe --mode auto");
    AWAIT_SCREEN("openai/mock · auto · context 0/10k (0%) · $0.00");

    KEYS("work", "Enter");
    const char *screen = AWAIT_SCREEN("    19\n    20\n");
    ASSERT_HAS(screen, "✓ write a  ");
    ASSERT_HAS(screen, "  running ");
    ASSERT_HAS(screen, "Esc stops");
    ASSERT_HAS(tmux_colours(), "\033[32m+new");

    test_write("go", "");
    ASSERT_HAS(AWAIT_SCREEN("It is **do\n"), "  error, exit 3 · ");
    test_write("end", "");
    AWAIT_SCREEN("context 250/10k (2%) · $0.27");
    ASSERT_HAS(tmux_colours(), "It is \033[1mdone");
    ASSERT_LACKS(AWAIT_GONE("Esc stops"), "running");
    tmux_leave();
}

HOST_TEST(chat, a_paste_and_new_lines_are_one_prompt_which_the_next_session_recalls)
{
    buf_t paste = {0};
    while (paste.size < 100 * KIB)
        buf_printf(&paste, "日本\t%zu\n", paste.size);
    const char *pasted = buf_finish(&paste, test_arena());
    test_write("../paste", pasted);
    start("troupe");

    KEYS("one", "M-Enter", "two\\", "Enter");
    TMUX("load-buffer", "../paste", ";", "paste-buffer", "-p");
    KEYS("日本", "Left");
    AWAIT_SCREEN("  日本\n");
    EVENTUALLY(strcmp(TMUX("display", "-p", "#{cursor_x}"), "4\n") == 0);
    cr_assert_eq(model_request_count(), 0);
    KEYS("Enter");
    AWAIT_SCREEN("done");
    ASSERT_TEXT(model_heard(0, "user"), FORMAT("one\ntwo\n%s日本", pasted));
    tmux_leave();

    tmux_chat("troupe");
    KEYS("Up");
    AWAIT_SCREEN("lines in all");
    KEYS("C-c");
    AWAIT_GONE("lines in all");
    tmux_leave();
}

HOST_TEST(chat, a_paste_that_comes_before_it_has_started_is_one_prompt)
{
    buf_t paste = {0};
    while (paste.size < 10 * KIB)
        buf_printf(&paste, "line %zu\n", paste.size);
    const char *pasted = buf_finish(&paste, test_arena());
    test_write("../paste", pasted);
    tmux_open(80, 30);
    KEYS("touch held; " SH_AWAIT("go") "; troupe", "Enter");
    EVENTUALLY(test_exists("held"));
    TMUX("load-buffer", "../paste", ";", "paste-buffer", "-p");
    test_write("go", "");

    AWAIT_SCREEN("lines in all");
    cr_assert_eq(model_request_count(), 0);
    KEYS("Enter");
    AWAIT_SCREEN("\ndone");
    ASSERT_TEXT(model_heard(0, "user"), pasted);
    tmux_leave();
}

HOST_TEST(chat, a_file_that_is_typed_at_the_terminal_ends_at_ctrl_d)
{
    tmux_open(80, 30);
    KEYS("troupe chat -f -", "Enter");
    KEYS("typed notes", "Enter", "C-d");
    AWAIT_SCREEN("openai/mock");
    KEYS("work", "Enter");
    AWAIT_SCREEN("\ndone");
    ASSERT_HAS(model_heard(0, "user"), "typed notes");
    tmux_leave();
}

HOST_TEST(chat, a_failure_shows_its_error_and_ctrl_o_the_whole_output)
{
    test_write("build", "seq -f row-%g 9000; echo 'a.c:1: error: no'; seq -f end-%g 9000; exit 1");
    MODEL_SCRIPT("[{'bash':'seq 70 79'}, {'bash':'seq 30; echo FAIL: x; seq 30; false'},"
                 " {'bash':'sh build'}, 'Finished']");
    start("troupe --mode auto");
    KEYS("work", "Enter");
    const char *screen = AWAIT_SCREEN("Finished");
    ASSERT_HAS(screen, "30 more lines\n    FAIL: x\n    1\n");
    ASSERT_LACKS(screen, "end-8000");

    KEYS("C-o");
    AWAIT_SCREEN("\nend-8000\n");
    KEYS("C-o", "C-o");
    AWAIT_SCREEN("All of bash seq 70 79\n70\n71\n");
    tmux_leave();
}

HOST_TEST(chat, thoughts_show_once_they_are_asked_for)
{
    MODEL_SCRIPT(
        "[{'thinking':'Hmm, one','text':'First'}, {'thinking':'Now\\ntwo','text':'Second'}]");
    start("troupe");
    KEYS("one", "Enter");
    ASSERT_LACKS(AWAIT_SCREEN("First"), "Hmm");
    AWAIT_GONE("Esc stops");

    KEYS("/thoughts", "Enter", "two", "Enter");
    ASSERT_HAS(AWAIT_SCREEN("Thinking:\n  Now\n  two\n\nSecond"), "Thinking:\n  Hmm, one\n");
    tmux_leave();
}

HOST_TEST(chat, a_subagent_shows_its_call_while_that_runs)
{
    test_write("hold", SH_AWAIT("go"));
    MODEL_SCRIPT("{'job':[{'bash':'true'}, {'bash':'sh hold'}], '':["
                 "{'calls':[{'name':'agent','input':{'prompt':'job'}}]}, 'Finished']}");
    start("troupe --mode auto");
    KEYS("work", "Enter");
    AWAIT_SCREEN("↳ 1 call done · bash sh hold\n");
    test_write("go", "");
    ASSERT_LACKS(AWAIT_SCREEN("Finished"), "↳");
    tmux_leave();
}

HOST_TEST(chat, context_and_cost_tell_what_the_model_still_gets_and_what_was_paid)
{
    HOST_CONFIG("{'models':{'openai/mock':{'context':90000,'price':{'input':1000,'output':0}}}}");
    test_write("big", FORMAT("%8000s", "x"));
    MODEL_SCRIPT("[{'text':'Seen','usage':{'input':3000}}]");
    const char *out =
        TROUPE_OK("chat", .input = "see @big\n/cost\n/context\n/mcp\n/undo --chat\n/context\n");

    ASSERT_HAS(out, "Cost       $3.00\n");
    ASSERT_HAS(out, "The largest               2k  big\n");
    cr_assert_eq(test_count(out, "Built-in tools"), 2);
    cr_assert_eq(test_count(out, "Attachments"), 1);
    cr_assert_eq(model_request_count(), 1);
}

HOST_TEST(chat, tab_completes_commands_and_paths_and_a_mentioned_file_is_attached)
{
    test_write("src/deep/my notes.txt", "the secret is 42\n");
    test_write("src/data.bin", "");
    start("troupe");

    KEYS("/mode", "Space", "e", "Tab", "Enter");
    AWAIT_SCREEN("openai/mock · edit");
    KEYS("/mdoe", "Enter");
    AWAIT_SCREEN("did you mean /mode?");
    KEYS("@sr", "Tab", "Tab");
    AWAIT_SCREEN("src/data.bin  src/deep/");
    KEYS("C-u", "see me@src/data.bin, @nothing and @notes", "Tab", "BSpace", "?");
    AWAIT_SCREEN("attaches src/deep/my notes.txt\n");
    KEYS("Enter");
    AWAIT_SCREEN("done");

    ASSERT_TEXT(model_heard(0, "user"),
                "see me@src/data.bin, @nothing and @src/deep/my\\ notes.txt?\n\n"
                "<file name=\"src/deep/my notes.txt\">\nthe secret is 42\n</file>");
    ASSERT_TEXT(dig_text(host_show(latest_id()), "mode"), "edit");
    tmux_leave();
}

HOST_TEST(chat, tab_offers_none_of_troupes_own_files)
{
    HOST_CONFIG("{}");
    cr_assert_eq(symlink(host_home()->config, test_path("note-own")), 0);
    test_write("note-mine", "");
    start("troupe");
    KEYS("@note-", "Tab");
    AWAIT_SCREEN("@note-mine");
    KEYS("C-u");
    tmux_leave();
}

HOST_TEST(chat, slash_commands_act_on_the_session)
{
    repo_make("echo old > a");
    start("troupe");

    KEYS("!echo new > a; echo printed", "Enter");
    AWAIT_SCREEN("\nprinted\n✓ bash");
    AWAIT_GONE("Esc stops");
    KEYS("/diff", "Enter", "/undo", "Enter", "/tasks", "Enter");
    AWAIT_SCREEN("No background commands");
    ASSERT_HAS(tmux_colours(), "\033[32m+new");
    ASSERT_TEXT(test_read("a"), "old\n");

    KEYS("/model anthropic/mock", "Enter", "hello", "Enter");
    AWAIT_SCREEN("done");
    KEYS("/compact", "Enter");
    AWAIT_SCREEN("Compacted");
    const char *first = latest_id();
    KEYS("/new", "Enter", "/help", "Enter", "again", "Enter");
    ASSERT_HAS(AWAIT_SCREEN("> again\n\ndone"), "Stop the turn");
    cr_assert_str_neq(latest_id(), first);
    ASSERT_TEXT(dig_text(host_show(latest_id()), "model"), "anthropic/mock");
    tmux_leave();
}

HOST_TEST(chat, a_request_takes_one_key_and_goes_away_when_another_client_answers)
{
    MODEL_SCRIPT("[{'bash':'touch one'}, {'bash':'mkdir two'}, {'bash':'rm one'}, 'Finished']");
    start("troupe");

    KEYS("work", "Enter");
    AWAIT_SCREEN("a  always allow bash(touch");
    KEYS("a");
    AWAIT_SCREEN("Permission needed: bash: mkdir two");
    ASSERT_HAS(TROUPE_OK("rules"), "bash(touch");

    TROUPE_OK("answer", latest_id(), "allow");
    const char *screen = AWAIT_SCREEN("Permission needed: bash: rm one");
    ASSERT_HAS(screen, "Answered elsewhere: allow");
    cr_assert_eq(test_count(screen, ASKING), 1);

    KEYS("n");
    ASSERT_LACKS(AWAIT_SCREEN("Interrupted"), ASKING);
    cr_assert(test_exists("one") && test_exists("two"));
    tmux_leave();
}

HOST_TEST(chat, what_was_typed_before_a_request_does_not_answer_it)
{
    MODEL_SCRIPT("[{'wait':'go','bash':'touch a'}, 'Finished']");
    start("troupe");
    KEYS("work", "Enter", "y");
    AWAIT_SCREEN("> y\n");

    test_write("go", "");
    AWAIT_SCREEN(ASKING);
    KEYS("Enter");
    ASSERT_HAS(AWAIT_SCREEN("steering: y"), ASKING);
    cr_assert_not(test_exists("a"));

    KEYS("no, use b", "Enter");
    AWAIT_SCREEN("Finished");
    ASSERT_HAS(model_heard(1, "tool"), "use b");
    cr_assert_not(test_exists("a"));
    tmux_leave();
}

HOST_TEST(chat, questions_and_a_subagents_requests_are_put_to_the_user)
{
    MODEL_SCRIPT(
        "{'job':[{'bash':'touch a'}], '':["
        "{'calls':[{'name':'ask','input':{'question':'Which?','options':['red','blue']}}]},"
        "{'calls':[{'name':'agent','input':{'prompt':'job'}}]}, 'Finished']}");
    start("troupe");

    KEYS("work", "Enter");
    AWAIT_SCREEN("2  blue");
    KEYS("2", "Enter");
    AWAIT_SCREEN("A subagent asks. Permission needed: bash: touch a");
    KEYS("ok", "Enter");
    ASSERT_HAS(AWAIT_SCREEN("Finished"), "The user answered: blue");
    cr_assert(test_exists("a"));
    tmux_leave();
}

HOST_TEST(chat, typing_steers_a_turn_and_escape_or_ctrl_c_stops_it)
{
    MODEL_SCRIPT("[{'bash':'" SH_AWAIT("go") "'}, {'text':'Steered','hang':true}]");
    start("troupe --mode auto");
    KEYS("work", "Enter");
    AWAIT_SCREEN("running");

    KEYS("this way", "Enter");
    AWAIT_SCREEN("steering: this way");
    test_write("go", "");
    AWAIT_SCREEN("> this way\n\nSteered");
    KEYS("Escape");
    AWAIT_SCREEN("Steered\n\nInterrupted");
    ASSERT_TEXT(pluck(host_events(latest_id()), "prompt", "turn"), "1 1");

    KEYS("!sleep 600", "Enter");
    AWAIT_SCREEN("bash sleep 600  running");
    KEYS("C-c");
    AWAIT_GONE("Esc stops");
    KEYS("C-c");
    AWAIT_SCREEN("Ctrl-C again");
    KEYS("C-c");
    AWAIT_SCREEN("[130]");
    ASSERT_TEXT(pluck(host_events(latest_id()), "turn.ended", "status"), "stopped stopped");
}

HOST_TEST(chat, leaving_stops_nothing_and_attach_shows_the_history_and_other_clients)
{
    MODEL_SCRIPT("[{'calls':[{'name':'bash','input':{'command':'sleep 600','background':true}}]},"
                 " {'chunks':['Hel', {'wait':'go'}, 'lo']}, 'Second']");
    start("troupe --mode auto");
    KEYS("first", "Enter");
    AWAIT_SCREEN("Hel");
    tmux_leave();
    const char *attach = FORMAT("troupe attach %s", latest_id());
    ASSERT_HAS(tmux_screen(), "Still running: turn 1, background task t1 (sleep 600)\n");
    ASSERT_HAS(tmux_screen(), attach);

    tmux_chat(attach);
    AWAIT_SCREEN("Esc stops");
    PROMPT("-c", "from elsewhere");
    AWAIT_SCREEN("queued: from elsewhere");
    test_write("go", "");
    ASSERT_HAS(AWAIT_SCREEN("\n\nHello\n\n> from elsewhere\n\nSecond\n"), "> first\n\n✓ bash");
    tmux_leave();
}

HOST_TEST(chat, kills_of_the_host_repeat_no_text_and_are_told_once)
{
    MODEL_SCRIPT("[[{'chunks':['One\\n', {'wait':'go'}, 'Two\\n'],'hang':true}, 'Three']]");
    start("troupe");
    KEYS("work", "Enter");
    AWAIT_SCREEN("One");

    host_crash("registry");
    host_crash("broker");
    test_write("go", "");
    AWAIT_SCREEN("Two");
    host_crash_all();

    AWAIT_SCREEN("> work\n\nOne\nTwo\n\nServer restarted; continuing\n\nThree\n");
    tmux_leave();
}

/* With a request open no clock ticks on the screen, so no drawing races with the resizing. */
HOST_TEST(chat, resizing_leaves_nothing_behind_and_loses_nothing)
{
    MODEL_SCRIPT("[{'text':'One\\n\\nTwo\\n\\nKept','bash':'echo alpha beta gamma 日本語 delta > "
                 "epsilon'}]");
    start("troupe");
    KEYS("work", "Enter");
    AWAIT_SCREEN(ASKING);
    KEYS("a draft that is wider than the narrow terminal");
    const char *wide = strstr(AWAIT_SCREEN("narrow terminal"), "> work");
    wide = arena_copy(test_arena(), wide, (size_t)(strstr(wide, "openai/mock") - wide));

    TMUX("resize-window", "-x", "30", "-y", "30");
    AWAIT_SCREEN("Kept\n\nPermission needed: bash: echo\nalpha beta gamma 日本語 delta\n");
    AWAIT_SCREEN("? a draft that is wider than\n  the narrow terminal\n");
    TMUX("resize-window", "-x", "80", "-y", "30");

    AWAIT_SCREEN(wide);
    KEYS("C-u");
    tmux_leave();
}

HOST_TEST(chat, the_shell_has_its_terminal_back_after_ctrl_z)
{
    tmux_open(80, 30);
    tmux_chat("stty -g > before; troupe");
    KEYS("draft", "C-z");
    AWAIT_SCREEN("Stopped");

    KEYS("stty -g > during; fg", "Enter");
    AWAIT_SCREEN("> draft");
    KEYS("C-a", "my ", "Enter");
    AWAIT_SCREEN("> my draft\n\ndone");
    ASSERT_TEXT(test_read("during"), test_read("before"));
    tmux_leave();
}

HOST_TEST(chat, shift_tab_changes_the_mode_and_in_a_turn_passes_over_auto)
{
    MODEL_SCRIPT("[{'chunks':['Hm', {'wait':'go'}]}]");
    start("troupe --mode plan");
    KEYS("BTab");
    AWAIT_SCREEN("openai/mock · ask");
    KEYS("work", "Enter");
    AWAIT_SCREEN("Hm");

    KEYS("BTab", "BTab");
    AWAIT_SCREEN("Change to auto?");
    KEYS("BTab");
    AWAIT_SCREEN("openai/mock · plan");
    ASSERT_LACKS(pluck(host_events(latest_id()), "session.updated", "mode"), "auto");

    KEYS("BTab");
    AWAIT_SCREEN("openai/mock · ask");
    KEYS("BTab", "BTab", "Enter");
    AWAIT_SCREEN("openai/mock · auto");
    test_write("go", "");
    tmux_leave();
}

HOST_TEST(chat, a_plan_that_completes_is_offered_and_typing_chooses_nothing)
{
    static const char offer[] = "Carry out the plan?";
    MODEL_SCRIPT("['Plan A', 'Plan B', 'Plan C', {'hang':true}]");
    start("troupe --mode plan");
    KEYS("think", "Enter");
    AWAIT_SCREEN(offer);
    KEYS("Down", "2", "Enter");
    AWAIT_SCREEN("Plan B");
    AWAIT_SCREEN(offer);
    ASSERT_TEXT(dig_text(host_show(latest_id()), "mode"), "plan");
    tmux_leave();

    KEYS("clear", "Enter");
    tmux_chat("troupe -c");
    KEYS("/help", "Enter");
    ASSERT_LACKS(AWAIT_SCREEN("Shift-Tab"), offer);
    KEYS("more", "Enter");
    AWAIT_SCREEN(offer);
    KEYS("again", "Enter");
    model_body(3);
    KEYS("Escape");
    ASSERT_LACKS(AWAIT_SCREEN("Interrupted"), offer);

    MODEL_SCRIPT("['', '', '', 'Plan D',"
                 " {'calls':[{'name':'write','input':{'path':'a','content':'x'}}]}, 'Built']");
    KEYS("last", "Enter");
    AWAIT_SCREEN(offer);
    KEYS("Down", "Enter");
    ASSERT_LACKS(AWAIT_SCREEN("Built"), offer);
    ASSERT_TEXT(dig_text(host_show(latest_id()), "mode"), "edit");
    ASSERT_TEXT(test_read("a"), "x");
    tmux_leave();
}
