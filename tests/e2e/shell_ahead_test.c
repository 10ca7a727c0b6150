/* The shell that is started ahead for a turn's next command. */
#include "proto/base/text.h"
#include "tests/e2e/scene.h"

#define WAITING_SHELL "BASH_EXECUTION_STRING=$(<"
#define KEEPER "troupe/keeper"

/* Runs one command, and returns while the model holds back its next. */
static const char *between(const char *next, const char *variable)
{
    MODEL_SCRIPT("[{'bash':'true'}, {'chunks':[{'wait':'go'}], 'bash':%s}, 'Done']", next);
    test_write("inner/file", "old");
    const char *id = PROMPT("--mode", "auto", "work", .cwd = "inner", .env = {variable});
    host_await(id, "tool.finished", 1);
    EVENTUALLY(!*SH("ls \"$0\"", host_path("keepers")));
    return id;
}

static pid_t await_process(const char *part)
{
    pid_t pid = 0;
    EVENTUALLY((pid = host_process(part)));
    return pid;
}

static const char *second_output(const char *session)
{
    scene_release();
    ASSERT_EXIT(TROUPE("wait", session), 0);
    return dig_text(host_await(session, "tool.finished", 2), "output");
}

HOST_TEST(shell_ahead, runs_the_next_command_and_none_outlasts_the_turn)
{
    const char *id = between("echo $$", NULL);
    pid_t shell = await_process(WAITING_SHELL);

    ASSERT_TEXT(second_output(id), arena_printf(test_arena(), "%d\n", shell));
    EVENTUALLY(host_process_count(WAITING_SHELL) + host_process_count(KEEPER) == 0);
}

HOST_TEST(shell_ahead, gives_what_a_plain_bash_gives)
{
    static const char *const scripts[] = {
        "echo $0 $# $? $- $SHLVL; echo \"$BASH_EXECUTION_STRING\"; :",
        "ls /proc/$$/fd; cat; env | sort | grep -c BASH_; :",
        "echo one \\\n",
        "cat <<END\n\x01\x7f é $((1 + 1))\n\nEND\n",
        "echo \"$BASH_EXECUTION_STRING.\"\n\n",
        "tr '\\0' ' ' </proc/$$/cmdline | grep -cE '[d]ev|[e]val|[e]xec|[s]tdin|[n]ull'; :",
        "setsid sh -c 'exit 4'",
        "set -e; echo a; false; echo b",
        "\nno-such-command",
        "trap 'echo bye' EXIT; exit 7",
        "shopt -s extglob\necho +(nothing) # and a comment",
    };
    for (size_t i = 0; i < ARRAY_COUNT(scripts); i++) {
        MODEL_SCRIPT("[{'bash':%s}]", scripts[i]);
        json_object *ahead = host_await(PROMPT("--mode", "auto", "work"), "tool.finished", 1);
        json_object *plain = host_await(PROMPT("--shell", scripts[i]), "tool.finished", 1);
        ASSERT_TEXT(dig_text(ahead, "exit"), dig_text(plain, "exit"));
        const char *output = dig_text(ahead, "output");
        ASSERT_TEXT(arena_copy(test_arena(), output, strcspn(output, "[")),
                    dig_text(plain, "output"));
    }
}

HOST_TEST(shell_ahead, is_not_used_in_a_folder_that_has_been_replaced)
{
    const char *id = between("cat file", NULL);
    await_process(WAITING_SHELL);
    SH("mv inner moved");
    test_write("inner/file", "new");

    ASSERT_TEXT(second_output(id), "new");
}

HOST_TEST(shell_ahead, that_is_killed_costs_the_next_command_nothing)
{
    const char *id = between("echo fine", NULL);
    pid_t shell = await_process(WAITING_SHELL);
    kill(shell, SIGKILL);
    EVENTUALLY(!pid_is_alive(shell));

    ASSERT_TEXT(second_output(id), "fine\n");
}

HOST_TEST(shell_ahead, whose_keeper_is_told_to_end_does_not_stop_the_next_command)
{
    const char *id = between("echo fine", NULL);
    pid_t shell = await_process(WAITING_SHELL);
    kill(await_process(KEEPER), SIGTERM);
    EVENTUALLY(!pid_is_alive(shell));

    ASSERT_TEXT(second_output(id), "fine\n");
}

HOST_TEST(shell_ahead, goes_with_an_actor_that_is_killed)
{
    const char *id = between("echo x >> runs; cat runs", NULL);
    pid_t shell = await_process(WAITING_SHELL);
    host_crash("shell");
    EVENTUALLY(!pid_is_alive(shell));

    ASSERT_TEXT(second_output(id), "x\n");
}

HOST_TEST(shell_ahead, g6_goes_when_the_turn_is_stopped)
{
    const char *id = between("true", NULL);
    pid_t shell = await_process(WAITING_SHELL);
    TROUPE_OK("stop", id);
    EVENTUALLY(!pid_is_alive(shell));
}

HOST_TEST(shell_ahead, g6_a_stop_ends_one_that_was_given_its_command_while_it_was_suspended)
{
    const char *id = between("touch ran", NULL);
    await_process(WAITING_SHELL);
    kill(await_process(KEEPER), SIGSTOP);
    scene_release();
    host_await(id, "tool.started", 2);

    TROUPE_OK("stop", id);

    EVENTUALLY(host_process_count(WAITING_SHELL) + host_process_count(KEEPER) == 0);
    cr_assert_not(test_exists("inner/ran"));
}

HOST_TEST(shell_ahead, g19_is_gone_when_down_returns_though_it_is_suspended)
{
    between("true", NULL);
    kill(await_process(WAITING_SHELL), SIGSTOP);
    kill(await_process(KEEPER), SIGSTOP);
    TROUPE_OK("down");
    cr_assert_eq(host_process_count(NULL), 0);
}

HOST_TEST(shell_ahead, a_start_up_file_runs_once_for_each_command_and_never_ahead)
{
    test_write("start-up", "echo x >> ../runs");
    const char *id = between("cat ../runs", "BASH_ENV=../start-up");

    ASSERT_TEXT(second_output(id), "x\nx\n");
    ASSERT_TEXT(test_read("runs"), "x\nx\n");
}
