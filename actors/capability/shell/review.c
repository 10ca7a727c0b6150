/* A command in the sandbox is reviewed on a worker before the log hears of its end, and once more
 * if any of its processes outlived that. A review can be repeated, so a successor starts afresh. */
#include "actors/capability/shell/parts.h"
#include "actors/capability/shell/sandbox/sandbox.h"
#include "proto/base/clock.h"

typedef struct {
    arena_t *arena; /* the worker's while it is busy */
    shell_t *shell;
    ended_t command;
    bool is_busy;
    bool is_last; /* the review began when the command had no process left */
    bool is_discarded;
    bool has_remarks;
    str_list_t remarks;
} review_t;

void review_free(void *object)
{
    arena_destroy(&(arena_t *){((review_t *)object)->arena});
}

/* NULL for a command outside the sandbox. */
static review_t *review_of(shell_t *self, const char *id)
{
    review_t *review = map_get(self->reviews, id);
    if (review || !sandbox_knows(self->actor->scratch, self->actor->home, id))
        return review;
    arena_t *arena = arena_new();
    review = arena_alloc(arena, sizeof *review);
    *review =
        (review_t){arena, self, .command = {self->actor->home, .id = arena_strdup(arena, id)}};
    map_put(self->reviews, id, review);
    return review;
}

static void work(void *context)
{
    review_t *self = context;
    if (self->command.output)
        self->remarks = sandbox_review(self->arena, &self->command);
    else
        sandbox_review_last(self->arena, &self->command);
}

static void on_done(void *context)
{
    review_t *self = context;
    shell_t *shell = self->shell;
    self->is_busy = false;
    self->has_remarks |= self->command.output != NULL;
    shell->on_change(shell, arena_strdup(shell->actor->scratch, self->command.id));
}

static void start(review_t *self, const claim_t *claim, const char *output)
{
    ended_t *command = &self->command;
    self->is_last = claim->phase == CLAIM_OVER || claim->phase == CLAIM_BLANK;
    command->output = arena_strdup(self->arena, output);
    command->failed = !claim_succeeded(claim) && claim->cut != CUT_STOPPED;
    int64_t written_ms = self->is_last ? keeper_written_ms(self->shell->keepers, command->id) : 0;
    command->gone_ms = written_ms ? (written_ms / SECOND_MS + 1) * SECOND_MS : 0;
    self->is_busy = true;
    worker_run(self->shell->worker, work, on_done, self);
}

bool review_is_ready(shell_t *self, const char *id, const claim_t *claim, const char *output)
{
    review_t *review = review_of(self, id);
    if (review && !review->has_remarks && !review->is_busy)
        start(review, claim, output);
    return !review || review->has_remarks;
}

const char *review_with_remarks(shell_t *self, arena_t *arena, const char *id, const char *text)
{
    const review_t *review = map_get(self->reviews, id);
    if (review && review->has_remarks)
        LIST_EACH (remark, &review->remarks)
            text = output_with_remark(arena, text, *remark);
    return text;
}

bool review_is_final(shell_t *self, const char *id, const claim_t *claim)
{
    review_t *review = review_of(self, id);
    bool is_alive = claim->phase == CLAIM_RUNNING || claim->phase == CLAIM_STRAYS;
    if (review && !review->is_last && !review->is_busy && !is_alive)
        start(review, claim, NULL);
    return !review || (review->is_last && !review->is_busy);
}

bool review_discard(shell_t *self, const char *id, const claim_t *claim)
{
    bool is_final = review_is_final(self, id, claim);
    review_t *review = map_get(self->reviews, id);
    if (!review)
        return true;
    review->is_discarded = true;
    if (is_final) {
        sandbox_forget(self->actor->scratch, self->actor->home, id);
        map_remove(self->reviews, id);
        review_free(review);
    }
    return is_final;
}

bool review_delays_discard(shell_t *self, const char *id)
{
    const review_t *review = map_get(self->reviews, id);
    return review && review->is_discarded;
}
