/* A hosted agent, which talks, calls tools, asks for permissions, and may die or ignore a stop.
 * Also what is promised of it: one process at a time (G36); each message delivered once, and its
 * output logged once (G37); and what follows its death (G38). A schedule does not finish until its
 * process has been shut down, as idle (G39) or with its session. */
#include "tests/sim/streams/streams.h"

#include "proto/base/text.h"

#include <inttypes.h>

#define CONVERSATION "talk"
#define UPDATE(members) "{'sessionId':'" CONVERSATION "','update':{" members "}}"

enum { STEP_MS_MAX = 200 };

typedef enum { RESUMES, LOADS, FORGETS, TYPE_COUNT } agent_type_t;

/* A tool call. Its number is in its title, and is the id of its request. */
typedef struct {
    int64_t number;
    const char *title;
    const char *id, *request; /* in the log */
    bool started, finished, allowed;
    bool has_asked, has_reply, is_done;
} agent_call_t;

/* One process. */
typedef struct {
    sim_process_t *process;
    bool is_greeted, is_open, has_reopened;
    bool is_gone;       /* the log has its end */
    const char *prompt; /* the id of the request that it works on */
    int calls_left;
    const char *unsaid; /* of its reply */
    agent_call_t *call;

    str_list_t replies; /* since its latest prompt */
    size_t first_call;  /* likewise */
    bool has_answered;
} agent_t;

static struct {
    agent_t *latest;
    str_list_t prompts; /* that any process has read */
    LIST_OF(agent_call_t *) calls;
    int continuations; /* that are logged and not read */

    int64_t turn;      /* the hosted one that is open */
    int deaths;        /* in it */
    str_list_t logged; /* the replies that have begun in the log */
    int open_requests;
} self;

bool agent_is_on(void)
{
    return world.seed % 7 == 2 || world.seed % 28 == 1;
}

static agent_type_t agent_type(void)
{
    return (agent_type_t)(world.seed / 7 % TYPE_COUNT);
}

bool agent_can_reopen(void)
{
    return agent_type() != FORGETS;
}

/* The agent. */

static void work(void *context);

static void work_on(agent_t *agent)
{
    world_after(roll(STEP_MS_MAX), work, agent);
}

static void begin_reply(agent_t *agent)
{
    agent->unsaid = model_add_reply(AGENT_NAME, "größe größe ");
    *LIST_PUSH(world.arena, &agent->replies) = agent->unsaid;
}

static void say(agent_t *agent, const char *text)
{
    PRINT_NOTIFICATION(
        agent->process, "session/update",
        UPDATE("'sessionUpdate':'agent_message_chunk','content':{'type':'text','text':%s}"), text);
}

static void say_a_word(agent_t *agent)
{
    size_t size = strcspn(agent->unsaid, " ") + 1;
    say(agent, arena_copy(world.arena, agent->unsaid, size));
    agent->unsaid += size;
}

static void report_call(agent_t *agent, const char *kind, const char *status)
{
    const char *title = agent->call->title;
    PRINT_NOTIFICATION(
        agent->process, "session/update",
        UPDATE("'sessionUpdate':%s,'toolCallId':%s,'title':%s,'status':%s,'rawInput':{'do':%s}"),
        kind, title, title, status, title);
}

static void begin_call(agent_t *agent)
{
    agent_call_t *call = agent->call = arena_alloc(world.arena, sizeof *call);
    *LIST_PUSH(world.arena, &self.calls) = call;
    call->number = (int64_t)self.calls.count;
    call->title = arena_printf(world.arena, "call %" PRId64, call->number);
    call->has_asked = chance(60);
    report_call(agent, "tool_call", call->has_asked ? "pending" : "in_progress");
    if (call->has_asked)
        PRINT_REQUEST(agent->process, call->number, "session/request_permission",
                      "{'sessionId':'" CONVERSATION "','toolCall':{'toolCallId':%s},'options':["
                      "{'optionId':'yes','kind':'allow_once'},"
                      "{'optionId':'no','kind':'reject_once'}]}",
                      call->title);
    else
        work_on(agent);
}

static void end_call(agent_t *agent, bool is_done)
{
    agent->call->is_done = is_done;
    report_call(agent, "tool_call_update", is_done ? "completed" : "failed");
    agent->call = NULL;
    begin_reply(agent);
    work_on(agent);
}

static void end_prompt(agent_t *agent, const char *reason)
{
    PRINT_RESULT(agent->process, agent->prompt, "{'stopReason':%s}", reason);
    agent->prompt = NULL;
    agent->call = NULL;
}

