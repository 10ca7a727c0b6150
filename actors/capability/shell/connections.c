/* Answers the proxies of commands in the sandbox. What waits is in each proxy's files, and what the
 * user has said is in the log, so every review works out all the answers anew. */
#include "proto/session/connections.h"

#include "actors/capability/lib/job/rule_set.h"
#include "actors/capability/lib/keepers/proxy.h"
#include "actors/capability/shell/parts.h"
#include "proto/bus/watcher.h"
#include "proto/policy/hosts.h"
#include "proto/session/session.h"

#include <stdlib.h>

/* A session with a command that may have a proxy. */
typedef struct {
    work_t *work; /* the latest */
    request_t report;
} entry_t;

void connections_free(void *object)
{
    entry_t *entry = object;
    request_cancel(&entry->report);
    free(entry->work);
    free(entry);
}

static str_list_t confined_calls(arena_t *arena, const session_t *session)
{
    str_list_t calls = {0};
    LIST_EACH (call, &session->calls)
        if (call->sandbox == CONFINED_TO_WORKSPACE)
            str_list_add(&calls, call->call, arena);
    LIST_EACH (left, &session->background)
        if (left->sandbox == CONFINED_TO_WORKSPACE)
            str_list_add(&calls, left->call, arena);
    if (session->script.sandbox == CONFINED_TO_WORKSPACE && session->script.ledger)
        str_list_add(&calls, session->script.id, arena);
    return calls;
}

static verdict_t judge(arena_t *arena, const work_t *work, const destination_t *destination)
{
    if (record_is_empty(&kind_settings, &work->settings))
        return (verdict_t){DECISION_FAIL, .reason = "The session's settings cannot be read."};
    rule_set_t *set = NULL;
    /* The command is in the sandbox, whatever has become of the session's choice since. */
    policy_t policy = {
        .mode = work->session.mode, .sandboxed = true, .sandbox = work->settings.sandbox};
    policy.rules = rule_set_ref(&set, work, arena);
    policy.granted = rule_set_granted(set);
    rule_set_release(&set);
    verdict_t verdict;
    policy_judge_host(arena, &policy, destination, &verdict);
    return verdict;
}

/* Requests are reported one at a time: each changes the session, which leads to the next review. */
static void review(shell_t *self, entry_t *entry)
{
    arena_t *arena = self->actor->scratch;
    const session_t *session = &entry->work->session;
    request_cancel(&entry->report);
    str_list_t calls = confined_calls(arena, session);
    LIST_EACH (call, &calls) {
        const char *id = shell_id(self, session->id, *call);
        host_questions_t questions = proxy_questions(self->keepers, arena, id);
        LIST_EACH (question, &questions) {
            verdict_t verdict = judge(arena, entry->work, &question->destination);
            admission_t admission = connection_admit(
                arena, session, *call, destination_text(arena, &question->destination), &verdict);
            if (admission.kind == ADMISSION_ALLOW || admission.kind == ADMISSION_REFUSE)
                proxy_answer(self->keepers, id, question, admission.refusal);
            else if (admission.kind == ADMISSION_ASK && !request_is_open(&entry->report))
                watcher_report(self->actor->peer, &entry->report,
                               (report_msg_t){session->id, .events = LIST_ONE(&admission.request)});
        }
    }
}

void connections_reconcile(shell_t *self, const work_t *work)
{
    const session_t *session = &work->session;
    entry_t *entry = map_get(self->connections, session->id);
    if (entry) {
        map_remove(self->connections, session->id);
        connections_free(entry);
    }
    if (!confined_calls(self->actor->scratch, session).count)
        return;
    entry = mem_alloc(sizeof *entry);
    entry->work =
        record_clone(&kind_work, &(work_t){.session = *session, .settings = work->settings});
    map_put(self->connections, session->id, entry);
    review(self, entry);
}

void connections_review(shell_t *self, const char *id)
{
    entry_t *entry = map_get(self->connections, shell_session_of(self, id));
    if (entry)
        review(self, entry);
}

const char *connections_with_refusals(shell_t *self, arena_t *arena, const char *id,
                                      const char *text)
{
    str_list_t refusals = proxy_refusals(self->keepers, arena, id);
    LIST_EACH (refusal, &refusals)
        text = output_with_remark(arena, text, *refusal);
    return text;
}
