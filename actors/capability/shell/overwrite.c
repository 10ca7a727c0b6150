/* A model that was shown a file with a key masked or a byte repaired may write it back with a
 * command, such as `cat >file <<EOF`. Unlike `write`, that cannot be given the real bytes. */
#include "actors/capability/shell/parts.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/nofollow.h"
#include "proto/policy/line.h"
#include "proto/policy/resolve.h"
#include "store/config/redact.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

enum { TARGET_COUNT_MAX = 1000 };

static bool truncates(const part_t *part)
{
    return part->kind == PART_OUTPUT && part->path && !text_starts(part->source, ">>") &&
           !text_starts(part->source, "&>>");
}

static void add_target(const job_t *job, const char *folder, const char *name, str_list_t *targets)
{
    const char *path = resolve_tilde(job->arena, job->policy.home, name);
    if (*path == '/' || folder)
        str_list_add(targets, resolve_joined(job->arena, folder, path), job->arena);
}

/* The operands that tee, or a program that copies, replaces. */
static void add_operands(const job_t *job, const part_t *command, str_list_t *targets)
{
    const char *program = words_program(command->words);
    words_t operands = words_after(command->words, 1);
    if (text_equal(program, "cp") || text_equal(program, "mv") || text_equal(program, "install"))
        operands = words_after(command->words, command->words.count - 1);
    else if (!text_equal(program, "tee") && !text_equal(program, "sponge"))
        return;
    LIST_EACH (word, &operands) {
        if (text_equal(word->text, "-a") || text_equal(word->text, "--append"))
            return;
        add_target(job, command->folder, word->text, targets);
    }
}

/* What a script does cannot be known, so each name that it passes or assigns counts, as in
 * open('name', 'w') and path = "name". */
static void add_quoted(const job_t *job, const char *command, const char *folder,
                       str_list_t *targets)
{
    for (const char *at = command; (at = strpbrk(at, "(=")) && targets->count < TARGET_COUNT_MAX;) {
        at += 1 + strspn(at + 1, " ");
        size_t size = *at == '"' || *at == '\'' ? strcspn(at + 1, "\"'\n") : 0;
        if (size && size < PATH_MAX)
            add_target(job, folder, arena_copy(job->arena, at + 1, size), targets);
    }
}

/* The files that the line may replace, as far as its text shows. */
static str_list_t targets_of(const job_t *job, const char *command)
{
    str_list_t targets = {0};
    part_list_t parts = line_parts(job->arena, &job->policy, command);
    LIST_EACH (part, &parts) {
        if (truncates(part))
            str_list_add(&targets, part->path, job->arena);
        else if (part->words.count)
            add_operands(job, part, &targets);
    }
    if (parts.count)
        add_quoted(job, command, parts.items[parts.count - 1].folder, &targets);
    return targets;
}

/* Reads the regular file that the command would find at this path. */
static bool load(const job_t *job, const char *path, bytes_t *file)
{
    place_t place;
    struct stat info;
    err_t err;
    if (policy_locate(job->arena, &job->policy, path, &place, &err) != 0 ||
        stat(place.real, &info) != 0 || !S_ISREG(info.st_mode))
        return false;
    int fd = nofollow_open(place.real, O_RDONLY);
    bool is_read = fd >= 0 && fstat(fd, &info) == 0 && S_ISREG(info.st_mode) &&
                   file_read_fd(job->arena, fd, path, CONTENT_SIZE_MAX, file, &err) == 0;
    file_close(&fd);
    return is_read;
}

/* What the command has in place of real bytes of this file, or NULL. */
static const char *stand_in(const job_t *job, const char *command, const char *path)
{
    bytes_t file;
    if (!load(job, path, &file))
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
    if (!text_has_stand_in(command))
        return NULL;
    str_list_t targets = targets_of(job, command);
    LIST_EACH (path, &targets) {
        const char *mark = stand_in(job, command, *path);
        if (mark)
            return arena_printf(job->arena,
                                "The command did not run. It may overwrite %s, where you were "
                                "shown %s, and the real bytes would be lost. Use edit or write, "
                                "which keep them.",
                                *path, mark);
    }
    return NULL;
}
