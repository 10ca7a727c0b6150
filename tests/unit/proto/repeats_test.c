#include "proto/session/repeats.h"
#include "proto/session/session.h"
#include "tests/support/support.h"

#include <inttypes.h>

TestSuite(repeats, .timeout = 60);

static session_t session;
static int64_t now_ms = 1;

static void add(event_t event)
{
    event.seq = session.revision + 1;
    event.session = "0123456789ab";
    event.time = now_ms;
    if (!event.turn && session.turns.count)
        event.turn = session_current(&session)->turn;
    const char *invalid = session_validate(&session, &event);
    cr_assert_null(invalid, "%s: %s", enum_name(&kind_event_type, event.type), invalid);
    session_apply(&session, &event, test_arena());
}

static void queue(const char *origin)
{
    if (!session.id)
        add((event_t){EVENT_SESSION_CREATED, .session_created = {"/", "/", .mode = MODE_AUTO}});
    add((event_t){EVENT_PROMPT, .turn = session.turn_count + 1,
                  .prompt = {.text = "go", .origin = origin}});
}

static void start(void)
{
    add((event_t){EVENT_TURN_STARTED, .turn_started = {"executor-1", "i"}});
}

static void begin(void)
{
    queue(ORIGIN_USER);
    start();
}

static const char *call(const char *name, const char *input)
{
    const char *id = session_next_call(&session, test_arena());
    add((event_t){EVENT_TOOL_CALLED, .tool_called = {id, name, .input = input}});
    return id;
}

static void finish(const char *id, const char *output)
{
    add((event_t){EVENT_TOOL_FINISHED, .tool_finished = {id, RESULT_OK, .output = output}});
}

static const char *start_task(void)
{
    const char *id = call("bash", "{\"command\":\"serve\",\"background\":true}");
    const char *task = session_task_of_call(test_arena(), id);
    add((event_t){EVENT_TOOL_STARTED, .tool_started = {id, .ledger = "boot"}});
    add((event_t){EVENT_TASK_STARTED, .task_started = {task, id, "serve", 1}});
    finish(id, FORMAT("Started task %s (pid %" PRId64 ").", task, session.revision));
    return task;
}

static void look_at(const char *task, const char *more, int64_t for_ms)
{
    const char *id = call("task_output", FORMAT("{\"task\":\"%s\"%s}", task, more));
    now_ms += for_ms;
    finish(id, "It has printed nothing.");
}

static int64_t times(void)
{
    return repeats_cycle(&session.repeats).times;
}

Test(repeats, a_cycle_of_any_short_length_is_counted_each_time_that_it_ends)
{
    begin();
    for (int length = 1; length <= CYCLE_LENGTH_MAX; length++)
        for (int time = 1; time <= 8; time++) {
            for (int i = 0; i < length; i++)
                finish(call("read", "{}"), FORMAT("%d of %d", i, length));
            cr_assert_eq(times(), time, "length %d", length);
        }
}

Test(repeats, the_order_of_keys_and_of_calls_side_by_side_makes_no_difference)
{
    begin();
    const char *first = call("read", "{\"path\":\"a\",\"limit\":1}");
    const char *second = call("read", "{\"path\":\"b\"}");
    finish(first, "A");
    finish(second, "B");
    first = call("read", "{\"path\":\"b\"}");
    finish(call("read", "{\"limit\":1,\"path\":\"a\"}"), "A");
    finish(first, "B");
    cr_assert_eq(times(), 2);
}

Test(repeats, a_new_edit_between_two_same_test_runs_is_progress)
{
    begin();
    for (int i = 0; i < 10; i++) {
        finish(call("edit", FORMAT("{\"new\":\"%d\"}", i)), "Edited");
        finish(call("bash", "{\"command\":\"make test\"}"), "1 failed");
        cr_assert_eq(times(), 1);
    }
}

