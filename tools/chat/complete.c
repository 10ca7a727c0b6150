#include "tools/chat/complete.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/repository.h"
#include "proto/os/spawn.h"
#include "tools/chat/slash.h"
#include "tools/client/format.h"
#include "tools/client/mention.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { SEARCH_TIMEOUT_MS = 1000, SEARCH_SIZE_MAX = 64 * KIB };

static const char *last_word(const char *line)
{
    const char *word = line;
    for (const char *at = line; *at; at++)
        if (*at == '\t' || (*at == ' ' && (at == line || at[-1] != '\\')))
            word = at + 1;
    return word;
}

/* troupe's own files are not offered, unless the session itself works among them, as it does in a
 * worktree. */
static void drop_own(arena_t *arena, const home_t *home, const char *folder, str_list_t *paths)
{
    str_list_t own = home_own_paths(arena, home, NULL);
    size_t kept = 0;
    LIST_EACH (path, paths) {
        char *real = arena_adopt(arena, realpath(mention_locate(arena, *path, folder), NULL), free);
        bool is_own = false;
        LIST_EACH (place, &own)
            is_own |= real && file_below(*place, real) &&
                      !(file_below(*place, folder) && file_below(folder, real));
        if (!is_own)
            paths->items[kept++] = *path;
    }
    paths->count = kept;
}

static str_list_t in_folder(arena_t *arena, const char *path, const char *folder)
{
    const char *slash = strrchr(path, '/');
    const char *start = slash ? slash + 1 : path;
    const char *parent = arena_copy(arena, path, (size_t)(start - path));
    str_list_t paths = {0};
    DIR *listing = opendir(mention_locate(arena, parent, folder));
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        bool is_hidden = *name == '.' && (!*start || !name[strspn(name, ".")]);
        if (is_hidden || !text_starts(name, start))
            continue;
        struct stat status;
        bool is_folder = fstatat(dirfd(listing), name, &status, 0) == 0 && S_ISDIR(status.st_mode);
        *LIST_PUSH(arena, &paths) =
            arena_printf(arena, "%s%s%s", parent, name, is_folder ? "/" : "");
    }
    if (listing)
        closedir(listing);
    return paths;
}

/* The files anywhere below the folder whose names have the word in them. */
static str_list_t anywhere(arena_t *arena, const char *word, const char *folder)
{
    /* A command in the sandbox may have put an rg in the repository. */
    const char *top = repository_root(arena, folder);
    const str_list_t untrusted = LIST_ONE(&top);
    const char *argv[] = {spawn_find_outside(arena, &(str_list_t){0}, "rg", &untrusted),
                          "--no-config",
                          "--files",
                          "--type-add",
                          arena_printf(arena, "named:*%s*", word),
                          "--type=named",
                          NULL};
    capture_t capture = {argv, .cwd = folder, .timeout_ms = SEARCH_TIMEOUT_MS,
                         .output_max = SEARCH_SIZE_MAX};
    captured_t found;
    if (!*word || spawn_capture(arena, &capture, &found, &(err_t){0}) != 0 || found.cut)
        return (str_list_t){0};
    return format_lines(arena, arena_copy(arena, found.output.data, found.output.size));
}

static str_list_t paths_for(arena_t *arena, const home_t *home, const char *word,
                            const char *folder)
{
    const char *path = text_replace(arena, word, "\\ ", " ");
    str_list_t paths = in_folder(arena, path, folder);
    if (!paths.count)
        paths = anywhere(arena, path, folder);
    drop_own(arena, home, folder, &paths);
    LIST_EACH (one, &paths)
        *one = text_replace(arena, text_repaired(arena, *one, strlen(*one)), " ", "\\ ");
    str_list_sort(&paths);
    return paths;
}

static const char *common_start(arena_t *arena, const completion_t *self)
{
    const char *first = self->choices.items[0];
    if (self->choices.count == 1)
        return text_ends(first, "/") ? first : arena_printf(arena, "%s ", first);
    size_t size = strlen(first);
    LIST_EACH (choice, &self->choices)
        while (strncmp(*choice, first, size) != 0)
            size--;
    const char *common = arena_copy(arena, first, text_floor(first, size));
    return text_starts(common, self->word) ? common : NULL;
}

completion_t complete(chat_t *chat, arena_t *arena, const char *line)
{
    completion_t self = {.word = last_word(line)};
    if (*self.word == '@' || *line == '!') {
        self.word += *self.word == '@' || self.word == line;
        self.choices = paths_for(arena, &chat->cli->home, self.word, chat_folder(chat));
    } else if (*line == '/') {
        str_list_t all = slash_choices(chat, arena, line);
        LIST_EACH (choice, &all)
            if (text_starts(*choice, self.word))
                *LIST_PUSH(arena, &self.choices) = *choice;
    }
    self.text = self.choices.count ? common_start(arena, &self) : NULL;
    return self;
}
