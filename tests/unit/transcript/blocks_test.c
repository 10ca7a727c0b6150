/* A session's blocks, from a real registry: the same live, on replay, and a tail at a time. */
#include "proto/base/text.h"
#include "proto/session/session.h"
#include "tests/unit/registry/driver.h"
#include "tools/web/transcript/blocks.h"

#include <stdlib.h>

TestSuite(blocks, .fini = solo_stop, .timeout = 120);

/* What the client, the executor and the shell do. */

static void prompt(const char *text, bool steer)
{
    static int count;
    hear("editor", (msg_t){MSG_PROMPT,
                           .prompt = {FORMAT("key%d", ++count), id, .text = text, .steer = steer}});
}

static void say(event_type_t type, const char *text)
{
    session_t session = state();
    int64_t offset = type == EVENT_TEXT ? session.run.text_size : session.run.thought_size;
    event_t piece = {type, .text = {session_message(&session, test_arena()), offset, text}};
    hear("executor-1",
         (msg_t){MSG_PIECES, .pieces = {id, session.epoch, session.position, LIST_ONE(&piece)}});
    solo_pass(1000);
}

static void end_reply(void)
{
    session_t session = state();
    step((event_t){EVENT_MESSAGE_ENDED,
                   .message_ended = {.message = session_message(&session, test_arena())}});
}

static void report(event_t event)
{
    session_t session = state();
    event.turn = session_current(&session)->turn;
    hear("shell", (msg_t){MSG_REPORT, .report = {id, .events = LIST_ONE(&event)}});
}

static void crash_executor(void)
{
    hear("coordinator", (msg_t){MSG_REVOKE, .revoke = {id, state().epoch}});
}

static void stop_turn(int64_t turn)
{
    hear("editor", (msg_t){MSG_STOP, .stop = {id, turn, .last = turn}});
}

static const char *filler(size_t size)
{
    return memset(arena_alloc(test_arena(), size + 1), 'x', size);
}

/* What the page does. */

typedef LIST_OF(json_object *) view_t;

static double seq_of(json_object *block)
{
    return json_object_get_double(json_get(block, "seq"));
}

static int by_seq(const void *one, const void *other)
{
    double first = seq_of(*(json_object *const *)one),
           second = seq_of(*(json_object *const *)other);
    return (first > second) - (first < second);
}

static void upsert(view_t *view, json_object *block, bool may_replace)
{
    LIST_EACH (old, view) {
        if (!text_equal(json_str(*old, "key"), json_str(block, "key")))
            continue;
        cr_assert(may_replace, "%s is in two tails", json_str(block, "key"));
        cr_assert_eq(seq_of(*old), seq_of(block));
        *old = block;
        return;
    }
    *LIST_PUSH(test_arena(), view) = block;
}

static void take(view_t *view, blocks_t *blocks, bool with_open)
{
    buf_t out = {0};
    json_format(&out, "{'blocks':[");
    blocks_put_finished(blocks, &out);
    if (with_open) {
        blocks_put_calls(blocks, &out);
        blocks_put_prose(blocks, &out);
    }
    buf_puts(&out, "]}");
    json_object *all = json_parse_object(test_arena(), out.data);
    cr_assert(all, "%s", out.data);
    all = json_get(all, "blocks");
    for (size_t i = 0; i < json_count(all); i++) {
        bool is_restart = text_equal(json_str(json_at(all, i), "tone"), "warn");
        upsert(view, json_at(all, i), with_open || is_restart);
    }
    if (view->count)
        qsort(view->items, view->count, sizeof(json_object *), by_seq);
    buf_free(&out);
}

static tail_msg_t tail_through(int64_t through)
{
    hear("editor", (msg_t){MSG_FIND_TAIL, .find_tail = {id, through}});
    return solo_sent(MSG_TAIL).tail;
}

static event_list_t events_between(int64_t after, int64_t through)
{
    event_list_t events = {0};
    for (page_msg_t page = {.next = after, .more = true}; page.more;) {
        hear("editor", (msg_t){MSG_FOLLOW, .follow = {id, page.next, .through = through}});
        page = solo_sent(MSG_PAGE).page;
        LIST_EACH (event, &page.events)
            *LIST_PUSH(test_arena(), &events) = *event;
    }
    return events;
}

