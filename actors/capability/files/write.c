/* The write and edit tools. Each only says what the file should become: changes.h makes it so. */
#include "actors/capability/files/edit.h"
#include "actors/capability/files/files.h"
#include "actors/capability/files/shown.h"
#include "proto/session/fence.h"

static int propose_whole(const job_t *job, const place_t *place, bytes_t content, proposal_t *self)
{
    self->after = content;
    self->seen_state = SEEN_AS_IT_IS;
    self->output = arena_printf(job->arena, "%s %s: %zu bytes.", self->stamp ? "Wrote" : "Created",
                                place->name, content.size);
    return 0;
}

static int propose_write(const job_t *job, const place_t *place, seen_state_t seen_state,
                         proposal_t *self, err_t *err)
{
    if (seen_state == SEEN_NEVER)
        return err_set(err, "It exists, and you have not read it. Read it first, or use edit.");
    if (seen_state == SEEN_OTHERWISE)
        return err_set(err, "It has changed since you read it. Read it again first.");
    if (seen_state == SEEN_ITS_START)
        return err_set(err, "Read had no room for all of it, and the rest would be lost. Use edit, "
                            "or read the rest; or to replace all of it, delete it with a command.");

    const original_t original = {self->before, &job->secrets, seen_state == SEEN_IN_PART};
    bytes_t content = fence_unescape(job->arena, json_bytes(job->input, "content"));
    bytes_t restored;
    if (shown_restore(job->arena, &original, content, &restored, err) != 0)
        return -1;
    propose_whole(job, place, restored, self);
    if (!bytes_equal(restored, content)) {
        self->seen_state = seen_state;
        self->output = ARENA_CONCAT(job->arena, self->output,
                                    " What read had masked, repaired or left out, such as the CR "
                                    "of a CRLF, was kept as the file had it.");
    }
    return 0;
}

/* Only the loop's thread may use the store, so load what the judge needs beforehand. */
static void fetch_seen(void *state, job_t *job)
{
    const files_t *files = state;
    job->own = seen_load(files->actor->store, job);
}

static void judge_write(job_t *job, verdict_t *verdict)
{
    changes_judge(job, propose_write, job->own, verdict);
}

static void run_write(void *state, job_t *job)
{
    changes_run(((files_t *)state)->changes, job, propose_write);
}

const tool_ops_t write_tool = {
    .before_judge = fetch_seen, .judge = judge_write, .run = run_write, .drop = changes_drop};

static int propose_edit(const job_t *job, const place_t *place, seen_state_t seen_state,
                        proposal_t *self, err_t *err)
{
    verdict_t reading;
    policy_judge_path(job->arena, &job->policy, "read", place, &reading);
    const edit_t edit = {
        .old = fence_unescape(job->arena, json_bytes(job->input, "old")),
        .new = fence_unescape(job->arena, json_bytes(job->input, "new")),
        .all = json_flag(job->input, "all"),
        .may_quote = reading.decision == DECISION_ALLOW &&
                     !policy_is_secret(job->arena, &job->policy, place),
        .size_max = CHANGED_SIZE_MAX,
        .secrets = &job->secrets,
    };
    if (!edit.old.size && !self->before.size)
        return propose_whole(job, place, edit.new, self);
    if (!self->stamp)
        return err_set(err, "There is no such file. To create one, use write.");
    if (utf32_detect(self->stored_before))
        return err_set(err, "It is UTF-32, which edit cannot change. Convert it with iconv first.");
    if (!edit.old.size)
        return err_set(err, "`old` is empty. Quote the text to replace, or use write.");
    if (bytes_equal(edit.old, edit.new))
        return err_set(err, "`old` and `new` are the same.");

    edited_t edited;
    if (edit_apply(job->arena, &edit, self->before, &edited, err) != 0)
        return -1;
    self->after = edited.content;
    self->seen_state = seen_state;
    self->output = arena_printf(job->arena, "Edited %s in %s.", place->name, edited.places);
    return 0;
}

static void judge_edit(job_t *job, verdict_t *verdict)
{
    changes_judge(job, propose_edit, NULL, verdict);
}

static void run_edit(void *state, job_t *job)
{
    changes_run(((files_t *)state)->changes, job, propose_edit);
}

const tool_ops_t edit_tool = {.judge = judge_edit, .run = run_edit, .drop = changes_drop};
