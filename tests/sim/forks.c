/* The user forks a session at any moment, checks the copy (G31), and deletes it. */
#include "tests/sim/sim.h"

#include "proto/base/text.h"
#include "proto/session/session.h"

#include <string.h>

static struct {
    peer_t *peer;
    request_t request;
    fork_msg_t fork;
} self;

/* All that the user and the model said in the turns up to this one. */
static const char *conversation(const char *session, int64_t last)
{
    buf_t text = {0};
    LIST_EACH (event, oracle_events(session)) {
        if (event->turn > last)
            continue;
        if (event->type == EVENT_PROMPT)
            buf_puts(&text, event->prompt.text);
        else if (event->type == EVENT_TEXT)
            buf_puts(&text, event->text.text);
        else if (event->type == EVENT_TOOL_FINISHED)
            buf_puts(&text, event->tool_finished.output);
        else if (event->type == EVENT_TURN_ENDED)
            buf_puts(&text, enum_name(&kind_turn_status, event->turn_ended.status));
    }
    return buf_finish(&text, world.arena);
}

/* Whether the turn to be forked has ended at this restore point, or with NULL at any. */
static bool has_end_point(const char *tree)
{
    LIST_EACH (event, oracle_events(self.fork.session))
        if (event->type == EVENT_TURN_RECORDED && event->turn == self.fork.turn &&
            (!tree || text_equal(event->turn_recorded.tree, tree)))
            return true;
    return false;
}

static void check_worktree(const char *id)
{
    LIST_EACH (event, oracle_events(id)) {
        const worktree_t *worktree = &event->session_created.worktree;
        if (event->type != EVENT_SESSION_CREATED)
            continue;
        DEMAND(self.fork.worktree == (worktree->folder != NULL) &&
                   (!worktree->folder || (text_ends(worktree->folder, id) && worktree->seed &&
                                          has_end_point(worktree->seed))),
               "G31: a fork lacks a worktree of its own, from the end of its turn");
        tally.forked_worktrees += self.fork.worktree;
    }
}

static void on_deleted(void *context, const envelope_t *in)
{
    (void)context;
    DEMAND(in->msg.type == MSG_DONE || in->msg.refused.code == REFUSAL_UNKNOWN,
           "G31: a fork has work open: %s", in->msg.refused.reason);
}

static receive_fn on_copied;

static void copy_more(void)
{
    peer_ask(self.peer, &self.request, NAME_REGISTRY, &(msg_t){MSG_FORK, .fork = self.fork}, NULL,
             on_copied, NULL);
}

static void on_copied(void *context, const envelope_t *in)
{
    (void)context;
    DEMAND(in->msg.type == MSG_COPIED, "a fork was refused: %s", in->msg.refused.reason);
    const char *id = in->msg.copied.session;
    if (!id) {
        copy_more();
        return;
    }
    DEMAND(strcmp(conversation(id, INT64_MAX), conversation(self.fork.session, self.fork.turn)) ==
               0,
           "G31: a fork is not on disk as its source's first turns");
    check_worktree(id);
    tally.forks++;
    peer_ask(self.peer, &self.request, NAME_REGISTRY,
             &(msg_t){MSG_DELETE_SESSION, .delete_session = {.session = id}}, NULL, on_deleted,
             NULL);
}

void forks_make(peer_t *peer, const session_t *source)
{
    int64_t ended = source->turns.count ? session_current(source)->turn - 1 : source->turn_count;
    if (!ended || !forks_are_done())
        return;
    self.peer = peer;
    self.fork = (fork_msg_t){.key = arena_printf(world.arena, "fork %ld", (long)++world.serial),
                             .session = arena_strdup(world.arena, source->id),
                             .turn = 1 + roll(ended)};
    self.fork.worktree = has_end_point(NULL) && chance(70);
    copy_more();
}

bool forks_are_done(void)
{
    return !request_is_open(&self.request);
}
