#include "tools/chat/frame.h"

#include "proto/base/clock.h"
#include "tools/chat/slash.h"
#include "tools/chat/status.h"

#include <sys/param.h>

enum { CHOICE_ROW_COUNT_MAX = 6, ROWS_BELOW_REQUEST = 5, HINTED_OFFER_COUNT_MAX = 8 };

static void put_choices(page_t *page, const str_list_t *choices)
{
    size_t first = page->rows.count;
    page_say(page, ATTR_DIM, 2, "%s", str_list_join(choices, "  ", page->arena));
    if (page->rows.count - first <= CHOICE_ROW_COUNT_MAX)
        return;
    page->rows.count = first + CHOICE_ROW_COUNT_MAX - 1;
    page_say(page, ATTR_DIM, 2, "%s %zu in all", MARK_MORE(page->format), choices->count);
}

static const char *remark_of(const hints_t *hints)
{
    return hints->is_slow ? "Waiting for the host; Ctrl-C gives up" : hints->remark;
}

static void put_hint(page_t *page, editor_t *editor, const hints_t *hints)
{
    bool is_found = false;
    const char *query = editor_query(editor, &is_found);
    size_t first = page->rows.count;
    if (query)
        page_say(page, is_found ? ATTR_YELLOW : ATTR_RED, 2, "%s: %s",
                 is_found ? "search" : "no match", query);
    else if (remark_of(hints))
        page_say(page, ATTR_YELLOW, 2, "%s", remark_of(hints));
    else if (hints->command)
        slash_list(page, hints->command, &hints->offers, HINTED_OFFER_COUNT_MAX);
    if (page->rows.count == first && hints->choices.count)
        put_choices(page, &hints->choices);
    if (page->rows.count == first && hints->files.count)
        page_say(page, ATTR_DIM, 2, "attaches %s", str_list_join(&hints->files, ", ", page->arena));
}

static cursor_t compose(chat_t *chat, editor_t *editor, switcher_t *switcher, const hints_t *hints,
                        page_t *live, bool *moves)
{
    int64_t now_ms = clock_wall_ms();
    transcript_draw(&chat->transcript, live, now_ms);
    *moves = status_draw_activity(chat, live, now_ms);
    bool is_asking = dialog_is_open(&chat->dialog);
    size_t rows = live->format->rows;
    if (is_asking)
        dialog_draw(&chat->dialog, live, rows - MIN(rows, live->rows.count + ROWS_BELOW_REQUEST),
                    &chat->screen.past);
    switcher_draw(switcher, chat, live, editor_is_empty(editor));
    picker_draw(&chat->picker, live);
    page_gap(live);
    bool answers = is_asking && (chat->dialog.begun_ms || editor_is_empty(editor));
    size_t first = live->rows.count;
    cursor_t cursor = editor_draw(editor, live, ATTR_BOLD | (answers ? ATTR_YELLOW : ATTR_CYAN),
                                  answers ? "? " : "> ");
    if (is_asking && !answers)
        page_say(live, ATTR_YELLOW, 2, "To answer, first send this or clear it (Ctrl-U)");
    if (hints->newline_count >= live->rows.count - first)
        page_say(live, ATTR_DIM, 2, "%zu lines in all", hints->newline_count + 1);
    put_hint(live, editor, hints);
    status_draw(chat, live);
    /* What is under way matters more than a long hint does. */
    live->rows.count = MIN(live->rows.count, MAX(rows, cursor.row + 2));
    return cursor;
}

/* A dumb terminal has one live row: the user's text, or else the end of what is under way. */
static cursor_t compose_dumb(chat_t *chat, editor_t *editor, switcher_t *switcher, hints_t *hints,
                             page_t *live)
{
    page_t *past = &chat->screen.past;
    bool is_working = chat_is_busy(chat) || (chat_current(chat) && !dialog_is_open(&chat->dialog));
    switcher_draw(switcher, chat, past, editor_is_empty(editor));
    if (past->rows.count && !chat_is_busy(chat) && !chat_current(chat)) {
        page_gap(past);
        status_draw(chat, past);
    }
    if (!hints->is_told && (hints->choices.count || remark_of(hints))) {
        put_hint(past, editor, hints);
        hints->is_told = true;
    }
    if (!is_working || !editor_is_empty(editor))
        return editor_draw(editor, live, ATTR_PLAIN, dialog_is_open(&chat->dialog) ? "? " : "> ");
    markdown_preview(&chat->transcript.reply, live);
    calls_draw(&chat->timeline, &chat->subagents, live, clock_wall_ms());
    if (!live->rows.count)
        return (cursor_t){0};
    return (cursor_t){live->rows.count - 1, live->rows.items[live->rows.count - 1].columns};
}

int frame_draw(chat_t *chat, editor_t *editor, switcher_t *switcher, hints_t *hints, bool *moves)
{
    page_t live = screen_begin(&chat->screen);
    cursor_t cursor = chat->screen.kind == TERMINAL_ANSI
                          ? compose(chat, editor, switcher, hints, &live, moves)
                          : compose_dumb(chat, editor, switcher, hints, &live);
    return screen_draw(&chat->screen, live, cursor, &chat->cli->err);
}
