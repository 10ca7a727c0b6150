/* Sessions that wait for a person: half of them for a permission, and half for an answer. */
#include "proto/session/session.h"
#include "tests/bench/scenario.h"

enum { WIDTH = 32, SETTLE_MS = 3000, WINDOW_MS = 10000 };

static const char *open_requests(int64_t count, const char *model)
{
    drive_t plan = {.turns = count, .model = model, .width = WIDTH, .session_length = 1};
    plan.until = EVENT_REQUEST_OPENED;
    return drive(plan).session;
}

static void answer(void *session)
{
    msg_t found = rig_ask(NULL, (msg_t){MSG_FIND, .find.session = session});
    call_list_t calls = session_requests(&found.found.session, rig.arena);
    if (!calls.count)
        rig_fail("a session has stopped waiting");
    rig_ask(NULL,
            (msg_t){MSG_ANSWER, .answer = {session, calls.items->request, .answer = ANSWER_ALLOW}});
    str_t type = enum_name(&kind_event_type, EVENT_TURN_ENDED);
    rig_ask(NULL, (msg_t){MSG_FOLLOW, .follow = {session, .types = LIST_ONE(&type), .wait = true}});
}

static void run(int64_t size)
{
    rig_up(EXECUTOR_COUNT_DEFAULT);
    open_requests(size / 2, MODEL_ASKS);
    const char *last = open_requests(size / 2, MODEL_WRITES);
    rig_wait(SETTLE_MS);
    gauge_t before = gauge_host();
    rig_wait(WINDOW_MS);
    gauge_t after = gauge_host();
    FIGURE("memory of the executors, MB", gauge_sum(&after, NAME_EXECUTOR).pss_mb,
           .growth = GROWTH_FLAT);
    FIGURE("memory of the host, MB", gauge_sum(&after, "").pss_mb, .growth = GROWTH_FLAT,
           .noise = GAUGE_MAPPED_MB);
    FIGURE("the heap in that, MB", gauge_sum(&after, "").heap_mb, .growth = GROWTH_FLAT);
    FIGURE("CPU of the host, % of a core", gauge_load(&before, &after, ""), .at_most = 0.2);
    FIGURE("first screen of `ls --waiting`, ms",
           command_first_screen_ms("ls", "--waiting", FINDS_SOME), .at_most = 100);

    rig_down();
    double start_ms = rig_now_ms();
    rig_up(EXECUTOR_COUNT_DEFAULT);
    answer((void *)last);
    FIGURE("start-up, an answer and the rest of its turn, ms", rig_now_ms() - start_ms,
           .growth = GROWTH_LINEAR);
    unlink(arena_printf(rig.arena, "%s/" MODEL_WRITTEN_FILE, rig.work));
}

const scenario_t scenario_waiting = {"waiting", "sessions that wait for an answer", 10000, 4, run};
