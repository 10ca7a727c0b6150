#include "tools/chat/status.h"

#include "proto/base/text.h"
#include "proto/session/session.h"
#include "tools/client/format.h"
#include "tools/client/job/tracker.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#define INDENT "  "

enum { MODEL_COLUMNS_MIN = 8 };

static const char *context_used(const chat_t *chat, arena_t *arena, bool is_brief)
{
    int64_t used = chat->state ? chat->state->context : 0;
    const char *tokens = used > 0 ? format_tokens(arena, used) : "0";
    if (!chat->context_size)
        return arena_printf(arena, "%s tokens", tokens);
    int64_t percent = (int64_t)(100 * (double)used / (double)chat->context_size);
    return is_brief ? arena_printf(arena, "%" PRId64 "%%", percent)
                    : arena_printf(arena, "context %s/%s (%" PRId64 "%%)", tokens,
                                   format_tokens(arena, chat->context_size), percent);
}

static const char *figures(const chat_t *chat, const page_t *page, bool is_brief)
{
    arena_t *arena = page->arena;
    const session_t *state = chat->state;
    str_list_t parts = {0};
    *LIST_PUSH(arena, &parts) = "";
    *LIST_PUSH(arena, &parts) = enum_name(&kind_session_mode, chat_mode(chat));
    const char *sandbox = chat_is_sandboxed(chat) ? "sandbox" : "no sandbox";
    if (is_brief) /* where the end of the line may be cut off */
        *LIST_PUSH(arena, &parts) = sandbox;
    if (!chat_agent(chat))
        *LIST_PUSH(arena, &parts) = context_used(chat, arena, is_brief);
    const char *cost =
        format_cost(arena, state && state->replies ? state->cost : (dollars_t){true, 0});
    *LIST_PUSH(arena, &parts) = cost ? cost : is_brief ? "$?" : "cost unknown";
    if (!is_brief)
        *LIST_PUSH(arena, &parts) = sandbox;
    if (state && session_task_count(state))
        *LIST_PUSH(arena, &parts) = format_count(arena, session_task_count(state), "task");
    if (state && state->subagents.count)
        *LIST_PUSH(arena, &parts) = format_count(arena, state->subagents.count, "subagent");
    if (state && state->paused)
        *LIST_PUSH(arena, &parts) = "paused";
    return str_list_join(&parts, MARK_BETWEEN(page->format), arena);
}

/* Where it is narrow the figures get shorter, and then the model's name. */
void status_draw(const chat_t *chat, page_t *page)
{
    size_t columns = page->format->columns;
    const char *model = chat_agent(chat) ? chat_agent(chat) : chat->model;
    model = model ? model : "no model";
    const char *rest = figures(chat, page, false);
    if (strlen(INDENT) + text_width(model) + text_width(rest) > columns)
        rest = figures(chat, page, true);
    if (strlen(INDENT) + text_width(model) + text_width(rest) > columns)
        model = basename(model);
    line_t line = {0};
    line_printf(&line, ATTR_DIM, INDENT "%s", model);
    line_cut(&line, page->format, MAX(columns - MIN(text_width(rest), columns), MODEL_COLUMNS_MIN));
    line_add(&line, ATTR_DIM, rest);
    page_put_cut(page, &line);
}

static const char *activity(const chat_t *chat, arena_t *arena, int64_t turn)
{
    if (chat->state->run.closing)
        return "Saving a restore point";
    if (turn == chat->stopped || session_is_ending(chat->state))
        return "Stopping";
    if (chat->state->script.id)
        return chat->state->script.kind == SCRIPT_SETUP ? "Setting up" : "Checking";
    if (turn == chat->state->checking.turn)
        return "Waiting for background work before the check";
    maybe_t retry_at = session_retry_at(chat->state);
    if (retry_at.known)
        return arena_printf(arena, "Waiting to try again at %s,",
                            format_time(arena, retry_at.value, "%T"));
    if (chat_current(chat)->compact)
        return "Compacting";
    return chat->transcript.is_thinking ? "Thinking" : "Working";
}

bool status_draw_activity(const chat_t *chat, page_t *page, int64_t now_ms)
{
    static const char *const spinner[][2] = {{"⠋", "|"}, {"⠙", "/"}, {"⠸", "-"}, {"⠴", "\\"},
                                             {"⠦", "|"}, {"⠇", "/"}, {"⠏", "-"}, {"⠉", "\\"}};
    int64_t turn = chat->state ? job_turn_at_work(chat->state) : 0;
    if (!turn || dialog_is_open(&chat->dialog))
        return false;
    page_gap(page);
    if (!client_has_host(chat->cli->client)) {
        page_say(page, ATTR_YELLOW, 0, "The host is down; `troupe up` lets the turn go on");
        return false;
    }
    if (chat->state->paused && !session_has_executor(chat->state)) {
        page_say(page, ATTR_YELLOW, 0, "Paused; `troupe unpause %s` lets it go on",
                 chat->state->id);
        return false;
    }
    const char *const *frame = spinner[(size_t)(now_ms / STATUS_SPIN_MS) % ARRAY_COUNT(spinner)];
    bool has_begun = chat->timeline.turn || chat->state->checking.turn;
    int64_t since_ms = has_begun ? chat->timeline.turn_ms : now_ms;
    line_t line = {0};
    line_printf(&line, ATTR_CYAN, "%s %s", MARK(page->format, frame[0], frame[1]),
                activity(chat, page->arena, turn));
    line_printf(&line, ATTR_DIM, " %s%sEsc stops", format_duration(page->arena, now_ms - since_ms),
                MARK_BETWEEN(page->format));
    if (chat->transcript.is_thinking && !chat->transcript.shows_thoughts)
        line_printf(&line, ATTR_DIM, "%s/thoughts shows them", MARK_BETWEEN(page->format));
    else if (chat->transcript.outputs.count)
        line_printf(&line, ATTR_DIM, "%sCtrl-O shows all output", MARK_BETWEEN(page->format));
    page_put_cut(page, &line);
    return true;
}

static str_list_t work_left(const chat_t *chat, arena_t *arena)
{
    const session_t *state = chat->state;
    const turn_t *current = session_current(state);
    str_list_t work = {0};
    if (state->checking.turn && state->checking.turn != chat->stopped)
        *LIST_PUSH(arena, &work) =
            arena_printf(arena, "the check of turn %" PRId64, state->checking.turn);
    if (current && current->turn != chat->stopped)
        *LIST_PUSH(arena, &work) =
            arena_printf(arena, "turn %" PRId64 "%s", current->turn,
                         session_is_waiting(state) ? " (waiting for your answer)" : "");
    if (state->turns.count > 1)
        *LIST_PUSH(arena, &work) = format_count(arena, state->turns.count - 1, "queued prompt");
    LIST_EACH (background, &state->background)
        *LIST_PUSH(arena, &work) = background->task
                                       ? transcript_task(&chat->transcript, arena, background->task)
                                       : "what a command left behind";
    if (state->subagents.count)
        *LIST_PUSH(arena, &work) = format_count(arena, state->subagents.count, "subagent");
    return work;
}

const char *status_farewell(const chat_t *chat, arena_t *arena)
{
    if (!chat->state)
        return "";
    const char *id = chat->state->id;
    str_list_t work = work_left(chat, arena);
    const char *back = arena_printf(arena, "To come back: troupe attach %s", id);
    if (!work.count)
        return back;
    return arena_printf(arena, "Still running: %s\n%s\nTo stop it:   troupe stop %s%s",
                        str_list_join(&work, ", ", arena), back, id,
                        chat->state->background.count ? " --tasks" : "");
}
