/* The user's hooks, which answer at random, and their guarantee (G46): whatever crashes, none is
 * skipped, none runs twice, and what one has decided holds. A fifth of the schedules have them. */
#include "tests/sim/sim.h"

#include "proto/base/text.h"

#include <inttypes.h>

#define CONTEXT "{\"hookSpecificOutput\":{\"additionalContext\":\"mind\"}}"
#define BLOCK "{\"decision\":\"block\",\"reason\":\"no\"}"
#define HALT "{\"continue\":false}"
#define ASK "{\"hookSpecificOutput\":{\"permissionDecision\":\"ask\"}}"
#define ALLOW "{\"hookSpecificOutput\":{\"permissionDecision\":\"allow\"}}"
#define AMEND "{\"hookSpecificOutput\":{\"updatedInput\":{\"command\":\"amended\"}}}"

/* One for each point, in their order. */
static hook_t hooks[] = {
    {.point = HOOK_SESSION_START},
    {.point = HOOK_PROMPT},
    {HOOK_BEFORE_CALL, .matcher = "Bash|Agent|TodoWrite|mcp__.*"},
    {HOOK_AFTER_CALL, .matcher = ".*"},
    {.point = HOOK_STOP},
    {.point = HOOK_SUBAGENT_STOP},
    {.point = HOOK_NOTIFICATION},
};

typedef struct {
    const char *output;
    hook_point_t point;
    int percent;
    hook_decision_t decision;
} reply_t;

static const reply_t replies[] = {
    {CONTEXT, HOOK_SESSION_START, .percent = 50}, {BLOCK, HOOK_PROMPT, 12, HOOK_BLOCK},
    {CONTEXT, HOOK_PROMPT, .percent = 30},        {BLOCK, HOOK_BEFORE_CALL, 10, HOOK_BLOCK},
    {HALT, HOOK_BEFORE_CALL, 3, HOOK_HALT},       {ASK, HOOK_BEFORE_CALL, 15, HOOK_ASK},
    {ALLOW, HOOK_BEFORE_CALL, 15, HOOK_ALLOW},    {AMEND, HOOK_BEFORE_CALL, .percent = 20},
    {BLOCK, HOOK_AFTER_CALL, 10, HOOK_BLOCK},     {HALT, HOOK_AFTER_CALL, 3, HOOK_HALT},
    {BLOCK, HOOK_STOP, 20, HOOK_BLOCK},           {BLOCK, HOOK_SUBAGENT_STOP, 20, HOOK_BLOCK},
};

/* A hook whose start is on disk. */
typedef struct {
    const char *id;
    hook_point_t point;
    int boot;
    const reply_t *reply; /* NULL if it prints nothing */
} launch_t;

static struct {
    LIST_OF(launch_t) launches;
    str_list_t unpassed;     /* the prompts that no hook has passed */
    int64_list_t unnotified; /* the seqs of requests */
} self;

static bool has_hooks(void)
{
    return world.seed % 5 == 0;
}

hook_list_t hooks_settings(void)
{
    return (hook_list_t){hooks, .count = has_hooks() ? ARRAY_COUNT(hooks) : 0};
}

hook_command_list_t hooks_commands(void)
{
    hook_command_list_t commands = {0};
    while (commands.count < hooks_settings().count)
        *LIST_PUSH(world.arena, &commands) =
            (hook_command_t){"hook", .direct = true, .source = "/config.json"};
    return commands;
}

/* The hooks themselves. */

static launch_t *launch_named(const char *id)
{
    LIST_EACH (launch, &self.launches)
        if (text_equal(launch->id, id))
            return launch;
    return NULL;
}

void hooks_begin(const char *id, const char *input)
{
    launch_t *launch = launch_named(id);
    DEMAND(launch, "G46: %s ran before its start was on disk", id);
    tally.hooks++;
    bool is_of_command = strstr(input, "\"Bash\"");
    for (const reply_t *reply = replies; reply < replies + ARRAY_COUNT(replies); reply++)
        if (!launch->reply && reply->point == launch->point && chance(reply->percent) &&
            (is_of_command || !text_equal(reply->output, AMEND)))
            launch->reply = reply;
}

