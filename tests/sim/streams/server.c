/* An MCP server, of the legacy protocol or the modern one, whose tool may ask for a form,
 * hang or crash. Also what is promised of its calls: each is sent once, and only after its start is
 * on disk; its result is the real one (G8); and a form gets one reply, which is what the user said
 * (G11). */
#include "tests/sim/streams/streams.h"

#include "proto/base/text.h"

#include <inttypes.h>

/* Many of the user's answers do not fit the second field, which is then asked again. */
#define FORM                                                                                       \
    "{'message':'Say','requestedSchema':{'type':'object','properties':{'any':{'type':'string'},"   \
    "'choice':{'type':'string','enum':['allow','session']}}}}"

/* The limit is above the longest that an actor hangs. */
enum { LIMIT_MS = 25000, WORK_MS_MAX = 600, PING_ID_FIRST = 10000 };

typedef enum { UNSENT, WORKING, ASKING, HUNG, ANSWERED, CANCELLED } progress_t;

/* One call. Its number is in its input, and is the id of its form. */
typedef struct {
    int64_t number;
    const char *session, *call; /* NULL until it is in the log */
    bool started, unattended;
    int64_t turn;
    const char *request, *field; /* of the question that is open */
    int64_t step;
    const char *any, *choice; /* the latest answers */
    bool declined, withdrawn, finished;
    bool said_undone; /* its result says that nothing was done */
    int state_losses; /* when it was called; after another, `mcp` may give up a running server */

    progress_t progress;
    sim_process_t *process;
    const char *rpc;
    bool has_asked, has_reply, has_retracted;
} ticket_t;

static LIST_OF(ticket_t *) tickets;
static LIST_OF(bool) pings; /* whether each has had its reply */

bool server_is_on(void)
{
    return world.seed % 7 == 1;
}

bool server_is_modern(void)
{
    return world.seed / 7 % 3 == 0;
}

server_list_t server_entries(void)
{
    static server_t box = {"box", "serve", .limit_ms = LIMIT_MS};
    static server_t remote_box = {"box", .url = SERVER_URL, .limit_ms = LIMIT_MS};
    return (server_list_t){remote_is_on() ? &remote_box : &box, .count = server_is_on()};
}

const char *server_new_input(void)
{
    ticket_t *ticket = arena_alloc(world.arena, sizeof *ticket);
    *LIST_PUSH(world.arena, &tickets) = ticket;
    ticket->number = (int64_t)tickets.count;
    return arena_printf(world.arena, "{\"ticket\":%" PRId64 "}", ticket->number);
}

static ticket_t *ticket_numbered(int64_t number)
{
    DEMAND(number > 0 && (size_t)number <= tickets.count, "no call has the ticket %" PRId64,
           number);
    return tickets.items[number - 1];
}

static const char *result_of(const ticket_t *ticket)
{
    return arena_printf(world.arena, "ticket %" PRId64 " is done", ticket->number);
}

/* The server. */

static void ping(void *context)
{
    sim_process_t *process = context;
    if (!process->effect.running)
        return;
    PRINT_REQUEST(process, PING_ID_FIRST + (int64_t)pings.count, "ping", "{}");
    *LIST_PUSH(world.arena, &pings) = false;
}

static void answer(ticket_t *ticket)
{
    ticket->progress = ANSWERED;
    PRINT_RESULT(ticket->process, ticket->rpc, "{'content':[{'type':'text','text':%s}]}",
                 result_of(ticket));
    /* A successor reads this again, with an answer that is not yet in the log. */
    if (!remote_is_on() && chance(50))
        ping(ticket->process);
}

static void retract(void *context)
{
    ticket_t *ticket = context;
    if (ticket->progress != ASKING || !ticket->process->effect.running)
        return;
    ticket->has_retracted = true;
    PRINT_NOTIFICATION(ticket->process, "notifications/cancelled", "{'requestId':%i}",
                       ticket->number);
    answer(ticket);
}

static void ask(ticket_t *ticket)
{
    ticket->progress = ASKING;
    ticket->has_asked = true;
    if (server_is_modern()) {
        PRINT_RESULT(ticket->process, ticket->rpc,
                     "{'resultType':'input_required','requestState':'asked','inputRequests':{"
                     "'form':{'method':'elicitation/create','params':" FORM "}}}");
        return;
    }
    PRINT_REQUEST(ticket->process, ticket->number, "elicitation/create", FORM);
    if (chance(15))
        world_after(roll(1000), retract, ticket);
}

static void work(void *context)
{
    ticket_t *ticket = context;
    if (ticket->progress != WORKING || !ticket->process->effect.running)
        return;
    if (world.stormy && !remote_is_on() && chance(5))
        process_exit(ticket->process, 1);
    else if (world.stormy && chance(1))
        ticket->progress = HUNG;
    else if (!ticket->has_asked && chance(50))
        ask(ticket);
    else
        answer(ticket);
}

