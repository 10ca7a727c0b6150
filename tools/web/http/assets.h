/* The page's files. They are read once, so an upgrade cannot give a running program another
 * version's page, and no path from a request ever reaches the file system. */
#pragma once

#include "tools/web/http/http.h"

typedef struct {
    const char *path; /* as it is asked for */
    const char *type;
    bytes_t content;
    const char *version;
} asset_t;

typedef LIST_OF(asset_t) asset_list_t;

/* Takes the files of the folder that are of a kind that browsers use. index.html is also "/". */
int assets_read(arena_t *arena, const char *folder, asset_list_t *assets, err_t *err);

/* The file that a GET or a HEAD asks for, or NULL. */
const asset_t *assets_find(const asset_list_t *self, const httpd_request_t *request);
