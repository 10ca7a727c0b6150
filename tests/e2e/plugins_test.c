/* G20: plugins hear every event of their types, in order, whatever fails meanwhile. */
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "tests/e2e/inspect.h"
#include "tests/support/bare.h"

#define PLUGIN "{'command':'sh','args':['-c',%s],'events':[%s]}"
#define EAR "cat >> heard"

static void configure(const char *script, const char *type)
{
    HOST_CONFIG("{'plugins':{'ear':" PLUGIN "}}", script, type);
}

static void run_turn(void)
{
    TROUPE_OK("run", "-s", "talk", "more");
}

static void run_first_turn(void)
{
    TROUPE_OK("run", "--name", "talk", "hello");
}

static const char *heard(const char *path)
{
    return pluck(parse_lines(test_read(host_path("heard"))), NULL, path);
}

static void await_heard(size_t count)
{
    EVENTUALLY(test_count(test_read(host_path("heard")), "\n") >= count);
}

HOST_TEST(plugins, one_with_no_types_hears_the_lines_of_the_log)
{
    HOST_CONFIG("{'plugins':{'ear':{'command':'sh','args':['-c',%s]}}}", EAR);
    run_first_turn();
    const char *log = TROUPE_OK("log", "--all", "--json");
    await_heard(test_count(log, "\n"));
    ASSERT_TEXT(test_read(host_path("heard")), log);
    EVENTUALLY(inspect_file_count("keepers") == 0);
}

HOST_TEST(plugins, one_gets_its_own_environment_and_nothing_of_a_client)
{
    HOST_CONFIG("{'plugins':{'ear':{'command':'sh','args':['-c',%s],'env':{'MINE':'a b'}}}}",
                "echo \"$MINE ${OPENAI_API_KEY-none} ${THEIRS-none} $HOME $PATH\" >> heard");
    TROUPE_OK("run", "hello", .env = {"THEIRS=1"});
    await_heard(1);
    ASSERT_HAS(test_read(host_path("heard")),
               FORMAT("a b none none %s /usr/local/sbin:", test_outside("")));
}

HOST_TEST(plugins, one_hears_only_what_comes_while_it_is_in_the_config)
{
    run_first_turn();
    configure(EAR, "turn.ended");
    run_turn();
    await_heard(1);
    HOST_CONFIG("{}");
    run_turn();
    configure(EAR, "turn.ended");
    run_turn();
    await_heard(2);
    ASSERT_TEXT(heard("turn"), "2 4");
}

HOST_TEST(plugins, a_list_from_the_start_that_comes_late_does_not_undo_that_of_a_prompt)
{
    configure(EAR, "turn.ended");
    run_first_turn();
    zsock_t *socket = bare_connect();
    const msg_t none = {.type = MSG_ENLIST};
    cr_assert_eq(bare_ask(socket, bare_request("late", NAME_REGISTRY, none)).type, MSG_DONE);

    plugin_row_t row = {.name = "another"};
    const msg_t watch = {MSG_WATCH_PLUGINS, .watch_plugins.known = LIST_ONE(&row)};
    msg_t listed = bare_ask(socket, bare_request("late", NAME_REGISTRY, watch));
    cr_assert_eq(listed.plugins.plugins.count, 1);
    ASSERT_TEXT(listed.plugins.plugins.items->name, "ear");
    zsock_destroy(&socket);
}

HOST_TEST(plugins, one_hears_a_new_log_from_its_start)
{
    configure(EAR, "turn.ended");
    run_first_turn();
    run_turn();
    await_heard(2);
    EVENTUALLY(inspect_file_count("keepers") == 0);
    TROUPE_OK("down");
    file_remove_tree(host_path("state/registry"));
    run_first_turn();
    await_heard(3);
    ASSERT_TEXT(heard("turn"), "1 2 1");
}

HOST_TEST(plugins, a_change_of_its_types_counts_from_the_next_prompt)
{
    configure(EAR, "task.ended");
    run_first_turn();
    configure(EAR, "turn.ended");
    run_turn();
    EVENTUALLY(text_ends(heard("turn"), "2"));
}

