/* The commands and their options, as a script uses them. turns_test.c has the life of a turn. */
#include "tests/support/host.h"

#include <fcntl.h>

static void assert_refused(command_t *command, int code, const char *cause)
{
    ASSERT_EXIT(command, code);
    ASSERT_TEXT(command->out, "");
    ASSERT_HAS(command->err, cause);
}

HOST_TEST(cli, help_and_version_start_nothing)
{
    ASSERT_HAS(TROUPE_OK("--help"), "troupe [OPTIONS]");
    ASSERT_TEXT(TROUPE_OK("--version"), "troupe " TROUPE_VERSION "\n");
    assert_refused(TROUPE("status"), 1, "not running");
    TROUPE_OK("down");
    cr_assert_eq(host_process_count(NULL), 0);
}

HOST_TEST(cli, wrong_usage_exits_2_with_the_cause_and_starts_nothing)
{
    static const struct {
        const char *args[5];
        const char *cause;
    } cases[] = {
        {{"stauts"}, "did you mean status?"},
        {{"fix the test"}, "troupe run"},
        {{"--json"}, "is for `troupe run`"},
        {{"--mode", "auto", "run", "hi"}, "a command goes first"},
        {{"-c", "--name", "x"}, "--name is for a new session"},
        {{"run"}, "empty"},
        {{"run", " ", "-"}, "empty"},
        {{"run", "--detatch", "hi"}, "did you mean --detach?"},
        {{"run", "--shell", "ls", "-la"}, "put -- before it"},
        {{"run", "hi", "--model"}, "needs a value"},
        {{"run", "--json=1", "hi"}, "takes no value"},
        {{"run", "-m", "qwen", "hi"}, "PROVIDER/NAME"},
        {{"run", "--mode", "sideways", "hi"}, "plan, ask, edit or auto"},
        {{"run", "--allow", "bash(", "hi"}, "TOOL(PATTERN)"},
        {{"run", "--timeout", "soon", "hi"}, "s, m or h"},
        {{"run", "--timeout=1", "--detach", "hi"}, "--detach"},
        {{"run", "-s", "", "hi"}, "empty"},
        {{"run", "-sa", "-c", "hi"}, "one of them"},
        {{"run", "--name=a", "-c", "hi"}, "new session"},
        {{"answer", "id"}, "ANSWER"},
        {{"show", "one", "two"}, "too many"},
        {{"log", "--all", "id"}, "one of them"},
        {{"log", "--after", "-1"}, "seq"},
        {{"stop", "--turn", "0"}, "from 1"},
        {{"scale", "many"}, "1 to 64"},
        {{"up", "--executors", "65"}, "1 to 64"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        const char *const *args = cases[i].args;
        assert_refused(TROUPE(args[0], args[1], args[2], args[3]), 2, cases[i].cause);
    }
    cr_assert_eq(host_process_count(NULL), 0);
}

HOST_TEST(cli, a_prompt_that_cannot_be_sent_exits_1_with_the_way_out)
{
    assert_refused(TROUPE("run", "-s", "nobody", "hi"), 1, "nobody");
    assert_refused(TROUPE("run", "-c", "hi"), 1, "no session");
    assert_refused(TROUPE("run", "--cwd", "missing", "hi"), 1, "missing");
    assert_refused(TROUPE("run", "-f", "missing.txt", "hi"), 1, "missing.txt");
    assert_refused(TROUPE("run", "-m", "nowhere/m", "hi"), 1, "unknown provider");
    assert_refused(TROUPE("run", "hi", .env = {"OPENAI_API_KEY", "OPENAI_BASE_URL"}), 1,
                   "OPENAI_API_KEY");
    assert_refused(
        TROUPE("run", "hi", .env = {"TROUPE_MODEL", "OPENAI_API_KEY", "ANTHROPIC_API_KEY"}), 1,
        "TROUPE_MODEL");
    ASSERT_TEXT(TROUPE_OK("ls", "--json"), "[]\n");
}

HOST_TEST(cli, a_broken_config_refuses_prompts_but_not_the_care_of_the_host)
{
    HOST_CONFIG("{'colour':'blue'}");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "--name", "kept", "hi"), 0)->err, "colour");

    test_write(host_home()->config, "{\n\n\"mode\": ?}");
    assert_refused(TROUPE("run", "hi"), 1, "config.json: line 3");
    TROUPE_OK("restart");
    TROUPE_OK("down");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("up"), 0)->err, "line 3");
    ASSERT_HAS(TROUPE_OK("ls"), "kept");
}

