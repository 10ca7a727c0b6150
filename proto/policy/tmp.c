#include "proto/policy/tmp.h"

#include "proto/os/file.h"

#include <string.h>

bool tmp_is_own(const policy_t *policy)
{
    return policy->sandboxed && policy->mode == MODE_AUTO && policy->tmp;
}

const char *tmp_real(arena_t *arena, const tmp_t *self, const char *seen)
{
    if (!self->folder || !file_below(TMP, seen))
        return seen;
    LIST_EACH (folder, &self->kept)
        if (file_below(*folder, seen))
            return seen;
    return ARENA_CONCAT(arena, self->folder, seen + strlen(TMP));
}

const char *tmp_seen(arena_t *arena, const policy_t *policy, const char *real)
{
    return tmp_is_own(policy) && file_below(policy->tmp, real)
               ? ARENA_CONCAT(arena, TMP, real + strlen(policy->tmp))
               : real;
}

bool tmp_leads_to_kept(const tmp_t *self, const char *seen)
{
    LIST_EACH (folder, &self->kept)
        if (file_below(seen, *folder))
            return true;
    return false;
}
