#include "tools/client/mention.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/nofollow.h"
#include "proto/wire/types.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { TEXT_SIZE_MAX = 256 * KIB, TRIED_COUNT_MAX = 100, PUNCTUATION_SIZE_MAX = 3 };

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

/* Strips trailing punctuation from a word, if that makes it a file's path. */
static bool trim_to_file(arena_t *arena, char *path, const char *folder)
{
    for (size_t size = strlen(path), cut = 0; size; path[--size] = '\0') {
        struct stat status;
        if (stat(mention_locate(arena, path, folder), &status) == 0)
            return S_ISREG(status.st_mode);
        if (++cut > PUNCTUATION_SIZE_MAX || !strchr(".,;:!?)'\"", path[size - 1]))
            break;
    }
    return false;
}

str_list_t mention_list(arena_t *arena, const char *text, const char *folder)
{
    str_list_t paths = {0};
    size_t tried = 0;
    for (const char *at = text; tried < TRIED_COUNT_MAX && (at = strchr(at, '@')); at++) {
        if (at > text && !isspace((unsigned char)at[-1]) && at[-1] != '(')
            continue;
        tried++;
        char *path = read_path(arena, at + 1);
        if (trim_to_file(arena, path, folder))
            str_list_add(&paths, path, arena);
    }
    return paths;
}

const char *mention_read(arena_t *arena, const char *real, bytes_t *content, err_t *err)
{
    int fd = nofollow_open(real, O_RDONLY);
    int result = fd < 0 ? err_errno(err, "cannot open it")
                        : file_read_fd(arena, fd, real, CONTENT_SIZE_MAX, content, err);
    file_close(&fd);
    if (result != 0)
        return err->number == EFBIG ? "it is too large" : err->text;
    if (file_image_type(*content))
        return NULL;
    if (memchr(content->data, '\0', content->size))
        return "it is no text or image";
    return content->size > TEXT_SIZE_MAX ? "it is too large" : NULL;
}
