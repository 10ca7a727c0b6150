/* A model that was shown a file with a key masked or a byte repaired may write it back with a
 * command, such as `cat >file <<EOF`. Unlike `write`, that cannot be given the real bytes. */
#include "actors/capability/policy/line.h"
#include "actors/capability/shell/parts.h"
#include "proto/base/file.h"
#include "proto/base/text.h"
#include "store/redact.h"

#include <string.h>
#include <sys/stat.h>

static bool truncates(const part_t *part)
{
    return part->kind == PART_OUTPUT && part->path && !text_starts(part->source, ">>") &&
           !text_starts(part->source, "&>>");
}

/* What the command has in place of real bytes of this file, or NULL. */
static const char *stand_in(const job_t *job, const char *command, const char *path)
{
    struct stat info;
    bytes_t file;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode) ||
        file_read(job->arena, path, CONTENT_SIZE_MAX, &file, &(err_t){0}) != 0)
        return NULL;
    if (strstr(command, REPAIRED) && !text_is_valid(file.data, file.size))
        return REPAIRED " for a byte that is not UTF-8";
    const char *text = text_repaired(job->arena, file.data, file.size);
    if (strstr(command, REDACTED) && redact_keys(job->arena, &job->secrets, text) != text)
        return REDACTED " for a key";
    return NULL;
}

const char *overwrite_refusal(const job_t *job, const char *command)
{
    if (!strstr(command, REDACTED) && !strstr(command, REPAIRED))
        return NULL;
    part_list_t parts = line_parts(job->arena, &job->policy, command);
    LIST_EACH (part, &parts) {
        const char *mark = truncates(part) ? stand_in(job, command, part->path) : NULL;
        if (mark)
            return arena_printf(job->arena,
                                "The command did not run. It would overwrite %s, where you were "
                                "shown %s, and the real bytes would be lost. Use edit or write, "
                                "which keep them.",
                                part->path, mark);
    }
    return NULL;
}