const char *hooks_output(const char *path)
{
    LIST_EACH (launch, &self.launches)
        if (launch->reply && text_ends(path, ARENA_CONCAT(world.arena, launch->id, "/stdout")))
            return launch->reply->output;
    return "";
}

/* The oracle's side. */

static const char *id_of(const char *session, int64_t cause, hook_point_t point)
{
    return arena_printf(world.arena, "%s.%" PRId64 "-%s-%d", session, cause,
                        enum_name(&kind_hook_point, point), point - 1);
}

/* The verdict on this cause, or with none on anything after the seq `after`; or NULL. */
static const event_t *verdict_on(const event_list_t *log, hook_point_t point, int64_t cause,
                                 int64_t after)
{
    LIST_EACH (event, log)
        if (event->type == EVENT_HOOK_ENDED && event->hook_ended.point == point &&
            (cause ? event->hook_ended.cause == cause : event->seq > after))
            return event;
    return NULL;
}

static bool is_persons(const event_t *event)
{
    const prompt_event_t *prompt = &event->prompt;
    return event->type == EVENT_PROMPT && text_equal(prompt->origin, ORIGIN_USER) &&
           !prompt->shell && !prompt->compact;
}

static void note_passed(const event_list_t *log, int64_t seq)
{
    LIST_EACH (event, log)
        LIST_EACH (text, &self.unpassed)
            if (event->seq == seq && text_equal(*text, event->prompt.text))
                LIST_DROP(&self.unpassed, text);
}

static void on_verdict(const event_list_t *log, const event_t *event)
{
    const hook_ended_event_t *ended = &event->hook_ended;
    const char *id = id_of(event->session, ended->cause, ended->point);
    const launch_t *launch = launch_named(id);
    sim_effect_t effect = keepers_effect(id);
    DEMAND(launch && !verdict_on(log, ended->point, ended->cause, 0),
           "G46: %s has a verdict without a start, or has two", id);
    hook_decision_t given = launch->reply ? launch->reply->decision : hook_decision_none;
    bool is_true = effect.started && !effect.running && ended->decision == given;
    bool is_guard = ended->point == HOOK_BEFORE_CALL || ended->point == HOOK_PROMPT;
    bool is_unknown = (effect.lost || launch->boot != world.boot) &&
                      ended->decision == (is_guard ? HOOK_BLOCK : 0);
    DEMAND(is_true || is_unknown, "G46: the verdict of %s is not what the hook said", id);
    tally.hooks_lost += !is_true;
    tally.hook_blocks += is_true && given == HOOK_BLOCK;

    if (ended->point == HOOK_PROMPT && ended->decision < HOOK_BLOCK)
        note_passed(log, ended->cause);
    LIST_EACH (seq, &self.unnotified)
        if (*seq == ended->cause)
            LIST_DROP(&self.unnotified, seq);
}

/* The calls of the turn that have succeeded have had their hooks. */
static void check_results(const event_list_t *log, const event_t *event)
{
    LIST_EACH (earlier, log)
        if (earlier->type == EVENT_TOOL_FINISHED && earlier->turn == event->turn &&
            earlier->tool_finished.status == RESULT_OK)
            DEMAND(verdict_on(log, HOOK_AFTER_CALL, earlier->seq, 0),
                   "G46: the turn went on without the PostToolUse hook of %s",
                   earlier->tool_finished.call);
}

static bool was_asked(const event_list_t *log, const char *call)
{
    LIST_EACH (event, log)
        if (event->type == EVENT_REQUEST_OPENED && text_equal(event->request_opened.call, call))
            return true;
    return false;
}

