#include "actors/capability/files/proposal.h"

#include "actors/capability/files/edit.h"
#include "proto/base/clock.h"
#include "proto/base/hash.h"
#include "proto/base/spawn.h"
#include "proto/base/text.h"

#include <errno.h>
#include <sys/param.h>

static int load(const job_t *job, const place_t *place, proposal_t *self, err_t *err)
{
    if (text_ends(json_str(job->input, "path"), "/"))
        return err_set(err, "A path that ends in a slash names a folder. Name a file.");
    struct stat info;
    if (regular_load(job->arena, place, &info, &self->before, err) != 0)
        return err->number == ENOENT ? 0 : -1;
    /* The mode is a wish that root should honour too. */
    if (!(info.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) || access(place->real, W_OK) != 0)
        return err_set(err, "It is read-only.");
    self->before_hash = hash_bytes(job->arena, self->before.data, self->before.size);
    self->stamp = regular_stamp(&info);
    return 0;
}

static int propose_whole(const job_t *job, const place_t *place, bytes_t content, proposal_t *self)
{
    self->after = content;
    self->known = true;
    self->output = arena_printf(job->arena, "%s %s: %zu bytes.", self->stamp ? "Wrote" : "Created",
                                place->name, content.size);
    return 0;
}

static int propose_write(const job_t *job, const place_t *place, sight_t sight, proposal_t *self,
                         err_t *err)
{
    if (sight == SEEN_NEVER)
        return err_set(err, "It exists, and you have not read it. Read it first, or use edit.");
    if (sight == SEEN_OTHERWISE)
        return err_set(err, "It has changed since you read it. Read it again first.");
    return propose_whole(job, place, json_bytes(job->input, "content"), self);
}

static int propose_edit(const job_t *job, const place_t *place, sight_t sight, proposal_t *self,
                        err_t *err)
{
    verdict_t reading;
    policy_judge_path(job->arena, &job->policy, "read", place, &reading);
    const edit_t edit = {
        .old = json_bytes(job->input, "old"),
        .new = json_bytes(job->input, "new"),
        .all = json_flag(job->input, "all"),
        .may_quote = reading.decision == DECISION_ALLOW,
        .size_max = CHANGED_SIZE_MAX,
    };
    if (!edit.old.size && !self->before.size)
        return propose_whole(job, place, edit.new, self);
    if (!self->stamp)
        return err_set(err, "There is no such file. To create one, use write.");
    if (!edit.old.size)
        return err_set(err, "`old` is empty. Quote the text to replace, or use write.");
    if (edit.old.size == edit.new.size && memcmp(edit.old.data, edit.new.data, edit.old.size) == 0)
        return err_set(err, "`old` and `new` are the same.");

    long count = edit_apply(job->arena, &edit, self->before, &self->after, err);
    self->known = sight == SEEN_AS_IT_IS;
    self->output = arena_printf(job->arena, "Edited %s in %ld place%s.", place->name, count,
                                count == 1 ? "" : "s");
    return count < 0 ? -1 : 0;
}

int proposal_make(const job_t *job, const place_t *place, const seen_t *seen, proposal_t *self,
                  err_t *err)
{
    *self = (proposal_t){.before = {"", 0}};
    int result = load(job, place, self, err);
    if (result == 0) {
        sight_t sight = self->stamp ? seen_sight(seen, place->real, self->before_hash, job->arena)
                                    : SEEN_AS_IT_IS;
        result = text_equal(job->name, "write") ? propose_write(job, place, sight, self, err)
                                                : propose_edit(job, place, sight, self, err);
    }
    return result == 0 ? 0 : err_wrap(err, "%s is unchanged", place->name);
}

static const char *label(arena_t *arena, const char *side, const place_t *place)
{
    return arena_printf(arena, "--label=%s%s", place->inside ? side : "",
                        text_replace(arena, place->name, "\n", "\\n"));
}

const char *proposal_diff(arena_t *arena, const place_t *place, const proposal_t *self,
                          size_t size_max)
{
    const char *argv[] = {"diff",
                          "-u",
                          self->stamp ? label(arena, "a/", place) : "--label=/dev/null",
                          label(arena, "b/", place),
                          self->stamp ? place->real : "/dev/null",
                          "-",
                          NULL};
    const capture_t capture = {
        .argv = argv, .input = self->after, .timeout_ms = 3 * SECOND_MS, .output_max = size_max};
    captured_t diff;
    err_t ignored;
    if (spawn_capture(arena, &capture, &diff, &ignored) != 0 || !diff.output.size)
        return NULL;
    if (!diff.cut)
        return text_repaired(arena, diff.output.data, diff.output.size);
    const char *last = memrchr(diff.output.data, '\n', MIN(size_max, diff.output.size));
    return arena_printf(
        arena, "%s\n[The rest of the diff is too long to show.]\n",
        text_repaired(arena, diff.output.data, last ? (size_t)(last - diff.output.data) : 0));
}
