/* Runs a session's script: its set-up, or a check. The log says that one is due, and where it is
 * confined; its claim says how it stands. So starting one, adopting one and finding that one has
 * ended are the same code. What follows from its end is for the registry to say. */
#include "actors/capability/lib/job/rule_set.h"
#include "actors/capability/shell/printed.h"
#include "actors/capability/shell/starter.h"
#include "proto/base/text.h"
#include "proto/bus/watcher.h"
#include "proto/os/file.h"
#include "proto/session/session.h"
#include "store/config/redact.h"
#include "store/home/logins.h"
#include "store/home/vault.h"
#include "store/project/session_policy.h"

#include <stdlib.h>

/* A check's output becomes a prompt in each round, so it gets less room than a call's. */
enum { OUTPUT_ROOM = 16 * KIB, REMARKS_ROOM = 4 * KIB };

typedef struct {
    arena_t *arena;
    const work_t *work; /* as it was when the script was first seen */
    secrets_t secrets;
    const char *obstacle; /* why it cannot start, or NULL */
    bool has_keys;
    policy_t policy;
    starter_t starter;

    const char *ledger; /* the boot id in its `script.started`, once the log has that */
    bool is_stopping;
    bool is_announced; /* its start has been reported */
    bool has_ended;    /* likewise */
    bool is_dropped;   /* the log no longer has it, but a worker may still be using it */
    request_t report;
} entry_t;

void scripts_free(void *object)
{
    entry_t *entry = object;
    request_cancel(&entry->report);
    starter_release(&entry->starter);
    arena_destroy(&(arena_t *){entry->arena});
}

/* A merge's trial checkout stands in for the session's worktree. */
static policy_t policy_of(const home_t *home, const entry_t *entry)
{
    arena_t *arena = entry->arena;
    const work_t *work = entry->work;
    const session_t *session = &work->session;
    policy_t policy = session_policy(arena, home, session, &entry->secrets.env);
    const char *trial = session->script.folder;
    if (trial) {
        const char *below = file_below(policy.top, policy.workspace);
        bool is_top = !below || text_equal(below, ".");
        policy.workspace = is_top ? trial : ARENA_CONCAT(arena, trial, "/", below);
        policy.top = policy.worktree = trial;
    }
    policy.mode = session->mode;
    policy.sandbox = work->settings.sandbox;
    policy.sandboxed = session->script.sandbox || session_is_sandboxed(session, &work->settings);
    rule_set_t *set = NULL;
    policy.rules = rule_set_ref(&set, work, arena);
    policy.granted = rule_set_granted(set);
    rule_set_release(&set);
    return policy;
}

static entry_t *entry_new(shell_t *self, const work_t *given)
{
    const home_t *home = self->actor->home;
    arena_t *arena = arena_new();
    const work_t needed = {.session = given->session, .settings = given->settings};
    const work_t *work = arena_adopt(arena, record_clone(&kind_work, &needed), free);
    const char *session = work->session.id;
    const script_t *script = &work->session.script;
    entry_t *entry = arena_alloc(arena, sizeof *entry);
    *entry = (entry_t){.arena = arena, .work = work};

    err_t err;
    entry->has_keys = vault_get(arena, home, given->secrets, &entry->secrets, &err) == 0;
    logins_mask(arena, home, &entry->secrets);
    if (!entry->has_keys)
        entry->obstacle = arena_strdup(arena, err.text);
    else if (record_is_empty(&kind_settings, &work->settings))
        entry->obstacle = "the session's settings cannot be read";
    entry->policy = policy_of(home, entry);
    entry->starter = (starter_t){
        .shell = self,
        .command = {home, arena_strdup(arena, shell_id(self, session, script->id)), &entry->policy,
                    script->sandbox, script->command, .is_script = true},
        .spec = {.folder = entry->policy.workspace,
                 .output = arena_strdup(arena, output_path(self, session, script->id))},
    };
    starter_describe(&entry->starter, arena, &entry->secrets);
    if (entry->has_keys)
        output_show_live(
            self, arena,
            (live_output_t){session, script->id, entry->starter.spec.output, &entry->secrets});
    map_put(self->scripts, session, entry);
    return entry;
}

