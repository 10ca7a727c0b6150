#include "tools/client/timeline.h"

#include "proto/base/text.h"
#include "proto/session/session.h"
#include "proto/session/tools.h"
#include "tools/client/format.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SUBJECT_SIZE_MAX = 160 };

static void emit(const timeline_t *self, item_t item)
{
    assert(item.kind && item.event);
    self->on_item(self->context, &item);
}

/* Prompts and turns. */

static size_t size_of(const prompt_event_t *prompt)
{
    size_t size = strlen(prompt->text);
    LIST_EACH (attachment, &prompt->attachments)
        size += strlen(attachment->text   ? attachment->text
                       : attachment->data ? attachment->data
                                          : "");
    return size;
}

static queued_prompt_t *first_queued(const timeline_t *self, int64_t turn)
{
    queued_prompt_t *queued;
    TAILQ_FOREACH (queued, &self->queue, link)
        if (queued->event->turn == turn)
            break;
    return queued;
}

static void drop_queued(timeline_t *self, queued_prompt_t *queued)
{
    TAILQ_REMOVE(&self->queue, queued, link);
    self->queue_size -= size_of(&queued->event->prompt);
    free(queued->event);
    free(queued);
}

/* Shows all the queued prompts of a turn, or only its own. Gives whether there were any. */
static bool show_queued(timeline_t *self, int64_t turn, bool with_steers)
{
    bool has_any = false;
    for (queued_prompt_t *queued = TAILQ_FIRST(&self->queue), *next; queued; queued = next) {
        next = TAILQ_NEXT(queued, link);
        if (queued->event->turn != turn || (queued->event->prompt.steer && !with_steers))
            continue;
        has_any = true;
        emit(self, (item_t){ITEM_PROMPT, .event = queued->event});
        drop_queued(self, queued);
    }
    return has_any;
}

/* `prompt` is NULL if the timeline began after it. */
static void begin_turn(timeline_t *self, const event_t *event, const event_t *prompt)
{
    self->turn = event->turn;
    self->turn_ms = event->time;
    self->is_shell = prompt && prompt->prompt.shell;
    self->is_compaction = prompt && prompt->prompt.compact;
    self->has_result = false;
}

static void on_prompt(timeline_t *self, item_t item)
{
    const event_t *event = item.event;
    size_t size = size_of(&event->prompt);
    if (!self->turn && TAILQ_EMPTY(&self->queue)) {
        begin_turn(self, event, event);
    } else if (event->prompt.steer && self->steers_at_once) {
        show_queued(self, event->turn, false);
    } else if (size <= TIMELINE_QUEUE_SIZE_MAX - self->queue_size) {
        queued_prompt_t *queued = mem_alloc(sizeof *queued);
        queued->event = record_clone(&kind_event, event);
        TAILQ_INSERT_TAIL(&self->queue, queued, link);
        self->queue_size += size;
        return;
    }
    emit(self, item);
}

static void on_turn_started(timeline_t *self, item_t item)
{
    const event_t *event = item.event;
    if (event->turn != self->turn) {
        const queued_prompt_t *queued = first_queued(self, event->turn);
        begin_turn(self, event, queued ? queued->event : NULL);
        show_queued(self, event->turn, false);
    }
    self->turn_ms = event->time;
    emit(self, item);
}

static void on_steered(timeline_t *self, item_t item)
{
    emit(self, item);
    show_queued(self, item.event->turn, true);
}

static void on_interrupted(timeline_t *self, item_t item)
{
    item.text = format_interruption(&item.event->turn_interrupted);
    emit(self, item);
}

static void drop_call(timeline_t *self, open_call_t *call)
{
    TAILQ_REMOVE(&self->calls, call, link);
    free(call->printed);
    arena_destroy(&(arena_t *){call->arena});
}

static void drop_calls(timeline_t *self, bool with_scripts)
{
    for (open_call_t *call = TAILQ_FIRST(&self->calls), *next; call; call = next) {
        next = TAILQ_NEXT(call, link);
        if (with_scripts || !call->is_script)
            drop_call(self, call);
    }
}

