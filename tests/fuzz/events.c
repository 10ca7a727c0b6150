/* Events and the fold. The input is a log as lines of JSON; a line that the fold rejects is left
 * out, as the registry would refuse it. */
#include "actors/executor/transcript/transcript.h"
#include "proto/base/text.h"
#include "proto/session/session.h"
#include "tests/fuzz/fuzz.h"

#define OPENING                                                                                    \
    "{'type':'session.created','cwd':'/','root':'/','mode':'ask'}\n"                               \
    "{'type':'prompt','turn':1,'text':'go','origin':'user'}\n"
#define RUNNING                                                                                    \
    OPENING "{'type':'turn.started','turn':1,'executor':'e','instance':'i'}\n"                     \
            "{'type':'context','turn':1,'system':'s','tools':'[]'}\n"
#define CALLING                                                                                    \
    RUNNING "{'type':'message.ended','turn':1,'message':'m'}\n"                                    \
            "{'type':'tool.called','turn':1,'call':'c1','name':'bash','input':{}}\n"               \
            "{'type':'tool.started','turn':1,'call':'c1','ledger':'l'}\n"

static bool read_event(arena_t *arena, bytes_t line, event_t *event)
{
    json_object *json;
    err_t err;
    if (json_parse(arena, line.data, line.size, &json, &err) != 0 ||
        record_from_json(arena, json, &kind_event, event, &err) != 0) {
        promise_text(err.text);
        return false;
    }
    return event->type;
}

/* What `export` writes, `import` reads. */
static void promise_exportable(arena_t *arena, const event_t *event)
{
    buf_t out = {0};
    record_put_json(&out, &kind_event, event);
    bytes_t line = buf_finish_bytes(&out, arena);
    event_t read;
    PROMISE(read_event(arena, line, &read), "%s", line.data);
    record_put_json(&out, &kind_event, &read);
    PROMISE(text_equal(buf_finish(&out, arena), line.data), "%s", line.data);
}

/* Every other process decides from the state, and takes these for granted. */
static void promise_coherent(arena_t *arena, const session_t *session)
{
    promise_round_trips(arena, &kind_session, session);
    PROMISE(session->turns.count || !(session->run.started || session->calls.count), "no turn");
    PROMISE(session->run.started || !session_has_executor(session), "it is held before it starts");
    PROMISE(!session_has_executor(session) || !session_is_leasable(session), "it is held and free");
    int64_t last = 0;
    LIST_EACH (turn, &session->turns) {
        PROMISE(turn->turn > last && turn->turn <= session->turn_count, "turns are out of order");
        last = turn->turn;
    }
    LIST_EACH (call, &session->calls)
        PROMISE(session_call(session, call->call) == call, "%s is there twice", call->call);
    PROMISE(session_is_waiting(session) == (session_requests(session, arena).count > 0), "%s",
            session_status(session));
    session_turn_is_waiting(session, last);
    for (role_t role = 1; role < kind_role.count; role++)
        session_needs(session, role);
}

/* Gives the number of lines that were left out. */
static size_t fold(arena_t *arena, bytes_t input)
{
    size_t left_out = 0;
    session_t session = {0};
    transcript_t *transcript = transcript_new();
    while (input.size) {
        event_t event;
        if (!read_event(arena, take_line(&input), &event)) {
            left_out++;
            continue;
        }
        promise_round_trips(arena, &kind_event, &event);
        promise_exportable(arena, &event);
        /* The registry gives these. */
        event.session = "s1";
        event.seq = session.revision + 1;
        event.time = session.updated + 10;
        if (session_validate(&session, &event)) {
            left_out++;
            continue;
        }
        session_apply(&session, &event, arena);
        promise_coherent(arena, &session);
        transcript_apply(transcript, &event);
    }
    promise_askable(arena, transcript);
    transcript_destroy(&transcript);
    return left_out;
}

static void run(arena_t *arena, bytes_t input)
{
    fold(arena, input);
}

static void add_seeds(arena_t *arena, inputs_t *seeds)
{
    static const char *const openings[] = {OPENING, RUNNING, CALLING};
    for (size_t i = 0; i < ARRAY_COUNT(openings); i++) {
        const char *opening = text_replace(arena, openings[i], "'", "\"");
        PROMISE(!fold(arena, (bytes_t){opening, strlen(opening)}),
                "this opening of the seeds is out of date:\n%s", opening);
        sample_events(arena, seeds, opening);
    }
}

const target_t target_events = {"events", run, add_seeds};
