#include "tools/client/review/patch.h"

#include "proto/base/text.h"

#include <stdlib.h>
#include <sys/stat.h>

enum { OCTAL = 8, OCTAL_DIGIT_COUNT = 3, MODE_SUBMODULE = S_IFLNK | S_IFDIR };

/* Undoes one of C's escapes, whose backslash is just before *at_p. */
static char unescape(const char **at_p, const char *end)
{
    static const char letters[] = "abtnvfr"; /* in the order of their codes */
    const char *start = *at_p;
    unsigned code = 0;
    while (*at_p < end && *at_p - start < OCTAL_DIGIT_COUNT && **at_p >= '0' && **at_p <= '7')
        code = code * OCTAL + (unsigned)(*(*at_p)++ - '0');
    if (*at_p > start)
        return (char)code;
    const char *letter = strchr(letters, *(*at_p)++);
    return (char)(letter ? '\a' + (letter - letters) : *start);
}

/* The name that fills the rest of a line. Git quotes one that has an unusual character. */
static const char *read_name(arena_t *arena, const char *at)
{
    const char *end = strchrnul(at, '\n');
    if (*at != '"' || end - at < 2)
        return arena_copy(arena, at, (size_t)(end - at));
    buf_t name = {0};
    for (at++, end--; at < end;) {
        char byte = *at++;
        buf_putc(&name, (char)(byte == '\\' && at < end ? unescape(&at, end) : byte));
    }
    return buf_finish(&name, arena);
}

/* "a/NAME b/NAME" can be split only in the middle, since a name may itself hold " b/". The names
 * differ only for a renamed file, which has them again in lines of their own. */
static const char *read_second_name(arena_t *arena, const char *names)
{
    size_t size = strcspn(names, "\n");
    const char *name = read_name(arena, names + (size + 1) / 2);
    return text_starts(name, "b/") ? name + strlen("b/") : name;
}

/* What follows the words, if the line starts with them; or NULL. */
static const char *after(const char *line, const char *words)
{
    return text_starts(line, words) ? line + strlen(words) : NULL;
}

static unsigned read_mode(const char *digits)
{
    return (unsigned)strtoul(digits, NULL, OCTAL);
}

static void read_header(arena_t *arena, patch_file_t *file, const char *line)
{
    const char *rest;
    if ((rest = after(line, "new file mode "))) {
        file->change = FILE_ADDED;
        file->new_mode = read_mode(rest);
    } else if ((rest = after(line, "deleted file mode "))) {
        file->change = FILE_DELETED;
        file->old_mode = read_mode(rest);
    } else if ((rest = after(line, "old mode "))) {
        file->old_mode = read_mode(rest);
    } else if ((rest = after(line, "new mode "))) {
        file->new_mode = read_mode(rest);
    } else if ((rest = after(line, "rename from "))) {
        file->change = FILE_RENAMED;
        file->from = read_name(arena, rest);
    } else if ((rest = after(line, "rename to "))) {
        file->path = read_name(arena, rest);
    } else if (text_starts(line, "Binary files ")) {
        file->is_binary = true;
    }
}

patch_t patch_parse(arena_t *arena, const char *text)
{
    patch_t patch = {0};
    patch_file_t *file = NULL;
    for (size_t size; *text; text += size) {
        size = strcspn(text, "\n");
        size += text[size] == '\n';
        /* No line of a hunk can start so, since each has a mark before it. */
        const char *names = after(text, "diff --git ");
        if (names) {
            file = LIST_PUSH(arena, &patch);
            *file = (patch_file_t){read_second_name(arena, names), .whole.data = text};
        }
        if (!file)
            continue;
        file->whole.size += size;
        if (!file->hunks.size && !text_starts(text, "@@ ")) {
            file->hunks.data = text + size;
            read_header(arena, file, text);
            continue;
        }
        file->hunks.size += size;
        file->added += *text == '+';
        file->removed += *text == '-';
    }
    return patch;
}

const char *patch_remark(const patch_file_t *file)
{
    unsigned mode = file->new_mode ? file->new_mode : file->old_mode;
    if (S_ISLNK(mode))
        return "It is a symbolic link.";
    if ((mode & S_IFMT) == MODE_SUBMODULE)
        return "It is a submodule.";
    if (file->old_mode && file->new_mode)
        return mode & S_IXUSR ? "It is now executable." : "It is no longer executable.";
    if (file->new_mode & S_IXUSR)
        return "It is executable.";
    if (file->hunks.size || file->is_binary)
        return NULL;
    return file->change == FILE_RENAMED ? "Its content is the same." : "It is empty.";
}
