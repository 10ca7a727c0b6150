#include "actors/capability/files/instructions.h"

#include "actors/capability/files/regular.h"
#include "actors/capability/lib/policy/resolve.h"
#include "actors/capability/lib/policy/secret.h"
#include "proto/base/text.h"
#include "proto/os/file.h"

#include <sys/param.h>

enum { FILE_SIZE_MAX = 64 * KIB, TOTAL_SIZE_MAX = 256 * KIB };

/* A link may lead to shared notes. It may not make a stranger's repository send off a key. */
static int open_instructions(arena_t *arena, const char *root, const char *path)
{
    err_t ignored;
    struct stat info;
    const char *real = resolve_real(arena, "/", path, &ignored);
    bool is_fit = real && (text_ends(real, ".md") ||
                           (resolve_below(root, real) && !strstr(real + strlen(root), "/.")));
    if (!is_fit || secret_is_at(real))
        return -1;
    return regular_open(&(place_t){.real = real, .name = path}, &info, &ignored);
}

/* NULL for a file that says nothing. */
static const char *read_instructions(arena_t *arena, int fd, const char *path, size_t *room)
{
    size_t size_max = MIN(*room, FILE_SIZE_MAX);
    char *data = arena_alloc(arena, size_max + 1);
    ssize_t size = read(fd, data, size_max + 1);
    bool is_cut = size > (ssize_t)size_max;
    bytes_t content = regular_without_bom(
        (bytes_t){data, is_cut ? text_floor(data, size_max) : (size_t)MAX(size, 0)});
    *room -= content.size;
    const char *text =
        text_replace(arena, text_repaired(arena, content.data, content.size), "\r\n", "\n");
    if (!is_cut && text_is_blank(text))
        return NULL;
    return arena_printf(arena, "Instructions from %s:\n\n%s%s%s",
                        text_repaired(arena, path, strlen(path)), text,
                        text_ends(text, "\n") ? "" : "\n",
                        is_cut ? "[The rest is too long to include. Read it in the file.]\n" : "");
}

static const char *instructions_in(arena_t *arena, const char *root, const char *folder,
                                   size_t *room)
{
    static const char *const names[] = {"AGENTS.md", "CLAUDE.md"};
    for (size_t i = 0; i < ARRAY_COUNT(names); i++) {
        const char *path = arena_printf(arena, "%s/%s", folder, names[i]);
        int fd = open_instructions(arena, root, path);
        if (fd >= 0) {
            const char *text = read_instructions(arena, fd, path, room);
            close(fd);
            return text;
        }
    }
    return NULL;
}

const char *instructions_gather(arena_t *arena, const char *root, const char *folder)
{
    root = resolve_below(root, folder) ? root : folder;
    const char *all = NULL;
    size_t room = TOTAL_SIZE_MAX;
    /* Upwards, so that the nearest are the last to lose their room. */
    for (;; folder = file_parent(arena, folder)) {
        const char *text = instructions_in(arena, root, folder, &room);
        if (text)
            all = all ? arena_printf(arena, "%s\n%s", text, all) : text;
        if (strlen(folder) <= strlen(root))
            return all;
    }
}
