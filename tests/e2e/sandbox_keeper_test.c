/* The life of commands in the sandbox, through a whole host. */
#include "tests/support/host.h"
#include "tests/support/sandbox.h"

#include <stdlib.h>
#include <unistd.h>

HOST_TEST(sandbox_keeper, a_task_has_the_users_pid_and_its_real_end_while_no_actor_runs)
{
    sandbox_turn_on();
    MODEL_SCRIPT("[{'calls':[{'name':'bash','input':{'background':true,"
                 "'command':'echo x >> runs; exec sleep 99'}}]}, 'Started', 'Ended']");
    const char *id = PROMPT("--mode", "auto", "work");
    host_await(id, "turn.ended", 1);
    pid_t pid = (pid_t)strtol(pluck(host_events(id), "task.started", "pid"), NULL, 10);
    cr_assert_gt(pid, 0);
    EVENTUALLY(pid == host_process("sleep 99"));

    host_crash_all();
    kill(pid, SIGHUP);
    EVENTUALLY(!host_process("sleep 99"));

    host_await(id, "task.ended", 1);
    ASSERT_TEXT(pluck(host_events(id), "task.ended", "exit"), "129");
    ASSERT_TEXT(test_read("runs"), "x\n");
}

HOST_TEST(sandbox_keeper, the_model_hears_why_it_cannot_kill_a_stray_and_the_user_can)
{
    sandbox_turn_on();
    MODEL_SCRIPT("[{'bash':'sleep 99 &'}, {'bash':'kill 4242'}, {'bash':'pkill -x sleep'}, "
                 "{'bash':'false'}, 'Done']");
    const char *id = PROMPT("--mode", "auto", "work");
    host_await(id, "turn.ended", 1);
    const char *outputs = pluck(host_events(id), "tool.finished", "output");
    cr_assert_eq(test_count(outputs, "sees only its own processes"), 2, "%s", outputs);
    cr_assert(host_process("sleep 99"));

    TROUPE_OK("stop", id, "--tasks");
    host_await(id, "strays.ended", 1);
    cr_assert_not(host_process("sleep 99"));
}

HOST_TEST(sandbox_keeper, only_a_server_at_localhost_is_said_to_need_its_port_listed)
{
    sandbox_turn_on();
    HOST_CONFIG("{'sandbox':{'network':'off'}}");
    const char *near = ARENA_CONCAT(test_arena(), "curl -sS ", site_start("127.0.0.1").url);
    const char *far = ARENA_CONCAT(test_arena(), "curl -sS ", site_start(SITE_ADDRESS).url);
    MODEL_SCRIPT("[{'bash':%s}, {'bash':%s}, 'Done']", near, far);
    const char *id = PROMPT("--mode", "auto", "work");

    ASSERT_HAS(dig_text(host_await(id, "tool.finished", 1), "output"), "sandbox.ports");
    ASSERT_HAS(dig_text(host_await(id, "tool.finished", 2), "output"), "with no network");
}

HOST_TEST(sandbox_keeper, root_and_its_model_hear_that_another_users_files_are_closed)
{
    sandbox_turn_on();
    SH("mkdir -m 755 theirs");
    if (geteuid() != 0 || chown(test_path("theirs"), 1234, 1234) != 0)
        cr_skip_test("only root can give a folder away");
    MODEL_SCRIPT("[{'bash':'touch theirs/a'}, 'Done']");
    TROUPE_OK("run", "--mode", "auto", "work");
    ASSERT_HAS(model_heard(-1, "tool"), "theirs/a is closed, since root has no rights");

    SH("chown 1234 . && chmod 700 .");
    command_t *refused = TROUPE("run", "--mode", "auto", "work");
    ASSERT_EXIT(refused, 1);
    ASSERT_HAS(refused->err, "root has no rights over other users' files");
    ASSERT_HAS(refused->err, "--no-sandbox");

    MODEL_SCRIPT("[{'bash':'ls'}, 'Done']");
    host_await(PROMPT("--mode", "ask", "work"), "request.opened", 1);
}
