#include "store/project/settings/file.h"

#include "proto/base/text.h"
#include "proto/os/file.h"

#include <ctype.h>

enum { WARNING_SIZE_MAX = KIB };

void settings_record(settings_file_t *self, finding_kind_t kind, const char *name,
                     standing_t standing, const char *reason)
{
    survey_record(self->survey, (finding_t){kind, name, self->grant.source.path, standing, reason});
}

void settings_complain(settings_file_t *self, finding_kind_t kind, const char *name,
                       const char *reason)
{
    settings_record(self, kind, name, STANDING_SKIPPED, reason);
    *LIST_PUSH(self->arena, &self->found->warnings) =
        arena_printf(self->arena, "%s: %s", self->reader.config->path,
                     text_line(self->arena, reason, WARNING_SIZE_MAX));
}

const char *settings_quoted(arena_t *arena, const char *word)
{
    const char *at = word;
    while (*at && (isalnum((unsigned char)*at) || strchr("_./@+-=,", *at)))
        at++;
    if (*word && !*at)
        return word;
    return ARENA_CONCAT(arena, "'", text_replace(arena, word, "'", "'\\''"), "'");
}

const char *settings_command_line(arena_t *arena, const char *program, const str_list_t *args)
{
    str_list_t words = {0};
    *LIST_PUSH(arena, &words) = settings_quoted(arena, program);
    LIST_EACH (arg, args)
        *LIST_PUSH(arena, &words) = settings_quoted(arena, *arg);
    return str_list_join(&words, " ", arena);
}

const char *settings_from_workspace(const settings_file_t *self, const char *path)
{
    const char *below = file_below(self->folder, self->survey->policy.workspace);
    if (!below || text_equal(below, "."))
        return ARENA_CONCAT(self->arena, "./", path);
    for (const char *at = below; at; at = strchr(at + 1, '/'))
        path = ARENA_CONCAT(self->arena, "../", path);
    return path;
}

const project_server_t *settings_server_named(const project_settings_t *found, const char *name)
{
    LIST_EACH (entry, &found->servers)
        if (text_equal(entry->server.name, name))
            return entry;
    return NULL;
}

str_list_t settings_joined(arena_t *arena, const str_list_t *one, const str_list_t *other)
{
    str_list_t both = {0};
    LIST_PUSH_ALL(arena, &both, one);
    LIST_PUSH_ALL(arena, &both, other);
    return both;
}
