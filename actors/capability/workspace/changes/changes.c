#include "actors/capability/workspace/changes/changes.h"

#include "actors/capability/workspace/points/revert.h"
#include "proto/base/text.h"

#include <stdlib.h>

static const char *point_of(const shadow_t *shadow, const delta_list_t *deltas, bool before)
{
    const char *index = shadow_fresh(shadow, "amended");
    point_t draft;
    return point_of_deltas(&draft, &shadow->git, index, deltas, before) == 0 ? point_close(&draft)
                                                                             : NULL;
}

int changes_joined(const shadow_t *shadow, const changeset_list_t *changesets, const char *now,
                   changeset_t *joined, str_list_t *left)
{
    revert_t revert;
    if (revert_alone(shadow, changesets, now, &revert) != 0)
        return -1;
    *left = revert.left;
    *joined = (changeset_t){.from = point_of(shadow, &revert.deltas, false)};
    joined->to = joined->from ? point_of(shadow, &revert.deltas, true) : NULL;
    return joined->to ? 0 : -1;
}

static diffstat_t count(const git_t *git, const char *from, const char *to)
{
    const char *said = GIT(git, "diff-tree", "-r", "--find-renames", "--numstat", from, to);
    diffstat_t size = {.files.known = said};
    str_list_t lines = {0}; /* each with two figures, which for a binary file are dashes */
    if (said && *said)
        git_unpack(git->arena, (bytes_t){said, strlen(said)}, '\n', &lines);
    LIST_EACH (line, &lines) {
        char *rest;
        size.files.value++;
        size.added += strtoll(*line, &rest, 10);
        size.removed += strtoll(rest, NULL, 10);
    }
    return size;
}

static diffstat_t measure_worktree(const shadow_t *shadow, const session_t *session,
                                   const char *point)
{
    const worktree_t *worktree = &session->worktree;
    if (text_equal(point, session->changes.to))
        return (diffstat_t){0};
    bool is_fresh = session->turn_count == 1 && !session->recording.turn;
    if (is_fresh && !worktree->start && !worktree->seed && !worktree->script)
        return (diffstat_t){.files.known = true, .to = point};
    comparison_t incoming;
    if (changes_incoming(shadow, session, &incoming) != 0)
        return (diffstat_t){0};
    diffstat_t size = count(&incoming.git, incoming.from, incoming.to);
    size.files.value += (int64_t)incoming.left.count;
    size.to = point;
    return size;
}

/* Otherwise a file that has only become ignored, or too large, would count as deleted. */
static bool omit_the_same(const git_t *git, changeset_t points)
{
    return text_equal(GIT(git, "diff-tree", points.from, points.to, "--", "omitted"), "");
}

/* In a checkout that others change too, the session's `changes` name two points that differ by all
 * of its steps so far. So each step costs the same, however many came before. */
static diffstat_t measure_steps(const shadow_t *shadow, const session_t *session, changeset_t step)
{
    const git_t *git = &shadow->git;
    const diffstat_t *had = &session->changes;
    if (!had->files.known)
        return (diffstat_t){.files.known = !session->recording.turn};
    if (!step.from || text_equal(step.from, step.to))
        return (diffstat_t){0};
    changeset_t steps[] = {{had->from, .to = had->to}, step};
    changeset_t all = {had->from ? had->from : step.from, .to = step.to};
    if ((had->from && !text_equal(had->to, step.from)) || !omit_the_same(git, all)) {
        changeset_list_t list = {.items = steps, .count = ARRAY_COUNT(steps)};
        if (changes_joined(shadow, &list, NULL, &all, &(str_list_t){0}) != 0 ||
            shadow_keep(shadow, git_ref(git, session->id, all.from), all.from) != 0 ||
            shadow_keep(shadow, git_ref(git, session->id, all.to), all.to) != 0)
            return (diffstat_t){0};
    }
    diffstat_t size = count(git, point_files(git, all.from), point_files(git, all.to));
    size.from = all.from;
    size.to = all.to;
    return size;
}

diffstat_t changes_measure(const shadow_t *shadow, const session_t *session, changeset_t step)
{
    diffstat_t size = session->worktree.branch ? measure_worktree(shadow, session, step.to)
                                               : measure_steps(shadow, session, step);
    return size.files.known ? size : (diffstat_t){0};
}
