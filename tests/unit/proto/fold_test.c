#include "proto/session/session.h"
#include "proto/wire/limits.h"
#include "tests/support/support.h"

#include <inttypes.h>

TestSuite(fold, .timeout = 120);

static const char *try_event(session_t *session, event_t event)
{
    event.seq = session->revision + 1;
    event.session = "s";
    const char *invalid = session_validate(session, &event);
    if (!invalid)
        session_apply(session, &event, test_arena());
    return invalid;
}

static void add(session_t *session, event_t event)
{
    const char *invalid = try_event(session, event);
    cr_assert_null(invalid, "%s: %s", enum_name(&kind_event_type, event.type), invalid);
}

static event_t prompt(int64_t turn, const char *origin)
{
    return (event_t){EVENT_PROMPT, .turn = turn,
                     .prompt = {.text = " fix\nthe test ", .origin = origin}};
}

static event_t called(const char *call, const char *name)
{
    return (event_t){EVENT_TOOL_CALLED, .turn = 1,
                     .tool_called = {.call = call, .name = name, .input = "{}"}};
}

static event_t started(const char *call)
{
    return (event_t){EVENT_TOOL_STARTED, .turn = 1, .tool_started = {call, .ledger = "boot"}};
}

static event_t finished(const char *call)
{
    return (event_t){EVENT_TOOL_FINISHED, .turn = 1,
                     .tool_finished = {.call = call, .status = RESULT_OK, .output = ""}};
}

static const event_t claim = {EVENT_TURN_STARTED, .turn = 1, .turn_started = {"executor-1", "i1"}};

static session_t running_session(void)
{
    session_t session = {0};
    add(&session, (event_t){EVENT_SESSION_CREATED,
                            .session_created = {.cwd = "/w", .root = "/w", .mode = MODE_ASK}});
    add(&session, prompt(1, ORIGIN_USER));
    add(&session, claim);
    return session;
}

Test(fold, G2_a_later_prompt_waits_and_cannot_be_claimed)
{
    session_t session = running_session();
    add(&session, prompt(2, ORIGIN_USER));
    event_t second = claim;
    second.turn = 2;
    cr_assert_not_null(try_event(&session, claim));
    cr_assert_not_null(try_event(&session, second));
    add(&session, (event_t){EVENT_TURN_ENDED, .turn = 1, .turn_ended = {.status = TURN_COMPLETED}});
    cr_assert_str_eq(session_status(&session), "queued");
    add(&session, second);
    cr_assert_str_eq(session.title, "fix the test");
}

Test(fold, G8_reads_start_side_by_side_and_any_other_call_alone_in_order_and_once)
{
    session_t session = running_session();
    const char *const calls[][2] = {{"c1", "read"}, {"c2", "grep"}, {"c3", "bash"}, {"c4", "read"}};
    for (size_t i = 0; i < ARRAY_COUNT(calls); i++)
        add(&session, called(calls[i][0], calls[i][1]));
    add(&session, started("c2"));
    add(&session, started("c1"));
    add(&session, finished("c1"));
    cr_assert_not_null(try_event(&session, started("c3")));
    add(&session, finished("c2"));
    add(&session, started("c3"));
    cr_assert_not_null(try_event(&session, started("c3")));
    cr_assert_not_null(try_event(&session, started("c4")));
    cr_assert(session_needs(&session, ROLE_SHELL) && !session_needs(&session, ROLE_FILES));
}

Test(fold, G4_G10_an_ending_turn_starts_nothing_and_ends_only_with_all_its_results)
{
    session_t session = running_session();
    add(&session, called("c1", "bash"));
    add(&session,
        (event_t){EVENT_TURN_ENDING, .turn = 1, .turn_ending = {TURN_STOPPED, REASON_USER, NULL}});
    event_t end = {EVENT_TURN_ENDED, .turn = 1, .turn_ended = {.status = TURN_STOPPED}};
    cr_assert_not_null(try_event(&session, started("c1")));
    cr_assert_not_null(try_event(&session, end));
    add(&session, finished("c1"));
    add(&session, end);
    cr_assert_not_null(try_event(&session, end));
}

Test(fold, G10_a_stop_takes_queued_wake_ups_along_and_holds_until_a_person_prompts)
{
    session_t session = running_session();
    add(&session, prompt(2, ORIGIN_TASK));
    add(&session, prompt(3, ORIGIN_USER));
    add(&session, (event_t){EVENT_STOP, .stop = {.first = 1, .last = 1}});
    cr_assert(session_turn(&session, 2)->stopped && !session_turn(&session, 3)->stopped);
    add(&session, prompt(4, "cron"));
    cr_assert(session.wake_ups_off);
    add(&session, prompt(5, ORIGIN_USER));
    cr_assert(!session.wake_ups_off);
}

