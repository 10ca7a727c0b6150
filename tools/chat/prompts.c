#include "tools/chat/prompts.h"

#include "proto/base/text.h"
#include "tools/chat/term/excerpt.h"

#include <string.h>

enum { SHOWN_LINE_COUNT_MAX = 20, SHOWN_SIZE_MAX = 2 * KIB, LIVE_COUNT_MAX = 3 };

/* The start of a prompt as it is shown. `rest` gets the text that is left out. */
static const char *start_of(arena_t *arena, const prompt_event_t *prompt, const char **rest)
{
    const char *text = prompt->text;
    size_t size = 0;
    for (int lines = 0; text[size] && size < SHOWN_SIZE_MAX; size++)
        if (text[size] == '\n' && ++lines == SHOWN_LINE_COUNT_MAX)
            break;
    size = text_floor(text, size);
    *rest = text + size;
    bool is_users = text_equal(prompt->origin, ORIGIN_USER);
    return arena_printf(
        arena, "%s%s%.*s%s", is_users ? "" : arena_printf(arena, "[from %s] ", prompt->origin),
        prompt->shell ? "!" : "", (int)size, text, **rest && **rest != '\n' ? "..." : "");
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

void prompts_put(page_t *past, const prompt_event_t *prompt)
{
    const char *rest;
    put_text(past, text_equal(prompt->origin, ORIGIN_USER) ? ATTR_BOLD : ATTR_DIM,
             start_of(past->arena, prompt, &rest));
    size_t unshown_count = 0;
    while ((rest = strchr(rest, '\n')) && *++rest)
        unshown_count++;
    excerpt_count_rest(past, unshown_count);
    str_list_t names = {0};
    LIST_EACH (attachment, &prompt->attachments)
        *LIST_PUSH(past->arena, &names) = attachment->name ? attachment->name : "a file";
    if (names.count)
        page_say(past, ATTR_DIM, 2, "attached %s", str_list_join(&names, ", ", past->arena));
}

void prompts_draw(const timeline_t *timeline, page_t *live)
{
    size_t count = 0;
    const queued_prompt_t *queued;
    TAILQ_FOREACH (queued, &timeline->queue, link) {
        if (!count)
            page_gap(live);
        if (++count > LIVE_COUNT_MAX)
            continue;
        const prompt_event_t *prompt = &queued->event->prompt;
        line_t line = {0};
        line_printf(&line, ATTR_DIM, "  %s: %s", prompt->steer ? "steering" : "queued",
                    start_of(live->arena, prompt, &(const char *){0}));
        page_put_cut(live, &line);
    }
    if (count > LIVE_COUNT_MAX)
        page_say(live, ATTR_DIM, 2, "and %zu more", count - LIVE_COUNT_MAX);
}