/* Adds a tail's blocks to the view. For the last tail it gives the JSON of the `live` event. */
static const char *read_tail(view_t *view, const tail_msg_t *tail, int64_t through, int64_t known)
{
    blocks_t *blocks = blocks_new(tail, known);
    event_list_t events = events_between(tail->after, through);
    LIST_EACH (event, &events)
        blocks_add(blocks, event);
    take(view, blocks, !through);
    buf_t live = {0};
    blocks_put_live(blocks, &live, &tail->session);
    blocks_destroy(&blocks);
    return buf_finish(&live, test_arena());
}

static view_t replayed(void)
{
    view_t view = {0};
    read_tail(&view, &(tail_msg_t){.session = state()}, 0, 0);
    return view;
}

/* As a page that follows from the start up to a seq, and gets each piece as a preview. */
static view_t followed(int64_t through)
{
    view_t view = {0};
    blocks_t *blocks = blocks_new(&(tail_msg_t){.session = state()}, 0);
    event_list_t events = events_between(0, through);
    LIST_EACH (event, &events) {
        event->seq = event_is_piece(event) ? 0 : event->seq;
        blocks_add(blocks, event);
        take(&view, blocks, true);
    }
    blocks_destroy(&blocks);
    return view;
}

static size_t tail_count;

static view_t scrolled(void)
{
    view_t view = {0};
    int64_t through = 0;
    do {
        tail_msg_t tail = tail_through(through);
        read_tail(&view, &tail, through, 0);
        through = tail.after;
        tail_count++;
    } while (through);
    return view;
}

static void assert_same(view_t one, view_t other)
{
    for (size_t i = 0; i < one.count && i < other.count; i++) {
        const char *first = json_text(test_arena(), one.items[i]);
        const char *second = json_text(test_arena(), other.items[i]);
        cr_assert(text_equal(first, second), "%.300s\n%.300s", first, second);
    }
    cr_assert_eq(one.count, other.count);
}

/* Checks all three ways to read the session against "KIND:TEXT;" for each block. */
static void assert_transcript(const char *expected)
{
    view_t view = replayed();
    buf_t text = {0};
    LIST_EACH (block, &view) {
        json_object *paragraph = json_at(json_get(*block, "markup"), 0);
        const char *words = paragraph
                                ? json_object_get_string(json_at(paragraph, 2))
                                : json_str(*block, json_get(*block, "text") ? "text" : "status");
        buf_printf(&text, "%s:%.40s;", json_str(*block, "kind"), words);
    }
    const char *actual = buf_finish(&text, test_arena());
    cr_assert(text_equal(actual, expected), "%s", actual);
    assert_same(view, followed(0));
    assert_same(view, scrolled());
}

Test(blocks, tell_once_of_restarts_in_a_row_and_again_after_more_was_said)
{
    queue_turn((rules_t){0});
    lease_turn();
    say(EVENT_TEXT, "One");
    crash_executor();
    lease_turn();
    crash_executor();
    lease_turn();
    say(EVENT_TEXT, "Two");
    crash_executor();
    lease_turn();
    stop_turn(1);
    assert_transcript("prompt:go;reply:One;note:Server restarted; continuing;reply:Two;"
                      "note:Server restarted; continuing;note:Interrupted;");
}

Test(blocks, do_not_promise_to_continue_a_turn_that_restarts_have_ended)
{
    queue_turn((rules_t){0});
    while (state().turns.count) {
        lease_turn();
        crash_executor();
    }
    assert_transcript("prompt:go;note:Server restarted;note:The turn failed;");
}

