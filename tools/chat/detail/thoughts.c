#include "tools/chat/detail/thoughts.h"

#include "proto/base/mem.h"
#include "proto/base/text.h"

#include <string.h>

#define ATTR_THOUGHT (ATTR_DIM | ATTR_ITALIC)
#define INDENT "  "

enum { PREVIEW_SIZE_MAX = 4 * KIB };

void thoughts_add(thoughts_t *self, const char *text, bool is_first)
{
    if (is_first)
        buf_free(&self->unshown);
    buf_puts(&self->unshown, text);
}

static void add_to_line(line_t *line, const char *text)
{
    if (*text && !line->hang) {
        line->hang = strlen(INDENT);
        line_add(line, ATTR_PLAIN, INDENT);
    }
    line_add(line, ATTR_THOUGHT, text);
}

static void end_line(thoughts_t *self, page_t *page)
{
    if (self->line.hang)
        page_put_wrapped(page, &self->line);
    else
        page_gap(page);
    line_free(&self->line);
}

bool thoughts_show(thoughts_t *self, page_t *page)
{
    if (!self->has_begun && text_is_blank(buf_text(&self->unshown)))
        return false;
    char *rest = text_replace(page->arena, buf_finish(&self->unshown, page->arena), "\r\n", "\n");
    if (!self->has_begun) {
        page_gap(page);
        page_say(page, ATTR_THOUGHT, 0, "Thinking:");
        rest += strspn(rest, "\n");
    }
    self->has_begun = true;
    while (rest) {
        add_to_line(&self->line, strsep(&rest, "\n"));
        if (rest)
            end_line(self, page);
    }
    page_put_full_rows(page, &self->line);
    return true;
}

void thoughts_preview(const thoughts_t *self, page_t *page)
{
    if (!self->line.hang)
        return;
    line_t line = line_copy(&self->line, PREVIEW_SIZE_MAX);
    page_put_wrapped(page, &line);
}

void thoughts_end(thoughts_t *self, page_t *page)
{
    if (self->has_begun)
        end_line(self, page);
    self->has_begun = false;
}

void thoughts_free(thoughts_t *self)
{
    buf_free(&self->unshown);
    line_free(&self->line);
    *self = (thoughts_t){0};
}
