#include "tools/client/timeline.h"

#include <criterion/criterion.h>
#include <string.h>

static timeline_t timeline;
static buf_t drawn;

static void on_item(void *context, const item_t *item)
{
    (void)context;
    if (item->kind == ITEM_PROMPT)
        buf_printf(&drawn, ">%.8s|", item->event->prompt.text);
    else if (item->kind == ITEM_CALL_FINISHED)
        buf_printf(&drawn, "%s %s|", item->call->name, item->call->subject);
    else if (item->kind == ITEM_PLAN)
        buf_printf(&drawn, "plan of %zu|", json_count(item->plan));
    else if (item->kind == ITEM_STEERS_UNSENT)
        buf_puts(&drawn, "unsent|");
    else if (item->text)
        buf_printf(&drawn, "%s|", item->text);
}

static void set_up(void)
{
    timeline_init(&timeline, NULL, on_item, NULL);
}

static void tear_down(void)
{
    timeline_free(&timeline);
    buf_free(&drawn);
}

TestSuite(timeline, .init = set_up, .fini = tear_down, .timeout = 60);

static void add(int64_t turn, event_t event)
{
    static int64_t seq;
    event.seq = ++seq;
    event.turn = turn;
    timeline_add(&timeline, &event);
}

#define PROMPT(turn, ...) add(turn, (event_t){EVENT_PROMPT, .prompt = {.text = __VA_ARGS__}})
#define START(turn) add(turn, (event_t){.type = EVENT_TURN_STARTED})
#define END(turn, how) add(turn, (event_t){EVENT_TURN_ENDED, .turn_ended.status = (how)})
#define ASSERT_DRAWN(text) cr_assert_str_eq(buf_text(&drawn), text)

Test(timeline, shows_a_prompt_where_the_model_meets_it)
{
    PROMPT(1, "one");
    START(1);
    PROMPT(2, "two", .shell = true);
    PROMPT(3, "three");
    PROMPT(1, "steer", .steer = true);
    ASSERT_DRAWN(">one|");
    add(1, (event_t){.type = EVENT_TURN_STEERED});
    PROMPT(1, "late", .steer = true);
    END(3, TURN_STOPPED);
    END(1, TURN_STOPPED);
    START(2);
    ASSERT_DRAWN(">one|>steer|>three|Stopped before it started|Interrupted|>late|unsent|>two|");
    cr_assert(timeline.is_shell);
    cr_assert_eq(timeline.queue_size, 0);
}

Test(timeline, shows_at_once_a_prompt_that_the_queue_has_no_room_for)
{
    static char large[TIMELINE_QUEUE_SIZE_MAX + 1];
    memset(large, 'x', TIMELINE_QUEUE_SIZE_MAX);
    PROMPT(1, "one");
    PROMPT(2, large);
    PROMPT(3, "three");
    ASSERT_DRAWN(">one|>three|");
}

Test(timeline, leaves_rewound_turns_out_of_a_replay)
{
    session_t session = {.revision = 5, .rewound = LIST_ONE((&(range_t){1, 1}))};
    timeline_free(&timeline);
    timeline_init(&timeline, &session, on_item, NULL);
    PROMPT(1, "one");
    END(1, TURN_FAILED);
    PROMPT(2, "two");
    ASSERT_DRAWN("A turn here has been rewound|>two|");
}

Test(timeline, keeps_a_call_and_its_request_while_they_are_open)
{
    add(1, (event_t){
               EVENT_TOOL_CALLED,
               .tool_called = {.call = "c1", .name = "bash", .input = "{\"command\":\"make\"}"}});
    add(1, (event_t){EVENT_REQUEST_OPENED,
                     .request_opened = {.request = "r1", .call = "c1", .agent = "child"}});
    cr_assert_not(timeline_call(&timeline, "c1")->is_asking);
    add(1, (event_t){EVENT_REQUEST_OPENED,
                     .request_opened = {.request = "r3", .call = "c1", .host = "a:80"}});
    cr_assert_not(timeline_call(&timeline, "c1")->is_asking);
    add(1, (event_t){EVENT_REQUEST_OPENED, .request_opened = {.request = "r2", .call = "c1"}});
    cr_assert(timeline_call(&timeline, "c1")->is_asking);
    add(1, (event_t){EVENT_REQUEST_CLOSED, .request_closed.request = "r2"});
    add(1, (event_t){EVENT_TOOL_FINISHED, .tool_finished.call = "c1"});
    ASSERT_DRAWN("bash make|");
    cr_assert_null(timeline_call(&timeline, "c1"));
    cr_assert_null(timeline_request(&timeline, "r2"));
    cr_assert_str_eq(timeline_request(&timeline, "r1")->agent, "child");
}

Test(timeline, shows_a_script_as_a_call_that_may_outlast_its_turn)
{
    PROMPT(1, "one");
    add(1, (event_t){EVENT_SCRIPT_DUE,
                     .script_due.script = {"s1", SCRIPT_SETUP, .command = "npm ci"}});
    END(1, TURN_STOPPED);
    add(1, (event_t){EVENT_SCRIPT_ENDED, .script_ended.script = "s1"});
    add(2, (event_t){EVENT_SCRIPT_DUE,
                     .script_due.script = {"s2", SCRIPT_CHECK, .command = "make\ntest"}});
    add(2, (event_t){EVENT_SCRIPT_ENDED, .script_ended = {"s2", .exit = {true, 1}}});
    add(2, (event_t){EVENT_CHECK_ENDED, .check_ended = {.round = 3, .end = ROUND_LAST}});
    ASSERT_DRAWN(">one|Interrupted|setup npm ci|check make ⏎ test|"
                 "The check still fails after 3 rounds, which is the limit|");
    cr_assert(TAILQ_EMPTY(&timeline.calls));
}

Test(timeline, shows_a_call_as_a_hook_has_changed_it_and_why_a_turn_goes_on)
{
    add(1, (event_t){EVENT_TOOL_CALLED,
                     .tool_called = {"c1", "bash", .input = "{\"command\":\"npm i\"}"}});
    add(1, (event_t){EVENT_HOOK_ENDED, .hook_ended = {1, HOOK_BEFORE_CALL, "c1",
                                                      .input = "{\"command\":\"bun i\"}"}});
    add(1, (event_t){EVENT_TOOL_FINISHED, .tool_finished = {"c1", RESULT_OK, .output = ""}});
    add(1, (event_t){EVENT_HOOK_ENDED, .hook_ended = {3, HOOK_AFTER_CALL, .call = "c1"}});
    add(1, (event_t){EVENT_HOOK_ENDED,
                     .hook_ended = {5, HOOK_STOP, .decision = HOOK_BLOCK, .reason = "test it"}});
    ASSERT_DRAWN("A PreToolUse hook changed this call of bash: bun i|bash bun i|"
                 "A Stop hook keeps the turn going: test it|");
}