static void on_turn_ended(timeline_t *self, item_t item)
{
    const turn_ended_event_t *ended = &item.event->turn_ended;
    int64_t turn = item.event->turn;
    if (ended->status == TURN_FAILED || ended->reason == REASON_BUDGET) {
        item.text = ended->status == TURN_FAILED ? "The turn failed" : "Out of budget";
        item.detail = ended->message ? ended->message : "no cause was recorded";
    } else if (ended->status == TURN_STOPPED) {
        item.text = turn == self->turn ? "Interrupted" : "Stopped before it started";
    }
    if (turn != self->turn) {
        show_queued(self, turn, true);
        emit(self, item);
        return;
    }
    emit(self, item);
    if (show_queued(self, turn, true))
        emit(self, (item_t){ITEM_STEERS_UNSENT, .event = item.event});
    drop_calls(self, false);
    self->turn = 0;
}

/* Calls and their requests. */

open_call_t *timeline_call(const timeline_t *self, const char *id)
{
    open_call_t *call;
    TAILQ_FOREACH (call, &self->calls, link)
        if (text_equal(call->id, id))
            break;
    return call;
}

static const char *subject_of(const open_call_t *call)
{
    const char *command = format_command(call->arena, call->input);
    const char *subject = call->title ? call->title
                          : command   ? text_replace(call->arena, command, "\n", " ⏎ ")
                                      : tool_subject(call->arena, call->name, call->input);
    return text_line(call->arena, subject, SUBJECT_SIZE_MAX);
}

/* A valid plan is shown as a list and not as a call, so its result gives no item. */
static void on_called(timeline_t *self, item_t item)
{
    const tool_called_event_t *called = &item.event->tool_called;
    if (!called->call || timeline_call(self, called->call))
        return;
    arena_t *arena = arena_new();
    json_object *input = json_parse_object(arena, called->input);
    if (text_equal(called->name, "plan") && !called->fault && tool_input_fits("plan", input)) {
        emit(self, (item_t){ITEM_PLAN, item.event, .plan = json_get(input, "entries")});
        arena_destroy(&arena);
        return;
    }
    open_call_t *call = arena_alloc(arena, sizeof *call);
    *call = (open_call_t){.arena = arena,
                          .id = arena_strdup(arena, called->call),
                          .name = arena_strdup(arena, called->name),
                          .title = arena_strdup(arena, called->title),
                          .input = input,
                          .only_reads = !called->title && tool_only_reads(called->name)};
    call->subject = subject_of(call);
    TAILQ_INSERT_TAIL(&self->calls, call, link);
    item.call = call;
    emit(self, item);
}

static void on_call_started(timeline_t *self, item_t item)
{
    const event_t *event = item.event;
    open_call_t *call =
        timeline_call(self, event->type == EVENT_SCRIPT_STARTED ? event->script_started.script
                                                                : event->tool_started.call);
    if (!call)
        return;
    call->is_asking = false;
    call->started_ms = event->time;
    item.call = call;
    emit(self, item);
}

static void on_call_printed(timeline_t *self, item_t item)
{
    const tool_printed_event_t *printed = &item.event->tool_printed;
    open_call_t *call = timeline_call(self, printed->call);
    if (!call || call->printed_offset == printed->offset)
        return;
    call->printed_offset = printed->offset;
    mem_assign(&call->printed, printed->text);
    item.call = call;
    emit(self, item);
}

static void on_call_finished(timeline_t *self, item_t item)
{
    open_call_t *call = timeline_call(self, item.event->tool_finished.call);
    if (!call)
        return;
    self->has_result |= !call->is_script;
    item.call = call;
    emit(self, item);
    drop_call(self, call);
}

const request_opened_event_t *timeline_request(const timeline_t *self, const char *id)
{
    const event_t *event = id ? map_get(self->requests, id) : NULL;
    return event ? &event->request_opened : NULL;
}

