/* Files that a prompt names as @path. A space in a path has a backslash before it. */
#pragma once

#include "tools/chat/term/page.h"
#include "tools/client/draft.h"

/* The paths, as they were written, of the regular files that the text mentions. */
str_list_t mention_list(arena_t *arena, const char *text, const char *folder);

/* Attaches each that is an image or a text of modest size. The model can read the others, and the
 * user is told so on the page. */
int mention_attach(draft_t *draft, arena_t *arena, const char *folder, page_t *page, err_t *err);

/* The file that a path stands for: ~/ is the user's home, and the rest are from the folder. */
NEVER_NULL const char *mention_locate(arena_t *arena, const char *path, const char *folder);
