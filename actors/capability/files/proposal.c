#include "actors/capability/files/proposal.h"

#include "proto/base/clock.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/os/spawn.h"
#include "store/config/redact.h"

#include <errno.h>
#include <sys/param.h>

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
    return 0;
}

int proposal_make(const job_t *job, propose_fn *propose, const place_t *place, const seen_t *seen,
                  proposal_t *self, err_t *err)
{
    *self = (proposal_t){.before = {"", 0}};
    int result = load(job, place, self, err);
    if (result == 0) {
        seen_state_t seen_state =
            self->stamp ? seen_state_of(seen, place->real, self->before_hash, job->arena)
                        : SEEN_AS_IT_IS;
        result = propose(job, place, seen_state, self, err);
    }
    return result == 0 ? 0 : err_wrap(err, "%s is unchanged", place->name);
}

static const char *label(arena_t *arena, const char *side, const place_t *place)
{
    return arena_printf(arena, "--label=%s%s", place->inside ? side : "",
                        text_replace(arena, place->name, "\n", "\\n"));
}

const char *proposal_diff(const job_t *job, const place_t *place, const proposal_t *self,
                          size_t size_max, err_t *err)
{
    arena_t *arena = job->arena;
    const char *argv[] = {spawn_find(arena, &job->secrets.env, "diff"),
                          "-u",
                          self->stamp ? label(arena, "a/", place) : "--label=/dev/null",
                          label(arena, "b/", place),
                          self->stamp ? place->real : "/dev/null",
                          "-",
                          NULL};
    const capture_t capture = {
        .argv = argv, .input = self->after, .timeout_ms = 3 * SECOND_MS, .output_max = size_max};
    captured_t diff;
    if (spawn_capture(arena, &capture, &diff, err) != 0)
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

void proposal_judge(const job_t *job, propose_fn *propose, const seen_t *seen, verdict_t *verdict)
{
    place_t place;
    regular_judge(job, &place, verdict);
    if (verdict->decision != DECISION_ASK)
        return;
    proposal_t proposal;
    err_t err;
    if (proposal_make(job, propose, &place, seen, &proposal, &err) != 0)
        *verdict = (verdict_t){DECISION_FAIL, .reason = arena_strdup(job->arena, err.text)};
    else if (!(verdict->detail = proposal_diff(job, &place, &proposal, MIB, &err)))
        verdict->detail = arena_printf(job->arena, "[No diff can be shown: %s.]\n", err.text);
}
