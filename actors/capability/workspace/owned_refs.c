#include "actors/capability/workspace/owned_refs.h"

#include "actors/capability/workspace/points/objects.h"
#include "actors/capability/workspace/worktrees/worktree.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/session/session.h"
#include "store/home/place.h"

/* `private` says that its points are under the home. `home` is the id of the home that first
 * wrote the note. */
#define NOTE_FIELDS(F)                                                                             \
    F(str, root, REQUIRED)                                                                         \
    F(worktree, worktree, OPTIONAL) F(flag, private, OPTIONAL) F(str, home, OPTIONAL)
PRIVATE_RECORD(note, NOTE_FIELDS);

static char *path_of(arena_t *arena, const home_t *home, const char *id)
{
    return arena_printf(arena, "%s/sessions/%s", home_store(arena, home, NAME_WORKSPACE), id);
}

static bool read_note(arena_t *arena, const home_t *home, const char *id, note_t *note)
{
    bytes_t bytes;
    err_t err;
    return file_read(arena, path_of(arena, home, id), MIB, &bytes, &err) == 0 &&
           record_decode(arena, bytes, &kind_note, note, &err) == 0;
}

/* Whether the session came with this home as it was copied. Its refs in the user's repository, and
 * the branch that its note names, are then the original's. */
static bool is_inherited(arena_t *arena, const home_t *home, const char *id)
{
    place_note_t place = place_read(arena, home);
    note_t note;
    return place.adopted && read_note(arena, home, id, &note) && !text_equal(note.home, place.id);
}

static int write_note(git_job_t *job, const session_t *session)
{
    const char *path = path_of(job->arena, job->home, session->id);
    if (file_make_folder(file_parent(job->arena, path), 0700, &job->err) != 0)
        return -1;
    note_t note = {session->root, session->worktree, true, NULL};
    if (!is_inherited(job->arena, job->home, session->id))
        note.home = place_read(job->arena, job->home).id;
    return file_save(path, record_bytes(job->arena, &kind_note, &note), &job->err);
}

int owned_refs_note(git_job_t *job)
{
    const session_t *session = job->session;
    return file_exists(path_of(job->arena, job->home, session->id)) ? 0 : write_note(job, session);
}

str_list_t owned_refs_sessions(arena_t *arena, const home_t *home)
{
    return file_list(arena, path_of(arena, home, ""));
}

bool owned_refs_read(arena_t *arena, const home_t *home, const char *id, session_t *session)
{
    note_t note;
    if (!read_note(arena, home, id, &note))
        return false;
    if (note.worktree.folder) /* the home may have been moved */
        note.worktree.folder = home_worktree(arena, home, basename(note.worktree.folder));
    if (note.worktree.branch && is_inherited(arena, home, id)) {
        place_note_t place = place_read(arena, home);
        note.worktree.branch = place_branch(arena, &place, id);
    }
    *session =
        (session_t){.id = id, .cwd = note.root, .root = note.root, .worktree = note.worktree};
    return true;
}

/* Deletes a session's refs, except `spared`, which may be NULL. */
static int delete_refs(const git_t *git, const char *session, const char *spared)
{
    const char *commands =
        GIT(git, "for-each-ref", "--format=delete %(refname)", git_ref(git, session, ""));
    if (!commands || !*commands)
        return commands ? 0 : -1;
    commands = arena_printf(git->arena, "%s\n", commands);
    if (spared)
        commands =
            text_replace(git->arena, commands, arena_printf(git->arena, "delete %s\n", spared), "");
    git_t fed = git_fed(git, (bytes_t){commands, strlen(commands)});
    return GIT(&fed, "update-ref", "--stdin") ? 0 : -1;
}

static bool has_public_points(git_job_t *job, const char *session)
{
    note_t note;
    return read_note(job->arena, job->home, session, &note) && !note.private;
}

