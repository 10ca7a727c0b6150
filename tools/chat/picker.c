#include "tools/chat/picker.h"

#include "proto/base/search/words.h"
#include "proto/base/text.h"
#include "proto/session/session.h"
#include "tools/client/format.h"

#include <sys/param.h>

enum { ROW_COUNT_MAX = 9, ID_START_SIZE_MIN = 6, TEXT_SIZE_MIN = 24, TEXT_SIZE_MAX = 200 };

bool picker_is_busy(const picker_t *self)
{
    return listing_is_running(&self->listing) || search_is_running(&self->search) ||
           self->lookup.client;
}

static void stop_asking(picker_t *self)
{
    listing_stop(&self->listing);
    search_stop(&self->search);
    exchange_cancel(&self->lookup);
}

void picker_close(picker_t *self)
{
    stop_asking(self);
    arena_destroy(&self->arena);
    *self = (picker_t){self->client, self->screen, self->on_picked, .context = self->context};
}

static void end(picker_t *self, const session_t *session, const char *failure)
{
    picker_close(self);
    self->on_picked(self->context, session, failure);
}

/* The offer. */

static bool is_live(const picker_t *self)
{
    return self->screen->kind == TERMINAL_ANSI;
}

static void put_row(const picker_t *self, page_t *page, size_t index)
{
    const hit_t *hit = &self->rows.items[index];
    bool is_marked = is_live(self) && index == self->row;
    line_t line = {0};
    line_printf(&line, is_marked ? ATTR_CYAN | ATTR_BOLD : ATTR_PLAIN, "  %s %zu %-12s",
                is_marked ? MARK(page->format, "›", ">") : " ", index + 1,
                hit->name ? hit->name : hit->session);
    line_printf(&line, ATTR_DIM, " %8s  %s  ", format_age(page->arena, hit->time),
                basename(hit->cwd));
    size_t room = MAX(page->format->columns, line.columns + TEXT_SIZE_MIN) - line.columns;
    words_t *words = words_new(page->arena, &self->words);
    line_add(&line, ATTR_PLAIN,
             words ? words_excerpt(words, page->arena, hit->text, MIN(room, TEXT_SIZE_MAX))
                   : hit->text);
    page_put_cut(page, &line);
}

void picker_draw(const picker_t *self, page_t *page)
{
    if (!self->rows.count)
        return;
    page_gap(page);
    for (size_t i = 0; i < self->rows.count; i++)
        put_row(self, page, i);
    page_say(page, ATTR_DIM, 2, "%s",
             is_live(self) ? "Up, Down and Enter choose, or /resume NUMBER; Esc stays here"
                           : "/resume NUMBER goes on with one");
}

static void on_gathered(void *context, const err_t *err)
{
    picker_t *self = context;
    stop_asking(self);
    if (err)
        end(self, NULL, err->text);
    else if (!self->rows.count)
        end(self, NULL,
            self->words.count ? "No other session has all of those words"
                              : "This folder has no other session; /resume WORDS looks in all");
    else if (!is_live(self))
        picker_draw(self, &self->screen->past);
}

/* Offers the hit's session, unless it has been offered. False once there are enough. */
static bool offer(picker_t *self, const hit_t *hit)
{
    bool is_new = !text_equal(hit->session, self->current);
    LIST_EACH (row, &self->rows)
        is_new &= !text_equal(row->session, hit->session);
    if (is_new)
        *LIST_PUSH(self->arena, &self->rows) = *(hit_t *)record_copy(self->arena, &kind_hit, hit);
    if (self->rows.count == ROW_COUNT_MAX)
        on_gathered(self, NULL);
    return self->rows.count < ROW_COUNT_MAX;
}

static void on_hits(void *context, const hit_list_t *hits)
{
    LIST_EACH (hit, hits)
        if (!offer(context, hit))
            return;
}

static void on_sessions(void *context, const sessions_msg_t *page)
{
    LIST_EACH (session, &page->sessions) {
        hit_t row = {session->id, .time = session->updated,
                     .text = session->title ? session->title : "", .name = session->name,
                     .cwd = session_origin(session)};
        if (!session->parent && !offer(context, &row))
            return;
    }
}

static void search(picker_t *self)
{
    static const search_ops_t ops = {on_hits, on_gathered};
    search_start(&self->search, self->client, (search_msg_t){.words = self->words}, &ops, self);
}

/* Picking. */

static void look_up(picker_t *self, const char *session, exchange_fn *then)
{
    client_send(self->client, &self->lookup, &(query_t){.msg = {MSG_FIND, .find.session = session}},
                then, self);
}

/* A subagent takes no prompt, so its topmost parent is picked instead. */
static void on_found(void *context, const envelope_t *in, const err_t *err)
{
    if (err)
        end(context, NULL, err->text);
    else if (in->msg.found.session.parent)
        look_up(context, in->msg.found.session.parent, on_found);
    else
        end(context, &in->msg.found.session, NULL);
}

static bool is_named(const session_t *session, const char *word)
{
    return text_equal(session->name, word) ||
           (strlen(word) >= ID_START_SIZE_MIN && text_starts(session->id, word));
}

static void on_guessed(void *context, const envelope_t *in, const err_t *err)
{
    picker_t *self = context;
    if (err ? !in : is_named(&in->msg.found.session, self->words.items[0]))
        on_found(self, in, err);
    else
        search(self);
}

void picker_open(picker_t *self, const str_list_t *words, const char *folder, const char *current)
{
    static const listing_ops_t ops = {on_sessions, .on_listed = on_gathered};
    const char *word = words->count == 1 ? words->items[0] : "";
    if (word[0] >= '1' && (size_t)(word[0] - '1') < self->rows.count && !word[1]) {
        look_up(self, self->rows.items[word[0] - '1'].session, on_found);
        return;
    }
    picker_close(self);
    self->arena = arena_new();
    self->current = arena_strdup(self->arena, current);
    self->words = *(str_list_t *)record_copy(self->arena, &kind_str_list, words);
    list_sessions_msg_t here = {.cwd = arena_strdup(self->arena, folder)};
    if (!words->count)
        listing_start(&self->listing, self->client, here, &ops, self);
    else if (*word)
        look_up(self, word, on_guessed);
    else
        search(self);
}

bool picker_press(picker_t *self, key_kind_t key)
{
    size_t count = self->rows.count;
    if (!count || !is_live(self))
        return false;
    if (key == KEY_DOWN || key == KEY_TAB)
        self->row = (self->row + 1) % count;
    else if (key == KEY_UP)
        self->row = (self->row + count - 1) % count;
    else if (key == KEY_ENTER)
        look_up(self, self->rows.items[self->row].session, on_found);
    else if (key == KEY_ESCAPE || key == KEY_INTERRUPT)
        picker_close(self);
    else
        return false;
    return true;
}
