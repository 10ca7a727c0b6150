#include "proto/os/clip.h"

#include "proto/base/text.h"
#include "proto/os/file.h"

#include <inttypes.h>
#include <string.h>

enum { CHARACTER_SIZE_MAX = 4 };

char *clip_ends(arena_t *arena, bytes_t head, bytes_t tail, int64_t total, const char *path,
                size_t size_max)
{
    const char *note = arena_printf(
        arena, "\n[The middle of these %" PRId64 " bytes is left out here. All are in %s]\n", total,
        path ? path : "no file, since none could be written");
    note = text_repaired(arena, note, strlen(note));
    size_t half = size_max > strlen(note) ? (size_max - strlen(note)) / 2 : 0;

    /* Repair a little more than is kept, so that a character that was cut at the edge is dropped
     * and does not show as REPAIRED. */
    size_t wanted = half + CHARACTER_SIZE_MAX;
    size_t skipped = tail.size > wanted ? tail.size - wanted : 0;
    for (int i = 1; i < CHARACTER_SIZE_MAX && skipped < tail.size; i++)
        skipped += (tail.data[skipped] & 0xc0) == 0x80;
    char *start = text_repaired(arena, head.data, head.size < wanted ? head.size : wanted);
    char *end = text_repaired(arena, tail.data + skipped, tail.size - skipped);
    if (strlen(start) > half)
        start[text_floor(start, half)] = '\0';
    if (strlen(end) > half)
        end += strlen(end) - half;
    while ((*end & 0xc0) == 0x80)
        end++;
    return arena_printf(arena, "%s%s%s", start, note, end);
}

const char *clip_saving(arena_t *arena, const char *text, const char *folder, const char *name,
                        size_t size_max)
{
    bytes_t all = {text, strlen(text)};
    if (all.size <= size_max)
        return text;
    const char *path = arena_printf(arena, "%s/%s.txt", folder, name);
    err_t err;
    if (file_make_folder(folder, 0700, &err) != 0 || file_save(path, all, &err) != 0)
        path = NULL;
    return clip_ends(arena, all, all, (int64_t)all.size, path, size_max);
}