HOST_TEST(plugins, one_added_while_the_host_was_dead_hears_of_the_turn_that_was_cut)
{
    MODEL_SCRIPT("[[{'text':'cut','hang':true}, 'whole']]");
    const char *id = PROMPT("work");
    host_await(id, "text", 1);
    host_crash_all();
    configure(EAR, "turn.interrupted");
    TROUPE_OK("up");
    await_heard(1);
    ASSERT_TEXT(heard("session"), id);
}

HOST_TEST(plugins, a_failing_one_shows_in_status_delays_nobody_and_misses_nothing)
{
    HOST_CONFIG("{'plugins':{'ear':" PLUGIN ",'other':" PLUGIN
                ",'absent':{'command':'not-there'}}}",
                "[ -e fixed ] || { echo not yet >&2; exit 9; }; " EAR, "turn.ended", "cat >> other",
                "turn.ended");
    run_first_turn();
    run_turn();
    EVENTUALLY(test_count(test_read(host_path("other")), "\n") == 2);
    EVENTUALLY(strstr(inspect_troubles(), "exited with status 9: not yet"));
    EVENTUALLY(strstr(inspect_troubles(), "cannot run not-there"));

    test_write(host_path("fixed"), "");
    await_heard(2);
    ASSERT_TEXT(heard("turn"), "1 2");
    EVENTUALLY(!strstr(inspect_troubles(), "not yet"));
}

HOST_TEST(plugins, a_run_goes_on_through_crashes_and_has_no_second_beside_it)
{
    configure("echo x >> runs; " SH_AWAIT("go") "; " EAR, "turn.ended");
    run_first_turn();
    EVENTUALLY(test_exists(host_path("runs")));
    host_crash("plugins");
    host_crash_all();
    run_turn();
    test_write(host_path("go"), "");
    await_heard(2);
    EVENTUALLY(inspect_file_count("keepers") == 0);
    ASSERT_TEXT(heard("turn"), "1 2");
    ASSERT_TEXT(test_read(host_path("runs")), "x\nx\n");
}

HOST_TEST(plugins, g19_down_ends_a_run_and_only_that_event_comes_again)
{
    configure("[ -e heard ] && " EAR " && " SH_AWAIT("go") " || " EAR, "turn.ended");
    run_first_turn();
    run_turn();
    await_heard(2);
    TROUPE_OK("down");
    cr_assert_eq(host_process_count(NULL), 0);
    TROUPE_OK("up");
    await_heard(3);
    ASSERT_TEXT(heard("turn"), "1 2 2");
}

HOST_TEST(plugins, what_a_run_leaves_in_the_background_does_not_hold_up_the_next)
{
    configure(EAR "; sleep 999 & echo $! >> strays", "turn.ended");
    run_first_turn();
    run_turn();
    await_heard(2);
    cr_assert(pid_is_alive(test_await_pid(host_path("strays"))));
}

HOST_TEST(plugins, a_broken_config_shows_in_status_and_the_last_good_one_serves)
{
    configure("echo x >> runs; " SH_AWAIT("go") "; " EAR, "turn.ended");
    run_first_turn();
    run_turn();
    EVENTUALLY(test_exists(host_path("runs")));
    test_write(host_home()->config, "{ broken");
    test_write(host_path("go"), "");
    await_heard(2);
    ASSERT_HAS(inspect_troubles(), "config.json");
}

HOST_TEST(plugins, one_that_is_far_behind_catches_up_in_order)
{
    enum { SIZE = 200 * KIB };
    char *text = memset(arena_alloc(test_arena(), SIZE + 1), 'a', SIZE);
    configure(SH_AWAIT("go") "; " EAR, "prompt");
    run_first_turn();
    for (int i = 0; i < 5; i++)
        TROUPE_OK("run", "-s", "talk", "-", .input = text);
    test_write(host_path("go"), "");
    await_heard(6);
    ASSERT_TEXT(heard("turn"), "1 2 3 4 5 6");
}
