#include "actors/capability/files/changes.h"

#include "actors/capability/files/replace.h"
#include "actors/capability/files/target.h"
#include "actors/capability/lib/job/job_survey.h"
#include "proto/base/clock.h"
#include "proto/base/hash.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/spawn.h"
#include "proto/policy/programs.h"
#include "proto/session/tools.h"
#include "store/config/redact.h"
#include "store/config/settings.h"

#include <assert.h>
#include <errno.h>
#include <sys/param.h>

#define PREFIX "change/"

FIELDS_FUNCTION(replacement, replacement_t, REPLACEMENT_FIELDS(AS_FIELD, AS_KEYED_FIELD))
static const kind_t kind_replacement = RECORD_KIND(replacement, replacement_t);

/* The ledger has an entry for each write or edit whose effect may have begun, from before it does
 * until the log has its result. A call with no entry has had no effect. */
#define ENTRY_FIELDS(F, KEYED)                                                                     \
    F(replacement, replacement, REQUIRED)                                                          \
    KEYED(int64, outcome, "fate", OPTIONAL)                                                        \
    F(str, session, REQUIRED)                                                                      \
    F(flag, known, OPTIONAL)   /* once done, the session has seen the file */                      \
    F(flag, in_part, OPTIONAL) /* but only in part */                                              \
    F(str, output, REQUIRED)   /* the result, once it is done */                                   \
    F(str, diff, OPTIONAL)                                                                         \
    F(instruction_list, instructions, OPTIONAL)
typedef struct {
    ENTRY_FIELDS(AS_MEMBER, AS_KEYED_MEMBER)
} ledger_entry_t;
FIELDS_FUNCTION(entry, ledger_entry_t, ENTRY_FIELDS(AS_FIELD, AS_KEYED_FIELD))
static const kind_t kind_entry = RECORD_KIND(entry, ledger_entry_t);

typedef enum {
    STEP_WORKING,  /* on a worker, or over */
    STEP_QUEUED,   /* waiting for its file to be free */
    STEP_RECORDED, /* in the batch that is about to be committed */
} step_t;

/* One write or edit. It lives in its job's arena. */
typedef struct change {
    changes_t *changes;
    job_t *job;
    propose_fn *tool;
    step_t step;
    bool dropped;
    bool failed;
    err_t err;

    place_t place;
    char file[40]; /* a hash that is the same for every name of one file */
    const char *journal;
    const seen_t *seen;
    proposal_t proposal;
    ledger_entry_t entry;
    TAILQ_ENTRY(change) link;
} change_t;

struct changes {
    actor_t *actor;
    TAILQ_HEAD(, change) all; /* oldest first */
    map_t *busy;              /* by file, the change that is writing it */
};

/* The proposal. Nothing here changes the file. */

static int load(const job_t *job, const place_t *place, proposal_t *self, err_t *err)
{
    if (text_ends(json_str(job->input, "path"), "/"))
        return err_set(err, "A path that ends in a slash names a folder. Name a file.");
    struct stat info;
    if (regular_load(job->arena, place, &info, &self->before, err) != 0)
        return err->number == ENOENT ? 0 : -1;
    /* Check the mode as well as access(), so that root too respects a read-only file. */
    if (!(info.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) || access(place->real, W_OK) != 0)
        return err_set(err, "It is read-only.");
    self->before_hash = hash_bytes(job->arena, self->before.data, self->before.size);
    self->stamp = regular_stamp(&info);
    self->stored_before = self->before;
    self->utf16 = utf16_detect(self->before);
    return self->utf16
               ? utf16_decode(job->arena, self->utf16, self->stored_before, &self->before, err)
               : 0;
}

static int encode(const job_t *job, proposal_t *self, err_t *err)
{
    self->stored_after = self->after;
    if (!self->utf16)
        return 0;
    self->stored_after = utf16_encode(job->arena, self->utf16, self->after);
    self->output = ARENA_CONCAT(job->arena, self->output, " It is stored as UTF-16, as it was.");
    if (self->stored_after.size > CHANGED_SIZE_MAX)
        return err_set(err, "The file would grow past the limit of %d MiB.",
                       CHANGED_SIZE_MAX / MIB);
    return 0;
}