Test(blocks, show_a_prompt_where_the_model_meets_it_and_until_then_in_the_queue)
{
    queue_turn((rules_t){0});
    lease_turn();
    prompt("later", false);
    say(EVENT_THOUGHT, "Hm");
    say(EVENT_TEXT, "One");
    tail_msg_t tail = tail_through(0);
    cr_assert(strstr(read_tail(&(view_t){0}, &tail, 0, 0),
                     "\"queue\":[{\"turn\":2,\"text\":\"later\",\"steer\":false}]"));
    end_reply();
    complete_turn();
    lease_turn();
    assert_transcript("prompt:go;thought:Hm;reply:One;prompt:later;");
}

Test(blocks, leave_out_rewound_turns)
{
    queue_turn((rules_t){0});
    stop_turn(1);
    prompt("wrong", false);
    stop_turn(2);
    hear("editor", (msg_t){MSG_REWIND, .rewind = {"back", id, .chat = true}});
    prompt("right", false);
    assert_transcript("prompt:go;note:Interrupted;note:A turn here has been rewound;prompt:right;");
}

Test(blocks, of_a_fork_stay_apart_from_those_that_it_copied)
{
    queue_turn((rules_t){0});
    lease_turn();
    say(EVENT_TEXT, "One");
    end_reply();
    complete_turn();
    hear("editor", (msg_t){MSG_FORK, .fork = {"fork", .session = id}});
    id = solo_sent(MSG_COPIED).copied.session;
    prompt("more", false);
    lease_turn();
    say(EVENT_TEXT, "Two");
    assert_transcript("prompt:go;reply:One;prompt:more;reply:Two;");
}

Test(blocks, keep_a_reply_whole_though_a_queued_turn_ends_in_the_middle_of_it)
{
    queue_turn((rules_t){0});
    lease_turn();
    say(EVENT_TEXT, "One");
    prompt("never", false);
    stop_turn(2);
    say(EVENT_TEXT, filler(200 * KIB));
    assert_same(replayed(), scrolled());
}

static void run_call(const char *output)
{
    const char *call = state().calls.items->call;
    report((event_t){EVENT_TOOL_STARTED, .tool_started = {call, .ledger = "ledger"}});
    report((event_t){EVENT_TOOL_FINISHED, .tool_finished = {call, RESULT_OK, .output = output}});
}

Test(blocks, of_one_long_turn_start_near_its_end_with_all_that_is_open)
{
    queue_turn((rules_t){0});
    lease_turn();
    prompt("later", false);
    for (int i = 0; i < 30; i++) {
        if (i < 15) /* and then as a hosted agent may, with no reply */
            end_reply();
        call("bash", "{\"command\":\"make\"}");
        run_call(filler(40 * KIB));
    }
    view_t view = {0};
    tail_msg_t tail = tail_through(0);
    cr_assert(strstr(read_tail(&view, &tail, 0, 0), "\"later\""));
    cr_assert(view.count > 1 && view.count < 10, "%zu", view.count);
    cr_assert_lt(strlen(json_str(view.items[0], "output")), 5 * KIB);
    cr_assert(json_str(view.items[0], "more"));
    assert_same(replayed(), scrolled());
}

Test(blocks, name_only_the_rule_that_an_always_has_added_even_if_it_was_edited)
{
    queue_turn((rules_t){0});
    for (int i = 0; i < 2; i++) {
        lease_turn();
        end_reply();
        call("bash", "{\"command\":\"make\"}");
        str_t rule = i ? "bash(two)" : "bash(one)";
        report((event_t){EVENT_REQUEST_OPENED, .request_opened = {.kind = REQUEST_PERMISSION,
                                                                  .call = state().calls.items->call,
                                                                  .summary = "make",
                                                                  .rules = LIST_ONE(&rule)}});
        answer_msg_t answer = {id, state().calls.items->request, .answer = ANSWER_ALWAYS};
        if (i)
            *LIST_PUSH(test_arena(), &answer.rules) = "bash(edited)";
        hear("editor", (msg_t){MSG_ANSWER, .answer = answer});
        run_call("");
        lease_turn();
        say(EVENT_TEXT, filler(300 * KIB));
        end_reply();
    }
    assert_transcript(
        FORMAT("prompt:go;call:ok;note:Allowed from now on: "
               "bash(one);reply:%s;call:ok;note:Allowed from now on: bash(edited);reply:%s;",
               filler(40), filler(40)));
}

