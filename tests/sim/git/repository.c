#include "tests/sim/git/repository.h"

#include "proto/base/text.h"
#include "proto/os/file.h"

#include <inttypes.h>

typedef struct {
    const char *name;
    const commit_t *commit;
} ref_t;

static struct {
    LIST_OF(const commit_t *) commits; /* each after its parents */
    LIST_OF(ref_t) refs;
    map_t *checkouts; /* by folder */
    lines_t used;
    lines_t landed;
} repository;

void repository_start(void)
{
    memset(&repository, 0, sizeof repository);
    repository.checkouts = map_new();
    repository.used = CONFLICT_MARKER;
    ref_set(MAIN_BRANCH, commit_new(0, NULL, NULL));
    checkout_add(world.home.folder, MAIN_BRANCH, 0);
}

void repository_stop(void)
{
    map_destroy(&repository.checkouts, NULL);
}

/* Lines and files. */

lines_t file_lines(int file)
{
    return UINT64_C(0xffff) << (16 * file);
}

const char *file_name(int file)
{
    static const char *const names[FILE_COUNT] = {"a", "b", "c", "d"};
    return names[file];
}

lines_t files_touched(lines_t lines)
{
    lines_t mask = 0;
    for (int file = 0; file < FILE_COUNT; file++)
        mask |= lines & file_lines(file) ? file_lines(file) : 0;
    return mask;
}

void files_list(arena_t *arena, lines_t lines, str_list_t *names)
{
    for (int file = 0; file < FILE_COUNT; file++)
        if (lines & file_lines(file))
            *LIST_PUSH(arena, names) = file_name(file);
}

const char *lines_id(lines_t lines)
{
    return arena_printf(world.arena, "%016" PRIx64, lines);
}

lines_t lines_of(const checkout_t *checkout, const char *name)
{
    const commit_t *commit = commit_named(checkout, name);
    return commit ? commit->tree : strtoull(name, NULL, 16);
}

bool lines_merge(lines_t *ours, lines_t base, lines_t theirs)
{
    lines_t overlap =
        files_touched(*ours ^ base) & files_touched(theirs ^ base) & files_touched(*ours ^ theirs);
    *ours = (*ours & ~(base ^ theirs)) | (theirs & ~base);
    return !(overlap & file_lines(CONTESTED_FILE));
}

/* Commits and refs. */

const commit_t *commit_new(lines_t tree, const commit_t *first, const commit_t *second)
{
    commit_t *self = arena_alloc(world.arena, sizeof *self);
    *self = (commit_t){
        arena_printf(world.arena, "c%07zu", repository.commits.count), tree, {first, second}};
    return *LIST_PUSH(world.arena, &repository.commits) = self;
}

const commit_t *commit_named(const checkout_t *checkout, const char *name)
{
    name = arena_copy(world.arena, name, strcspn(name, "^"));
    if (text_equal(name, "MERGE_HEAD"))
        return checkout->merge_head;
    if (text_equal(name, "HEAD"))
        name = checkout->branch;
    LIST_EACH (ref, &repository.refs)
        if (text_equal(ref->name, name))
            return ref->commit;
    LIST_EACH (commit, &repository.commits)
        if (text_equal((*commit)->id, name))
            return *commit;
    return NULL;
}

bool commit_descends(const commit_t *commit, const commit_t *ancestor)
{
    return commit && ancestor && strcmp(commit->id, ancestor->id) >= 0 &&
           (commit == ancestor || commit_descends(commit->parents[0], ancestor) ||
            commit_descends(commit->parents[1], ancestor));
}

const commit_t *commit_base(const commit_t *one, const commit_t *other)
{
    const commit_t *const *base = &repository.commits.items[repository.commits.count - 1];
    while (!commit_descends(one, *base) || !commit_descends(other, *base))
        base--;
    return *base;
}

void ref_set(const char *ref, const commit_t *commit)
{
    if (text_equal(ref, MAIN_BRANCH))
        repository.landed |= commit->tree;
    LIST_EACH (known, &repository.refs) {
        if (text_equal(known->name, ref)) {
            known->commit = commit;
            return;
        }
    }
    *LIST_PUSH(world.arena, &repository.refs) = (ref_t){arena_strdup(world.arena, ref), commit};
}

str_list_t refs_below(const char *prefix)
{
    str_list_t names = {0};
    LIST_EACH (ref, &repository.refs)
        if (ref->commit && text_starts(ref->name, prefix))
            *LIST_PUSH(world.arena, &names) = ref->name;
    return names;
}

lines_t repository_landed(void)
{
    return repository.landed;
}

/* These refs are real files, since `workspace` removes them as such. */
bool points_have(const char *points, const char *session, const char *point)
{
    const char *refs = ARENA_CONCAT(world.arena, points, "/refs/troupe/");
    str_list_t sessions = session ? (str_list_t)LIST_ONE(&session) : file_list(world.arena, refs);
    LIST_EACH (id, &sessions)
        if (file_exists(ARENA_CONCAT(world.arena, refs, *id, "/", point)))
            return true;
    return false;
}

/* Checkouts. */

checkout_t *checkout_at(const char *folder)
{
    return map_get(repository.checkouts, folder);
}

void checkout_add(const char *folder, const char *branch, lines_t files)
{
    checkout_t *self = arena_alloc(world.arena, sizeof *self);
    *self = (checkout_t){.folder = arena_strdup(world.arena, folder),
                         .git_dir = ARENA_CONCAT(world.arena, folder, "/.git"),
                         .branch = branch,
                         .files = files,
                         .index = files};
    err_t err;
    DEMAND(file_make_folder(self->git_dir, 0700, &err) == 0, "%s", err.text);
    map_put(repository.checkouts, folder, self);
}

void checkout_remove(const char *folder)
{
    if (checkout_at(folder))
        edits_check_removal(checkout_at(folder));
    map_remove(repository.checkouts, folder);
}

lines_t checkout_write(checkout_t *self)
{
    int file = chance(40) ? CONTESTED_FILE : (int)roll(FILE_COUNT);
    lines_t unused = file_lines(file) & ~repository.used;
    lines_t line = unused & -unused;
    repository.used |= line;
    self->files |= line;
    self->written |= line;
    trace("the line %s is written in %s", lines_id(line), self->folder);
    return line;
}

void repository_move_on(void)
{
    checkout_t *own = checkout_at(world.home.folder);
    const commit_t *head = commit_named(own, "HEAD");
    own->index = head->tree | checkout_write(own);
    ref_set(MAIN_BRANCH, commit_new(own->index, head, NULL));
}
