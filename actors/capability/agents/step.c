/* Builds one step: validates and folds its events, redacts streamed text, and queues messages. */
#include "actors/capability/agents/step.h"

#include "proto/base/text.h"
#include "store/config/redact.h"

#include <string.h>

enum { KEY_SHOWN_SIZE_MAX = 3 };

step_t step_begin(arena_t *arena, const work_t *work, const secrets_t *secrets)
{
    const work_t *copy = record_copy(arena, &kind_work, work);
    step_t self = {.arena = arena,
                   .work = work,
                   .secrets = secrets,
                   .program = secrets ? &secrets->agent : NULL,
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
    if (self->ended || session_validate(&self->session, event))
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
    if (session_hosted_turn_is_running(&self->session))
        step_emit(self, (event_t){EVENT_NOTICE, .notice = {text}});
}

static void say(step_t *self, event_type_t type, const char *text)
{
    const run_t *run = &self->session.run;
    event_t piece = {type, .text = {session_message(&self->session, self->arena),
                                    type == EVENT_TEXT ? run->text_size : run->thought_size, text}};
    bool continues = self->piece.size && last_event(self)->type == type;
    if (*text && (continues ? fold(self, &piece) : step_emit(self, piece)))
        buf_puts(&self->piece, text);
}

/* How much of a possible key's start is logged at once. If none were, each word that ends in a
 * key's first letter would wait for the next chunk. */
static size_t shown_size(const char *start)
{
    size_t size = strlen(start);
    return size > KEY_SHOWN_SIZE_MAX ? text_floor(start, KEY_SHOWN_SIZE_MAX) : size;
}

/* Takes the start of a key with which the reply ends so far. */
static const char *take_key_start(step_t *self)
{
    key_start_t start = self->mark.key_start;
    self->mark.key_start = (key_start_t){0};
    if (!start.size || !self->secrets || (size_t)start.key >= self->secrets->keys.count)
        return "";
    const char *key = self->secrets->keys.items[start.key];
    return arena_copy(self->arena, key, strnlen(key, (size_t)start.size));
}

void step_say_rest(step_t *self)
{
    event_type_t type = self->mark.key_start.thought ? EVENT_THOUGHT : EVENT_TEXT;
    const char *start = take_key_start(self);
    say(self, type, start + shown_size(start));
}

/* An agent streams its reply a token at a time, so a key may be split across chunks. */
void step_say(step_t *self, event_type_t type, const char *text)
{
    if (self->mark.key_start.thought != (type == EVENT_THOUGHT))
        step_say_rest(self);
    const char *start = take_key_start(self);
    text = redact_keys(self->arena, self->secrets, ARENA_CONCAT(self->arena, start, text));
    size_t said = shown_size(start);
    if (strncmp(text, start, said) != 0)
        said = 0;

    const char *end = text + redact_safe_size(self->secrets, (bytes_t){text, strlen(text)});
    for (size_t i = 0; *end && i < self->secrets->keys.count; i++)
        if (text_starts(self->secrets->keys.items[i], end))
            self->mark.key_start =
                (key_start_t){(int64_t)i, (int64_t)strlen(end), type == EVENT_THOUGHT};
    end += self->mark.key_start.size ? shown_size(end) : strlen(end);
    say(self, type, arena_copy(self->arena, text + said, (size_t)(end - text) - said));
}

void step_end_message(step_t *self)
{
    step_say_rest(self);
    if (self->session.run.text_size || self->session.run.thought_size)
        step_emit(self, (event_t){EVENT_MESSAGE_ENDED, .message_ended.message = session_message(
                                                           &self->session, self->arena)});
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
           session_hosted_turn_is_running(&self->session);
}

const char *step_sanitize(step_t *self, bytes_t bytes)
{
    return redact_content(self->arena, self->program,
                          redact_bytes(self->arena, self->secrets, bytes));
}

const char *step_text(step_t *self, json_object *object, const char *key)
{
    bytes_t bytes = json_bytes(object, key);
    return bytes.data ? step_sanitize(self, bytes) : NULL;
}

const prompt_event_t *work_prompt(const work_t *work)
{
    LIST_EACH (event, &work->called)
        if (event->type == EVENT_PROMPT)
            return &event->prompt;
    return NULL;
}

bool step_has_changes(step_t *self)
{
    close_piece(self);
    const bookmark_t *stored = &self->work->bookmark;
    /* Having sent the stored messages is not by itself a change worth storing. */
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