int owned_refs_import(git_job_t *job, const session_t *session, const shadow_t *shadow)
{
    if (!has_public_points(job, session->id))
        return 0;
    const git_t *user = &shadow->user;
    const char *base = git_ref(user, session->id, "base");
    const char *said = GIT(user, "for-each-ref", "--format=%(refname)%0a%(objectname)",
                           git_ref(user, session->id, ""));
    if (!said)
        return -1;
    str_list_t lines = {0};
    str_list_t refs = {0};
    str_list_t points = {0};
    git_unpack(job->arena, (bytes_t){said, strlen(said)}, '\n', &lines);
    for (size_t i = 0; i + 1 < lines.count; i += 2) {
        if (text_equal(lines.items[i], base))
            continue;
        *LIST_PUSH(job->arena, &refs) = lines.items[i];
        *LIST_PUSH(job->arena, &points) = lines.items[i + 1];
    }
    if (points.count && objects_import(shadow, &points) != 0)
        return -1;
    for (size_t i = 0; i < refs.count; i++)
        if (shadow_keep(shadow, refs.items[i], points.items[i]) != 0)
            return -1;
    if (!is_inherited(job->arena, job->home, session->id) &&
        delete_refs(user, session->id, base) != 0)
        return -1;
    return write_note(job, session);
}

/* Drops the session's points. The job has locked only the root, so in a worktree that is still
 * in use the space is left for `gc` to free. */
static int clear_points(git_job_t *job)
{
    const session_t *session = job->session;
    const char *folder = git_job_shadow(job->arena, job->home, session_top(session));
    shadow_t shadow = shadow_bare(job, folder);
    bool had_any = shadow_forget(&shadow, session->id);
    if (session->worktree.folder && (job->in_use || !session->worktree.branch))
        return 0;
    if (shadow_is_used(&shadow))
        return had_any ? objects_prune(&shadow) : 0;
    file_remove_tree(folder);
    return 0;
}

/* Removes the worktree and its branch. Unless the session's deletion was `forced`, it fails if they
 * hold unmerged work, and the ignored files go to the trash. */
static int remove_worktree(git_job_t *job)
{
    const session_t *session = job->session;
    const worktree_t *worktree = &session->worktree;
    /* A checkout that was never finished looks changed, but no turn has run in it. Only the log
     * knows that: for a session that has been purged, `deleted` and `base` are both unset. */
    bool is_expendable = session->forced || (session->deleted && !worktree->base);
    if ((is_expendable ? worktree_remove(&job->git, session->id, worktree)
                       : worktree_discard(&job->git, job->home, session->id, worktree)) != 0)
        return -1;
    file_remove_tree(git_job_shadow(job->arena, job->home, worktree->folder));
    return 0;
}

int owned_refs_clear(git_job_t *job)
{
    const session_t *session = job->session;
    const git_t *git = &job->git;
    bool owns_worktree = session->worktree.branch;
    bool has_refs = (owns_worktree || has_public_points(job, session->id)) &&
                    !is_inherited(job->arena, job->home, session->id) &&
                    GIT(git, "rev-parse", "--git-dir");
    /* The points go in any case, and a failure to prune them holds up nothing else. */
    clear_points(job);
    if (has_refs && delete_refs(git, session->id, git_ref(git, session->id, "base")) != 0)
        return -1;
    if (owns_worktree && job->in_use)
        return 0;
    if (owns_worktree &&
        (remove_worktree(job) != 0 || (has_refs && delete_refs(git, session->id, NULL) != 0)))
        return -1;
    unlink(path_of(job->arena, job->home, session->id));
    return 0;
}

int owned_refs_tidy(git_job_t *job)
{
    shadow_t shadow;
    if (has_public_points(job, job->session->id) && shadow_open(&shadow, job) == 0 &&
        owned_refs_import(job, job->session, &shadow) != 0)
        return err_wrap(&job->err, "the restore points of %s, in its repository", job->session->id);
    shadow = shadow_bare(job, job->shadow);
    if (job->pruned || !shadow_is_used(&shadow) || objects_prune(&shadow) == 0)
        return 0;
    return err_wrap(&job->err, "the space of old restore points of %s", job->git.folder);
}
