#include "actors/executor/judge.h"

#include "actors/executor/context/recap.h"
#include "actors/executor/model/events.h"
#include "actors/executor/model/written_call.h"
#include "proto/base/text.h"
#include "proto/session/repeats.h"
#include "proto/session/session.h"

#include <inttypes.h>

enum {
    ASK_AGAIN_COUNT_MAX = 2,
    LOOP_TOLD_TIMES = 3,
    LOOP_ENDED_TIMES = 8,
    EXPLANATION_SIZE_MAX = 1500,
    RECAP_SIZE_MAX = 12 * KIB,
};

/* A way in which a reply is unfinished. */
typedef struct {
    const char *what;    /* follows "the reply" */
    const char *note;    /* for the model */
    const char *way_out; /* for the user */
} flaw_t;

static const flaw_t cut = {
    "was cut off at the model's limit on output",
    "Your reply was cut off at the limit on output. Only a whole reply counts, so give it again, "
    "shorter. Think less at a time, and write anything long to a file, in parts.",
    "ask for less at a time, lower --effort, or raise the model's \"output\" in the config"};
static const flaw_t empty = {
    "was empty",
    "Your reply was empty. Go on with the work, or if it is done, say what came of it.",
    "prompt again, or choose another model"};
static const flaw_t only_reasoning = {
    "had only reasoning",
    "Your reply had only reasoning, with no answer and no tool call. Make the next call, or if the "
    "work is done, say what came of it.",
    "prompt again, or choose another model"};
static const flaw_t malformed = {
    "had a part that the provider could not parse",
    "The provider could not parse part of your reply, most likely a tool call, and left it out, so "
    "nothing was run. Make the call again.",
    "prompt again, or choose another model"};
static const flaw_t written_call = {
    "had a tool call written as text",
    "Your reply had a tool call written as text, so nothing was run. Make it again as a real tool "
    "call. If you only meant to show it, say so and put it in a code block.",
    "check that the server is set up for this model's tool calls, or choose another model"};

static void add(const conversation_t *self, event_list_t *events, event_t event)
{
    *LIST_PUSH(self->actor->scratch, events) = event;
}

static finish_t finish_of(const attempt_end_t *end)
{
    return end->events.count ? end->events.items->message_ended.finish : finish_none;
}

static void add_message_end(const conversation_t *self, event_list_t *events,
                            const attempt_end_t *end, bool unfinished)
{
    arena_t *scratch = self->actor->scratch;
    event_t ended = *end->events.items;
    ended.message_ended.message = session_message(self->lease.state, scratch);
    ended.message_ended.unfinished = unfinished;
    add(self, events, ended);
    if (end->notice)
        add(self, events, notice_event(arena_strdup(scratch, end->notice)));
}

bool judge_is_refusal(const attempt_end_t *end)
{
    return end->refusal || finish_of(end) == FINISH_REFUSAL;
}

/* The note that replaces a refused turn which has done work. */
static const char *refusal_note(const conversation_t *self)
{
    arena_t *scratch = self->actor->scratch;
    const session_t *state = self->lease.state;
    const history_t *history = transcript_history(self->transcript);
    recap_t recap = recap_make(scratch, transcript_recap(self->transcript), history,
                               history->entries.count, state, RECAP_SIZE_MAX, 0);
    buf_t text = {0};
    buf_puts(&text, "A turn here was stopped by the provider's policy, and is left out. Its tool "
                    "calls before that did run: files may have changed, and tasks may be running. "
                    "Look before you rely on what you knew of them.");
    LIST_EACH (file, &recap.files)
        if (file->turn == session_current(state)->turn)
            buf_printf(&text, "\nYou changed %s", file->text);
    return buf_finish(&text, scratch);
}

/* Any part of a refused turn may be what the provider objects to, so the fold leaves all of it out
 * of later requests. If it has done work, a note stays in its place. */
