#include "actors/capability/workspace/merge.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"

#include <inttypes.h>

enum { NAMES_SIZE_MAX = 500, USAGE_STATUS = 129 };

/* With the time of the request, so that a second try makes commits with the same ids. */
static git_t as_committer(const git_t *git, int64_t time_ms)
{
    static const char *const people[] = {"AUTHOR", "COMMITTER"};
    arena_t *arena = git->arena;
    git_t own = *git;
    for (size_t i = 0; i < ARRAY_COUNT(people); i++) {
        own = git_with(&own, arena_printf(arena, "GIT_%s_DATE", people[i]),
                       arena_printf(arena, "@%" PRId64 " +0000", time_ms / SECOND_MS));
        if (GIT(&own, "var", arena_printf(arena, "GIT_%s_IDENT", people[i])))
            continue;
        own = git_with(&own, arena_printf(arena, "GIT_%s_NAME", people[i]), "troupe");
        own = git_with(&own, arena_printf(arena, "GIT_%s_EMAIL", people[i]), "troupe@localhost");
    }
    return own;
}

/* What `git add --all` would make of the worktree, by way of a copy of its index. */
static const char *tree_of(const git_t *own, const char *index)
{
    git_t aside = git_with(own, "GIT_INDEX_FILE", index);
    const char *staged = GIT(own, "write-tree");
    return staged && GIT(&aside, "read-tree", staged) && GIT(&aside, "add", "--all")
               ? GIT(&aside, "write-tree")
               : NULL;
}

/* A commit with all of the worktree's work, which no branch has yet unless it is the HEAD. */
static const char *commit_work(const git_t *own, const session_t *session, const char *index)
{
    if (git_resolve(own, "MERGE_HEAD")) {
        err_set(own->err, "a `git merge` is under way in %s; commit it or abort it there first",
                own->folder);
        return NULL;
    }
    const char *tree = tree_of(own, index);
    if (!tree)
        return NULL;
    if (text_equal(tree, git_resolve(own, "HEAD^{tree}")))
        return git_resolve(own, "HEAD");
    return GIT(own, "commit-tree", tree, "-p", "HEAD", "-m",
               session->title ? session->title : session->worktree.branch);
}

static const char *commit_merge(const git_t *git, const session_t *session, const char *head,
                                const char *tip, const char *into)
{
    const worktree_t *worktree = &session->worktree;
    captured_t result;
    if (git_run(
            git,
            GIT_ARGS("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", head, tip),
            MIB, &result) != 0)
        return NULL;
    str_list_t said = {0}; /* the tree, and then each path with a conflict */
    git_unpack(git->arena, result.output, '\0', &said);
    if (result.exit == USAGE_STATUS) {
        err_set(git->err, "%s has moved on, and to merge into it takes git 2.38 or later", into);
    } else if (!said.count) {
        git_failed(git, "merge-tree", &result);
    } else if (result.exit) {
        LIST_DROP(&said, said.items);
        err_set(git->err,
                "%s and %s conflict in %s; commit the work in %s, run `git merge %s` there and "
                "resolve it, or prompt the session to, and then merge again",
                worktree->branch, into,
                text_line(git->arena, str_list_join(&said, ", ", git->arena), NAMES_SIZE_MAX),
                worktree->folder, into);
    } else {
        return GIT(git, "commit-tree", *said.items, "-p", head, "-p", tip, "-m",
                   arena_printf(git->arena, "Merge branch '%s'", worktree->branch));
    }
    return NULL;
}

static bool contains(const git_t *git, const char *commit, const char *ancestor)
{
    return GIT(git, "merge-base", "--is-ancestor", ancestor, commit);
}

static int advance(const git_t *git, const session_t *session, const char *head, const char *tip,
                   const char *into)
{
    const char *next = contains(git, tip, head) ? tip : commit_merge(git, session, head, tip, into);
    if (!next)
        return -1;
    if (GIT(git, "merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore",
            "--no-squash", "--no-verify-signatures", next))
        return 0;
    return err_wrap(git->err,
                    "%s is not ready for it; commit, stash or move what is in the way, "
                    "and merge again",
                    git->folder);
}

int merge_work(const git_t *git, const session_t *session, const char *index,
               merge_ended_event_t *outcome)
{
    git_t home = as_committer(git, session->chore.time);
    git_t own = git_in(&home, session->worktree.folder);
    const char *into = GIT(&home, "symbolic-ref", "--quiet", "--short", "HEAD");
    const char *head = git_resolve(&home, "HEAD^{commit}");
    if (!into || !head)
        return err_set(git->err, "%s is on no branch; check out the one to merge into",
                       git->folder);
    const char *old_tip = git_resolve(&own, "HEAD");
    const char *tip = commit_work(&own, session, index);
    if (!tip)
        return -1;
    bool is_new = !contains(&home, head, tip);
    if (is_new && advance(&home, session, head, tip, into) != 0)
        return -1;
    outcome->into = into;
    outcome->commit = is_new || !text_equal(tip, old_tip) ? git_resolve(&home, "HEAD") : NULL;
    return GIT(&own, "reset", "--quiet", "--mixed", tip)
               ? 0
               : err_wrap(git->err, "%s has the work, but %s does not know that; merge again", into,
                          session->worktree.branch);
}