Test(fold, a_cost_is_unknown_once_any_reply_has_none)
{
    session_t session = running_session();
    event_t priced = {EVENT_MESSAGE_ENDED, .turn = 1,
                      .message_ended = {.message = "m", .cost = {true, 0.25}}};
    add(&session, priced);
    add(&session, priced);
    cr_assert(session.cost.known && session.cost.value == 0.5);
    add(&session, (event_t){EVENT_MESSAGE_ENDED, .turn = 1, .message_ended = {.message = "m"}});
    add(&session, priced);
    cr_assert(!session.cost.known);
}

static event_t any_event(uint64_t *seed, const session_t *session)
{
    int64_t turn =
        (session->turns.count ? session->turns.items->turn : 0) + (test_random(seed, 8) == 0);
    const char *call = FORMAT("c%" PRIu64, test_random(seed, 3));
    const char *task = session_task_of_call(test_arena(), call);
    const event_t events[] = {
        prompt(session->turn_count + 1, test_random(seed, 2) ? ORIGIN_USER : ORIGIN_TASK),
        claim,
        {EVENT_TURN_RESUMED, .turn_resumed = {"executor-2", "i2"}},
        {EVENT_TURN_RELEASED, .turn_released = {.reason = REASON_RETRY}},
        {EVENT_TURN_INTERRUPTED, .turn_interrupted = {REASON_RESTART, true}},
        {EVENT_TURN_ENDING, .turn_ending = {TURN_STOPPED, REASON_USER, NULL}},
        {EVENT_TURN_ENDED, .turn_ended = {.status = TURN_COMPLETED}},
        {EVENT_STOP,
         .stop = {.first = turn, .last = turn, .task = test_random(seed, 2) ? task : NULL}},
        {EVENT_TEXT, .text = {"m", (int64_t)test_random(seed, 3), "x"}},
        {EVENT_MESSAGE_ENDED, .message_ended = {.message = "m"}},
        called(call, "read"),
        called(call, "bash"),
        {EVENT_REQUEST_OPENED,
         .request_opened = {.request = call, .kind = REQUEST_PERMISSION, .call = call}},
        {EVENT_REQUEST_CLOSED, .request_closed = {.request = call, .answer = ANSWER_ALLOW}},
        started(call),
        finished(call),
        {EVENT_TASK_STARTED, .task_started = {task, call, "sleep", 9}},
        {EVENT_TASK_ENDED,
         .task_ended = {.task = task, .status = TASK_EXITED, .strays = test_random(seed, 2)}},
        {EVENT_STRAYS_ENDED, .strays_ended = {call}},
    };
    event_t event = events[test_random(seed, ARRAY_COUNT(events))];
    if (event.type != EVENT_PROMPT)
        event.turn = turn;
    return event;
}

static session_t stored_and_loaded(const session_t *session)
{
    buf_t bytes = {0};
    record_encode(&bytes, &kind_session, session);
    session_t loaded;
    err_t err;
    cr_assert_eq(record_decode(test_arena(), (bytes_t){bytes.data, bytes.size}, &kind_session,
                               &loaded, &err),
                 0, "%s", err.text);
    buf_free(&bytes);
    return loaded;
}

Test(fold, whatever_it_lets_in_the_state_stays_sound_and_storing_it_changes_nothing)
{
    int64_t ended = 0;
    for (uint64_t round = 0; round < 40; round++) {
        uint64_t seed = round;
        session_t kept = running_session();
        session_t stored = stored_and_loaded(&kept);
        for (int count = 0; count < 400; count++) {
            event_t event = any_event(&seed, &kept);
            int64_t epoch = kept.epoch;
            bool held = session_has_executor(&kept);
            bool agree = try_event(&kept, event) == try_event(&stored, event);
            stored = stored_and_loaded(&stored);
            bool sound = agree && record_equal(&kind_session, &kept, &stored) &&
                         (held == session_has_executor(&kept) || kept.epoch > epoch) &&
                         (kept.turns.count || (!kept.calls.count && !kept.run.started)) &&
                         !(session_has_executor(&kept) && session_is_ending(&kept));
            if (!sound)
                cr_assert_fail("seed %" PRIu64 ", event %d", round, count);
        }
        ended += kept.last.turn;
    }
    cr_assert_gt(ended, 40);
}

Test(fold, only_so_many_reads_run_side_by_side_and_the_next_starts_when_one_ends)
{
    session_t session = running_session();
    for (int i = 0; i <= DUE_CALL_COUNT_MAX; i++)
        add(&session, called(FORMAT("c%d", i), "read"));
    const char *last = session.calls.items[DUE_CALL_COUNT_MAX].call;

    add(&session, started(session.calls.items[DUE_CALL_COUNT_MAX - 1].call));
    cr_assert_not_null(try_event(&session, started(last)));
    add(&session, finished("c3"));
    add(&session, started(last));
}

static event_t versioned_prompt(int64_t turn)
{
    event_t event = prompt(turn, ORIGIN_USER);
    event.prompt.versioned = event.prompt.prepare = true;
    return event;
}

