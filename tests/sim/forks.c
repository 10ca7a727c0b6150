/* The user forks a session at any moment, checks the copy (G31), and deletes it. One with a
 * worktree may first be worked in and merged, and a `gc` may follow. */
#include "tests/sim/git/repository.h"

#include "proto/base/text.h"
#include "proto/session/session.h"

#include <string.h>

static struct {
    peer_t *peer;
    request_t request;
    fork_msg_t fork;
    const char *id; /* of the copy */
    const worktree_t *worktree;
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
            event->turn_recorded.tree && (!tree || text_equal(event->turn_recorded.tree, tree)))
            return true;
    return false;
}

/* A turn may be recorded again after its end. If that fails, the earlier point is out of date. */
static bool has_lost_end_point(void)
{
    bool is_lost = false;
    LIST_EACH (event, oracle_events(self.fork.session))
        is_lost |= event->type == EVENT_TURN_RECORDED && event->turn == self.fork.turn &&
                   !event->turn_recorded.tree;
    return is_lost;
}

static void check_worktree(void)
{
    const worktree_t *worktree = self.worktree = &creation_of(oracle_events(self.id))->worktree;
    DEMAND(self.fork.worktree == (worktree->folder != NULL) &&
               (!worktree->folder || (text_ends(worktree->folder, self.id) && worktree->seed &&
                                      has_end_point(worktree->seed))),
           "G31: a fork lacks a worktree of its own, from the end of its turn");
}

static void ask(const char *name, msg_t msg, receive_fn *on_reply)
{
    peer_ask(self.peer, &self.request, name, &msg, NULL, on_reply, NULL);
}

static void on_deleted(void *context, const envelope_t *in)
{
    (void)context;
    DEMAND(in->msg.type == MSG_DONE || in->msg.refused.code == REFUSAL_UNKNOWN,
           "G31: a fork has work open: %s", in->msg.refused.reason);
    if (chance(30))
        ask(NAME_WORKSPACE, (msg_t){.type = MSG_COLLECT}, NULL);
}

static void delete_copy(void *context, const envelope_t *in)
{
    (void)context, (void)in;
    ask(NAME_REGISTRY, (msg_t){MSG_DELETE_SESSION, .delete_session = {self.id, chance(30)}},
        on_deleted);
}

static void on_worktree_made(void *context, const envelope_t *in)
{
    if (in->msg.type == MSG_REFUSED) {
        DEMAND(strstr(in->msg.refused.reason, DISK_IS_FULL), "G31: a fork got no worktree: %s",
               in->msg.refused.reason);
        delete_copy(context, in);
        return;
    }
    checkout_t *own = checkout_at(self.worktree->folder);
    DEMAND(own && own->files == lines_of(NULL, self.worktree->seed),
           "G31: a fork's worktree lacks the files of its turn");
    tally.forked_worktrees++;
    if (chance(70))
        checkout_write(own);
    if (chance(50))
        ask(NAME_REGISTRY,
            (msg_t){MSG_MERGE, .merge = {self.id, self.id, .terms.squash = chance(25)}},
            delete_copy);
    else
        delete_copy(context, in);
}

static void on_found(void *context, const envelope_t *in)
{
    (void)context;
    DEMAND(in->msg.type == MSG_FOUND, "G31: a fork is not found: %s", in->msg.refused.reason);
    ask(NAME_WORKSPACE, (msg_t){MSG_MAKE_WORKTREE, .make_worktree.session = in->msg.found.session},
        on_worktree_made);
}

static receive_fn on_copied;

static void copy_more(void)
{
    ask(NAME_REGISTRY, (msg_t){MSG_FORK, .fork = self.fork}, on_copied);
}

static void on_copied(void *context, const envelope_t *in)
{
    if (in->msg.type == MSG_REFUSED && self.fork.worktree && has_lost_end_point())
        return;
    DEMAND(in->msg.type == MSG_COPIED, "a fork was refused: %s", in->msg.refused.reason);
    const char *id = in->msg.copied.session;
    if (!id) {
        copy_more();
        return;
    }
    DEMAND(strcmp(conversation(id, INT64_MAX), conversation(self.fork.session, self.fork.turn)) ==
               0,
           "G31: a fork is not on disk as its source's first turns");
    self.id = arena_strdup(world.arena, id);
    check_worktree();
    tally.forks++;
    if (self.fork.worktree)
        ask(NAME_REGISTRY, (msg_t){MSG_FIND, .find.session = id}, on_found);
    else
        delete_copy(context, in);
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