/* Reports. */

static void report(entry_t *entry, event_t event)
{
    event.turn = entry->work->session.script.turn;
    watcher_report(entry->starter.shell->actor->peer, &entry->report,
                   (report_msg_t){entry->work->session.id, .events = LIST_ONE(&event)});
}

static void announce(entry_t *entry)
{
    const char *ledger = keepers_boot(entry->starter.shell->keepers);
    entry->is_announced = true;
    report(entry, (event_t){EVENT_SCRIPT_STARTED,
                            .script_started = {entry->work->session.script.id, ledger}});
}

static void finish(entry_t *entry, script_ended_event_t ended)
{
    bytes_t output = {ended.output, strlen(ended.output)};
    ended.output = redact_bytes(entry->arena, &entry->secrets, output);
    ended.script = entry->work->session.script.id;
    entry->has_ended = true;
    report(entry, (event_t){EVENT_SCRIPT_ENDED, .script_ended = ended});
}

static void fail_to_start(entry_t *entry, const char *cause)
{
    const char *output = ARENA_CONCAT(entry->arena, "The command could not start: ", cause);
    finish(entry, (script_ended_event_t){.output = output});
}

static bool is_of_this_boot(const entry_t *entry)
{
    return text_equal(entry->ledger, keepers_boot(entry->starter.shell->keepers));
}

static const char *printed_by(shell_t *self, const entry_t *entry)
{
    arena_t *arena = entry->arena;
    const char *path = entry->starter.spec.output;
    printed_t printed = printed_after(arena, path, 0);
    bool is_cut = printed.to && !entry->has_keys;
    const char *text =
        is_cut ? arena_printf(arena,
                              "[Its output is left out, since the keys to mask in it are lost; "
                              "it is in %s.]",
                              path)
               : printed_text(arena, printed, &entry->secrets, OUTPUT_ROOM, &is_cut);
    if (is_cut)
        commands_keep_output(self, entry->starter.command.id);
    return text;
}

/* What it has printed, and in brackets all that its exit status does not say. */
static const char *output_of(shell_t *self, const entry_t *entry, const claim_t *claim)
{
    arena_t *arena = entry->arena;
    const char *id = entry->starter.command.id;
    const char *outcome = arena_printf(
        arena, "The command %s.",
        is_of_this_boot(entry) ? command_spec_outcome(&entry->starter.spec, claim, arena)
                               : "was cut short by a restart of the machine");
    if (claim_failed_to_start(claim))
        return outcome;
    const char *remarks = output_with_losses(arena, "", claim);
    if (entry->starter.command.confinement) {
        remarks = connections_with_refusals(self, arena, id, remarks);
        remarks = review_with_remarks(self, arena, id, remarks);
        remarks = text_excerpt(arena, remarks, REMARKS_ROOM, "for want of room");
    }
    if (claim->cut || claim->ending != ENDING_EXITED)
        remarks = output_with_remark(arena, remarks, outcome);
    return output_with_lines(arena, printed_by(self, entry), remarks);
}

/* Steps. */

static void review(entry_t *entry);

static void discard(entry_t *entry)
{
    shell_t *self = entry->starter.shell;
    if (!map_get(self->background, entry->starter.command.id))
        starter_discard(self, entry->starter.command.id);
    scripts_free(entry);
}

static void prepare_sandbox(void *context)
{
    starter_prepare(&((entry_t *)context)->starter);
}

static void on_prepared(void *context)
{
    entry_t *entry = context;
    starter_prepared(&entry->starter);
    if (!entry->is_dropped) {
        review(entry);
        return;
    }
    map_remove(entry->starter.shell->scripts, entry->starter.command.id);
    discard(entry);
}