static void work(void *context)
{
    agent_t *agent = context;
    if (!agent->prompt || !agent->process->effect.running ||
        (agent->call && agent->call->has_asked && !agent->call->has_reply))
        return;
    if (world.stormy && chance(8)) {
        process_exit(agent->process, 1);
    } else if (agent->call) {
        end_call(agent, true);
    } else if (*agent->unsaid) {
        say_a_word(agent);
        work_on(agent);
    } else if (agent->calls_left-- > 0) {
        begin_call(agent);
    } else {
        agent->has_answered = true;
        end_prompt(agent, "end_turn");
    }
}

static void on_prompt(agent_t *agent, const jsonrpc_t *request)
{
    const char *text = json_str(json_at(json_get(request->params, "prompt"), 0), "text");
    DEMAND(agent->is_open && !agent->prompt, "G37: an agent that was not ready got a prompt");
    if (text_starts(text, "Your process was restarted")) {
        DEMAND(
            agent->has_reopened && self.prompts.count && self.continuations-- > 0,
            "G38: an agent was asked to continue what it does not know, or the user was not told");
        tally.agents_continued++;
    } else {
        /* The rounds of a check have one text. */
        DEMAND(!text_starts(text, "job ") || !str_list_has(&self.prompts, text),
               "G37, G38: an agent got \"%s\" twice", text);
        *LIST_PUSH(world.arena, &self.prompts) = text;
    }
    agent->prompt = request->id;
    agent->calls_left = (int)roll(3);
    agent->replies = (str_list_t){0};
    agent->first_call = self.calls.count;
    agent->has_answered = false;
    begin_reply(agent);
    work_on(agent);
}

static void on_permission(agent_t *agent, const jsonrpc_t *response)
{
    DEMAND(response->number > 0 && (size_t)response->number <= self.calls.count,
           "G37: an agent got an answer to nothing");
    agent_call_t *call = self.calls.items[response->number - 1];
    bool is_granted =
        text_equal(json_str(json_get(response->result, "outcome"), "optionId"), "yes");
    DEMAND(call->has_asked && !call->has_reply, "G37: %s got a second answer", call->title);
    DEMAND(!is_granted || (call->started && (!call->request || call->allowed)),
           "G10: %s was granted, and the log does not say so", call->title);
    call->has_reply = true;
    tally.agent_permissions += is_granted;
    if (call == agent->call && is_granted)
        work_on(agent);
    else if (call == agent->call)
        end_call(agent, false);
}

static void on_open(agent_t *agent, const jsonrpc_t *request)
{
    static const char *const reopenings[TYPE_COUNT] = {"session/resume", "session/load"};
    DEMAND(agent->is_greeted && !agent->is_open, "G37: an agent got %s out of turn",
           request->method);
    agent->is_open = true;
    agent->has_reopened = text_equal(request->method, reopenings[agent_type()]);
    DEMAND(agent->has_reopened || text_equal(request->method, "session/new"),
           "an agent got %s, which it does not offer", request->method);
    DEMAND(agent->has_reopened || !agent_can_reopen() || !self.prompts.count,
           "G38: an agent started over, though it can reopen its conversation");
    if (agent->has_reopened && agent_type() == LOADS)
        say(agent, "This is a replay, which must not be logged.");
    PRINT_RESULT(agent->process, request->id, "{'sessionId':'" CONVERSATION "'}");
}

static void on_message(sim_process_t *process, const jsonrpc_t *message)
{
    agent_t *agent = process->own;
    if (message->kind == JSONRPC_RESPONSE) {
        on_permission(agent, message);
    } else if (text_equal(message->method, "initialize")) {
        DEMAND(!agent->is_greeted, "G37: an agent was greeted twice");
        agent->is_greeted = true;
        PRINT_RESULT(process, message->id,
                     "{'protocolVersion':1,'agentCapabilities':{'loadSession':%b,"
                     "'sessionCapabilities':{'resume':%j}}}",
                     agent_type() == LOADS, agent_type() == RESUMES ? "{}" : "null");
    } else if (text_equal(message->method, "session/prompt")) {
        on_prompt(agent, message);
    } else if (!text_equal(message->method, "session/cancel")) {
        on_open(agent, message);
    } else if (agent->prompt && chance(80)) {
        end_prompt(agent, "cancelled");
    }
}

static void start(sim_process_t *process, const command_spec_t *spec)
{
    DEMAND(spec->streams, "%s was started with no stream", process->id);
    DEMAND(!self.latest || !self.latest->process->effect.running,
           "G36: %s was started while %s ran", process->id, self.latest->process->id);
    process->own = self.latest = arena_alloc(world.arena, sizeof *self.latest);
    self.latest->process = process;
}

