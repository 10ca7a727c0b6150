#include "actors/capability/files/prepare.h"

#include "actors/runtime/worker.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/log.h"
#include "proto/policy/git_files.h"
#include "proto/session/kinds/agent_kind.h"
#include "proto/session/session.h"
#include "store/config/redact.h"
#include "store/home/trash.h"
#include "store/home/vault.h"
#include "store/project/instructions.h"
#include "store/project/kinds.h"
#include "store/project/skills.h"

struct preparer {
    peer_t *peer;
    const home_t *home;
    worker_t *worker;
    map_t *underway; /* by SESSION.TURN, until the registry has answered */
};

/* One preparation, or one deletion of output. It lives in its own arena. */
typedef struct {
    arena_t *arena;
    preparer_t *preparer;
    const char *id;
    const char *session;
    const char *cwd;
    const work_t *work; /* a copy, while the instructions are due */
    event_t event;
    str_list_t notices; /* about instructions that were left out */
    request_t report;
} preparation_t;

static void preparation_free(void *object)
{
    preparation_t *self = object;
    request_cancel(&self->report);
    map_remove(self->preparer->underway, self->id);
    arena_destroy(&(arena_t *){self->arena});
}

/* All that the system prompt has from files, or NULL if there is nothing. */
static const char *gather(preparation_t *self, const str_list_t *env)
{
    arena_t *arena = self->arena;
    const work_t *work = self->work;
    survey_t survey =
        survey_of_session(arena, self->preparer->home, &work->session, &work->settings, env);
    instructions_t found = instructions_find(&survey);
    self->notices = found.notices;
    str_list_t parts = {0};
    LIST_EACH (file, &found.files) {
        *LIST_PUSH(arena, &parts) = file->text;
        *LIST_PUSH(arena, &self->event.turn_prepared.sources) = file->source;
    }
    skill_list_t skills = agent_kind_has_tool(&work->session.kind, "skill") ? skills_find(&survey)
                                                                            : (skill_list_t){0};
    /* The types that the registry accepts are those that the client found, outside any worktree. */
    survey_t origin = survey;
    origin.policy.workspace = session_origin(&work->session);
    origin.policy.top = file_below(work->session.root, origin.policy.workspace)
                            ? work->session.root
                            : origin.policy.workspace;
    const char *more[] = {skills_overview(&survey, &skills),
                          kinds_instructions(&origin, &work->session)};
    for (size_t i = 0; i < ARRAY_COUNT(more); i++)
        if (more[i])
            *LIST_PUSH(arena, &parts) = more[i];
    return parts.count ? str_list_join(&parts, "\n", arena) : NULL;
}

static int prepare(preparation_t *self, err_t *err)
{
    if (!file_real_folder(self->arena, self->cwd, err))
        return err_set(err, "%s; put it back, or start a new session in another folder", err->text);
    self->event.type = EVENT_TURN_PREPARED;
    if (!self->work)
        return 0;
    const session_t *session = &self->work->session;
    if (session_current(session)->ahead)
        self->event.turn_prepared.branch = git_branch(self->arena, session_top(session));
    secrets_t secrets = {0};
    const char *name = self->work->secrets;
    bool is_lost = name && vault_get(self->arena, self->preparer->home, name, &secrets, err) != 0;
    const char *text = gather(self, &secrets.env);
    /* Without the prompt's keys to mask, the text must not reach the log. */
    if (text && is_lost)
        return -1;
    self->event.turn_prepared.instructions = text ? redact_keys(self->arena, &secrets, text) : NULL;
    return 0;
}

static void inspect(void *context)
{
    preparation_t *self = context;
    err_t err;
    if (prepare(self, &err) == 0)
        return;
    self->notices.count = 0; /* the registry takes none for a turn that has ended */
    self->event.type = EVENT_TURN_ENDING;
    self->event.turn_ending = (turn_ending_event_t){
        TURN_FAILED, REASON_ERROR, text_repaired(self->arena, err.text, strlen(err.text))};
}

static void clear(void *context)
{
    preparation_t *self = context;
    file_remove_tree(home_output(self->arena, self->preparer->home, self->session));
    trash_destroy(home_sandbox(self->arena, self->preparer->home, self->session), &(err_t){0});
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
    msg_t msg = {MSG_REPORT, .report.session = self->session};
    *LIST_PUSH(self->arena, &msg.report.events) = self->event;
    LIST_EACH (text, &self->notices)
        *LIST_PUSH(self->arena, &msg.report.events) =
            (event_t){EVENT_NOTICE, .turn = self->event.turn, .notice = {*text}};
    peer_ask(self->preparer->peer, &self->report, NAME_REGISTRY, &msg, NULL, on_reported, self);
}

/* Returns NULL if this preparation is already in progress. */
static preparation_t *preparation_new(preparer_t *self, const work_t *work, int64_t turn)
{
    const session_t *session = &work->session;
    /* A turn is prepared again after each summary, which counts as a reply. */
    const char *id = arena_printf(self->peer->scratch, "%s.%" PRId64 ".%" PRId64, session->id, turn,
                                  session->run.replies);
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
        .work = session->instructed ? NULL : record_copy(arena, &kind_work, work),
        .event.turn = turn,
    };
    map_put(self->underway, id, preparation);
    return preparation;
}

void preparer_consider(preparer_t *self, const work_t *work)
{
    const session_t *session = &work->session;
    const turn_t *turn = session_current(session);
    bool prepares = session_step_is_due(session, PREP_FOLDER);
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
