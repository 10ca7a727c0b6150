/* More executors on one machine: `scale`, capacity, and `executor --connect`. */
#include "proto/base/text.h"
#include "tests/e2e/inspect.h"
#include "tests/e2e/scene.h"

static bool loads_are(const char *turns)
{
    return text_equal(pluck(inspect_executors(), NULL, "turns"), turns);
}

/* Each is in the middle of a reply, until scene_release. */
static str_list_t hold_turns(size_t count)
{
    MODEL_SCRIPT("[" SLOW_TEXT "]");
    str_list_t sessions = {0};
    while (sessions.count < count) {
        const char *session = PROMPT("talk");
        host_await(session, "text", 1);
        *LIST_PUSH(test_arena(), &sessions) = session;
    }
    return sessions;
}

/* Gives how many times they were cut. */
static size_t finish_turns(const str_list_t *sessions)
{
    size_t interruptions = 0;
    scene_release();
    LIST_EACH (session, sessions) {
        TROUPE_OK("wait", *session);
        ASSERT_TEXT(scene_endings(*session), "1 completed");
        interruptions += scene_interruptions(*session);
    }
    return interruptions;
}

static command_t *join(const char *name)
{
    const char *endpoint = dig_text(TROUPE_JSON("status", "--json"), "endpoint");
    command_t *guest = TROUPE_START("executor", "--connect", endpoint, "--name", name);
    AWAIT_ERR(guest, "has joined");
    return guest;
}

/* G7 */
HOST_TEST(pool, the_number_of_executors_survives_crashes_and_restart)
{
    TROUPE_OK("up", "--executors", "3");
    host_crash("executor-3");
    host_crash("supervisor");
    cr_assert_eq(json_count(inspect_executors()), 3);

    host_crash_all();
    TROUPE_OK("up");
    cr_assert_eq(json_count(inspect_executors()), 3);

    TROUPE_OK("scale", "1");
    TROUPE_OK("restart");
    ASSERT_TEXT(pluck(inspect_executors(), NULL, "name"), "executor-1");
}

HOST_TEST(pool, turns_spread_by_load_and_scaling_down_cuts_none)
{
    TROUPE_OK("up", "--executors", "3");
    str_list_t sessions = hold_turns(6);
    EVENTUALLY(loads_are("2 2 2"));

    command_t *scale = TROUPE_START("scale", "1");
    /* Once they are leaving, new turns all go to the one that stays. */
    EVENTUALLY(strstr(TROUPE_OK("run", "--json", "--shell", "true"), "executor-1") &&
               strstr(TROUPE_OK("run", "--json", "--shell", "true"), "executor-1"));
    cr_assert_eq(command_poll(scale)->exit, -1);

    cr_assert_eq(finish_turns(&sessions), 0);
    ASSERT_EXIT(scale, 0);
    cr_assert_eq(model_request_count(), 6);
    ASSERT_TEXT(pluck(inspect_executors(), NULL, "name"), "executor-1");
}

HOST_TEST(pool, when_every_executor_is_full_turns_wait_in_order_and_status_says_so)
{
    HOST_CONFIG("{'executors':1,'executor_capacity':1}");
    str_list_t sessions = hold_turns(1);
    for (int i = 0; i < 4; i++)
        str_list_add(&sessions, PROMPT("talk"), test_arena());

    EVENTUALLY(strstr(inspect_troubles(), "4 turns wait, since every executor is full"));
    host_crash("coordinator");
    EVENTUALLY(strstr(inspect_troubles(), "4 turns wait"));
    ASSERT_HAS(TROUPE_OK("status"), "troupe scale");
    cr_assert_eq(model_request_count(), 1);

    const char *endpoint = dig_text(TROUPE_JSON("status", "--json"), "endpoint");
    TROUPE_START("executor", "--connect", endpoint, "--capacity", "2");
    EVENTUALLY(loads_are("1 2") && strstr(inspect_troubles(), "2 turns wait"));

    cr_assert_eq(finish_turns(&sessions), 0);
    ASSERT_TEXT(inspect_troubles(), "[]");
    for (size_t i = 0; i < sessions.count; i++) {
        json_object *started = where(host_events("--all"), "type", "turn.started");
        /* Two that get a seat at one moment may claim it in either order. */
        const char *place = dig_text(json_at(started, i), "session");
        cr_assert(text_equal(place, sessions.items[i]) ||
                  (i >= 3 && text_equal(place, sessions.items[7 - i])));
    }
}

/* G15 */
HOST_TEST(pool, a_second_executor_of_one_name_takes_over_and_the_first_exits)
{
    TROUPE_OK("up", "--executors", "1");
    const char *pids = host_pids_except(NULL);
    command_t *first = join("extra");
    str_list_t sessions = hold_turns(2);
    EVENTUALLY(loads_are("1 1"));

    command_t *second = join("extra");

    ASSERT_HAS(ASSERT_EXIT(first, 1)->err, "a later instance has taken the name extra");
    cr_assert_eq(json_int(host_actor("extra"), "pid", 0), second->pid);
    cr_assert_eq(finish_turns(&sessions), 1);
    ASSERT_TEXT(host_pids_except(NULL), pids);
    ASSERT_LACKS(SH("ls \"$TMPDIR\""), "troupe-");
    cr_assert_not(test_exists(host_path("state/extra")));
}

HOST_TEST(pool, an_executor_drains_on_a_signal_and_a_second_ctrl_c_ends_it_at_once)
{
    TROUPE_OK("up", "--executors", "1");
    command_t *patient = join("patient");
    command_t *hasty = join("hasty");
    str_list_t sessions = hold_turns(3);
    EVENTUALLY(loads_are("1 1 1"));

    kill(patient->pid, SIGTERM);
    kill(hasty->pid, SIGINT);
    AWAIT_ERR(patient, "leaving");
    AWAIT_ERR(hasty, "leaving");
    kill(hasty->pid, SIGINT);

    ASSERT_EXIT(hasty, 130);
    cr_assert_eq(command_poll(patient)->exit, -1);
    join("hasty"); /* so that its turn need not wait for the lease */
    cr_assert_eq(finish_turns(&sessions), 1);
    ASSERT_EXIT(patient, 0);
}

HOST_TEST(pool, an_executor_starts_no_host_and_joins_one_that_comes_later)
{
    const char *endpoint = home_endpoint(test_arena(), host_home(), SOCKET_BUS);
    command_t *guest = TROUPE_START("executor", "--connect", endpoint);
    AWAIT_ERR(guest, "no host answers");
    cr_assert_not(test_exists(host_path("")));

    TROUPE_OK("up");
    AWAIT_ERR(guest, "has joined");
    cr_assert_eq(json_count(inspect_executors()), 3);
}

HOST_TEST(pool, an_executor_cannot_have_a_name_of_the_hosts_own)
{
    static const char *const names[] = {"registry", "broker",     "supervisor", "plugins",
                                        "shell",    "executor-1", "client-abc", "a/b"};
    const char *endpoint = home_endpoint(test_arena(), host_home(), SOCKET_BUS);
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        ASSERT_HAS(
            ASSERT_EXIT(TROUPE("executor", "--connect", endpoint, "--name", names[i]), 2)->err,
            "name");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("executor"), 2)->err, "--connect");
    cr_assert_eq(host_process_count(NULL), 0);
}
