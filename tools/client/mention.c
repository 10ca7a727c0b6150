#include "tools/client/mention.h"

#include "proto/base/number.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/nofollow.h"
#include "proto/wire/types.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

enum {
    TEXT_SIZE_MAX = 256 * KIB,
    ENTRY_COUNT_MAX = 1000,
    TRIED_COUNT_MAX = 100,
    PUNCTUATION_SIZE_MAX = 3
};

const char *mention_locate(arena_t *arena, const char *path, const char *folder)
{
    const char *home = getenv("HOME");
    if (home && text_starts(path, "~/"))
        return arena_printf(arena, "%s%s", home, path + 1);
    return *path == '/' ? path : arena_printf(arena, "%s/%s", folder, path);
}

static char *read_path(arena_t *arena, const char *at)
{
    buf_t path = {0};
    for (; *at && !isspace((unsigned char)*at) && path.size < PATH_MAX; at++) {
        at += text_starts(at, "\\ ");
        buf_putc(&path, *at);
    }
    return buf_finish(&path, arena);
}

/* Takes ":10-20" or ":10" off the path. */
static bool read_lines(arena_t *arena, mention_t *self)
{
    char *path = arena_strdup(arena, self->name);
    char *last = strrchr(path, ':');
    if (!last)
        return false;
    *last++ = '\0';
    const char *first = strsep(&last, "-");
    self->path = path;
    return number_parse(first, 1, INT64_MAX, &self->first) &&
           number_parse(last ? last : first, 1, INT64_MAX, &self->last);
}

/* A file whose own name ends like lines is that file. */
static bool identify(arena_t *arena, const char *name, const char *folder, mention_t *self)
{
    struct stat status;
    *self = (mention_t){name, .path = name};
    if (stat(mention_locate(arena, name, folder), &status) != 0 &&
        (!read_lines(arena, self) || stat(mention_locate(arena, self->path, folder), &status) != 0))
        return false;
    self->is_folder = S_ISDIR(status.st_mode) && text_ends(name, "/");
    return self->is_folder || S_ISREG(status.st_mode);
}

/* Strips trailing punctuation from a word, if that makes it a mention. */
static bool read_mention(arena_t *arena, char *word, const char *folder, mention_t *self)
{
    for (size_t size = strlen(word), cut = 0; size; word[--size] = '\0') {
        if (identify(arena, word, folder, self))
            return true;
        if (++cut > PUNCTUATION_SIZE_MAX || !strchr(".,;:!?)'\"", word[size - 1]))
            break;
    }
    return false;
}

mention_list_t mention_list(arena_t *arena, const char *text, const char *folder)
{
    mention_list_t mentions = {0};
    str_list_t names = {0};
    size_t tried = 0;
    for (const char *at = text; tried < TRIED_COUNT_MAX && (at = strchr(at, '@')); at++) {
        if (at > text && !isspace((unsigned char)at[-1]) && at[-1] != '(')
            continue;
        tried++;
        mention_t mention;
        if (!read_mention(arena, read_path(arena, at + 1), folder, &mention) ||
            str_list_has(&names, mention.name))
            continue;
        *LIST_PUSH(arena, &names) = mention.name;
        *LIST_PUSH(arena, &mentions) = mention;
    }
    return mentions;
}

static const char *list_folder(arena_t *arena, const char *real, bytes_t *content)
{
    DIR *folder = opendir(real);
    if (!folder)
        return "it cannot be listed";
    str_list_t names = {0};
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            *LIST_PUSH(arena, &names) = arena_strdup(arena, entry->d_name);
    closedir(folder);
    str_list_sort(&names);
    buf_t text = {0};
    for (size_t i = 0; i < MIN(names.count, ENTRY_COUNT_MAX); i++) {
        struct stat status;
        bool is_folder = stat(ARENA_CONCAT(arena, real, "/", names.items[i]), &status) == 0 &&
                         S_ISDIR(status.st_mode);
        buf_printf(&text, "%s%s\n", text_replace(arena, names.items[i], "\n", "\\n"),
                   is_folder ? "/" : "");
    }
    if (names.count > ENTRY_COUNT_MAX)
        buf_printf(&text, "[and %zu more]\n", names.count - ENTRY_COUNT_MAX);
    const char *listing = buf_finish(&text, arena);
    listing = *listing ? listing : "[The folder is empty.]\n";
    *content = (bytes_t){listing, strlen(listing)};
    return NULL;
}

/* Where the text goes on after so many lines, or its end. */
static const char *skip_lines(const char *at, const char *end, int64_t count)
{
    for (; count && at < end; count--) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        at = newline ? newline + 1 : end;
    }
    return at;
}

static const char *keep_lines(const mention_t *mention, bytes_t *content)
{
    if (mention->last < mention->first)
        return "its last line comes before its first";
    const char *end = content->data + content->size;
    const char *start = skip_lines(content->data, end, mention->first - 1);
    end = skip_lines(start, end, mention->last - mention->first + 1);
    *content = (bytes_t){start, (size_t)(end - start)};
    return content->size ? NULL : "the file has fewer lines";
}

const char *mention_read(arena_t *arena, const mention_t *mention, const char *real,
                         bytes_t *content, err_t *err)
{
    if (mention->is_folder)
        return list_folder(arena, real, content);
    int fd = nofollow_open(real, O_RDONLY);
    int result = fd < 0 ? err_errno(err, "cannot open it")
                        : file_read_fd(arena, fd, real, CONTENT_SIZE_MAX, content, err);
    file_close(&fd);
    if (result != 0)
        return err->number == EFBIG ? "it is too large" : err->text;
    if (file_image_type(*content))
        return mention->first ? "an image has no lines" : NULL;
    if (memchr(content->data, '\0', content->size))
        return "it is no text or image";
    const char *why = mention->first ? keep_lines(mention, content) : NULL;
    return !why && content->size > TEXT_SIZE_MAX ? "it is too large" : why;
}
