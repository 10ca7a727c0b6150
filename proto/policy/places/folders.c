/* The folders in which a session works. */
#include "proto/os/file.h"
#include "proto/policy/policy.h"

static str_list_t with_folders(arena_t *arena, const policy_t *self, const str_list_t *first)
{
    str_list_t all = {0};
    LIST_EACH (path, first)
        str_list_add(&all, *path, arena);
    LIST_EACH (folder, &self->folders)
        str_list_add(&all, *folder, arena);
    return all;
}

str_list_t policy_folders(arena_t *arena, const policy_t *self)
{
    const char *workspace = self->workspace;
    return with_folders(arena, self, &(str_list_t)LIST_ONE(&workspace));
}

str_list_t policy_also_writable(arena_t *arena, const policy_t *self)
{
    return with_folders(arena, self, &self->sandbox.write);
}

const char *policy_folder_of(const policy_t *self, const char *real)
{
    const char *found = file_below(self->workspace, real) ? self->workspace : NULL;
    LIST_EACH (folder, &self->folders)
        if (file_below(*folder, found ? found : real))
            found = *folder;
    return found;
}