static int proposal_make(const job_t *job, propose_fn *propose, const place_t *place,
                         const seen_t *seen, proposal_t *self, err_t *err)
{
    *self = (proposal_t){.before = {"", 0}, .stored_before = {"", 0}};
    int result = load(job, place, self, err);
    if (result == 0) {
        seen_state_t seen_state =
            self->stamp ? seen_state_of(seen, place->real, self->before_hash, job->arena)
                        : SEEN_AS_IT_IS;
        result = propose(job, place, seen_state, self, err);
    }
    if (result == 0)
        result = encode(job, self, err);
    return result == 0 ? 0 : err_wrap(err, "%s is unchanged", place->name);
}

static const char *label(arena_t *arena, const char *side, const place_t *place)
{
    return arena_printf(arena, "--label=%s%s", place->inside ? side : "",
                        text_replace(arena, place->name, "\n", "\\n"));
}

/* A unified diff with keys masked, cut at a line to about `size_max`; or NULL, and `err` says
 * why. */
static const char *proposal_diff(const job_t *job, const place_t *place, const proposal_t *self,
                                 size_t size_max, err_t *err)
{
    arena_t *arena = job->arena;
    int before = file_in_memory(self->before); /* its path may lead elsewhere by now */
    const char *argv[] = {programs_find(arena, &job->policy, "diff"),
                          "-u",
                          self->stamp ? label(arena, "a/", place) : "--label=/dev/null",
                          label(arena, "b/", place),
                          "/dev/fd/3",
                          "-",
                          NULL};
    const capture_t capture = {.argv = argv,
                               .input = self->after,
                               .timeout_ms = 3 * SECOND_MS,
                               .output_max = size_max,
                               .inherited = MAX(before, 0)};
    captured_t diff;
    int result = spawn_capture(arena, &capture, &diff, err);
    file_close(&before);
    if (result != 0)
        return NULL;
    if (!diff.output.size) {
        if (diff.exit)
            err_set(err, "diff exited with %d: %s", diff.exit, text_line(arena, diff.errors, KIB));
        else
            err_set(err, "the new content has no line that differs");
        return NULL;
    }
    if (!diff.cut)
        return redact_bytes(arena, &job->secrets, diff.output);
    const char *last = memrchr(diff.output.data, '\n', MIN(size_max, diff.output.size));
    diff.output.size = last ? (size_t)(last - diff.output.data) : 0;
    return arena_printf(arena, "%s\n[The rest of the diff is too long to show.]\n",
                        redact_bytes(arena, &job->secrets, diff.output));
}

void changes_judge(const job_t *job, propose_fn *propose, const seen_t *seen, verdict_t *verdict)
{
    place_t place;
    target_judge(job, &place, verdict);
    if (verdict->decision != DECISION_ASK)
        return;
    proposal_t proposal;
    err_t err;
    if (proposal_make(job, propose, &place, seen, &proposal, &err) != 0)
        *verdict = (verdict_t){DECISION_FAIL, .reason = arena_strdup(job->arena, err.text)};
    else if (!(verdict->detail = proposal_diff(job, &place, &proposal, MIB, &err)))
        verdict->detail = arena_printf(job->arena, "[No diff can be shown: %s.]\n", err.text);
}

/* The ledger. */

static const char *key_of(arena_t *arena, const char *id)
{
    return arena_printf(arena, PREFIX "%s", id);
}

static void ledger_delete(store_t *store, const char *id, arena_t *arena)
{
    store_delete(store, key_of(arena, id));
}

/* Stores the entry, and if the change is done, notes the file as seen. Deletes an unchanged one. */
static void ledger_put(store_t *store, const char *id, const ledger_entry_t *entry, arena_t *arena)
{
    if (entry->outcome == REPLACE_UNCHANGED)
        ledger_delete(store, id, arena);
    else
        store_put(store, key_of(arena, id), &kind_entry, entry);
    if (entry->outcome != REPLACE_DONE || !entry->known)
        return;
    seen_note(store, entry->session, entry->replacement.path,
              (sighting_t){entry->replacement.after, .in_part = entry->in_part}, arena);
}