const program_t agent_program = {NAME_AGENTS, start, on_message, .stays = false};

/* The oracle's side. */

static void on_call_event(agent_call_t *call, const event_t *event)
{
    if (event->type == EVENT_TOOL_CALLED && text_equal(event->tool_called.title, call->title)) {
        DEMAND(!call->id, "G37: %s was logged twice", call->title);
        call->id = event->tool_called.call;
    } else if (event->type == EVENT_REQUEST_OPENED &&
               text_equal(event->request_opened.call, call->id)) {
        call->request = event->request_opened.request;
        self.open_requests++;
    } else if (event->type == EVENT_REQUEST_CLOSED &&
               text_equal(event->request_closed.request, call->request)) {
        const char *answer = event->request_closed.answer;
        DEMAND(answer || !self.latest->process->effect.running ||
                   oracle_is_cut(event->session, event->turn),
               "G11: the request of %s was withdrawn for no cause", call->title);
        call->allowed = answer && !text_equal(answer, ANSWER_DENY);
        self.open_requests--;
    } else if (event->type == EVENT_TOOL_STARTED &&
               text_equal(event->tool_started.call, call->id)) {
        call->started = true;
    } else if (event->type == EVENT_TOOL_FINISHED &&
               text_equal(event->tool_finished.call, call->id)) {
        call->finished = event->tool_finished.status == RESULT_OK;
        DEMAND(!call->finished || call->is_done, "G8: the result of %s was made up", call->title);
    }
}

static void on_text(const event_t *event)
{
    if (event->text.offset)
        return;
    const char *reply = model_reply(event->text.text)->text;
    DEMAND(!str_list_has(&self.logged, reply), "G37: \"%s\" was logged twice", reply);
    *LIST_PUSH(world.arena, &self.logged) = reply;
}

static void on_interrupted(const event_t *event)
{
    DEMAND(self.deaths, "G37: a hosted turn was cut, and its agent had not died");
    if (!event->turn_interrupted.resumes)
        return;
    DEMAND(self.latest->has_reopened, "G38: \"continuing\" was said before the agent had reopened");
    DEMAND(self.deaths <= INTERRUPTION_COUNT_MAX, "G12: an agent is started past the ceiling");
    self.continuations++;
}

/* A process that was being shut down has not died, whatever ends it. The host may also lose a
 * process before it has started, and that is a death. */
static void on_gone(void)
{
    agent_t *agent = self.latest;
    DEMAND(!agent || !agent->process->effect.running, "G36: an agent that runs is said to be gone");
    DEMAND(!self.open_requests, "G38: a request outlives its agent");
    self.deaths += !agent || agent->is_gone || !agent->process->claim.cut;
    if (agent)
        agent->is_gone = true;
}

static void on_completed(void)
{
    const agent_t *agent = self.latest;
    DEMAND(agent && agent->has_answered, "G37: a turn completed that its agent had not");
    LIST_EACH (reply, &agent->replies)
        DEMAND(str_list_has(&self.logged, *reply), "G37: \"%s\" was not logged", *reply);
    for (size_t i = agent->first_call; i < self.calls.count; i++)
        DEMAND(self.calls.items[i]->finished == self.calls.items[i]->is_done,
               "G37: the result of %s was not logged", self.calls.items[i]->title);
    tally.hosted_turns++;
}

static void on_ended(const event_t *event)
{
    const turn_ended_event_t *end = &event->turn_ended;
    if (end->status == TURN_COMPLETED)
        on_completed();
    DEMAND(end->status != TURN_FAILED || self.deaths, "G37: a hosted turn failed: %s",
           end->message);
    tally.agents_given_up += end->status == TURN_FAILED;
    self.turn = 0;
}

void agent_judge(const event_list_t *log, const event_t *event)
{
    if (!log->count || !log->items->session_created.agent)
        return;
    LIST_EACH (call, &self.calls)
        on_call_event(*call, event);
    if (event->type == EVENT_TURN_STARTED &&
        text_equal(event->turn_started.executor, NAME_AGENTS)) {
        self.turn = event->turn;
        self.deaths = 0;
    } else if (event->type == EVENT_HOSTING_ENDED) {
        on_gone();
    } else if (!self.turn || event->turn != self.turn) {
        return;
    } else if (event->type == EVENT_TEXT) {
        on_text(event);
    } else if (event->type == EVENT_TURN_INTERRUPTED) {
        on_interrupted(event);
    } else if (event->type == EVENT_TURN_ENDED) {
        on_ended(event);
    }
}

void agent_reset(void)
{
    memset(&self, 0, sizeof self);
}
