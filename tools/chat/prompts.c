#include "tools/chat/prompts.h"

#include "proto/base/text.h"
#include "tools/chat/term/excerpt.h"

#include <stdlib.h>
#include <string.h>

enum { SHOWN_LINE_COUNT_MAX = 20, SHOWN_SIZE_MAX = 2 * KIB, LIVE_COUNT_MAX = 3 };

typedef struct waiter {
    int64_t turn;
    bool is_steer;
    prompt_kind_t kind;
    bool is_users;
    buf_t text; /* as much as is shown */
    size_t unshown_count;
    buf_t attached;
    SLIST_ENTRY(waiter) link;
} waiter_t;

static void keep_start(waiter_t *self, const char *text)
{
    size_t size = 0;
    for (int lines = 0; text[size] && size < SHOWN_SIZE_MAX; size++)
        if (text[size] == '\n' && ++lines == SHOWN_LINE_COUNT_MAX)
            break;
    size = text_floor(text, size);
    buf_add(&self->text, text, size);
    buf_puts(&self->text, text[size] && text[size] != '\n' ? "..." : "");
    for (const char *at = text + size; (at = strchr(at, '\n')) && *++at;)
        self->unshown_count++;
}

void prompts_add(prompts_t *self, const event_t *event)
{
    const prompt_event_t *prompt = &event->prompt;
    waiter_t *waiter = mem_alloc(sizeof *waiter);
    waiter->turn = event->turn;
    waiter->is_steer = prompt->steer;
    waiter->kind = prompt->shell ? PROMPT_SHELL : prompt->compact ? PROMPT_COMPACT : PROMPT_TALK;
    waiter->is_users = text_equal(prompt->origin, ORIGIN_USER);
    if (!waiter->is_users)
        buf_printf(&waiter->text, "[from %s] ", prompt->origin);
    buf_puts(&waiter->text, prompt->shell ? "!" : "");
    keep_start(waiter, prompt->text);
    LIST_EACH (attachment, &prompt->attachments)
        buf_printf(&waiter->attached, "%s %s", waiter->attached.size ? "," : "attached",
                   attachment->name ? attachment->name : "a file");
    waiter_t **end = &SLIST_FIRST(self);
    while (*end)
        end = &SLIST_NEXT(*end, link);
    *end = waiter;
}

static void put_text(page_t *page, attrs_t attrs, const char *text)
{
    page_gap(page);
    char *rest = text_escaped(page->arena, text);
    for (const char *mark = "> "; rest && (*rest || *mark == '>'); mark = "  ") {
        line_t line = {.hang = strlen(mark)};
        line_add(&line, attrs | ATTR_CYAN, mark);
        line_add(&line, attrs, strsep(&rest, "\n"));
        page_put_wrapped(page, &line);
    }
}

void prompts_echo(page_t *past, const char *text)
{
    put_text(past, ATTR_BOLD, text);
}

static void destroy(waiter_t *self)
{
    buf_free(&self->text);
    buf_free(&self->attached);
    free(self);
}

static waiter_t *first_of(const prompts_t *self, int64_t turn)
{
    waiter_t *waiter;
    SLIST_FOREACH(waiter, self, link)
    if (waiter->turn == turn)
        break;
    return waiter;
}

static void show(prompts_t *self, waiter_t *waiter, page_t *past)
{
    put_text(past, waiter->is_users ? ATTR_BOLD : ATTR_DIM, buf_text(&waiter->text));
    excerpt_count_rest(past, waiter->unshown_count);
    page_say(past, ATTR_DIM, 2, "%s", buf_text(&waiter->attached));
    SLIST_REMOVE(self, waiter, waiter, link);
    destroy(waiter);
}

prompt_kind_t prompts_begin_turn(prompts_t *self, int64_t turn, page_t *past)
{
    waiter_t *waiter = first_of(self, turn);
    prompt_kind_t kind = waiter ? waiter->kind : PROMPT_TALK;
    if (waiter)
        show(self, waiter, past);
    return kind;
}

bool prompts_release(prompts_t *self, int64_t turn, page_t *past)
{
    bool has_any = first_of(self, turn);
    for (waiter_t *waiter; (waiter = first_of(self, turn));)
        show(self, waiter, past);
    return has_any;
}

void prompts_draw(const prompts_t *self, page_t *live)
{
    size_t count = 0;
    const waiter_t *waiter;
    SLIST_FOREACH(waiter, self, link)
    {
        if (++count > LIVE_COUNT_MAX)
            continue;
        line_t line = {0};
        line_printf(&line, ATTR_DIM, "  %s: %s", waiter->is_steer ? "steering" : "queued",
                    buf_text(&waiter->text));
        page_put_cut(live, &line);
    }
    if (count > LIVE_COUNT_MAX)
        page_say(live, ATTR_DIM, 2, "and %zu more", count - LIVE_COUNT_MAX);
}

void prompts_free(prompts_t *self)
{
    for (waiter_t *waiter; (waiter = SLIST_FIRST(self)); destroy(waiter))
        SLIST_REMOVE_HEAD(self, link);
}
