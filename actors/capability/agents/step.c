#include "actors/capability/agents/step.h"

#include "proto/base/text.h"
#include "store/redact.h"

#include <string.h>

step_t step_begin(arena_t *arena, const work_t *work, const server_t *program)
{
    const work_t *copy = record_copy(arena, &kind_work, work);
    step_t self = {.arena = arena,
                   .work = work,
                   .program = program,
                   .session = copy->session,
                   .mark = copy->bookmark};
    LIST_EACH (letter, &self.mark.letters)
        if (letter->kind == LETTER_PROMPT)
            self.mark.prompted = self.mark.turn;
    self.mark.letters = (hosted_letter_list_t){0};
    return self;
}

static event_t *last_event(const step_t *self)
{
    return self->events.count ? &self->events.items[self->events.count - 1] : NULL;
}

static void close_piece(step_t *self)
{
    if (self->piece.size)
        last_event(self)->text.text = buf_finish(&self->piece, self->arena);
}

static bool fold(step_t *self, event_t *event)
{
    const turn_t *turn = session_current(&self->session);
    bool is_of_turn = event->type != EVENT_HOSTING_STARTED && event->type != EVENT_HOSTING_ENDED;
    event->turn = turn && is_of_turn ? turn->turn : 0;
    event->seq = self->session.revision + 1;
    if (self->ended || session_objection(&self->session, event))
        return false;
    session_apply(&self->session, event, self->arena);
    return true;
}

bool step_emit(step_t *self, event_t event)
{
    if (!fold(self, &event))
        return false;
    close_piece(self);
    *LIST_PUSH(self->arena, &self->events) = event;
    return true;
}

void step_notice(step_t *self, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = arena_vprintf(self->arena, format, args);
    va_end(args);
    if (session_is_relayed(&self->session))
        step_emit(self, (event_t){EVENT_NOTICE, .notice = {text}});
}

void step_say(step_t *self, event_type_t type, const char *text)
{
    const run_t *run = &self->session.run;
    event_t piece = {type, .text = {session_message(&self->session, self->arena),
                                    type == EVENT_TEXT ? run->text_size : run->thought_size, text}};
    bool continues = self->piece.size && last_event(self)->type == type;
    if (*text && (continues ? fold(self, &piece) : step_emit(self, piece)))
        buf_puts(&self->piece, text);
}

void step_end_message(step_t *self)
{
    if (self->session.run.text_size || self->session.run.thought_size)
        step_emit(self, (event_t){EVENT_MESSAGE_ENDED, .message_ended.message = session_message(
                                                           &self->session, self->arena)});
}

void step_end_turn(step_t *self, turn_status_t status, reason_t reason, const char *message)
{
    if (!session_is_relayed(&self->session))
        return;
    calls_abandon(self);
    step_emit(self,
              (event_t){EVENT_TURN_ENDED,
                        .turn_ended = {.status = status, .reason = reason, .message = message}});
    self->ended = true;
}

int64_t step_post(step_t *self, letter_kind_t kind)
{
    *LIST_PUSH(self->arena, &self->mark.letters) =
        (hosted_letter_t){++self->mark.process.posted, kind, NULL};
    return self->mark.process.posted;
}

int64_t step_post_text(step_t *self, buf_t *line)
{
    int64_t number = step_post(self, LETTER_TEXT);
    self->mark.letters.items[self->mark.letters.count - 1].text = buf_finish(line, self->arena);
    return number;
}

bool step_is_in_turn(const step_t *self)
{
    hosted_phase_t phase = self->mark.process.phase;
    return (phase == PHASE_WORKING || phase == PHASE_CANCELLING) &&
           session_is_relayed(&self->session);
}

const char *step_presentable(step_t *self, bytes_t bytes)
{
    return redact_content(self->arena, self->program,
                          text_repaired(self->arena, bytes.data, bytes.size));
}

const char *step_text(step_t *self, json_object *object, const char *key)
{
    bytes_t bytes = json_bytes(object, key);
    return bytes.data ? step_presentable(self, bytes) : NULL;
}

const prompt_event_t *work_prompt(const work_t *work)
{
    LIST_EACH (event, &work->called)
        if (event->type == EVENT_PROMPT)
            return &event->prompt;
    return NULL;
}

bool step_has_news(step_t *self)
{
    close_piece(self);
    const bookmark_t *stored = &self->work->bookmark;
    /* That the stored letters have gone out is no news by itself. */
    bookmark_t rest = self->mark;
    rest.letters = stored->letters;
    rest.prompted = stored->prompted;
    return self->events.count || self->mark.letters.count ||
           !record_equal(&kind_bookmark, &rest, stored);
}

bool step_is_urgent(const step_t *self)
{
    LIST_EACH (event, &self->events)
        if (!event_is_piece(event))
            return true;
    return self->mark.letters.count ||
           self->mark.process.phase != self->work->bookmark.process.phase;
}