Test(repeats, results_that_differ_beside_an_id_or_after_the_last_word_are_not_the_same)
{
    begin();
    const char *outputs[] = {"pid 1", "pid 1.", "pid 1 é", "pid 1 è", "a pid 1 è", "a pid: 1 è"};
    for (size_t i = 0; i < ARRAY_COUNT(outputs); i++) {
        finish(call("bash", "{}"), outputs[i]);
        cr_assert_eq(times(), 1, "%s", outputs[i]);
    }
    finish(call("bash", "{}"), "a pid: 2345 è");
    cr_assert_eq(times(), 2);
}

Test(repeats, a_task_that_is_started_again_is_the_same_but_other_tasks_are_not)
{
    begin();
    const char *tasks[4];
    for (size_t i = 0; i < ARRAY_COUNT(tasks); i++)
        look_at(tasks[i] = start_task(), "", 0);
    cr_assert_eq(times(), 4);
    for (size_t i = 0; i < ARRAY_COUNT(tasks); i++)
        look_at(tasks[i], "", 0);
    cr_assert_eq(times(), 1);
}

Test(repeats, a_task_output_is_a_repeat_unless_it_has_waited)
{
    begin();
    const char *task = start_task();
    for (int i = 0; i < 3; i++)
        look_at(task, ",\"wait\":1", 1000);
    cr_assert_eq(times(), 1);
    for (int i = 0; i < 3; i++)
        look_at(task, ",\"wait\":1", 0);
    cr_assert_eq(times(), 3);
}

Test(repeats, the_count_runs_across_wake_ups_and_summaries_until_a_person_speaks)
{
    begin();
    start_task();
    add((event_t){EVENT_TURN_ENDED, .turn_ended = {.status = TURN_COMPLETED}});
    queue(ORIGIN_TASK);
    start();
    add((event_t){EVENT_COMPACTED, .compacted = {.summary = "So far"}});
    start_task();
    cr_assert_eq(times(), 2);

    add((event_t){EVENT_TURN_ENDED, .turn_ended = {.status = TURN_COMPLETED}});
    begin();
    start_task();
    cr_assert_eq(times(), 1);
}

Test(repeats, a_loop_turns_wake_ups_off_unless_a_person_has_spoken_meanwhile)
{
    const event_t failed = {EVENT_TURN_ENDED, .turn_ended = {TURN_FAILED, .reason = REASON_LOOP}};
    begin();
    queue(ORIGIN_USER);
    add(failed);
    cr_assert_not(session.wake_ups_off);

    start();
    queue(ORIGIN_TASK);
    add(failed);
    cr_assert(session.wake_ups_off && session_current(&session)->stopped);
}

Test(repeats, a_cycle_that_names_an_old_task_while_it_starts_new_ones_is_a_loop)
{
    begin();
    const char *first = start_task();
    for (int i = 0; i < 12; i++) {
        start_task();
        look_at(first, "", 0);
    }
    cr_assert_geq(times(), 8);
}

static void retry_after(int64_t wait_ms, int64_t late_ms)
{
    add((event_t){EVENT_TURN_RELEASED, .turn_released = {REASON_RETRY, .until = now_ms + wait_ms}});
    now_ms += wait_ms + late_ms;
    add((event_t){EVENT_TURN_RESUMED, .turn_started = {"executor-1", "i"}});
}

Test(repeats, an_outage_lasts_across_rounds_of_models_but_not_while_the_host_is_away)
{
    begin();
    retry_after(5000, 0);
    add((event_t){EVENT_TURN_FELL_BACK, .turn_fell_back = {"a/own", .circling = true}});
    add((event_t){EVENT_TURN_FELL_BACK, .turn_fell_back = {"a/spare", 1, .outage = true}});
    retry_after(1000, 8 * 3600 * 1000);
    cr_assert_eq(session.run.failures, 2);
    cr_assert_eq(now_ms - session.run.failing_since, 6000);
}
