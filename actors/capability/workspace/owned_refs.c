#include "actors/capability/workspace/owned_refs.h"

#include "actors/capability/workspace/merge/merge.h"
#include "actors/capability/workspace/points/objects.h"
#include "actors/capability/workspace/worktrees/squash.h"
#include "actors/capability/workspace/worktrees/worktree.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/log.h"
#include "proto/session/session.h"
#include "store/home/place.h"

#define PREFIX "session/"

/* `private` says that the points are under the home, and not in the user's repository. `home` is
 * the id of the home in which the session began. */
#define OWNED_FIELDS(F)                                                                            \
    F(str, root, REQUIRED)                                                                         \
    F(worktree, worktree, OPTIONAL) F(flag, private, OPTIONAL) F(str, home, OPTIONAL)
PRIVATE_RECORD(owned, OWNED_FIELDS);

/* The rows. */

static const char *key_of(actor_t *actor, const char *id)
{
    return ARENA_CONCAT(actor->scratch, PREFIX, id);
}

static bool get(actor_t *actor, const char *id, owned_t *row)
{
    return store_get(actor->store, key_of(actor, id), &kind_owned, row, actor->scratch) ==
           ROW_FOUND;
}

static void put(actor_t *actor, const char *id, const owned_t *row)
{
    store_put(actor->store, key_of(actor, id), &kind_owned, row);
}

static const char *old_file(actor_t *actor, const char *id)
{
    return ARENA_CONCAT(actor->scratch, home_store(actor->scratch, actor->home, NAME_WORKSPACE),
                        "/sessions/", id);
}

void owned_refs_migrate(actor_t *actor)
{
    arena_t *arena = actor->scratch;
    str_list_t ids = file_list(arena, old_file(actor, ""));
    LIST_EACH (id, &ids) {
        bytes_t bytes;
        owned_t row;
        err_t err;
        if (text_ends(*id, ".new")) /* a write that was cut */
            unlink(old_file(actor, *id));
        else if (file_read(arena, old_file(actor, *id), MIB, &bytes, &err) != 0 ||
                 record_decode(arena, bytes, &kind_owned, &row, &err) != 0)
            log_line("cannot move %s into the store: %s", old_file(actor, *id), err.text);
        else
            put(actor, *id, &row);
    }
}

void owned_refs_end_migration(actor_t *actor)
{
    str_list_t ids = file_list(actor->scratch, old_file(actor, ""));
    LIST_EACH (id, &ids)
        if (store_has(actor->store, key_of(actor, *id)))
            unlink(old_file(actor, *id));
    rmdir(old_file(actor, ""));
}

/* Whether the session came with this home as it was copied. Its refs in the user's repository, and
 * the branch that its row names, are then the original's. */
static bool is_inherited(const place_note_t *place, const owned_t *row)
{
    return place->adopted && !text_equal(row->home, place->id);
}

/* The row of a new session, or of one whose row was lost. Where the state cannot tell, it assumes
 * what is safe: that points may be in the repository, and that refs there are another home's. */
static owned_t row_from_state(arena_t *arena, const place_note_t *place, const session_t *session)
{
    const turn_t *turn = session_current(session);
    const char *branch = session->worktree.branch;
    bool is_own =
        !place->adopted || (branch && !text_equal(branch, place_branch(arena, place, session->id)));
    return (owned_t){session->root, session->worktree,
                     session->worktree.seed || (turn && turn->turn == 1),
                     is_own ? place->id : NULL};
}

void owned_refs_load(git_job_t *job, bool creates)
{
    actor_t *actor = job->actor;
    place_note_t place = place_read(actor->scratch, actor->home);
    owned_t row;
    if (!get(actor, job->session->id, &row)) {
        row = row_from_state(actor->scratch, &place, job->session);
        if (creates)
            put(actor, job->session->id, &row);
    }
    job->awaits_commit = creates && store_is_dirty(actor->store);
    job->has_public_points = !row.private;
    job->is_inherited = is_inherited(&place, &row);
}

void owned_refs_save(const git_job_t *job)
{
    actor_t *actor = job->actor;
    owned_t row;
    if (job->cleared) {
        store_delete(actor->store, key_of(actor, job->session->id));
    } else if (job->imported && get(actor, job->session->id, &row)) {
        row.private = true;
        put(actor, job->session->id, &row);
    }
}

str_list_t owned_refs_sessions(actor_t *actor, arena_t *arena)
{
    str_list_t ids = {0};
    STORE_EACH (key, actor->store, PREFIX, arena)
        *LIST_PUSH(arena, &ids) = key + strlen(PREFIX);
    str_list_t folders = file_list(arena, home_worktree(arena, actor->home, NULL));
    LIST_EACH (id, &folders)
        if (name_is_valid(*id) && !store_has(actor->store, key_of(actor, *id)))
            *LIST_PUSH(arena, &ids) = *id;
    return ids;
}