static void begin_work(ticket_t *ticket)
{
    ticket->progress = WORKING;
    world_after(roll(WORK_MS_MAX), work, ticket);
}

static void take_form(ticket_t *ticket, json_object *result)
{
    const char *action = json_str(result, "action");
    json_object *content = json_get(result, "content");
    /* A POST has no keeper to drop its repeat, or to hold a form through a restart. */
    bool is_posted = remote_is_on() && !server_is_modern();
    DEMAND(ticket->has_asked && (!ticket->has_reply || is_posted),
           "G11: the form of %s got a second reply", ticket->call);
    ticket->has_reply = true;
    if (text_equal(action, "accept"))
        DEMAND(!ticket->declined && ticket->any && ticket->choice &&
                   text_equal(json_str(content, "any"), ticket->any) &&
                   text_equal(json_str(content, "choice"), ticket->choice),
               "G11: the form of %s does not have the user's answers", ticket->call);
    else
        DEMAND((text_equal(action, "decline") && (ticket->declined || ticket->unattended)) ||
                   (is_posted && text_equal(action, "cancel")) || ticket->withdrawn ||
                   ticket->finished || ticket->has_retracted ||
                   oracle_is_cut(ticket->session, ticket->turn),
               "G11: the form of %s got `%s`, and the user did not say so", ticket->call, action);
    tally.forms_filled += text_equal(action, "accept");
    tally.later_rounds += server_is_modern();
    if (ticket->progress == ASKING)
        begin_work(ticket);
}

static void on_call(sim_process_t *process, const jsonrpc_t *request)
{
    json_object *params = request->params;
    ticket_t *ticket = ticket_numbered(json_int(json_get(params, "arguments"), "ticket", 0));
    json_object *form = json_get(json_get(params, "inputResponses"), "form");
    DEMAND(ticket->started, "G8: a server got a call before its start was on disk");
    DEMAND(form || !ticket->said_undone, "G8: %s was sent after \"nothing was done\"",
           ticket->call);
    DEMAND(remote_is_on() || text_equal(ticket->session, process_session(process)),
           "%s went to the server of another session", ticket->call);
    DEMAND(form || ticket->progress == UNSENT, "G8: %s was sent to its server twice", ticket->call);
    ticket->process = process;
    ticket->rpc = request->id;
    if (form)
        take_form(ticket, form);
    else
        begin_work(ticket);
}

static void on_cancelled(const sim_process_t *process, const char *rpc)
{
    LIST_EACH (ticket, &tickets)
        if ((*ticket)->process == process && text_equal((*ticket)->rpc, rpc) &&
            (*ticket)->progress != ANSWERED && (*ticket)->progress != HUNG)
            (*ticket)->progress = CANCELLED;
}

static void on_pong(size_t index)
{
    DEMAND(index < pings.count && !pings.items[index], "a server's ping got a second reply");
    pings.items[index] = true;
}

static void on_message(sim_process_t *process, const jsonrpc_t *message)
{
    const char *method = message->method;
    if (message->kind == JSONRPC_RESPONSE && message->number >= PING_ID_FIRST)
        on_pong((size_t)(message->number - PING_ID_FIRST));
    else if (message->kind == JSONRPC_RESPONSE)
        take_form(ticket_numbered(message->number), message->result);
    else if (text_equal(method, "tools/call"))
        on_call(process, message);
    else if (text_equal(method, "notifications/cancelled"))
        on_cancelled(process, json_text(world.arena, json_get(message->params, "requestId")));
    else if (text_equal(method, "initialize") && !server_is_modern())
        PRINT_RESULT(process, message->id, "{'protocolVersion':'2025-11-25','capabilities':{}}");
    else if (text_equal(method, "server/discover") && server_is_modern())
        PRINT_RESULT(process, message->id, "{'supportedVersions':['2026-07-28']}");
    else if (text_equal(method, "tools/list"))
        PRINT_RESULT(process, message->id,
                     "{'tools':[{'name':'act','inputSchema':{'type':'object'}}]}");
    else if (message->kind == JSONRPC_REQUEST)
        PRINT_ERROR(process, message->id, JSONRPC_UNKNOWN_METHOD, "no such method");
}

static bool is_in_use(const sim_process_t *process)
{
    return process->program == &server_program && process->effect.running && !process->claim.cut;
}

static void start(sim_process_t *process, const command_spec_t *spec)
{
    DEMAND(spec->streams, "%s was started with no stream", process->id);
    world_after(roll(3000), ping, process);
    LIST_EACH (other, keepers_processes())
        DEMAND(*other == process || !is_in_use(*other) ||
                   !text_equal(process_session(*other), process_session(process)),
               "%s was started while %s ran on", process->id, (*other)->id);
}