/* Loads a job's entry. One that a crash left pending is recovered first, so none is returned. */
static void ledger_get(store_t *store, const char *id, ledger_entry_t *entry, arena_t *arena)
{
    row_t row = store_get(store, key_of(arena, id), &kind_entry, entry, arena);
    if (row != ROW_FOUND) {
        entry->outcome = row == ROW_MISSING ? REPLACE_UNCHANGED : REPLACE_UNKNOWN;
    } else if (entry->outcome == REPLACE_PENDING) {
        entry->outcome = replace_recover(arena, &entry->replacement);
        ledger_put(store, id, entry, arena);
    }
}

/* A change's steps. */

static void release_file(change_t *change)
{
    if (map_get(change->changes->busy, change->file) == change)
        map_remove(change->changes->busy, change->file);
}

static void finish(change_t *change, result_t status, const char *output)
{
    change->step = STEP_WORKING;
    release_file(change);
    job_finish(change->job, NULL,
               (tool_finished_event_t){.status = status,
                                       .output = output,
                                       .diff = status == RESULT_OK ? change->entry.diff : NULL,
                                       .instructions = change->entry.instructions});
}

/* Releases the file only when the job's arena is freed, since a dropped job's worker may still be
 * writing until then. What the arena allocated before the change is still valid here. */
static void on_job_freed(void *object)
{
    change_t *change = object;
    const actor_t *actor = change->changes->actor;
    release_file(change);
    TAILQ_REMOVE(&change->changes->all, change, link);
    if (change->dropped)
        ledger_delete(actor->store, change->job->id, actor->scratch);
}

static void locate(job_t *job)
{
    change_t *change = job->own;
    if ((change->failed = target_locate(job, &change->place, &change->err) != 0))
        return;
    struct stat info;
    bool has_more_names = stat(change->place.real, &info) == 0 && info.st_nlink > 1;
    const char *identity =
        has_more_names
            ? arena_printf(job->arena, "%ju:%ju", (uintmax_t)info.st_dev, (uintmax_t)info.st_ino)
            : change->place.real;
    snprintf(change->file, sizeof change->file, "%s", hash_text(job->arena, identity));
}

static void on_located(void *owner, job_t *job)
{
    (void)owner;
    change_t *change = job->own;
    if (change->failed)
        finish(change, RESULT_ERROR, change->err.text);
    else
        change->step = STEP_QUEUED;
}

static void propose(job_t *job)
{
    change_t *change = job->own;
    const place_t *place = &change->place;
    proposal_t *proposal = &change->proposal;
    if ((change->failed =
             proposal_make(job, change->tool, place, change->seen, proposal, &change->err) != 0))
        return;
    change->entry = (ledger_entry_t){
        .replacement =
            {
                .path = place->real,
                .temporary = arena_printf(job->arena, "%s/.troupe-%s",
                                          file_parent(job->arena, place->real), job->id),
                .journal = change->journal,
                .stamp = proposal->stamp,
                .before = proposal->before_hash,
                .after = hash_bytes(job->arena, proposal->stored_after.data,
                                    proposal->stored_after.size),
            },
        .session = job->session,
        .known = proposal->seen_state >= SEEN_IN_PART,
        .in_part = proposal->seen_state == SEEN_IN_PART,
        .output = proposal->output,
        .diff = proposal_diff(job, place, proposal, RESULT_SIZE_MAX, &change->err),
        .instructions = job_instructions(job, place->real),
    };
    /* The ledger is on disk, so it must hold no key. */
    LIST_EACH (one, &change->entry.instructions)
        one->text = redact_keys(job->arena, &job->secrets, one->text);
}

static void on_proposed(void *owner, job_t *job)
{
    (void)owner;
    change_t *change = job->own;
    const replacement_t *replacement = &change->entry.replacement;
    if (change->failed) {
        finish(change, RESULT_ERROR, change->err.text);
    } else if (job->cancelled) {
        finish(change, RESULT_CANCELLED, OUTCOME_CANCELLED);
    } else if (text_equal(replacement->before, replacement->after)) {
        finish(change, RESULT_OK, "The file has this content already.");
    } else {
        ledger_put(change->changes->actor->store, job->id, &change->entry, job->arena);
        change->step = STEP_RECORDED;
    }
}

