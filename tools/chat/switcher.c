#include "tools/chat/switcher.h"

#include "proto/base/clock.h"
#include "proto/session/session.h"

#define CARRY_OUT_PROMPT "Carry out the plan."

enum { REST_MS = 1000 };

static const struct {
    session_mode_t mode;
    const char *text;
} offer[] = {
    {MODE_PLAN, "Go on planning"},
    {MODE_EDIT, "Carry it out in edit"},
    {MODE_AUTO, "Carry it out in auto"},
};

/* The end of a task or a subagent starts a turn. */
static bool is_at_work(const chat_t *chat)
{
    const session_t *state = chat->state;
    return state && (session_is_busy(state) || state->background.count || state->subagents.count);
}

static bool awaits_enter(const switcher_t *self, const chat_t *chat)
{
    return self->picked == MODE_AUTO && is_at_work(chat);
}

/* A hosted agent has only `ask` and `auto`. */
static session_mode_t mode_after(const chat_t *chat, session_mode_t mode)
{
    if (chat_agent(chat))
        return mode == MODE_ASK ? MODE_AUTO : MODE_ASK;
    return mode >= MODE_AUTO ? MODE_PLAN : mode + 1;
}

static void apply(switcher_t *self, chat_t *chat)
{
    chat_update(chat, &(setup_t){.mode = self->picked});
    self->picked = session_mode_none;
}

static void pick_next(switcher_t *self, chat_t *chat, bool skips_auto)
{
    session_mode_t next = mode_after(chat, self->picked ? self->picked : chat_mode(chat));
    if (skips_auto)
        next = mode_after(chat, next);
    self->skips_auto = !chat_may_choose(chat, &(setup_t){.mode = next});
    if (self->skips_auto)
        return;
    self->picked = next == chat_mode(chat) ? session_mode_none : next;
    self->picked_ms = clock_steady_ms();
    self->is_pick_told = false;
    switcher_serve(self, chat);
}

void switcher_serve(switcher_t *self, chat_t *chat)
{
    if (!self->picked || chat_is_busy(chat) || chat->is_over || awaits_enter(self, chat))
        return;
    if (self->picked == MODE_PLAN || !is_at_work(chat) ||
        clock_steady_ms() - self->picked_ms >= REST_MS)
        apply(self, chat);
}

static bool has_offer(const switcher_t *self, const chat_t *chat)
{
    const session_t *state = chat->state;
    return state && chat->planned && chat->planned == state->turn_count &&
           !session_is_busy(state) && state->mode == MODE_PLAN && !self->picked &&
           !chat_is_busy(chat) && !dialog_is_open(&chat->dialog);
}

static bool press_in_offer(switcher_t *self, chat_t *chat, key_kind_t key)
{
    if (key == KEY_DOWN || key == KEY_TAB)
        self->row = (self->row + 1) % ARRAY_COUNT(offer);
    else if (key == KEY_UP && self->row) /* from the first row, Up recalls a prompt as ever */
        self->row--;
    else if (key == KEY_ENTER && self->row)
        chat_send(chat, CARRY_OUT_PROMPT, (prompt_msg_t){.setup.mode = offer[self->row].mode});
    else if (key == KEY_ENTER || key == KEY_ESCAPE)
        chat->planned = 0;
    else
        return false;
    if (key == KEY_ENTER || key == KEY_ESCAPE)
        self->row = 0;
    return true;
}

bool switcher_press(switcher_t *self, chat_t *chat, key_kind_t key, bool is_empty)
{
    bool skips_auto = self->skips_auto;
    self->skips_auto = false;
    if (is_empty && chat->screen.kind == TERMINAL_ANSI && has_offer(self, chat) &&
        press_in_offer(self, chat, key))
        return true;
    self->row = 0;
    if (key == KEY_SHIFT_TAB) {
        pick_next(self, chat, skips_auto);
        return true;
    }
    if (key == KEY_ENTER && is_empty && self->picked) {
        apply(self, chat);
        return true;
    }
    if (key == KEY_ESCAPE || key == KEY_INTERRUPT)
        self->picked = session_mode_none;
    return false;
}

static void put_picked(const switcher_t *self, const chat_t *chat, page_t *page)
{
    const char *name = enum_name(&kind_session_mode, self->picked);
    if (awaits_enter(self, chat))
        page_say(page, ATTR_YELLOW, 0,
                 "Change to %s? Enter on an empty line confirms; Shift-Tab goes on", name);
    else
        page_say(page, ATTR_YELLOW, 0, "Changing to %s; Shift-Tab goes on", name);
}

static void put_offer(const switcher_t *self, page_t *page)
{
    page_say(page, ATTR_CYAN | ATTR_BOLD, 0, "Carry out the plan?");
    for (size_t i = 0; i < ARRAY_COUNT(offer); i++) {
        line_t line = {0};
        line_printf(&line, i == self->row ? ATTR_CYAN | ATTR_BOLD : ATTR_PLAIN, "  %s %s",
                    i == self->row ? MARK(page->format, "›", ">") : " ", offer[i].text);
        page_put_cut(page, &line);
    }
    page_say(page, ATTR_DIM, 2, "Down and Enter choose, or type to go on planning");
}

void switcher_draw(switcher_t *self, const chat_t *chat, page_t *page, bool is_empty)
{
    bool is_dumb = chat->screen.kind != TERMINAL_ANSI;
    if (self->picked && !(is_dumb && self->is_pick_told)) {
        page_gap(page);
        put_picked(self, chat, page);
        self->is_pick_told = true;
    } else if (has_offer(self, chat) && !is_dumb && is_empty) {
        page_gap(page);
        put_offer(self, page);
    } else if (has_offer(self, chat) && is_dumb && self->offer_told != chat->planned) {
        page_gap(page);
        page_say(page, ATTR_PLAIN, 0,
                 "To carry out the plan: /mode edit or /mode auto, and say so");
        self->offer_told = chat->planned;
    }
}
