#include "store/project/trust/record.h"

#include "proto/base/clock.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/policy/git_files.h"
#include "store/home/lock.h"

#include <errno.h>
#include <inttypes.h>

enum { FORMAT = 1, RECORD_SIZE_MAX = 16 * MIB, LOCK_PATIENCE_MS = 10 * SECOND_MS };

FIELDS_FUNCTION(trusted_file, trusted_file_t,
                AS_FIELD(str, path, REQUIRED) AS_FIELD(str_list, lines, REQUIRED)
                    AS_FIELD(trusted_script_list, scripts, REQUIRED)
                        AS_FIELD(hook_list, guards, REQUIRED))
static const kind_t kind_trusted_file = RECORD_KIND(trusted_file, trusted_file_t);
static const kind_t kind_trusted_file_list = LIST_KIND(trusted_file);

FIELDS_FUNCTION(approval, approval_t,
                AS_FIELD(str, checkout, REQUIRED) AS_FIELD(trusted_file_list, files, REQUIRED))
static const kind_t kind_approval = RECORD_KIND(approval, approval_t);
static const kind_t kind_approval_list = LIST_KIND(approval);

FIELDS_FUNCTION(trust_record, trust_record_t,
                AS_FIELD(int64, format, REQUIRED) AS_FIELD(approval_list, approvals, REQUIRED))
static const kind_t kind_trust_record = RECORD_KIND(trust_record, trust_record_t);

/* The same for a checkout and all its worktrees. Any folder can claim to be a worktree, so
 * git_files counts one only if the repository names it in return. */
static const char *repository_of(arena_t *arena, const char *checkout)
{
    const char *common = git_folders_of(arena, checkout).common;
    if (!common)
        return checkout;
    return text_ends(common, "/.git") ? file_parent(arena, common) : common;
}

const char *trust_record_path(const survey_t *survey, scope_t scope)
{
    arena_t *arena = survey->arena;
    const char *name = scope == SCOPE_PROJECT
                           ? hash_text(arena, repository_of(arena, survey->policy.root))
                           : "user";
    return ARENA_CONCAT(arena, survey->home->folder, "/trust/", name, ".json");
}

int trust_record_read(arena_t *arena, const char *path, trust_record_t *record, err_t *err)
{
    *record = (trust_record_t){0};
    bytes_t content;
    if (file_read(arena, path, RECORD_SIZE_MAX, &content, err) != 0)
        return err->number == ENOENT ? 0 : -1;
    json_object *json = NULL;
    trust_record_t read = {0};
    int result = json_parse(arena, content.data, content.size, &json, err);
    int64_t format = json_int(json, "format", 0);
    if (format > FORMAT) {
        err_set(err, "%s has format %" PRId64 ", and this build reads up to %d; upgrade troupe",
                path, format, FORMAT);
        err->number = ENOTSUP;
        return -1;
    }
    if (result != 0 || record_from_json(arena, json, &kind_trust_record, &read, err) != 0)
        return err_wrap(err, "%s is damaged", path);
    *record = read;
    return 0;
}

int trust_record_lock(arena_t *arena, const char *path, err_t *err)
{
    const char *folder = file_parent(arena, path);
    if (file_make_folder(folder, 0700, err) != 0 || file_sync_entry(folder, err) != 0)
        return -1;
    return lock_take(ARENA_CONCAT(arena, folder, "/lock"), LOCK_PATIENCE_MS, err);
}

int trust_record_write(const char *path, const approval_list_t *approvals, err_t *err)
{
    buf_t json = {0};
    record_put_json(&json, &kind_trust_record, &(trust_record_t){FORMAT, *approvals});
    buf_putc(&json, '\n');
    int result = file_save(path, (bytes_t){json.data, json.size}, err);
    buf_free(&json);
    return result;
}