open_call_t *timeline_asker(const timeline_t *self, const request_opened_event_t *opened)
{
    return opened->agent || opened->host ? NULL : timeline_call(self, opened->call);
}

static void on_request(timeline_t *self, item_t item)
{
    const request_opened_event_t *opened = &item.event->request_opened;
    if (!opened->request || timeline_request(self, opened->request))
        return;
    map_put(self->requests, opened->request, record_clone(&kind_event, item.event));
    open_call_t *call = timeline_asker(self, opened);
    if (call)
        call->is_asking = call->has_asked = true;
    item.call = call;
    item.request = opened;
    emit(self, item);
}

static void on_request_closed(timeline_t *self, item_t item)
{
    const char *id = item.event->request_closed.request;
    event_t *opened = map_get(self->requests, id);
    if (!opened)
        return;
    item.request = &opened->request_opened;
    open_call_t *call = timeline_asker(self, item.request);
    if (call)
        call->is_asking = false;
    self->awaits_grant = text_equal(item.event->request_closed.answer, ANSWER_ALWAYS);
    emit(self, item);
    map_remove(self->requests, id);
    free(opened);
}

static void tell_grant(const timeline_t *self, const event_t *event, const char *scope,
                       const char *rule)
{
    buf_t text = {0};
    buf_printf(&text, "Allowed %s: %s", scope, rule);
    emit(self, (item_t){ITEM_GRANTED, event, .text = buf_text(&text)});
    buf_free(&text);
}

/* The event has all the rules of the root. Those that are new tell what an `always` has added,
 * which the user may have edited. */
static void on_granted(timeline_t *self, item_t item)
{
    LIST_EACH (rule, &item.event->rules_granted.rules)
        if (self->awaits_grant &&
            !(self->granted && str_list_has(&self->granted->rules_granted.rules, *rule)))
            tell_grant(self, item.event, "from now on", *rule);
    self->awaits_grant = false;
    free(self->granted);
    self->granted = record_clone(&kind_event, item.event);
}

static void on_updated(timeline_t *self, item_t item)
{
    emit(self, item);
    LIST_EACH (rule, &item.event->session_updated.granted)
        tell_grant(self, item.event, "in this session", *rule);
}

/* Set-ups and checks. */

static void on_script_due(timeline_t *self, item_t item)
{
    const script_t *script = &item.event->script_due.script;
    if (!script->id || !script->command || timeline_call(self, script->id))
        return;
    bool is_check = script->kind == SCRIPT_CHECK;
    arena_t *arena = arena_new();
    buf_t input = {0};
    json_format(&input, "{'command':%s}", script->command);
    open_call_t *call = arena_alloc(arena, sizeof *call);
    *call = (open_call_t){.arena = arena,
                          .id = arena_strdup(arena, script->id),
                          .name = is_check ? "check" : "setup",
                          .input = json_parse_object(arena, buf_finish(&input, arena)),
                          .is_script = true};
    call->subject = subject_of(call);
    call->title = ARENA_CONCAT(arena, is_check ? "Check: " : "Set up: ", call->subject);
    TAILQ_INSERT_TAIL(&self->calls, call, link);
    item.call = call;
    emit(self, item);
}

static void on_script_ended(timeline_t *self, item_t item)
{
    const script_ended_event_t *ended = &item.event->script_ended;
    event_t finished = *item.event;
    finished.type = EVENT_TOOL_FINISHED;
    finished.tool_finished = (tool_finished_event_t){
        .call = ended->script,
        .status = ended->exit.known && !ended->exit.value ? RESULT_OK : RESULT_ERROR,
        .output = ended->output ? ended->output : "",
        .exit = ended->exit};
    on_call_finished(self, (item_t){item.kind, .event = &finished});
}

static void on_checked(timeline_t *self, item_t item)
{
    const check_ended_event_t *ended = &item.event->check_ended;
    arena_t *arena = arena_new();
    item.text = format_round(arena, ended->end, ended->round);
    emit(self, item);
    arena_destroy(&arena);
}

