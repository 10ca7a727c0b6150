#include "actors/capability/workspace/worktrees/squash.h"

#include "proto/base/text.h"

typedef struct {
    const char *ref;
    const char *commit;
    const char *tip;
} squashed_t;
typedef LIST_OF(squashed_t) squashed_list_t;

/* A note is a ref that is named after the commit, and points at the tip. */
static const char *ref_of(const git_t *git, const char *branch, const char *commit)
{
    return arena_printf(git->arena, "refs/troupe/squashed/%s/%s", branch, commit);
}

static squashed_list_t read_notes(const git_t *git, const char *branch)
{
    const char *said =
        GIT(git, "for-each-ref", "--format=%(refname)%0a%(objectname)", ref_of(git, branch, "*"));
    str_list_t lines = {0};
    squashed_list_t notes = {0};
    git_unpack(git->arena, (bytes_t){said, said ? strlen(said) : 0}, '\n', &lines);
    for (size_t i = 0; i + 1 < lines.count; i += 2)
        *LIST_PUSH(git->arena, &notes) =
            (squashed_t){lines.items[i], strrchr(lines.items[i], '/') + 1, lines.items[i + 1]};
    return notes;
}

int squash_note(const git_t *git, const char *branch, const char *commit, const char *tip)
{
    return GIT(git, "update-ref", ref_of(git, branch, commit), tip) ? 0 : -1;
}

const char *squash_view(const git_t *git, const char *branch, const char *target)
{
    git_t known = git_as_troupe(git);
    const char *view = target;
    squashed_list_t notes = read_notes(git, branch);
    LIST_EACH (note, &notes)
        if (view && git_is_ancestor(git, note->commit, target) &&
            !git_is_ancestor(git, note->tip, view))
            view = GIT(&known, "commit-tree", ARENA_CONCAT(git->arena, view, "^{tree}"), "-p", view,
                       "-p", note->tip, "-m", "Join a squashed commit to its history");
    return view;
}

str_list_t squash_kept_tips(const git_t *git, const char *branch)
{
    str_list_t tips = {0};
    squashed_list_t notes = read_notes(git, branch);
    LIST_EACH (note, &notes)
        if (text_equal(GIT(git, "rev-list", "-1", note->commit, "--not",
                           ARENA_CONCAT(git->arena, "--exclude=", branch), "--branches", "--tags",
                           "--remotes"),
                       ""))
            *LIST_PUSH(git->arena, &tips) = note->tip;
    return tips;
}

void squash_forget(const git_t *git, const char *branch)
{
    squashed_list_t notes = read_notes(git, branch);
    LIST_EACH (note, &notes)
        GIT(git, "update-ref", "-d", note->ref);
}
