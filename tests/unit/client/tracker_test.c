#include "tools/client/job/tracker.h"

#include <criterion/criterion.h>

static job_tracker_t tracker;

static void set_up(void)
{
    tracker = (job_tracker_t){.job = 2};
}

static void tear_down(void)
{
    job_tracker_free(&tracker);
}

TestSuite(tracker, .init = set_up, .fini = tear_down, .timeout = 60);

static bool add(int64_t turn, event_t event)
{
    event.turn = turn;
    return job_tracker_add(&tracker, &event);
}

#define PROMPT(turn, ...) add(turn, (event_t){EVENT_PROMPT, .prompt = {.origin = __VA_ARGS__}})
#define ROUND(turn) PROMPT(turn, ORIGIN_CHECK, .check = {"make test", .job = 2})
#define WAKE(turn) PROMPT(turn, ORIGIN_TASK, .source = "t1")
#define START(turn) add(turn, (event_t){.type = EVENT_TURN_STARTED})
#define END(turn, how) add(turn, (event_t){EVENT_TURN_ENDED, .turn_ended.status = (how)})
#define CHECKED(of, how)                                                                           \
    add(0, (event_t){EVENT_CHECK_ENDED, .check_ended = {.job = (of), .end = (how)}})

static void complete_round(int64_t turn)
{
    cr_assert(ROUND(turn) && START(turn) && END(turn, TURN_COMPLETED));
    cr_assert_null(tracker.end);
}

Test(tracker, a_job_with_no_check_is_its_turn_alone)
{
    cr_assert(add(0, (event_t){.type = EVENT_SESSION_UPDATED}));
    cr_assert(PROMPT(2, ORIGIN_USER));
    cr_assert_not(END(1, TURN_FAILED) || CHECKED(1, ROUND_LAST));
    cr_assert(START(2));
    cr_assert_not(WAKE(3) || add(0, (event_t){.type = EVENT_SESSION_UPDATED}));
    cr_assert(END(2, TURN_COMPLETED));
    cr_assert_eq(tracker.end->status, TURN_COMPLETED);
}

Test(tracker, follows_rounds_and_woken_turns_past_other_prompts)
{
    complete_round(2);
    cr_assert_not(PROMPT(3, ORIGIN_USER) || PROMPT(4, ORIGIN_USER) || END(4, TURN_STOPPED));
    cr_assert(WAKE(5) && START(5) && END(5, TURN_COMPLETED));
    cr_assert(CHECKED(2, ROUND_AGAIN) && ROUND(6));
    cr_assert_not(START(3) || END(3, TURN_FAILED));
    cr_assert(START(6) && END(6, TURN_COMPLETED));
    cr_assert_null(tracker.end);

    cr_assert(CHECKED(2, ROUND_UNCHANGED));

    cr_assert_eq(tracker.end->reason, REASON_CHECK);
    cr_assert_eq(tracker.end->turn, 6);
    cr_assert_not(PROMPT(7, ORIGIN_USER));
}

Test(tracker, leaves_an_earlier_job_its_woken_turns)
{
    cr_assert(ROUND(2));
    cr_assert_not(WAKE(3) || START(3) || END(3, TURN_FAILED) || CHECKED(1, ROUND_PASSED));
    cr_assert_null(tracker.end);
}

Test(tracker, a_round_that_is_stopped_before_it_starts_ends_the_job)
{
    complete_round(2);
    cr_assert(CHECKED(2, ROUND_AGAIN) && ROUND(3) && END(3, TURN_STOPPED));
    cr_assert_eq(tracker.end->status, TURN_STOPPED);
}

Test(tracker, a_woken_turn_that_fails_ends_the_job)
{
    complete_round(2);
    cr_assert(WAKE(3) && START(3) && END(3, TURN_FAILED));
    cr_assert_eq(tracker.end->status, TURN_FAILED);
}
