#include "actors/capability/workspace/collector.h"

#include "actors/capability/workspace/owned_refs.h"
#include "actors/capability/workspace/session_scan.h"
#include "proto/base/text.h"
#include "proto/session/session.h"

/* One request's collection. It lives in its own arena. */
typedef struct round {
    arena_t *arena;
    header_t asked;
    const str_list_t *env;
    str_list_t owners; /* listed before the scan, so one that the scan lacks is an orphan */
    session_scan_t scan;
    map_t *pruned; /* the checkouts that have been pruned */
    collected_msg_t result;
    TAILQ_ENTRY(round) link;
} round_t;

struct collector {
    actor_t *actor;
    git_jobs_t *jobs;
    TAILQ_HEAD(, round) rounds; /* the first is under way */
};

static void begin(collector_t *self);
static void go_on(void *context);

static void drop_first(collector_t *self)
{
    round_t *round = TAILQ_FIRST(&self->rounds);
    TAILQ_REMOVE(&self->rounds, round, link);
    session_scan_stop(&round->scan);
    map_destroy(&round->pruned, NULL);
    arena_destroy(&(arena_t *){round->arena});
}

static void on_cleared(void *context, git_job_t *job)
{
    collector_t *self = context;
    round_t *round = TAILQ_FIRST(&self->rounds);
    owned_refs_save(job);
    if (job->failed)
        *LIST_PUSH(round->arena, &round->result.kept) = arena_strdup(round->arena, job->err.text);
    round->result.count += job->cleared;
    git_job_free(job);
    go_on(self);
}

static void go_on(void *context)
{
    collector_t *self = context;
    round_t *round = TAILQ_FIRST(&self->rounds);
    const session_scan_t *scan = &round->scan;
    while (scan->complete && round->owners.count) {
        const char *id = round->owners.items[--round->owners.count];
        session_t owner;
        if (!owned_refs_read(self->actor, id, &owner))
            continue;
        bool is_orphan = !map_get(scan->ids, id);
        const char *checkout = is_orphan ? owner.root : session_top(&owner);
        git_job_t *job = git_job_new(self->jobs, checkout, round->env, &owner, NULL);
        owned_refs_load(job, false);
        if (is_orphan) {
            job->in_use =
                owner.worktree.branch && session_scan_has_folder(scan, owner.worktree.folder);
        } else {
            job->pruned = map_get(round->pruned, checkout);
            map_put(round->pruned, checkout, round);
        }
        git_job_start(job, is_orphan ? owned_refs_clear : owned_refs_tidy, on_cleared, self);
        return;
    }
    if (!scan->complete)
        *LIST_PUSH(round->arena, &round->result.kept) =
            "all restore points and worktrees, since a session is damaged; `troupe ls` names it";
    peer_reply(self->actor->peer, &round->asked,
               &(msg_t){MSG_COLLECTED, .collected = round->result}, NULL);
    drop_first(self);
    if (!TAILQ_EMPTY(&self->rounds))
        begin(self);
}

static void begin(collector_t *self)
{
    round_t *round = TAILQ_FIRST(&self->rounds);
    round->owners = owned_refs_sessions(self->actor, round->arena);
    session_scan_start(&round->scan, self->actor->peer, go_on, self);
}

void collector_ask(collector_t *self, const envelope_t *in)
{
    round_t *round;
    TAILQ_FOREACH (round, &self->rounds, link)
        if (round->asked.id == in->header.id && text_equal(round->asked.from, in->header.from))
            return;
    arena_t *arena = arena_new();
    round = arena_alloc(arena, sizeof *round);
    *round = (round_t){
        .arena = arena,
        .pruned = map_new(),
        .asked = {.from = arena_strdup(arena, in->header.from), .id = in->header.id},
        .env = record_copy(arena, &kind_str_list, &in->secrets.env),
    };
    TAILQ_INSERT_TAIL(&self->rounds, round, link);
    if (TAILQ_FIRST(&self->rounds) == round)
        begin(self);
}

collector_t *collector_new(actor_t *actor, git_jobs_t *jobs)
{
    collector_t *self = mem_alloc(sizeof *self);
    *self = (collector_t){.actor = actor, .jobs = jobs};
    TAILQ_INIT(&self->rounds);
    return self;
}

void collector_destroy(collector_t **self_p)
{
    while (!TAILQ_EMPTY(&(*self_p)->rounds))
        drop_first(*self_p);
    free(*self_p);
    *self_p = NULL;
}