/* Runs on a worker, and always to its end, even if the turn is stopped. */
static void replace(job_t *job)
{
    change_t *change = job->own;
    assert(change->entry.outcome == REPLACE_PENDING); /* as the committed ledger has it */
    change->entry.outcome =
        replace_file(job->arena, &change->entry.replacement, change->proposal.stored_before,
                     change->proposal.stored_after, settings_umask(&job->secrets), &change->err);
}

static void fail_unchanged(change_t *change, const err_t *cause)
{
    finish(
        change, RESULT_ERROR,
        arena_printf(change->job->arena, "%s is unchanged: %s", change->place.name, cause->text));
}

static void on_replaced(void *owner, job_t *job)
{
    (void)owner;
    change_t *change = job->own;
    ledger_put(change->changes->actor->store, job->id, &change->entry, job->arena);
    if (change->entry.outcome == REPLACE_DONE)
        finish(change, RESULT_OK, change->entry.output);
    else if (change->entry.outcome == REPLACE_UNCHANGED)
        fail_unchanged(change, &change->err);
    else
        finish(change, RESULT_UNKNOWN,
               arena_printf(job->arena, "%s: %s. " OUTCOME_UNKNOWN, change->place.name,
                            change->err.text));
}

static void try_to_begin(changes_t *self, change_t *change)
{
    if (change->job->cancelled) {
        finish(change, RESULT_CANCELLED, OUTCOME_CANCELLED);
    } else if (!map_get(self->busy, change->file)) {
        map_put(self->busy, change->file, change);
        change->step = STEP_WORKING;
        change->seen = seen_load(self->actor->store, change->job);
        job_offload(change->job, propose, on_proposed);
    }
}

void changes_settle(changes_t *self, const err_t *failure)
{
    change_t *change = NULL;
    TAILQ_FOREACH (change, &self->all, link) {
        if (change->step != STEP_RECORDED)
            continue;
        assert(map_get(self->busy, change->file) == change); /* one writer for each file */
        change->step = STEP_WORKING;
        if (failure)
            fail_unchanged(change, failure);
        else
            job_offload(change->job, replace, on_replaced);
    }
    TAILQ_FOREACH (change, &self->all, link)
        if (change->step == STEP_QUEUED)
            try_to_begin(self, change);
}

void changes_run(changes_t *self, job_t *job, propose_fn *tool)
{
    change_t *change = arena_alloc(job->arena, sizeof *change);
    change->changes = self;
    change->job = job;
    change->tool = tool;
    change->journal = arena_printf(job->arena, "%s/journal-%s",
                                   home_store(job->arena, self->actor->home, NAME_FILES), job->id);
    TAILQ_INSERT_TAIL(&self->all, change, link);
    job->own = arena_adopt(job->arena, change, on_job_freed);

    ledger_get(self->actor->store, job->id, &change->entry, job->arena);
    if (change->entry.outcome == REPLACE_DONE)
        finish(change, RESULT_OK, change->entry.output);
    else if (change->entry.outcome == REPLACE_UNKNOWN)
        finish(change, RESULT_UNKNOWN, OUTCOME_UNKNOWN);
    else
        job_offload(job, locate, on_located);
}

void changes_drop(void *state, job_t *job)
{
    (void)state;
    change_t *change = job->own;
    change->dropped = true;
}

void changes_forget_orphans(changes_t *self, capability_t *capability)
{
    STORE_EACH (key, self->actor->store, PREFIX, self->actor->scratch)
        if (!capability_job(capability, key + strlen(PREFIX)))
            store_delete(self->actor->store, key);
}

changes_t *changes_new(actor_t *actor)
{
    changes_t *self = mem_alloc(sizeof *self);
    self->actor = actor;
    self->busy = map_new();
    TAILQ_INIT(&self->all);
    STORE_EACH (key, actor->store, PREFIX, actor->scratch)
        ledger_get(actor->store, key + strlen(PREFIX), &(ledger_entry_t){0}, actor->scratch);
    return self;
}

void changes_destroy(changes_t **self_p)
{
    map_destroy(&(*self_p)->busy, NULL);
    free(*self_p);
    *self_p = NULL;
}
