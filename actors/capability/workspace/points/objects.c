#include "actors/capability/workspace/points/objects.h"

#include "proto/base/text.h"
#include "proto/os/file.h"

#include <string.h>
#include <unistd.h>

/* Beside each linked pack is a .keep file, which stops git from copying out of the pack, and holds
 * the path of the user's. Once that path is gone, only our link keeps the pack's space in use. */

/* The names of the packs in a folder of objects, as pack/pack-HASH. */
static str_list_t list_packs(arena_t *arena, const char *objects)
{
    str_list_t names = file_list(arena, ARENA_CONCAT(arena, objects, "/pack"));
    str_list_t packs = {0};
    LIST_EACH (name, &names)
        if (text_starts(*name, "pack-") && text_ends(*name, ".idx"))
            *LIST_PUSH(arena, &packs) =
                arena_printf(arena, "pack/%.*s", (int)strcspn(*name, "."), *name);
    return packs;
}

static const char *own_path(const shadow_t *shadow, const char *name, const char *suffix)
{
    return ARENA_CONCAT(shadow->git.arena, shadow->folder, "/objects/", name, suffix);
}

static const char *user_path(const shadow_t *shadow, const char *name, const char *suffix)
{
    return ARENA_CONCAT(shadow->git.arena, shadow->user_objects, "/", name, suffix);
}

static bool link_file(const shadow_t *shadow, const char *name, const char *suffix)
{
    return link(user_path(shadow, name, suffix), own_path(shadow, name, suffix)) == 0 ||
           errno == EEXIST;
}

/* Git does not see a pack before its index. Writing the .keep file syncs the folder. */
static int link_pack(const shadow_t *shadow, const char *pack)
{
    if (!link_file(shadow, pack, ".pack") || !link_file(shadow, pack, ".idx"))
        return 0;
    return shadow_write(shadow, own_path(shadow, pack, ".keep"), user_path(shadow, pack, ".pack"));
}

/* The loose objects in one of the folders that are named by two hex digits. */
static int link_loose(const shadow_t *shadow, const char *folder)
{
    arena_t *arena = arena_new();
    const char *from = user_path(shadow, folder, "/");
    const char *to = own_path(shadow, folder, "/");
    str_list_t names = file_list(arena, from);
    int result = names.count ? shadow_make_folder(shadow, to) : 0;
    const char *linked = NULL;
    LIST_EACH (name, &names) {
        const char *path = ARENA_CONCAT(arena, to, *name);
        if (!text_starts(*name, "tmp_") && link(ARENA_CONCAT(arena, from, *name), path) == 0)
            linked = path;
    }
    if (linked)
        result = file_sync_entry(linked, shadow->git.err);
    arena_destroy(&arena);
    return result;
}

/* Takes the .keep file from each pack that the user's repository no longer has. */
static bool release_packs(const shadow_t *shadow)
{
    bool released = false;
    str_list_t packs = list_packs(shadow->git.arena, own_path(shadow, "", ""));
    LIST_EACH (pack, &packs) {
        const char *keep = own_path(shadow, *pack, ".keep");
        if (!file_exists(shadow_read(shadow, keep).data))
            released |= unlink(keep) == 0;
    }
    return released;
}

int objects_link(const shadow_t *shadow)
{
    arena_t *arena = shadow->git.arena;
    str_list_t packs = list_packs(arena, shadow->user_objects);
    LIST_EACH (pack, &packs)
        if (link_pack(shadow, *pack) != 0)
            return -1;
    if (release_packs(shadow))
        objects_prune(shadow); /* a point matters more than the space */
    str_list_t folders = file_list(arena, shadow->user_objects);
    LIST_EACH (folder, &folders)
        if (strlen(*folder) == 2 && link_loose(shadow, *folder) != 0)
            return -1;
    return 0;
}

const char *objects_quoted(arena_t *arena, const char *folder)
{
    const char *escaped =
        text_replace(arena, text_replace(arena, folder, "\\", "\\\\"), "\"", "\\\"");
    return ARENA_CONCAT(arena, "\"", escaped, "\"");
}

int objects_import(const shadow_t *shadow, const str_list_t *points)
{
    git_t git = git_with(&shadow->git, "GIT_ALTERNATE_OBJECT_DIRECTORIES",
                         objects_quoted(shadow->git.arena, shadow->user_objects));
    git = git_fed_lines(&git, points);
    return objects_link(shadow) == 0 &&
                   GIT(&git, "pack-objects", "-q", "--revs", "--honor-pack-keep", "--non-empty",
                       "--window=0", own_path(shadow, "pack/pack", ""))
               ? 0
               : -1;
}

int objects_prune(const shadow_t *shadow)
{
    release_packs(shadow);
    bool has_own_pack = false;
    str_list_t packs = list_packs(shadow->git.arena, own_path(shadow, "", ""));
    LIST_EACH (pack, &packs)
        has_own_pack |= !file_exists(own_path(shadow, *pack, ".keep"));
    /* Repack only if there is a pack of our own, since it also copies the loose objects that are
     * links. */
    if (has_own_pack && !GIT(&shadow->git, "repack", "-q", "-a", "-d", "-n", "--window=0"))
        return -1;
    return GIT(&shadow->git, "prune", "--expire=now") ? 0 : -1;
}
