/* As `troupe gc` does, the user has actors rewrite their stores, and some die between the renames.
 * The oracle then finds any commit that was lost. */
#include "tests/sim/sim.h"

#include "proto/base/text.h"

#include <stdio.h>

enum { GAP_MS_MAX = 6000, STEP_GAP_MS_MAX = 100 };

static struct {
    peer_t *peer;
    const char *actor;
    request_t request;
    alarm_t next;
} self;

WRAPPER(rename);
int __wrap_rename(const char *from, const char *to)
{
    int result = __real_rename(from, to);
    if (text_ends(to, ".mdb") && world.stormy && chance(15)) {
        tally.rewrites_cut++;
        node_die();
    }
    return result;
}

static void on_reply(void *context, const envelope_t *in);

static void ask(bool begin)
{
    peer_ask(self.peer, &self.request, self.actor, &(msg_t){MSG_REWRITE, .rewrite = {begin}}, NULL,
             on_reply, NULL);
}

static void go_on(void *context)
{
    (void)context;
    ask(false);
}

static void begin(void *context)
{
    static const char *const others[] = {NAME_COORDINATOR, NAME_SHELL, NAME_FILES, NAME_WORKSPACE,
                                         NAME_HOOKS};
    (void)context;
    self.actor = chance(60) ? NAME_REGISTRY : others[roll(ARRAY_COUNT(others))];
    if (world.stormy)
        ask(true);
}

static void on_reply(void *context, const envelope_t *in)
{
    (void)context;
    bool is_refused = in->msg.type == MSG_REFUSED;
    DEMAND(!is_refused || in->msg.refused.code == REFUSAL_STALE, "%s cannot rewrite its store: %s",
           self.actor, in->msg.refused.reason);
    if (!is_refused && in->msg.rewritten.more) {
        peer_after(self.peer, &self.next, roll(STEP_GAP_MS_MAX), go_on, NULL);
        return;
    }
    tally.rewrites += !is_refused;
    peer_after(self.peer, &self.next, roll(GAP_MS_MAX), begin, NULL);
}

void rewrites_start(peer_t *peer)
{
    self = (typeof(self)){.peer = peer};
    peer_after(peer, &self.next, roll(GAP_MS_MAX), begin, NULL);
}