HOST_TEST(cli, words_stdin_and_files_become_one_prompt_of_valid_text)
{
    test_write("notes.txt", "caf\xe9\n");
    test_write("dot.gif", "GIF89a");
    TROUPE_OK("run", "bad\377", "-", "--name", "one", "-f", "notes.txt", "--origin", "cron", "--",
              "-x", .input = "piped");
    TROUPE_OK("run", "-c", "-f", "dot.gif");

    json_object *prompts = where(host_events("one"), "type", "prompt");
    ASSERT_TEXT(dig_text(prompts, "0.text"), "bad\uFFFD piped -x");
    ASSERT_TEXT(dig_text(prompts, "0.attachments.0.text"), "caf\uFFFD\n");
    ASSERT_TEXT(dig_text(prompts, "1.attachments.0.type"), "image/gif");
    ASSERT_TEXT(dig_text(prompts, "1.attachments.0.data"), "R0lGODlh");
    ASSERT_TEXT(pluck(prompts, NULL, "origin"), "cron user");
}

HOST_TEST(cli, a_prompt_past_the_limit_is_refused_without_reading_to_its_end)
{
    assert_refused(TROUPE("-c", "yes | \"$0\" run -", TROUPE_PROGRAM, .program = "sh"), 1,
                   "32 MiB");
    assert_refused(TROUPE("run", "-f", "/dev/zero", "hi"), 1, "32 MiB");
    SH("yes | head -c 16777216 > half");
    assert_refused(TROUPE("run", "-f", "half", "-f", "half", "!"), 1, "32 MiB");
    TROUPE_OK("run", "--detach", "-f", "half", "-f", "half");
}

HOST_TEST(cli, a_session_is_found_by_id_prefix_name_or_folder_and_keeps_its_choices)
{
    test_write("sub/file", "");
    const char *id = PROMPT("--name", "talk", "--cwd", "sub", "-m", "anthropic/mock", "--mode",
                            "plan", "--deny", "bash", "first words");
    const char *other = PROMPT("elsewhere");
    TROUPE_OK("wait");
    TROUPE_OK("run", "-s", arena_copy(test_arena(), id, strlen(id) - 1), "two");
    TROUPE_OK("run", "-c", "--cwd", "sub", "--allow", "read", "three");
    assert_refused(TROUPE("run", "-s", "talk", "--cwd", ".", "hi"), 1, test_path("sub"));

    json_object *shown = TROUPE_JSON("show", "--json", .cwd = "sub");
    ASSERT_TEXT(dig_text(shown, "id"), id);
    ASSERT_TEXT(dig_text(shown, "model"), "anthropic/mock");
    ASSERT_TEXT(dig_text(shown, "mode"), "plan");
    ASSERT_TEXT(dig_text(shown, "allow.0"), "read");
    ASSERT_TEXT(dig_text(shown, "deny.0"), "bash");
    ASSERT_TEXT(pluck(dig(shown, "turns"), NULL, "prompt"), "first words two three");
    ASSERT_HAS(TROUPE_OK("show", "talk"), "anthropic/mock");

    json_object *listed = TROUPE_JSON("ls", "--json");
    ASSERT_TEXT(pluck(listed, NULL, "name"), "talk null");
    ASSERT_TEXT(dig_text(listed, "0.last_turn"), "{\"turn\":3,\"status\":\"completed\"}");
    ASSERT_TEXT(pluck(TROUPE_JSON("ls", "--json", "--here"), NULL, "id"), other);
    ASSERT_TEXT(TROUPE_OK("ls", "--json", "--waiting"), "[]\n");
    assert_refused(TROUPE("show", ""), 1, "empty");
}