static const event_t first_end = {EVENT_TURN_ENDED, .turn = 1,
                                  .turn_ended = {.status = TURN_COMPLETED}};

Test(fold, G32_G35_a_worktree_comes_before_all_else_and_then_one_restore_point)
{
    session_t session = {0};
    add(&session, (event_t){EVENT_SESSION_CREATED,
                            .session_created = {
                                .cwd = "/t", .worktree = {.branch = "troupe/x", .folder = "/t"}}});
    add(&session, versioned_prompt(1));
    cr_assert(!session_needs(&session, ROLE_WORKSPACE));
    add(&session, claim);
    event_t saved = {EVENT_TURN_SAVED, .turn = 1, .turn_saved.tree = "a1"};
    event_t made = {EVENT_WORKTREE_MADE, .turn = 1, .worktree_made.base = "b2"};
    cr_assert(session_needs(&session, ROLE_WORKSPACE) && !session_needs(&session, ROLE_FILES));
    cr_assert_not_null(try_event(&session, saved));

    add(&session, made);
    add(&session, saved);

    cr_assert(session_needs(&session, ROLE_FILES) &&
              !session_current(&session)->pending[PREP_POINT]);
    cr_assert_str_eq(session.worktree.base, "b2");
    cr_assert(try_event(&session, made) && try_event(&session, saved));
}

Test(fold, G34_nothing_runs_between_the_two_events_of_a_rewind)
{
    session_t session = running_session();
    event_t start = {EVENT_REWIND_STARTED,
                     .rewind_started = {"k", 1, .goal = {"a1", .chat = true}}};
    event_t end = {
        EVENT_REWIND_ENDED,
        .rewind_ended = {.key = "k", .saved = "c3", .rewound = LIST_ONE((&(range_t){1, 1}))}};
    cr_assert_not_null(try_event(&session, start));
    add(&session, first_end);
    add(&session, start);
    cr_assert(try_event(&session, start) &&
              try_event(&session, (event_t){EVENT_MERGE_ENDED, .merge_ended.key = "k"}));
    add(&session, prompt(2, ORIGIN_USER));
    cr_assert(!session_is_leasable(&session) && session_needs(&session, ROLE_WORKSPACE));

    add(&session, end);

    cr_assert_not_null(try_event(&session, end));
    cr_assert(session_is_leasable(&session));
    cr_assert(ranges_contain(&session.rewound, 1) && !ranges_contain(&session.rewound, 2));
    cr_assert(session.undo.chat && !session.undo.rewound.count && session.undo_last == 1);
    cr_assert_str_eq(session.undo.tree, "c3");
}

Test(fold, G35_a_deleted_session_is_cleared_away_once_nothing_of_it_runs)
{
    session_t session = running_session();
    add(&session, first_end);
    add(&session, versioned_prompt(2));
    event_t cleared = {.type = EVENT_WORKSPACE_CLEARED};
    cr_assert_not_null(try_event(&session, cleared));
    add(&session, (event_t){.type = EVENT_SESSION_DELETED});
    cr_assert_not_null(try_event(&session, cleared));
    add(&session, (event_t){EVENT_TURN_ENDED, .turn = 2, .turn_ended = {.status = TURN_STOPPED}});
    cr_assert(session_needs(&session, ROLE_WORKSPACE));

    add(&session, cleared);

    cr_assert(!session_needs(&session, ROLE_WORKSPACE));
}

static session_t session_with_point(void)
{
    session_t session = {0};
    add(&session, (event_t){EVENT_SESSION_CREATED,
                            .session_created = {.cwd = "/w", .root = "/w", .mode = MODE_AUTO}});
    event_t versioned = prompt(1, ORIGIN_USER);
    versioned.prompt.versioned = true;
    add(&session, versioned);
    add(&session, claim);
    add(&session,
        (event_t){EVENT_TURN_SAVED, .turn = 1, .turn_saved = {.tree = "start", .paired = true}});
    return session;
}

Test(fold, a_turn_that_is_closing_takes_no_more_work_and_waits_for_its_point_without_a_deadline)
{
    session_t session = session_with_point();
    const event_t closing = {EVENT_TURN_CLOSING, .turn = 1, .turn_closing.status = TURN_COMPLETED};
    add(&session, called("c1", "bash"));
    add(&session, started("c1"));
    cr_assert(session_is_writing(&session));
    cr_assert_not_null(try_event(&session, closing));
    add(&session, finished("c1"));

    add(&session, closing);

    cr_assert(session_awaits_recording(&session) && session_needs(&session, ROLE_WORKSPACE));
    cr_assert(!session_has_deadline(&session) && !session_is_leasable(&session));
    cr_assert_not_null(try_event(&session, called("c2", "bash")));
    const event_t recorded = {EVENT_TURN_RECORDED, .turn = 1, .turn_recorded.tree = "end"};
    add(&session, recorded);
    cr_assert_not_null(try_event(&session, recorded));
}