/* Hooks. */

static void tell_of_hook(const timeline_t *self, const event_t *event, const char *act,
                         const char *detail)
{
    buf_t text = {0};
    buf_printf(&text, "A %s hook %s%s%s", enum_name(&kind_hook_point, event->hook_ended.point), act,
               detail ? ": " : "", detail ? detail : "");
    emit(self, (item_t){ITEM_NOTICE, event, .text = buf_text(&text)});
    buf_free(&text);
}

/* A denied call needs no notice, since its result gives the reason, and so does the end of a turn
 * that a hook has failed. A denied plan does need one, since a plan has no result that is shown. */
static void on_hook_ended(timeline_t *self, item_t item)
{
    const hook_ended_event_t *ended = &item.event->hook_ended;
    open_call_t *call = timeline_call(self, ended->call);
    bool is_stop = ended->point == HOOK_STOP || ended->point == HOOK_SUBAGENT_STOP;
    if (call && ended->input) {
        call->input = json_parse_object(call->arena, ended->input);
        call->subject = subject_of(call);
        item.call = call;
        emit(self, item);
        tell_of_hook(self, item.event,
                     ARENA_CONCAT(call->arena, "changed this call of ", call->name),
                     *call->subject ? call->subject : NULL);
    } else if (is_stop && ended->decision >= HOOK_BLOCK) {
        tell_of_hook(self, item.event,
                     ended->decision == HOOK_BLOCK ? "keeps the turn going" : "ends the turn",
                     ended->reason);
    } else if (ended->decision == HOOK_BLOCK && ended->point == HOOK_AFTER_CALL) {
        tell_of_hook(self, item.event, "tells the model", ended->reason);
    } else if (ended->decision == HOOK_BLOCK && ended->point == HOOK_BEFORE_CALL && !call) {
        tell_of_hook(self, item.event, "denied a call", ended->reason);
    }
}

/* The other events. */

static void on_compacted(timeline_t *self, item_t item)
{
    self->has_result = true;
    item.text = "Compacted: the model now has a summary in place of the conversation above";
    emit(self, item);
}

static void on_rewound(timeline_t *self, item_t item)
{
    const range_list_t *rewound = &item.event->rewind_ended.rewound;
    if (item.event->rewind_ended.failure)
        return;
    buf_t text = {0};
    buf_puts(&text, rewound->count ? "Rewound: the model no longer sees turn " : "Rewound");
    LIST_EACH (range, rewound) {
        buf_printf(&text, "%s%" PRId64, range == rewound->items ? "" : ", ", range->first);
        if (range->last > range->first)
            buf_printf(&text, " to %" PRId64, range->last);
    }
    item.text = buf_text(&text);
    emit(self, item);
    buf_free(&text);
}

static void on_notice(timeline_t *self, item_t item)
{
    const event_t *event = item.event;
    item.text = event->type == EVENT_NOTICE ? event->notice.text : event->damaged.text;
    emit(self, item);
}

