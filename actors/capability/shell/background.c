/* Tasks, and the strays that a command leaves with `&`, which both outlive their call. The log
 * says which exist and which are to be stopped; their claims say which have ended. */
#include "actors/capability/shell/printed.h"
#include "actors/capability/shell/starter.h"
#include "proto/base/text.h"
#include "proto/bus/watcher.h"
#include "proto/session/session.h"
#include "store/home/logins.h"
#include "store/home/vault.h"

#include <stdlib.h>

enum { TAIL_SIZE = 2 * KIB };

typedef struct {
    char *id;
    char *session;
    background_t *logged;
    secrets_t *keys; /* only the model keys, to redact them from the output; NULL if lost */
    bool ended;      /* it has ended, and the log does not say so yet */
    bool listed;     /* in the state that is being reconciled */
    char *watcher;   /* the call that will tell the model of its end, or NULL */
    request_t report;
} entry_t;

void background_free(void *object)
{
    entry_t *entry = object;
    request_cancel(&entry->report);
    free(entry->id);
    free(entry->session);
    free(entry->logged);
    free(entry->keys);
    free(entry->watcher);
    free(entry);
}

static task_status_t status_of(const claim_t *claim)
{
    if (claim->cut == CUT_STOPPED)
        return TASK_KILLED;
    return claim->ending == ENDING_LOST && !claim->cut ? TASK_LOST : TASK_EXITED;
}

static event_t task_end(shell_t *self, const entry_t *entry, const claim_t *claim)
{
    arena_t *arena = self->actor->scratch;
    const char *task = entry->logged->task;
    printed_t all = printed_after(arena, output_path(self, entry->session, task), 0);
    const char *output = printed_tail(arena, all, entry->keys, TAIL_SIZE);
    if (*output && !entry->keys)
        output = arena_printf(arena,
                              "[Its output is left out, since the keys to mask in it are lost; "
                              "`troupe tasks %s --output %s` shows it.]",
                              entry->session, task);
    output = output_with_losses(arena, output, claim);
    const char *remarks = "";
    if (entry->logged->sandbox) {
        remarks = review_with_remarks(self, arena, entry->id, remarks);
        remarks = connections_with_refusals(self, arena, entry->id, remarks);
    }
    if (claim->cut == CUT_MEMORY)
        remarks = output_with_remark(
            arena, remarks,
            arena_printf(arena, "The task %s.", command_spec_outcome(NULL, claim, arena)));
    output_save_remarks(self, entry->session, task, remarks);
    output = output_with_lines(arena, output, remarks);
    if (claim->cut == CUT_TIMED_OUT)
        output = output_with_remark(arena, output, "The task timed out and was killed.");
    /* A task_output knows nothing of a time limit or of lost output, so then a wake-up tells. */
    const char *call = claim->cut || claim->output_error ? NULL : entry->watcher;
    return (event_t){
        EVENT_TASK_ENDED,
        .turn = entry->logged->turn,
        .task_ended = {task, status_of(claim), claim_exit(claim), output,
                       claim->phase == CLAIM_STRAYS, call},
    };
}

static void review(shell_t *self, entry_t *entry)
{
    const background_t *logged = entry->logged;
    bool is_of_this_boot = text_equal(logged->ledger, keepers_boot(self->keepers));
    claim_t claim = commands_inspect(self, entry->id, is_of_this_boot, logged->task);
    bool alive = claim.phase == CLAIM_RUNNING || claim.phase == CLAIM_STRAYS;
    if (alive && logged->stopping)
        keeper_stop(self->keepers, entry->id);

    entry->ended = logged->task ? claim.phase != CLAIM_RUNNING : !alive;
    if (!entry->ended || request_is_open(&entry->report))
        return;
    if (logged->task ? !review_is_ready(self, entry->id, &claim,
                                        output_path(self, entry->session, logged->task))
                     : !review_is_final(self, entry->id, &claim))
        return;
    output_note_killed_strays(self, entry->session, &claim);
    event_t event = logged->task ? task_end(self, entry, &claim)
                                 : (event_t){EVENT_STRAYS_ENDED, .strays_ended = {logged->call}};
    watcher_report(self->actor->peer, &entry->report,
                   (report_msg_t){entry->session, .events = LIST_ONE(&event)});
}

void background_review(shell_t *self, const char *id)
{
    entry_t *entry = map_get(self->background, id);
    if (entry)
        review(self, entry);
}

bool background_watch(shell_t *self, const char *id, const char *call)
{
    entry_t *entry = map_get(self->background, id);
    if (!entry || !entry->logged->task || entry->ended)
        return false;
    mem_assign(&entry->watcher, call);
    return true;
}

void background_unwatch(shell_t *self, const char *id, const char *call)
{
    entry_t *entry = map_get(self->background, id);
    if (entry && text_equal(entry->watcher, call))
        mem_assign(&entry->watcher, NULL);
}

static entry_t *entry_new(shell_t *self, const char *id, const work_t *work)
{
    entry_t *entry = mem_alloc(sizeof *entry);
    *entry = (entry_t){.id = mem_strdup(id), .session = mem_strdup(work->session.id)};
    const job_t *job = capability_job(self->capability, id);
    secrets_t all = job ? job->secrets : (secrets_t){0};
    if (job ||
        vault_get(self->actor->scratch, self->actor->home, work->secrets, &all, &(err_t){0}) == 0) {
        if (!job)
            logins_mask(self->actor->scratch, self->actor->home, &all);
        entry->keys = record_clone(&kind_secrets, &(secrets_t){.key = all.key, .keys = all.keys});
    }
    map_put(self->background, id, entry);
    return entry;
}

static void update(shell_t *self, const work_t *work, const background_t *logged)
{
    const char *id = shell_id(self, work->session.id, logged->call);
    entry_t *entry = map_get(self->background, id);
    if (!entry)
        entry = entry_new(self, id, work);
    entry->listed = true;
    bool changed = !entry->logged || !record_equal(&kind_background, entry->logged, logged);
    if (changed) {
        request_cancel(&entry->report);
        free(entry->logged);
        entry->logged = record_clone(&kind_background, logged);
    }
    if (changed || entry->ended)
        review(self, entry);
}

void background_reconcile(shell_t *self, const work_t *work)
{
    const session_t *session = &work->session;
    LIST_EACH (logged, &session->background)
        update(self, work, logged);
    MAP_EACH (entry_t, entry, self->background, self->actor->scratch) {
        bool stays = entry->listed || !text_equal(entry->session, session->id);
        entry->listed = false;
        if (stays)
            continue;
        if (!session_call(session, entry->logged->call))
            starter_discard(self, entry->id);
        map_remove(self->background, entry->id);
        background_free(entry);
    }
}
