#include "actors/registry/session/merges.h"

#include "actors/registry/db/catalog.h"
#include "actors/registry/db/vault_refs.h"
#include "actors/registry/session/cascade.h"
#include "actors/registry/session/scripts.h"
#include "proto/base/text.h"

#include <inttypes.h>

enum { PATH_SIZE_MAX = 500 };

static bool order_script(txn_t *self)
{
    const session_t *session = &self->session;
    const operation_t *merge = &session->operation;
    script_kind_t kind = merge->trial.next;
    if (!kind || merge->failure || session->script.id || session->paused)
        return false;
    const char *command = kind == SCRIPT_SETUP ? session->worktree.script : merge->terms.check;
    scripts_order(self,
                  (script_t){.kind = kind,
                             .command = command,
                             .folder = merge->trial.folder,
                             .settings = merge->settings,
                             .attended = true},
                  true);
    return true;
}

static const char *ask_to_settle(arena_t *arena, const merge_conflicted_event_t *conflict)
{
    const paths_t *files = &conflict->files;
    buf_t text = {0};
    buf_printf(
        &text,
        "Your work is to be merged into %s, which has changed meanwhile. A `git merge` of it "
        "is under way in your checkout, and has stopped at a conflict in:\n",
        conflict->into);
    LIST_EACH (name, &files->names)
        buf_printf(&text, "- %s\n", text_line(arena, *name, PATH_SIZE_MAX));
    if (files->count > (int64_t)files->names.count)
        buf_printf(&text, "- and %" PRId64 " more, which `git status` lists\n",
                   files->count - (int64_t)files->names.count);
    buf_puts(
        &text,
        "\nEdit each file so that it keeps what both sides meant, and remove every conflict "
        "marker. The side called HEAD is yours. If a file has no markers, as when it is binary "
        "or one side deleted it, leave it as it should be and `git add` or `git rm` it; for a "
        "submodule, check out the right commit in it. Change nothing else, and do not commit "
        "or abort: the merge is completed when you have finished. If you cannot settle a "
        "conflict, leave its markers and say why.");
    return buf_finish(&text, arena);
}

static void give_up(txn_t *self, const char *why)
{
    const session_t *session = &self->session;
    const char *failure = arena_printf(
        self->registry->scratch,
        "nothing was merged: %s. The conflict is still open in %s; merge again with --resolve, or "
        "give it up with `git merge --abort` there",
        why, session->worktree.folder);
    txn_add(self,
            (event_t){EVENT_MERGE_ENDED, .merge_ended = {.key = session->resolving.key,
                                                         .failure = failure,
                                                         .stopped = session->resolving.stopped}});
}

static void prompt_to_settle(txn_t *self)
{
    registry_t *registry = self->registry;
    const operation_t *merge = &self->session.resolving;
    const char *secrets = vault_refs_name(registry, self->session.id, VAULT_REF_OF_OPERATION, NULL);
    event_t conflicted = txn_event(self, merge->seq);
    settings_t settings;
    if (!secrets || !catalog_settings(registry, merge->settings, &settings)) {
        give_up(self, "its settings are damaged");
        return;
    }
    prompt_event_t prompt = {.text = ask_to_settle(registry->scratch, &conflicted.merge_conflicted),
                             .origin = ORIGIN_MERGE};
    txn_queue(self, prompt, &settings, secrets);
}

/* The session's tasks are not waited for, since one may be a server that never ends. */
static bool has_finished(const session_t *session)
{
    const turn_t *next = session_current(session);
    return !session->run.started && !session->subagents.count && !(next && next->woken) &&
           !session->checking.turn && !session->script.id;
}

bool merges_advance(txn_t *self)
{
    const session_t *session = &self->session;
    const operation_t *merge = &session->resolving;
    if (!merge->key)
        return order_script(self);
    if (merge->turn > session->turn_count)
        prompt_to_settle(self);
    else if (!merge->turn && merge->failure)
        give_up(self, merge->failure);
    else if (!merge->turn && has_finished(session))
        txn_add(self, (event_t){EVENT_MERGE_RESUMED, .merge_resumed = {merge->key}});
    else
        return false;
    return true;
}