/* An event with no row gives no item. With no `reduce`, it gives its item and changes nothing. */
static const struct {
    item_kind_t kind;
    void (*reduce)(timeline_t *self, item_t item);
} rows[EVENT_COUNT] = {
    [EVENT_PROMPT] = {ITEM_PROMPT, on_prompt},
    [EVENT_TURN_STARTED] = {ITEM_TURN_STARTED, on_turn_started},
    [EVENT_TURN_STEERED] = {ITEM_REPLY_OVER, on_steered},
    [EVENT_TURN_INTERRUPTED] = {ITEM_TURN_INTERRUPTED, on_interrupted},
    [EVENT_TURN_RELEASED] = {ITEM_REPLY_OVER, NULL},
    [EVENT_TURN_ENDING] = {ITEM_REPLY_OVER, NULL},
    [EVENT_TURN_ENDED] = {ITEM_TURN_ENDED, on_turn_ended},
    [EVENT_TEXT] = {ITEM_TEXT, NULL},
    [EVENT_THOUGHT] = {ITEM_THOUGHT, NULL},
    [EVENT_MESSAGE_ENDED] = {ITEM_REPLY_OVER, NULL},
    [EVENT_TOOL_CALLED] = {ITEM_CALL, on_called},
    [EVENT_TOOL_STARTED] = {ITEM_CALL_STARTED, on_call_started},
    [EVENT_TOOL_PRINTED] = {ITEM_CALL_PRINTED, on_call_printed},
    [EVENT_TOOL_FINISHED] = {ITEM_CALL_FINISHED, on_call_finished},
    [EVENT_SCRIPT_DUE] = {ITEM_CALL, on_script_due},
    [EVENT_SCRIPT_STARTED] = {ITEM_CALL_STARTED, on_call_started},
    [EVENT_SCRIPT_ENDED] = {ITEM_CALL_FINISHED, on_script_ended},
    [EVENT_CHECK_ENDED] = {ITEM_CHECKED, on_checked},
    [EVENT_HOOK_ENDED] = {ITEM_CALL_CHANGED, on_hook_ended},
    [EVENT_REQUEST_OPENED] = {ITEM_REQUEST, on_request},
    [EVENT_REQUEST_CLOSED] = {ITEM_REQUEST_CLOSED, on_request_closed},
    [EVENT_TASK_STARTED] = {ITEM_TASK_STARTED, NULL},
    [EVENT_TASK_ENDED] = {ITEM_TASK_ENDED, NULL},
    [EVENT_SETTINGS] = {ITEM_SETTINGS, NULL},
    [EVENT_SESSION_UPDATED] = {ITEM_SESSION_UPDATED, on_updated},
    [EVENT_RULES_GRANTED] = {ITEM_GRANTED, on_granted},
    [EVENT_COMPACTED] = {ITEM_COMPACTED, on_compacted},
    [EVENT_REWIND_ENDED] = {ITEM_REWOUND, on_rewound},
    [EVENT_NOTICE] = {ITEM_NOTICE, on_notice},
    [EVENT_DAMAGED] = {ITEM_NOTICE, on_notice},
};

/* A replay leaves out the turns that had been rewound, and says so once for each run of them. */
static bool leave_out(const timeline_t *self, const event_t *event)
{
    const session_t *replayed = self->replayed;
    if (!replayed || !event->seq || event->seq > replayed->revision)
        return false;
    LIST_EACH (range, &replayed->rewound)
        if (event->type == EVENT_TURN_ENDED && event->turn == range->last)
            emit(self, (item_t){ITEM_LEFT_OUT, event,
                                .text = range->first == range->last
                                            ? "A turn here has been rewound"
                                            : "Some turns here have been rewound"});
    return event->type == EVENT_REWIND_ENDED || ranges_contain(&replayed->rewound, event->turn);
}

void timeline_add(timeline_t *self, const event_t *event)
{
    item_t item = {rows[event->type].kind, .event = event};
    if (!item.kind || leave_out(self, event))
        return;
    if (rows[event->type].reduce)
        rows[event->type].reduce(self, item);
    else
        emit(self, item);
}

void timeline_init(timeline_t *self, const session_t *replayed, item_fn *on_item, void *context)
{
    *self = (timeline_t){.on_item = on_item, .context = context, .requests = map_new()};
    self->replayed = replayed ? record_clone(&kind_session, replayed) : NULL;
    TAILQ_INIT(&self->calls);
    TAILQ_INIT(&self->queue);
}

void timeline_free(timeline_t *self)
{
    drop_calls(self, true);
    for (queued_prompt_t *queued = TAILQ_FIRST(&self->queue), *next; queued; queued = next) {
        next = TAILQ_NEXT(queued, link);
        drop_queued(self, queued);
    }
    map_destroy(&self->requests, free);
    free(self->granted);
    free(self->replayed);
}
