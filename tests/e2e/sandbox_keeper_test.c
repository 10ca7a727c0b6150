/* The life of commands in the sandbox, through a whole host. */
#include "tests/support/host.h"
#include "tests/support/sandbox.h"

#include <stdlib.h>

HOST_TEST(sandbox_keeper, a_task_has_the_users_pid_and_its_real_end_while_no_actor_runs)
{
    sandbox_turn_on();
    MODEL_SCRIPT("[{'calls':[{'name':'bash','input':{'background':true,"
                 "'command':'echo x >> runs; exec sleep 99'}}]}, 'Started', 'Ended']");
    const char *id = PROMPT("--mode", "auto", "work");
    host_await(id, "turn.ended", 1);
    pid_t pid = (pid_t)strtol(pluck(host_events(id), "task.started", "pid"), NULL, 10);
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
