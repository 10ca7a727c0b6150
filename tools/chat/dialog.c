#include "tools/chat/dialog.h"

#include "proto/base/text.h"
#include "proto/session/session.h"
#include "proto/session/tools.h"
#include "tools/chat/term/excerpt.h"

#include <stdlib.h>
#include <string.h>

void dialog_on_closed(dialog_t *self, const item_t *item, page_t *past)
{
    const char *answer = item->event->request_closed.answer;
    if (self->shown == item->request) {
        if (!self->is_answered && answer)
            page_say(past, ATTR_DIM, 0, "Answered elsewhere: %s", answer);
        dialog_free(self);
    }
}

bool dialog_update(dialog_t *self, const timeline_t *timeline, const session_t *state,
                   int64_t now_ms)
{
    if (!state || (self->shown && session_request(state, self->shown->request)))
        return false;
    dialog_free(self);
    arena_t *arena = arena_new();
    call_list_t calls = session_requests(state, arena);
    self->shown = calls.count ? timeline_request(timeline, calls.items->request) : NULL;
    if (self->shown) {
        self->shown_ms = now_ms;
        self->is_diff = tool_named(calls.items->name)->act == ACT_EDIT;
        self->arena = arena_new();
        self->choices = request_choices(self->arena, state, self->shown);
    }
    arena_destroy(&arena);
    return self->shown;
}

bool dialog_is_open(const dialog_t *self)
{
    return self->shown && !self->is_answered;
}

static void put_request(const dialog_t *self, page_t *page)
{
    const request_opened_event_t *opened = self->shown;
    bool is_question = opened->kind == REQUEST_QUESTION;
    page_gap(page);
    page_say(page, ATTR_YELLOW | ATTR_BOLD, 0, "%s%s%s", opened->agent ? "A subagent asks. " : "",
             is_question ? "" : "Permission needed: ", opened->summary);
    str_list_t lines = request_lines(page->arena, opened);
    LIST_EACH (line, &lines)
        page_say(page, self->is_diff ? excerpt_attrs_of_diff(*line) : ATTR_PLAIN, 4, "%s",
                 **line ? *line : "\n");
}

static void put_choice(page_t *page, const char *key, const char *meaning)
{
    line_t line = {0};
    line_printf(&line, ATTR_YELLOW | ATTR_BOLD, "  %s  ", key);
    line.hang = line.columns;
    line_add(&line, ATTR_PLAIN, meaning);
    page_put_wrapped(page, &line);
}

static void put_choices(const dialog_t *self, page_t *page)
{
    const request_opened_event_t *opened = self->shown;
    if (opened->kind == REQUEST_QUESTION) {
        page_say(page, ATTR_DIM, 2, "Type %s answer, and Enter%s",
                 opened->options.count ? "a number or your own" : "your",
                 opened->preset ? "; Enter alone takes the default" : "");
        return;
    }
    if (self->is_editing) {
        page_say(page, ATTR_YELLOW, 2, "Enter always allows what is below; Esc goes back");
        return;
    }
    LIST_EACH (choice, &self->choices)
        put_choice(page, choice->key, choice->meaning);
    page_say(page, ATTR_DIM, 2, "or type what to do instead, and Enter");
}

void dialog_print(dialog_t *self, page_t *past)
{
    put_request(self, past);
    put_choices(self, past);
}

void dialog_draw(dialog_t *self, page_t *live, size_t room, page_t *past)
{
    size_t first = live->rows.count;
    if (!self->is_printed)
        put_request(self, live);
    put_choices(self, live);
    if (self->is_printed || live->rows.count - first <= room)
        return;
    live->rows.count = first;
    put_request(self, past);
    self->is_printed = true;
    put_choices(self, live);
}

bool dialog_takes_key(const dialog_t *self, const char *line)
{
    return dialog_is_open(self) && self->begun_ms && !self->is_editing &&
           request_choice(&self->choices, line);
}

bool dialog_press_enter(dialog_t *self, int64_t now_ms)
{
    return request_enter_counts(self->shown_ms, &self->enter_ms, now_ms) && dialog_is_open(self) &&
           self->begun_ms && self->shown->preset;
}

const char *dialog_edit(dialog_t *self, const char *line)
{
    if (!dialog_takes_key(self, line) || request_choice(&self->choices, line)->answer)
        return NULL;
    self->is_editing = true;
    return str_list_join(&self->shown->rules, "\n", self->arena);
}

bool dialog_read(const dialog_t *self, arena_t *arena, const char *line, answer_msg_t *answer)
{
    if (!dialog_is_open(self) || !self->begun_ms)
        return false;
    answer->request = self->shown->request;
    if (request_read_answer(self->shown, arena_strdup(arena, line), answer)) {
        answer->text = answer->text ? line : NULL; /* "no need" must keep its first word */
        return true;
    }
    answer->answer = ANSWER_DENY;
    answer->text = line;
    return self->begun_ms - self->shown_ms >= REQUEST_NOTICE_MS;
}

void dialog_free(dialog_t *self)
{
    arena_destroy(&self->arena);
    *self = (dialog_t){0};
}
