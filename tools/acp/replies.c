/* Answers each `session/prompt` with how its turn ended. While a prompt is queued, tells the editor
 * what it waits for. */
#include "proto/session/session.h"
#include "tools/acp/open_session.h"

void open_session_await(open_session_t *self, const char *id, int64_t turn)
{
    prompt_t *prompt = mem_alloc(sizeof *prompt);
    *prompt = (prompt_t){.id = mem_strdup(id), .turn = turn};
    TAILQ_INSERT_TAIL(&self->prompts, prompt, link);
}

prompt_t *open_session_prompt(open_session_t *self, int64_t turn)
{
    prompt_t *prompt;
    TAILQ_FOREACH (prompt, &self->prompts, link)
        if (prompt->turn == turn)
            break;
    return prompt;
}

/* Says what the prompt of this turn waits for. NULL if that is nothing, or something that the
 * editor can see: an earlier prompt of its own, or a reply that is streaming. */
static const char *wait_of(open_session_t *self, const session_t *state, int64_t turn)
{
    arena_t *arena = self->editor->scratch;
    int64_t current = session_current(state)->turn;
    call_list_t requests = session_requests(state, arena);
    if (current != turn && requests.count && session_turn_is_waiting(state, current))
        return arena_printf(arena,
                            "*This prompt is queued behind a turn that waits for an answer:*\n\n%s",
                            editor_verbatim(arena, requests.items->summary));
    if (state->paused)
        return arena_printf(
            arena,
            "*This prompt waits because the session is paused. To go on, run* `troupe unpause %s`",
            state->id);
    if (session_turn_is_held_up(state))
        return "*This prompt is queued until the session's check or set-up has ended*";
    if (current != turn && !open_session_prompt(self, current) && !self->updates->in_reply)
        return "*This prompt is queued behind a turn that is still running. Cancelling stops "
               "both.*";
    return NULL;
}

void open_session_explain_waits(open_session_t *self, const session_t *state)
{
    prompt_t *prompt;
    TAILQ_FOREACH (prompt, &self->prompts, link) {
        if (prompt->is_placed || !session_turn(state, prompt->turn))
            continue;
        prompt->is_placed = true;
        const char *wait = wait_of(self, state, prompt->turn);
        prompt->has_waited = wait;
        if (wait)
            editor_remark(self->editor, self->id, wait);
    }
}

static const char *stop_reason(const prompt_t *prompt, const outcome_t *end)
{
    if (prompt->cancelled)
        return "cancelled";
    if (end->status == TURN_STOPPED)
        return end->reason == REASON_BUDGET ? "max_turn_requests" : "cancelled";
    if (end->reason == REASON_REFUSAL || prompt->finish == FINISH_REFUSAL)
        return "refusal";
    if (prompt->finish == FINISH_LENGTH)
        return "max_tokens";
    return end->status == TURN_FAILED ? NULL : "end_turn";
}

static void answer(open_session_t *self, prompt_t *prompt, const outcome_t *end)
{
    buf_t *out = self->editor->out;
    const char *reason = stop_reason(prompt, end);
    if (prompt->id && reason)
        jsonrpc_put_result(out, prompt->id, "{'stopReason':%s}", reason);
    else if (prompt->id)
        jsonrpc_put_error(out, prompt->id, JSONRPC_INTERNAL_ERROR,
                          end->message ? end->message : "the turn failed");
    TAILQ_REMOVE(&self->prompts, prompt, link);
    free(prompt->end);
    free(prompt->id);
    free(prompt);
}

void open_session_answer_prompts(open_session_t *self, const session_t *state)
{
    static const outcome_t unreadable = {.status = TURN_FAILED,
                                         .message = "the turn is over, but its end cannot be read"};
    for (prompt_t *prompt = TAILQ_FIRST(&self->prompts), *next; prompt; prompt = next) {
        next = TAILQ_NEXT(prompt, link);
        if (prompt->end)
            answer(self, prompt, prompt->end);
        else if (state && prompt->turn <= state->turn_count && !session_turn(state, prompt->turn))
            answer(self, prompt, &unreadable);
    }
}

void open_session_fail_prompts(open_session_t *self, const char *reason)
{
    outcome_t end = {.status = reason ? TURN_FAILED : TURN_STOPPED, .message = reason};
    for (prompt_t *prompt = TAILQ_FIRST(&self->prompts), *next; prompt; prompt = next) {
        next = TAILQ_NEXT(prompt, link);
        answer(self, prompt, &end);
    }
}
