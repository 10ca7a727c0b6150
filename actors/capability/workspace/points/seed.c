#include "actors/capability/workspace/points/seed.h"

#include "actors/capability/workspace/points/point.h"
#include "proto/os/file.h"

#include <unistd.h>

/* Removes the committed files that had been deleted, and the folders that this empties. */
static int remove_deleted(const git_t *own, point_t *point, map_t *versions)
{
    str_list_t committed = {0};
    if (GIT_NAMES(own, &committed, "ls-files", "-z") != 0)
        return -1;
    LIST_EACH (name, &committed) {
        if (map_get(versions, *name) || point_omits(point, *name) ||
            !point_stat(point, *name, &(struct stat){0}))
            continue;
        const char *path = git_path(own, *name);
        if (unlink(path) != 0)
            return err_errno(own->err, "cannot remove %s", path);
        while (rmdir(path = file_parent(own->arena, path)) == 0)
            continue;
    }
    return 0;
}

int seed_apply(const git_t *own, const char *points, const char *point, const char *index,
               str_list_t *left)
{
    git_t source = git_with(own, "GIT_DIR", points);
    source = git_with(&source, "GIT_WORK_TREE", ".");
    point_t seed;
    point_t nothing;
    /* A point of format 1 is in the user's repository. */
    if (point_open(&seed, &source, index, point) != 0 && point_open(&seed, own, index, point) != 0)
        return err_wrap(own->err, "the files to start with went with the session that had them");
    map_t *versions = point_versions(&seed);
    if (!versions || remove_deleted(own, &seed, versions) != 0 ||
        point_adopt(&nothing, own, NULL) != 0 ||
        /* After this, only the files that differ are written. */
        !GIT(&seed.git, "update-index", "-q", "--ignore-missing", "--refresh") ||
        !GIT(&seed.git, "checkout-index", "--all", "--force"))
        return -1;
    point_compare_omitted(&nothing, &seed, left);
    return point_set_modes(&seed, &nothing, &(str_list_t){0});
}