const program_t server_program = {NAME_MCP, start, on_message, .stays = true};

/* The oracle's side. */

static void on_called(const event_list_t *log, const event_t *event)
{
    json_object *input = json_parse_object(world.arena, event->tool_called.input);
    ticket_t *ticket = ticket_numbered(json_int(input, "ticket", 0));
    DEMAND(!ticket->call, "G15: a server's call was logged twice");
    ticket->session = event->session;
    ticket->call = event->tool_called.call;
    ticket->turn = event->turn;
    ticket->state_losses = world.state_losses;
    LIST_EACH (earlier, log)
        ticket->unattended |= earlier->type == EVENT_PROMPT && earlier->prompt.unattended;
    ticket->unattended |= log->items->session_created.parent != NULL;
}

static void on_question(ticket_t *ticket, const request_opened_event_t *question)
{
    DEMAND(ticket->has_asked && !ticket->request && question->step > ticket->step,
           "G11: a question of %s was asked twice, or by no server", ticket->call);
    /* A successor asks again for an answer that a full disk has kept out of the call's row. */
    DEMAND(!text_equal(question->field, "any") || !ticket->any || world.failed_mcp_commits,
           "G11: the form of %s has lost an answer", ticket->call);
    ticket->request = question->request;
    ticket->field = question->field;
    ticket->step = question->step;
}

static bool has_lost_server(const ticket_t *ticket)
{
    return ticket->state_losses != world.state_losses || !ticket->process ||
           (remote_is_on() ? remote_is_lost(ticket->process) : !ticket->process->effect.running);
}

static void on_answer(ticket_t *ticket, const request_closed_event_t *closed)
{
    const char *answer = closed->text ? ARENA_CONCAT(world.arena, closed->answer, " ", closed->text)
                                      : closed->answer;
    DEMAND(answer || ticket->has_retracted || has_lost_server(ticket) ||
               oracle_is_cut(ticket->session, ticket->turn),
           "G11: a question of %s was withdrawn for no cause", ticket->call);
    ticket->request = NULL;
    ticket->withdrawn |= !answer;
    ticket->declined |= text_equal(answer, ANSWER_DENY);
    *(text_equal(ticket->field, "any") ? &ticket->any : &ticket->choice) = answer;
}

static void on_finished(ticket_t *ticket, const tool_finished_event_t *result)
{
    ticket->finished = true;
    if (result->status == RESULT_OK) {
        DEMAND(ticket->progress == ANSWERED && strstr(result->output, result_of(ticket)),
               "G8: the result of %s was made up", ticket->call);
        tally.server_calls++;
        return;
    }
    ticket->said_undone = strstr(result->output, "Nothing was done");
    DEMAND(!ticket->said_undone || ticket->progress == UNSENT,
           "G8: %s reached its server, and the model is told that nothing was done", ticket->call);
    if (!ticket->started || oracle_is_cut(ticket->session, ticket->turn))
        return;
    /* On stdio a server's answer outlasts the server, and every crash but the machine's. */
    DEMAND(ticket->progress == HUNG || ticket->state_losses != world.state_losses ||
               ((ticket->progress != ANSWERED || remote_is_on()) && has_lost_server(ticket)),
           "G8: %s lacks its real result: %s", ticket->call, result->output);
    tally.server_calls_lost++;
}

void server_judge(const event_list_t *log, const event_t *event)
{
    if (event->type == EVENT_TOOL_CALLED && text_equal(event->tool_called.name, SERVER_TOOL) &&
        !event->tool_called.fault)
        on_called(log, event);
    LIST_EACH (each, &tickets) {
        ticket_t *ticket = *each;
        if (!text_equal(ticket->session, event->session))
            continue;
        if (event->type == EVENT_TOOL_STARTED && text_equal(event->tool_started.call, ticket->call))
            ticket->started = true;
        else if (event->type == EVENT_REQUEST_OPENED && event->request_opened.step &&
                 text_equal(event->request_opened.call, ticket->call))
            on_question(ticket, &event->request_opened);
        else if (event->type == EVENT_REQUEST_CLOSED &&
                 text_equal(event->request_closed.request, ticket->request))
            on_answer(ticket, &event->request_closed);
        else if (event->type == EVENT_TOOL_FINISHED &&
                 text_equal(event->tool_finished.call, ticket->call))
            on_finished(ticket, &event->tool_finished);
    }
}

/* No server is left at work on a call that has its result. */
bool server_is_done(void)
{
    LIST_EACH (ticket, &tickets)
        if ((*ticket)->progress == WORKING && (*ticket)->process->effect.running)
            return false;
    return true;
}

void server_reset(void)
{
    memset(&tickets, 0, sizeof tickets);
    memset(&pings, 0, sizeof pings);
}