HOST_TEST(cli, a_provider_of_the_config_brings_its_key_and_its_price)
{
    HOST_CONFIG("{'providers':{'own':{'base_url':%s,'key_command':'echo " MODEL_KEY "'}},"
                "'models':{'own/big':{'context':9000,'price':{'input':2,'output':10}}}}",
                model_url("/v1"));
    MODEL_SCRIPT("[{'text':'Hi','usage':{'input':500000,'output':100000}}]");
    ASSERT_TEXT(TROUPE_OK("run", "-m", "own/big", "hi", .env = {"OPENAI_API_KEY"}), "Hi\n");
    ASSERT_TEXT(dig_text(TROUPE_JSON("ls", "--json"), "0.cost"), "2");
    ASSERT_HAS(TROUPE_OK("ls"), "$2.00");

    json_object *models = TROUPE_JSON("models", "--json");
    ASSERT_TEXT(pluck(where(models, "model", "own/big"), NULL, "context"), "9000");
    ASSERT_TEXT(pluck(where(models, "default", "true"), NULL, "model"), "openai/mock");
    ASSERT_HAS(TROUPE_OK("models"), "own/big");
}

HOST_TEST(cli, a_shell_prompt_needs_neither_a_model_nor_its_key)
{
    HOST_CONFIG("{'providers':{'openai':{'key_command':'false'}}}");
    ASSERT_TEXT(TROUPE_OK("run", "--shell", "echo", "$((6 * 7))"), "42\n");
    ASSERT_TEXT(TROUPE_OK("run", "--shell", "printf 'no newline'"), "no newline");
    command_t *failed = ASSERT_EXIT(TROUPE("run", "-c", "--shell", "echo no; exit 3"), 1);
    ASSERT_HAS(failed->out, "no\n");
    assert_refused(TROUPE("run", "-c", "hi"), 1, "key_command");
    cr_assert_eq(model_request_count(), 0);
}

HOST_TEST(cli, log_joins_pieces_escapes_control_bytes_and_starts_after_a_seq)
{
    MODEL_SCRIPT("[{'chunks':['one ',{'wait':'go'},%s]}]", "two\033[2J");
    const char *id = PROMPT("hello");
    host_await(id, "text", 1);
    test_write("go", "");
    TROUPE_OK("wait", id);

    const char *log = TROUPE_OK("log");
    ASSERT_HAS(log, "one two\\x1b[2J\n");
    ASSERT_HAS(TROUPE_OK("log", "--all"), id);
    const char *seq = dig_text(host_await(id, "message.ended", 1), "seq");
    ASSERT_TEXT(pluck(TROUPE_LINES("log", "--json", "--after", seq), NULL, "type"), "turn.ended");
}

HOST_TEST(cli, a_follower_waits_through_down_and_does_not_undo_it)
{
    TROUPE_OK("run", "--name", "talk", "first");
    command_t *log = TROUPE_START("log", "talk", "--follow", "--json");
    AWAIT_OUT(log, "turn.ended");
    TROUPE_OK("down");
    ASSERT_EXIT(TROUPE("status"), 1);

    TROUPE_OK("run", "-c", "second");
    EVENTUALLY(count_of(parse_lines(command_poll(log)->out), "turn.ended") == 2);
    ASSERT_TEXT(log->out, TROUPE_OK("log", "talk", "--json"));
    kill(log->pid, SIGINT);
    ASSERT_EXIT(log, 130);
}

HOST_TEST(cli, a_failed_write_to_stdout_is_no_success)
{
    int full = open("/dev/full", O_WRONLY | O_CLOEXEC);
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "hi", .output_fd = full), 1)->err, "stdout");
    ASSERT_EXIT(TROUPE("ls", .output_fd = full), 1);
    ASSERT_EXIT(TROUPE("log", .output_fd = full), 1);
    ASSERT_EXIT(TROUPE("-c", "\"$0\" ls >&-", TROUPE_PROGRAM, .program = "sh"), 1);
    close(full);
}