void judge_refusal(const conversation_t *self, event_list_t *events, const attempt_end_t *end)
{
    arena_t *scratch = self->actor->scratch;
    const lease_t *lease = &self->lease;
    bool has_worked = lease->state->run.replies;
    if (end->events.count && !lease->summarising)
        add_message_end(self, events, end, false);
    if (has_worked)
        add(self, events, (event_t){EVENT_NOTE, .note = {refusal_note(self), .lasting = true}});

    const char *words = text_is_blank(end->refusal) ? end->failure : end->refusal;
    buf_t text = {0};
    buf_printf(&text, "%s or its provider refused to go on", lease->settings->model);
    if (words)
        buf_printf(&text, ": %s", text_line(scratch, words, EXPLANATION_SIZE_MAX));
    buf_truncate(&text, text.size - text_ends(text.data, "."));
    buf_printf(&text,
               "; the model will not see this turn again%s, so ask in other words, or choose "
               "another model",
               has_worked ? ", though what it did to files stays" : "");
    add(self, events, failure_event(REASON_REFUSAL, buf_finish(&text, scratch)));
}

static const flaw_t *flaw_of(const attempt_t *attempt, const attempt_end_t *end)
{
    const char *text = buf_text(attempt_text(attempt));
    if (finish_of(end) == FINISH_LENGTH)
        return &cut;
    if (end->events.count > 1)
        return NULL;
    if (end->malformed)
        return &malformed;
    if (text_is_blank(text))
        return text_is_blank(buf_text(attempt_thought(attempt))) ? &empty : &only_reasoning;
    return written_call_is_in(text) ? &written_call : NULL;
}

void judge_reply(const conversation_t *self, event_list_t *events, const attempt_end_t *end)
{
    arena_t *scratch = self->actor->scratch;
    const lease_t *lease = &self->lease;
    const flaw_t *flaw = flaw_of(lease->attempt, end);
    add_message_end(self, events, end, flaw);
    if (flaw && lease->state->run.unfinished >= ASK_AGAIN_COUNT_MAX) {
        add(self, events,
            failure_event(
                REASON_ERROR,
                arena_printf(scratch, "%s left %d replies in a row unfinished, and the last %s; %s",
                             lease->settings->model, ASK_AGAIN_COUNT_MAX + 1, flaw->what,
                             flaw->way_out)));
    } else if (end->events.count > 1) {
        /* The calls of a cut reply do not run, and their results ask for them again. */
        for (size_t i = 1; i < end->events.count; i++)
            add(self, events, end->events.items[i]);
    } else if (flaw) {
        add(self, events,
            notice_event(arena_printf(scratch, "The reply %s; asking again.", flaw->what)));
        add(self, events, (event_t){EVENT_NOTE, .note = {.text = flaw->note}});
    } else {
        add(self, events, completion_event());
    }
}

event_list_t judge_loop(const conversation_t *self)
{
    arena_t *scratch = self->actor->scratch;
    const session_t *state = self->lease.state;
    cycle_t cycle = repeats_cycle(&state->repeats);
    bool ends = cycle.times >= LOOP_ENDED_TIMES;
    event_list_t events = {0};
    if (cycle.times < LOOP_TOLD_TIMES || (state->repeats.told && !ends) ||
        session_current(state)->compact)
        return events;

    const char *what =
        arena_printf(scratch, "the same %s %" PRId64 " times in a row with the same result",
                     cycle.length > 1 ? "cycle of calls" : "call", cycle.times);
    const char *note = arena_printf(scratch, "You have made %s%s", what,
                                    ends ? ", so the turn was ended."
                                         : ". Change approach, or stop and say what blocks you. To "
                                           "wait for a task, use task_output with wait.");
    add(self, &events, (event_t){EVENT_NOTE, .note = {note, .loop = true}});
    if (ends)
        add(self, &events,
            failure_event(
                REASON_LOOP,
                arena_printf(scratch,
                             "the model is in a loop: it made %s; see the call in `troupe log %s`, "
                             "and say how to go on, or choose another model",
                             what, state->id)));
    return events;
}