/* The rest of a file of git's that has one line with this start, or NULL. */
static const char *read_pointer(arena_t *arena, const char *path, const char *start)
{
    bytes_t line;
    if (file_read(arena, path, 64 * KIB, &line, &(err_t){0}) != 0 || !text_starts(line.data, start))
        return NULL;
    const char *rest = line.data + strlen(start);
    return arena_copy(arena, rest, strlen(rest) - text_ends(rest, "\n"));
}

/* For a worktree whose row is lost. False unless it is still on the branch that troupe made, since
 * any other is the user's. */
static bool row_from_folder(actor_t *actor, const char *id, owned_t *row)
{
    arena_t *arena = actor->scratch;
    const char *folder = home_worktree(arena, actor->home, id);
    const char *git_dir = read_pointer(arena, ARENA_CONCAT(arena, folder, "/.git"), "gitdir: ");
    const char *root_end = git_dir ? strstr(git_dir, "/.git/worktrees/") : NULL;
    if (!root_end)
        return false;
    const char *branch =
        read_pointer(arena, ARENA_CONCAT(arena, git_dir, "/HEAD"), "ref: refs/heads/");
    *row = (owned_t){arena_copy(arena, git_dir, (size_t)(root_end - git_dir)),
                     .worktree = {.branch = branch, .folder = folder}};
    bytes_t moves;
    return branch && text_starts(branch, session_branch(arena, "")) &&
           file_read(arena, ARENA_CONCAT(arena, git_dir, "/logs/HEAD"), MIB, &moves, &(err_t){0}) ==
               0 &&
           !strstr(moves.data, "\tcheckout: moving from ");
}

bool owned_refs_read(actor_t *actor, const char *id, session_t *session)
{
    arena_t *arena = actor->scratch;
    place_note_t place = place_read(arena, actor->home);
    owned_t row;
    bool is_stored = get(actor, id, &row);
    if (!is_stored && !row_from_folder(actor, id, &row))
        return false;
    if (row.worktree.folder) /* the home may have been moved */
        row.worktree.folder = home_worktree(arena, actor->home, basename(row.worktree.folder));
    if (is_stored && row.worktree.branch && is_inherited(&place, &row))
        row.worktree.branch = place_branch(arena, &place, id);
    *session = (session_t){.id = id, .cwd = row.root, .root = row.root, .worktree = row.worktree};
    return true;
}

/* The jobs. */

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
    git_t fed = git_fed_text(git, commands);
    return GIT(&fed, "update-ref", "--stdin") ? 0 : -1;
}

int owned_refs_import(git_job_t *job, const shadow_t *shadow)
{
    if (!job->has_public_points)
        return 0;
    const session_t *session = job->session;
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
    if (!job->is_inherited && delete_refs(user, session->id, base) != 0)
        return -1;
    job->imported = true;
    return 0;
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
    shadow_empty(&shadow, &(str_list_t){0});
    rmdir(folder);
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
    merge_remove_trial(&job->git, job->home, session->id); /* as in a copy of a home */
    squash_forget(&job->git, worktree->branch);
    file_remove_tree(git_job_shadow(job->arena, job->home, worktree->folder));
    return 0;
}

int owned_refs_clear(git_job_t *job)
{
    const session_t *session = job->session;
    const git_t *git = &job->git;
    bool owns_worktree = session->worktree.branch;
    bool has_refs = (owns_worktree || job->has_public_points) && !job->is_inherited &&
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
    job->cleared = true;
    return 0;
}

/* The latest point, the index and the drafts are only caches, and may hold files as a deleted
 * session left them. The memo goes first, since it vouches for the index. The ref of the latest
 * point stays, at an empty tree: without it the next point would trust the user's index, which
 * commands may have written. */
static int prune_thoroughly(const shadow_t *shadow)
{
    const char *lasting[] = {"HEAD", "config", "info", "objects", "refs"};
    shadow_fresh(shadow, "memo");
    shadow_empty(shadow, &(str_list_t){.items = lasting, .count = ARRAY_COUNT(lasting)});
    const char *empty = GIT(&shadow->git, "mktree");
    return empty && shadow_keep(shadow, "refs/latest", empty) == 0 ? objects_prune(shadow) : -1;
}

int owned_refs_tidy(git_job_t *job)
{
    shadow_t shadow;
    if (job->has_public_points && shadow_open(&shadow, job) == 0 &&
        owned_refs_import(job, &shadow) != 0)
        return err_wrap(&job->err, "the restore points of %s, in its repository", job->session->id);
    shadow = shadow_bare(job, job->shadow);
    if (job->pruned || !shadow_is_used(&shadow) || prune_thoroughly(&shadow) == 0)
        return 0;
    return err_wrap(&job->err, "the space of old restore points of %s", job->git.folder);
}