static void begin(shell_t *self, entry_t *entry)
{
    err_t err;
    if (entry->is_stopping) {
        finish(entry,
               (script_ended_event_t){.output = "The command was stopped before it started."});
    } else if (entry->obstacle) {
        fail_to_start(entry, entry->obstacle);
    } else if (!entry->ledger) {
        if (!entry->is_announced)
            announce(entry);
    } else {
        starter_step_t next = starter_advance(&entry->starter, &err);
        if (next == STARTER_PREPARE)
            worker_run(self->worker, prepare_sandbox, on_prepared, entry);
        if (next == STARTER_FAILED)
            fail_to_start(entry, err.text);
    }
}

/* A set-up may start a server for the session's work. What any other script leaves would write in
 * the next round or attempt, and hold that one's ports. */
static bool keeps_strays(const entry_t *entry, const claim_t *claim)
{
    const script_t *script = &entry->work->session.script;
    return script->kind == SCRIPT_SETUP && !script->folder && claim_succeeded(claim);
}

static void review(entry_t *entry)
{
    shell_t *self = entry->starter.shell;
    const char *id = entry->starter.command.id;
    if (entry->has_ended)
        return;
    claim_t claim = {0};
    if (entry->ledger && is_of_this_boot(entry))
        claim = commands_inspect(self, id, true, false);
    else if (entry->ledger)
        claim.phase = CLAIM_OVER;
    if (claim.phase == CLAIM_BLANK) {
        begin(self, entry);
        return;
    }
    bool has_strays = claim.phase == CLAIM_STRAYS;
    bool must_end = entry->is_stopping || (has_strays && !keeps_strays(entry, &claim));
    if (must_end)
        keeper_stop(self->keepers, id);
    bool has_ended = claim.phase == CLAIM_OVER || (has_strays && !must_end);
    if (has_ended && review_is_ready(self, id, &claim, entry->starter.spec.output))
        finish(entry, (script_ended_event_t){.exit = claim.cut ? (maybe_t){0} : claim_exit(&claim),
                                             .output = output_of(self, entry, &claim),
                                             .strays = has_strays});
}

/* An entry that a worker is using stays in the map until the worker is done. It moves to the
 * command's id, so that the session's next script can take its place. */
static void drop(shell_t *self, entry_t *entry)
{
    map_remove(self->scripts, entry->work->session.id);
    request_cancel(&entry->report);
    entry->is_dropped = true;
    if (entry->starter.sandbox == SANDBOX_UNDER_WAY)
        map_put(self->scripts, entry->starter.command.id, entry);
    else
        discard(entry);
}

void scripts_reconcile(shell_t *self, const work_t *work)
{
    const script_t *script = &work->session.script;
    entry_t *entry = map_get(self->scripts, work->session.id);
    if (entry && !text_equal(entry->work->session.script.id, script->id)) {
        drop(self, entry);
        entry = NULL;
    }
    if (!script->id)
        return;
    if (!entry)
        entry = entry_new(self, work);
    if (!entry->ledger)
        entry->ledger = arena_strdup(entry->arena, script->ledger);
    entry->is_stopping = script->stopping;
    review(entry);
}

static entry_t *find(shell_t *self, const char *id)
{
    entry_t *entry = map_get(self->scripts, shell_session_of(self, id));
    return entry && text_equal(entry->starter.command.id, id) ? entry : NULL;
}

bool scripts_has(shell_t *self, const char *id)
{
    return find(self, id) || map_get(self->scripts, id);
}

void scripts_review(shell_t *self, const char *id)
{
    entry_t *entry = find(self, id);
    if (entry)
        review(entry);
}

void scripts_settle(shell_t *self, const char *id, const err_t *failure)
{
    entry_t *entry = find(self, id);
    if (!entry)
        return;
    starter_settle(&entry->starter, failure);
    review(entry);
}