Test(blocks, tell_once_of_a_stop_that_ends_a_check_and_a_prompt_behind_it)
{
    queue_turn((rules_t){0});
    stop_turn(1);
    hear("editor",
         (msg_t){MSG_PROMPT, .prompt = {"checked", id, .text = "fix", .check.command = "make"}});
    lease_turn();
    end_reply();
    complete_turn();
    const char *script = state().script.id;
    hear("shell", (msg_t){MSG_REPORT,
                          .report = {id, .events = LIST_ONE((&(event_t){
                                             EVENT_SCRIPT_STARTED, .turn = 2,
                                             .script_started = {script, .ledger = "ledger"}}))}});
    prompt("next", false);
    hear("editor", (msg_t){MSG_STOP, .stop = {id, 2, .last = 3}});
    hear("shell",
         (msg_t){MSG_REPORT, .report = {id, .events = LIST_ONE((&(event_t){
                                                EVENT_SCRIPT_ENDED, .turn = 2,
                                                .script_ended = {script, .output = ""}}))}});
    prompt(filler(100 * KIB), false);
    assert_transcript(FORMAT("prompt:go;note:Interrupted;prompt:fix;call:error;prompt:next;"
                             "note:Interrupted;note:The check was stopped too;prompt:%s;",
                             filler(40)));
}

/* Whatever does not fit the session's state is refused. */
static void do_anything(uint64_t *seed)
{
    session_t session = state();
    const turn_t *turn = session_current(&session);
    const call_t *open = session.calls.count ? session.calls.items : NULL;
    const char *text = filler(1 + test_random(seed, 3) * test_random(seed, 20 * KIB));
    uint64_t choice = test_random(seed, 20);
    if (!turn || choice < 2)
        prompt(text, test_random(seed, 2));
    else if (choice == 2 && test_random(seed, 2))
        stop_turn(session.turns.items[test_random(seed, session.turns.count)].turn);
    else if (choice == 3)
        crash_executor();
    else if (open && open->phase == CALL_ASKING)
        hear("editor",
             (msg_t){MSG_ANSWER, .answer = {id, open->request, ANSWER_DENY, .text = "not so"}});
    else if (open && open->phase == CALL_NEW && choice < 9)
        report((event_t){
            EVENT_REQUEST_OPENED,
            .request_opened = {.kind = REQUEST_PERMISSION, .call = open->call, .summary = "make"}});
    else if (open)
        run_call(text);
    else if (!session_has_executor(&session))
        lease_turn();
    else if (session.run.steered && !session.run.text_size && !session.run.thought_size)
        step((event_t){.type = EVENT_TURN_STEERED});
    else if (choice < 12)
        say(choice < 7 ? EVENT_THOUGHT : EVENT_TEXT, text);
    else {
        end_reply();
        choice < 17 ? call("bash", "{\"command\":\"make\"}") : complete_turn();
    }
}

Test(blocks, are_the_same_live_on_replay_on_scrolling_and_after_a_reconnection)
{
    queue_turn((rules_t){0});
    uint64_t seed = 22;
    for (int round = 0; round < 8; round++) {
        for (int i = 0; i < 50; i++)
            do_anything(&seed);
        view_t whole = replayed();
        assert_same(whole, scrolled());

        tail_msg_t tail = tail_through(0);
        int64_t known = tail.after + 1 +
                        (int64_t)test_random(&seed, (uint64_t)(tail.session.revision - tail.after));
        view_t view = followed(known);
        read_tail(&view, &tail, 0, known);
        assert_same(whole, view);
    }
    assert_same(replayed(), followed(0));
    cr_assert_gt(tail_count, 30);
    static const char *const covered[] = {"turn.steered", "turn.interrupted", "request.closed",
                                          "tool.finished", "thought"};
    for (size_t i = 0; i < ARRAY_COUNT(covered); i++)
        cr_assert(events_of(covered[i]).count, "no %s", covered[i]);
}