static void on_call_started(const event_list_t *log, const event_t *event)
{
    const char *call = event->tool_started.call;
    LIST_EACH (called, log) {
        if (called->type != EVENT_TOOL_CALLED || !text_equal(called->tool_called.call, call) ||
            text_equal(called->tool_called.name, "task_output"))
            continue;
        const event_t *verdict = verdict_on(log, HOOK_BEFORE_CALL, called->seq, 0);
        DEMAND(verdict && verdict->hook_ended.decision < HOOK_BLOCK,
               "G46: %s started, though its hook had not let it", call);
        DEMAND(verdict->hook_ended.decision != HOOK_ASK || was_asked(log, call),
               "G46: %s was not asked, though its hook said so", call);
        if (!text_equal(called->tool_called.name, "agent")) /* those run side by side */
            check_results(log, event);
    }
}

static void on_task_started(const event_list_t *log, const event_t *event)
{
    LIST_EACH (earlier, log)
        if (earlier->type == EVENT_HOOK_ENDED && earlier->hook_ended.input &&
            text_equal(earlier->hook_ended.call, event->task_started.call))
            DEMAND(text_equal(event->task_started.command, "amended"),
                   "G46: a command ran as the model gave it, and not as its hook did");
}

static void on_reply(const event_list_t *log, const event_t *event)
{
    check_results(log, event);
    if (log->items->session_created.parent)
        return;
    DEMAND(verdict_on(log, HOOK_SESSION_START, 0, 0), "G46: the SessionStart hook was skipped");
    LIST_EACH (earlier, log)
        if (earlier->type == EVENT_COMPACTED && earlier->turn == event->turn)
            DEMAND(verdict_on(log, HOOK_SESSION_START, earlier->seq, 0),
                   "G46: the SessionStart hook was skipped after a summary");
}

static void on_completed(const event_list_t *log, const event_t *event)
{
    int64_t replied = 0;
    LIST_EACH (earlier, log)
        if (earlier->type == EVENT_MESSAGE_ENDED)
            replied = earlier->seq;
    hook_point_t point = log->items->session_created.parent ? HOOK_SUBAGENT_STOP : HOOK_STOP;
    const event_t *verdict = verdict_on(log, point, 0, replied);
    DEMAND(prompt_of(log, event->turn)->prompt.compact ||
               (verdict && verdict->hook_ended.decision != HOOK_BLOCK),
           "G46: turn %" PRId64 " completed, though its Stop hook had not let it", event->turn);
}

void hooks_judge(const event_list_t *log, const event_t *event)
{
    if (log->count && log->items->session_created.agent)
        return; /* a hosted agent's prompts come with no hooks */
    if (is_persons(event) && has_hooks())
        *LIST_PUSH(world.arena, &self.unpassed) = event->prompt.text;
    if (!has_hooks() || !event->turn || event->type == EVENT_PROMPT ||
        prompt_of(log, event->turn)->prompt.shell)
        return;
    const hook_started_event_t *started = &event->hook_started;
    if (event->type == EVENT_HOOK_STARTED) {
        const char *id = id_of(event->session, started->cause, started->point);
        DEMAND(!launch_named(id), "G46: %s was started twice", id);
        *LIST_PUSH(world.arena, &self.launches) =
            (launch_t){id, started->point, .boot = keepers_boot_number(started->ledger)};
    } else if (event->type == EVENT_HOOK_ENDED) {
        on_verdict(log, event);
    } else if (event->type == EVENT_REQUEST_OPENED) {
        *LIST_PUSH(world.arena, &self.unnotified) = event->seq;
    } else if (event->type == EVENT_TOOL_STARTED) {
        on_call_started(log, event);
    } else if (event->type == EVENT_TASK_STARTED) {
        on_task_started(log, event);
    } else if (event->type == EVENT_MESSAGE_ENDED) {
        on_reply(log, event);
    } else if (event->type == EVENT_TURN_ENDED && event->turn_ended.status == TURN_COMPLETED) {
        on_completed(log, event);
    }
}

void hooks_check_request(bytes_t body)
{
    LIST_EACH (text, &self.unpassed)
        DEMAND(!memmem(body.data, body.size, *text, strlen(*text)),
               "G46: the model got \"%s\", which no hook had passed", *text);
}

bool hooks_are_done(void)
{
    return !self.unnotified.count;
}

void hooks_reset(void)
{
    memset(&self, 0, sizeof self);
}
