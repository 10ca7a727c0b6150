#include "tools/web/http/assets.h"

#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/os/file.h"

enum { FILE_SIZE_MAX = MIB };

static const char *type_of(const char *name)
{
    static const char *const types[][2] = {
        {".html", "text/html; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".svg", "image/svg+xml"},
        {".png", "image/png"},
        {".webmanifest", "application/manifest+json"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(types); i++)
        if (text_ends(name, types[i][0]))
            return types[i][1];
    return NULL;
}

static int add(arena_t *arena, asset_list_t *assets, const char *folder, const char *name,
               const char *path, err_t *err)
{
    bytes_t content;
    if (file_read(arena, ARENA_CONCAT(arena, folder, "/", name), FILE_SIZE_MAX, &content, err) != 0)
        return err_wrap(err, "the page is not whole, so install troupe again");
    const char *version = hash_bytes(arena, content.data, content.size);
    *LIST_PUSH(arena, assets) = (asset_t){path, type_of(name), content, version};
    return 0;
}

int assets_read(arena_t *arena, const char *folder, asset_list_t *assets, err_t *err)
{
    *assets = (asset_list_t){0};
    str_list_t names = file_list(arena, folder);
    LIST_EACH (name, &names)
        if (type_of(*name) &&
            add(arena, assets, folder, *name, ARENA_CONCAT(arena, "/", *name), err) != 0)
            return -1;
    return add(arena, assets, folder, "index.html", "/", err);
}

const asset_t *assets_find(const asset_list_t *self, const httpd_request_t *request)
{
    if (!text_equal(request->method, "GET") && !text_equal(request->method, "HEAD"))
        return NULL;
    LIST_EACH (file, self)
        if (text_equal(file->path, request->path))
            return file;
    return NULL;
}