HOST_TEST(cli, tasks_are_listed_read_and_killed_and_outlive_a_plain_stop)
{
    const char *call = "{\"name\":\"bash\",\"input\":{\"command\":\"echo up; exec sleep 987\","
                       "\"background\":true}}";
    MODEL_SCRIPT("[{'calls':[%j,%j]}]", call, call);
    TROUPE_OK("run", "--mode", "auto", "go");
    const char *first = dig_text(TROUPE_JSON("tasks", "--json"), "0.task");
    EVENTUALLY(strcmp(TROUPE_OK("tasks", "--output", first), "up\n") == 0);
    ASSERT_HAS(TROUPE_OK("tasks"), "sleep 987");
    ASSERT_HAS(TROUPE_OK("ls"), "2 tasks");
    assert_refused(TROUPE("tasks", "--kill", "t99"), 1, "t99");

    ASSERT_HAS(ASSERT_EXIT(TROUPE("stop"), 0)->err, "--tasks");
    TROUPE_OK("tasks", "--kill", first);
    ASSERT_TEXT(pluck(TROUPE_JSON("tasks", "--json"), NULL, "status"), "killed running");
    TROUPE_OK("stop", "--tasks");
    ASSERT_TEXT(pluck(TROUPE_JSON("tasks", "--json"), NULL, "status"), "killed killed");
}

HOST_TEST(cli, rules_shows_what_always_added_and_takes_it_back)
{
    HOST_CONFIG("{'permissions':{'deny':['bash(rm *)']}}");
    MODEL_SCRIPT("[{'bash':'touch made'}]");
    ASSERT_EXIT(TROUPE("run", "--name", "asks", "go"), 3);
    TROUPE_OK("answer", "asks", "always");
    TROUPE_OK("wait");

    json_object *rules = TROUPE_JSON("rules", "--json");
    ASSERT_TEXT(pluck(rules, NULL, "source"), "config always");
    ASSERT_HAS(TROUPE_OK("rules"), dig_text(rules, "1.rule"));
    ASSERT_LACKS(TROUPE("rules")->err, "No rules");
    assert_refused(TROUPE("rules", "--rm", "bash(rm *)"), 1, "config.json");
    assert_refused(TROUPE("rules", "--rm", "read"), 1, "no rule");
    TROUPE_OK("rules", "--rm", dig_text(rules, "1.rule"));
    ASSERT_EXIT(TROUPE("run", "go"), 3);
}

static size_t executor_count(void)
{
    return json_count(where(host_actors(), "role", "executor"));
}

HOST_TEST(cli, scale_holds_until_down_and_restart_replaces_just_the_one)
{
    TROUPE_OK("up", "--executors", "3");
    cr_assert_eq(executor_count(), 3);
    TROUPE_OK("scale", "1");
    cr_assert_eq(executor_count(), 1);

    const char *others = host_pids_except("shell");
    pid_t old = host_pid("shell");
    TROUPE_OK("restart", "shell");
    cr_assert_neq(host_pid("shell"), old);
    ASSERT_TEXT(host_pids_except("shell"), others);
    assert_refused(TROUPE("restart", "shel"), 1, "did you mean shell?");

    TROUPE_OK("down");
    TROUPE_OK("up");
    cr_assert_eq(executor_count(), 2);
}

HOST_TEST(cli, status_answers_while_an_actor_is_silent_and_names_it)
{
    TROUPE_OK("up");
    ASSERT_TEXT(dig_text(host_actor("executor-1"), "turns"), "0");
    host_signal("coordinator", SIGSTOP);

    json_object *status = TROUPE_JSON("status", "--json");
    ASSERT_HAS(dig_text(status, "endpoint"), "ipc://");
    ASSERT_TEXT(pluck(where(dig(status, "actors"), "role", "executor"), NULL, "turns"),
                "null null");
    ASSERT_HAS(pluck(dig(status, "troubles"), NULL, "name"), "coordinator");
    ASSERT_HAS(TROUPE_OK("status"), "does not answer");
}

