/* The lists in a session's state that a peer can grow, on the registry of the fuzz targets. */
#include "proto/session/session.h"
#include "tests/fuzz/rig.h"
#include "tests/support/support.h"

TestSuite(bounds, .timeout = 300);

static msg_t prompt(prompt_msg_t given)
{
    static int count;
    given.key = FORMAT("key%d", ++count);
    given.text = "go";
    given.setup.cwd = "/nowhere";
    return rig_ask((msg_t){MSG_PROMPT, .prompt = given});
}

static void start_turn(void)
{
    rig_start(test_arena());
    prompt((prompt_msg_t){0});
    msg_t claim = {MSG_CLAIM, .claim = {.session = "s1", .turn = 1, .instance = "i"}};
    cr_assert_eq(rig_ask(claim).type, MSG_CLAIMED);
}

static session_t state(void)
{
    return rig_ask((msg_t){MSG_FIND, .find = {.session = "s1"}}).found.session;
}

static void step(event_list_t events)
{
    session_t now = state();
    rig_ask((msg_t){
        MSG_STEP,
        .step = {.session = "s1", .epoch = now.epoch, .position = now.position, .events = events}});
}

static const char *refusal(msg_t reply)
{
    return reply.type == MSG_REFUSED ? reply.refused.reason : "";
}

Test(bounds, steers_count_as_queued_prompts_until_the_turn_has_heard_them)
{
    const prompt_msg_t steer = {.session = "s1", .steer = true};
    start_turn();
    for (int count = 0; count < QUEUED_COUNT_MAX; count++)
        ASSERT_TEXT(refusal(prompt(steer)), "");

    ASSERT_HAS(refusal(prompt(steer)), "1000 prompts queued");
    ASSERT_HAS(refusal(prompt((prompt_msg_t){.session = "s1"})), "1000 prompts queued");
    step((event_list_t)LIST_ONE(&(event_t){.type = EVENT_TURN_STEERED}));
    ASSERT_TEXT(refusal(prompt(steer)), "");
}

static const char *deny(int first, int last)
{
    prompt_msg_t given = {.session = "s1"};
    for (int number = first; number <= last; number++)
        *LIST_PUSH(test_arena(), &given.setup.deny) = FORMAT("bash(%d)", number);
    return refusal(prompt(given));
}

Test(bounds, rules_are_refused_past_the_limit_at_once_or_bit_by_bit)
{
    start_turn();

    ASSERT_HAS(deny(0, RULE_COUNT_MAX), "limit of 1000");
    ASSERT_TEXT(deny(1, RULE_COUNT_MAX), "");
    ASSERT_TEXT(deny(1, 1), "");
    ASSERT_HAS(deny(0, 0), "limit of 1000");
}

/* As the executor and the shell would. */
static void start_tasks(int count)
{
    arena_t *arena = test_arena();
    event_list_t calls = {0};
    for (int i = 0; i < count; i++)
        *LIST_PUSH(arena, &calls) = (event_t){
            EVENT_TOOL_CALLED,
            .tool_called = {.name = "bash", .input = "{\"command\":\"a\",\"background\":true}"}};
    step(calls);

    event_list_t events = {0};
    session_t now = state();
    LIST_EACH (open, &now.calls) {
        const char *call = open->call;
        *LIST_PUSH(arena, &events) =
            (event_t){EVENT_TOOL_STARTED, .turn = 1, .tool_started = {call, .ledger = "l"}};
        *LIST_PUSH(arena, &events) =
            (event_t){EVENT_TASK_STARTED, .turn = 1,
                      .task_started = {session_task_of_call(arena, call), call, "a", 1}};
        *LIST_PUSH(arena, &events) =
            (event_t){EVENT_TOOL_FINISHED, .turn = 1,
                      .tool_finished = {.call = call, .status = RESULT_OK, .output = ""}};
    }
    rig_ask((msg_t){MSG_REPORT, .report = {.session = "s1", .events = events}});
}

Test(bounds, a_task_past_the_limit_fails_its_call)
{
    start_turn();
    for (int round = 0; round < 4; round++)
        start_tasks(TASK_COUNT_MAX / 4);
    int64_t before = state().revision;

    start_tasks(1);

    cr_assert_eq(state().background.count, TASK_COUNT_MAX);
    page_msg_t page =
        rig_ask((msg_t){MSG_FOLLOW, .follow = {.session = "s1", .after = before}}).page;
    ASSERT_HAS(page.events.items[1].tool_finished.output, "limit of 1000");
}
