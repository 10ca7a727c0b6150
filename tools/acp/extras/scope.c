#include "tools/acp/extras/scope.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/policy/resolve.h"
#include "store/config/reader.h"

#include <stdlib.h>
#include <sys/stat.h>

/* Refuses a path that goes through a link in a writable folder. An editor gives the same paths at
 * each load, so a model that changed the link would be given its new target. */
static int refuse_links_in(arena_t *arena, const str_list_t *writable, const char *path, err_t *err)
{
    str_list_t aliases = {0};
    if (!resolve_aliased(arena, "/", path, &aliases, err))
        return -1;
    LIST_EACH (alias, &aliases) {
        const char *link = *alias;
        struct stat info;
        for (const char *at = *alias; at[1]; at = file_parent(arena, at))
            link = lstat(at, &info) == 0 && S_ISLNK(info.st_mode) ? at : link;
        LIST_EACH (folder, writable)
            if (file_below(*folder, link))
                return err_set(
                    err,
                    "%s is a link that the model could change; give the folder that it leads to",
                    link);
    }
    return 0;
}

static int read_folders(arena_t *arena, json_object *given, const char *cwd, setup_t *setup,
                        err_t *err)
{
    const char *home = getenv("HOME");
    home = home ? file_real_folder(arena, home, &(err_t){0}) : NULL;
    str_list_t writable = {0};
    str_list_add(&writable, cwd, arena);
    for (size_t i = 0; i < json_count(given); i++) {
        const char *path = reader_string(json_at(given, i));
        if (!path || *path != '/')
            return err_set(err, "each must be an absolute path");
        const char *real = file_real_folder(arena, path, err);
        if (!real)
            return -1;
        if (!real[1] || (home && file_below(real, file_parent(arena, home))))
            return err_set(
                err, "%s holds far more than a project; give the folders that are needed", real);
        str_list_add(&writable, real, arena);
        if (!text_equal(real, cwd))
            str_list_add(&setup->folders, real, arena);
    }
    for (size_t i = 0; i < json_count(given); i++)
        if (refuse_links_in(arena, &writable, reader_string(json_at(given, i)), err) != 0)
            return -1;
    setup->no_folders = !setup->folders.count;
    return 0;
}

static int read_guidance(arena_t *arena, json_object *given, guidance_t *guidance, err_t *err)
{
    const char *mode = json_str(given, "mode");
    json_object *blocks = json_get(given, "content");
    guidance->replaces = text_equal(mode, "override");
    if (!guidance->replaces && !text_equal(mode, "append"))
        return err_set(err, "its \"mode\" must be append or override");
    if (!json_is(blocks, json_type_array) || !json_count(blocks))
        return err_set(err, "its \"content\" must be a list of text blocks");
    str_list_t texts = {0};
    for (size_t i = 0; i < json_count(blocks); i++) {
        const char *text = reader_string(json_get(json_at(blocks, i), "text"));
        if (!text || !text_equal(json_str(json_at(blocks, i), "type"), "text"))
            return err_set(err, "its \"content\" may have only text blocks, with no NUL");
        *LIST_PUSH(arena, &texts) = text;
    }
    guidance->text = str_list_join(&texts, "\n\n", arena);
    return 0;
}

int scope_read(arena_t *arena, json_object *params, const char *cwd, setup_t *setup, err_t *err)
{
    if (read_folders(arena, json_get(params, "additionalDirectories"), cwd, setup, err) != 0)
        return err_wrap(err, "\"additionalDirectories\"");
    json_object *prompt = json_get(params, "systemPrompt");
    if (prompt && read_guidance(arena, prompt, &setup->guidance, err) != 0)
        return err_wrap(err, "\"systemPrompt\"");
    return 0;
}

bool scope_is_applied(const setup_t *setup, const session_t *session)
{
    return str_list_equal(&setup->folders, &session->folders) &&
           (!setup->guidance.text ||
            record_equal(&kind_guidance, &setup->guidance, &session->guidance));
}