HOST_TEST(cli, a_foreground_host_comes_back_from_a_crash_and_goes_with_a_signal_or_down)
{
    command_t *up = TROUPE_START("up", "--foreground");
    AWAIT_ERR(up, "is up");
    host_crash_all();
    EVENTUALLY(executor_count() == 2);
    kill(up->pid, SIGTERM);
    ASSERT_EXIT(up, 0);
    cr_assert_eq(host_process_count(NULL), 0);

    up = TROUPE_START("up", "--foreground");
    AWAIT_ERR(up, "is up");
    TROUPE_OK("down");
    ASSERT_EXIT(up, 0);
    cr_assert_eq(host_process_count(NULL), 0);
}

/* A subscriber misses what passes before it has connected, so this prompts until one is heard. */
static void prompt_until_heard(command_t *tap, const char *session, const char *text)
{
    EVENTUALLY(TROUPE_OK("run", "-s", session, text) && strstr(command_poll(tap)->out, text));
}

HOST_TEST(cli, tap_filters_the_traffic_and_rides_through_a_restart_of_the_broker)
{
    TROUPE_OK("run", "--name", "seen", "hi");
    TROUPE_OK("run", "--name", "unseen", "hi");
    command_t *tap = TROUPE_START("tap", "--session", "seen", "--actor", "reg*", "--type", "pro*");
    prompt_until_heard(tap, "seen", "before");

    host_crash("broker");
    prompt_until_heard(tap, "seen", "after");
    TROUPE_OK("run", "-s", "unseen", "elsewhere");
    prompt_until_heard(tap, "seen", "last");

    ASSERT_LACKS(tap->out, "elsewhere");
    ASSERT_LACKS(tap->out, "accepted");
}

HOST_TEST(cli, a_key_reaches_the_model_and_no_tap_log_command_or_lasting_file)
{
    TROUPE_OK("run", "--name", "warm", "hi");
    command_t *tap = TROUPE_START("tap", "--json");
    prompt_until_heard(tap, "warm", "listening");
    MODEL_SCRIPT("[{'bash':'env | tee env.txt'}, 'the-last-word']");
    TROUPE_OK("run", "--mode", "auto", "go");
    AWAIT_OUT(tap, "the-last-word");

    ASSERT_HAS(dig_text(model_requests(), "-1.headers.authorization"), MODEL_KEY);
    ASSERT_HAS(test_read("env.txt"), "PATH=");
    ASSERT_LACKS(test_read("env.txt"), MODEL_KEY);
    ASSERT_LACKS(tap->out, MODEL_KEY);
    ASSERT_LACKS(TROUPE_OK("log", "--all", "--json"), MODEL_KEY);
    EVENTUALLY(TROUPE("-rqF", "-Dskip", MODEL_KEY, host_home()->folder, .program = "grep")->exit ==
               1);
}

HOST_TEST(cli, the_latest_session_is_found_from_a_subfolder_but_not_from_another_repository)
{
    SH("git init -q && mkdir -p src/deep && git init -q vendor");
    TROUPE_OK("run", "--name", "top", "one");

    TROUPE_OK("run", "-c", "two", .cwd = "src/deep");

    ASSERT_TEXT(pluck(host_events("top"), "prompt", "text"), "one two");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "-c", "three", .cwd = "vendor"), 1)->err, "no session in");
    TROUPE_OK("run", "--name", "nearer", "four", .cwd = "src");
    ASSERT_TEXT(dig_text(TROUPE_JSON("show", "--json", .cwd = "src/deep"), "name"), "nearer");
}

HOST_TEST(cli, a_repository_of_dotfiles_does_not_lend_its_session_to_the_projects_in_it)
{
    SH("git init -q && mkdir project");
    TROUPE_OK("run", "one");
    const char *home = FORMAT("HOME=%s", test_path(""));

    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "-c", "two", .cwd = "project", .env = {home}), 1)->err,
               "no session in");
}

HOST_TEST(cli, an_assent_of_several_words_allows_a_call)
{
    MODEL_SCRIPT("[{'bash':'touch made'}]");
    ASSERT_EXIT(TROUPE("run", "--name", "job", "work"), 3);

    ASSERT_EXIT(TROUPE("answer", "job", "ok", "but", "not", "that"), 2);
    TROUPE_OK("answer", "job", "go", "ahead");

    EVENTUALLY(test_exists("made"));
}
