#include "actors/capability/workspace/belongings.h"

#include "actors/capability/workspace/worktree_work.h"
#include "proto/base/file.h"
#include "proto/base/text.h"

#define NOTE_FIELDS(F) F(str, root, REQUIRED) F(worktree, worktree, OPTIONAL)
PRIVATE_RECORD(note, NOTE_FIELDS);

static char *path_of(arena_t *arena, const home_t *home, const char *id)
{
    return arena_printf(arena, "%s/sessions/%s", home_store(arena, home, NAME_WORKSPACE), id);
}

int belongings_note(git_job_t *job)
{
    const session_t *session = job->session;
    const char *path = path_of(job->arena, job->home, session->id);
    if (file_exists(path))
        return 0;
    if (file_make_folder(file_parent(job->arena, path), 0700, &job->err) != 0)
        return -1;
    note_t note = {session->root, session->worktree};
    return file_save(path, record_bytes(job->arena, &kind_note, &note), &job->err);
}

str_list_t belongings_owners(arena_t *arena, const home_t *home)
{
    return file_list(arena, path_of(arena, home, ""));
}

bool belongings_read(arena_t *arena, const home_t *home, const char *id, session_t *session)
{
    bytes_t bytes;
    note_t note;
    err_t err;
    if (file_read(arena, path_of(arena, home, id), MIB, &bytes, &err) != 0 ||
        record_decode(arena, bytes, &kind_note, &note, &err) != 0)
        return false;
    *session =
        (session_t){.id = id, .cwd = note.root, .root = note.root, .worktree = note.worktree};
    return true;
}

/* All but `spared`, which may be NULL. */
static int delete_refs(const git_t *git, const char *session, const char *spared)
{
    const char *orders =
        GIT(git, "for-each-ref", "--format=delete %(refname)", git_ref(git, session, ""));
    if (!orders || !*orders)
        return orders ? 0 : -1;
    orders = arena_printf(git->arena, "%s\n", orders);
    if (spared)
        orders =
            text_replace(git->arena, orders, arena_printf(git->arena, "delete %s\n", spared), "");
    git_t fed = git_fed(git, (bytes_t){orders, strlen(orders)});
    return GIT(&fed, "update-ref", "--stdin") ? 0 : -1;
}

int belongings_clear(git_job_t *job)
{
    const session_t *session = job->session;
    const git_t *git = &job->git;
    bool owns_worktree = session->worktree.branch;
    /* The points go in any case. */
    bool has_repository = file_exists(git_path(git, ".git"));
    if (has_repository && delete_refs(git, session->id, git_ref(git, session->id, "base")) != 0)
        return -1;
    if (owns_worktree && job->in_use)
        return 0;
    if ((owns_worktree && work_remove_worktree(job) != 0) ||
        (owns_worktree && has_repository && delete_refs(git, session->id, NULL) != 0))
        return -1;
    unlink(path_of(job->arena, job->home, session->id));
    const char *other = GIT(git, "for-each-ref", "--count=1", "refs/troupe/");
    if (!other || !*other)
        file_remove_tree(job->shadow);
    return 0;
}
