#include "actors/capability/files/prepare.h"

#include "actors/capability/files/instructions.h"
#include "actors/runtime/worker.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/log.h"
#include "proto/session/session.h"
#include "store/config/redact.h"
#include "store/home/vault.h"

struct preparer {
    peer_t *peer;
    const home_t *home;
    worker_t *worker;
    map_t *underway; /* by SESSION.TURN, until the registry has answered */
};

/* It lives in its own arena. */
typedef struct {
    arena_t *arena;
    preparer_t *preparer;
    const char *id;
    const char *session;
    const char *cwd;
    const char *secrets; /* their name in the vault */
    const char *root;    /* NULL if the session has had its instructions */
    event_t event;
    request_t report;
} preparation_t;

static void preparation_free(void *object)
{
    preparation_t *self = object;
    request_cancel(&self->report);
    map_remove(self->preparer->underway, self->id);
    arena_destroy(&(arena_t *){self->arena});
}

static const char *instructions_of(const preparation_t *self)
{
    const char *text = instructions_gather(self->arena, self->root, self->cwd);
    secrets_t secrets;
    if (text &&
        vault_get(self->arena, self->preparer->home, self->secrets, &secrets, &(err_t){0}) == 0)
        return redact_keys(self->arena, &secrets, text);
    return text;
}

static void inspect(void *context)
{
    preparation_t *self = context;
    err_t err;
    if (file_real_folder(self->arena, self->cwd, &err)) {
        self->event.type = EVENT_TURN_PREPARED;
        self->event.turn_prepared.instructions = self->root ? instructions_of(self) : NULL;
        return;
    }
    self->event.type = EVENT_TURN_ENDING;
    self->event.turn_ending = (turn_ending_event_t){
        TURN_FAILED, REASON_ERROR,
        arena_printf(self->arena, "%s; put it back, or start a new session in another folder",
                     err.text)};
}

static void clear(void *context)
{
    preparation_t *self = context;
    file_remove_tree(home_output(self->arena, self->preparer->home, self->session));
    self->event.type = EVENT_FILES_CLEARED;
}

static void on_reported(void *context, const envelope_t *in)
{
    preparation_t *self = context;
    /* Stale means that the turn was stopped, or prepared by an earlier instance. */
    if (in->msg.type == MSG_REFUSED && in->msg.refused.code != REFUSAL_STALE)
        log_line("the preparation of %s was refused: %s", self->id, in->msg.refused.reason);
    preparation_free(self);
}

static void on_inspected(void *context)
{
    preparation_t *self = context;
    msg_t msg = {MSG_REPORT, .report = {self->session, LIST_ONE(&self->event)}};
    peer_ask(self->preparer->peer, &self->report, NAME_REGISTRY, &msg, NULL, on_reported, self);
}

/* NULL if it is under way already. */
static preparation_t *preparation_new(preparer_t *self, const work_t *work, int64_t turn)
{
    const session_t *session = &work->session;
    const char *id = arena_printf(self->peer->scratch, "%s.%" PRId64, session->id, turn);
    if (map_get(self->underway, id))
        return NULL;
    arena_t *arena = arena_new();
    preparation_t *preparation = arena_alloc(arena, sizeof *preparation);
    *preparation = (preparation_t){
        .arena = arena,
        .preparer = self,
        .id = arena_strdup(arena, id),
        .session = arena_strdup(arena, session->id),
        .cwd = arena_strdup(arena, session->cwd),
        .secrets = arena_strdup(arena, work->secrets),
        .root = session->instructed ? NULL : arena_strdup(arena, session_top(session)),
        .event.turn = turn,
    };
    map_put(self->underway, id, preparation);
    return preparation;
}

void preparer_consider(preparer_t *self, const work_t *work)
{
    const session_t *session = &work->session;
    const turn_t *turn = session_current(session);
    bool prepares = turn && turn->prepare && !session_is_ending(session);
    if (!prepares && !session_output_is_spent(session))
        return;
    preparation_t *preparation = preparation_new(self, work, prepares ? turn->turn : 0);
    if (preparation)
        worker_run(self->worker, prepares ? inspect : clear, on_inspected, preparation);
}

preparer_t *preparer_new(actor_t *actor)
{
    preparer_t *self = mem_alloc(sizeof *self);
    *self = (preparer_t){actor->peer, actor->home, worker_new(actor), map_new()};
    return self;
}

void preparer_destroy(preparer_t **self_p)
{
    preparer_t *self = *self_p;
    worker_destroy(&self->worker);
    map_destroy(&self->underway, preparation_free);
    free(self);
    *self_p = NULL;
}
