#include "tools/web/access/servers.h"

#include "proto/base/json.h"
#include "proto/os/file.h"
#include "store/home/lock.h"

#include <stdio.h>
#include <unistd.h>

static char *folder_of(arena_t *arena, const home_t *home)
{
    return ARENA_CONCAT(arena, home->folder, "/web/servers/");
}

static char *record_of(arena_t *arena, const web_server_t *server)
{
    buf_t record = {0};
    json_format(&record, "{'port':%i,'read_only':%b,'started':%i,'urls':[", (int64_t)server->port,
                server->read_only, server->started_ms);
    LIST_EACH (url, &server->urls) {
        json_put_comma(&record);
        json_put_str(&record, *url);
    }
    buf_puts(&record, "]}\n");
    return buf_finish(&record, arena);
}

int servers_join(arena_t *arena, const home_t *home, const web_server_t *server, err_t *err)
{
    const char *folder = folder_of(arena, home);
    if (file_make_folder(folder, 0700, err) != 0)
        return -1;
    str_list_t names = file_list(arena, folder);
    LIST_EACH (name, &names) {
        const char *path = ARENA_CONCAT(arena, folder, *name);
        if (!lock_holder(path))
            unlink(path);
    }

    /* The file is out of sight until it is locked and whole. */
    const char *draft = arena_printf(arena, "%s.%d", folder, getpid());
    const char *record = record_of(arena, server);
    unlink(draft);
    int fd = lock_take(draft, 0, err);
    if (fd >= 0 && (file_write_fd(fd, record, strlen(record)) != 0 ||
                    rename(draft, arena_printf(arena, "%s%d", folder, getpid())) != 0)) {
        err_errno(err, "cannot write %s", draft);
        unlink(draft);
        file_close(&fd);
    }
    return fd;
}

web_server_list_t servers_running(arena_t *arena, const home_t *home)
{
    web_server_list_t running = {0};
    const char *folder = folder_of(arena, home);
    str_list_t names = file_list(arena, folder);
    LIST_EACH (name, &names) {
        const char *path = ARENA_CONCAT(arena, folder, *name);
        bytes_t content;
        if (!lock_holder(path) || file_read(arena, path, MIB, &content, &(err_t){0}) != 0)
            continue;
        json_object *record = json_parse_object(arena, content.data);
        web_server_t server = {.port = (int)json_int(record, "port", 0),
                               .read_only = json_flag(record, "read_only"),
                               .started_ms = json_int(record, "started", 0)};
        json_string_list_t urls = json_strings(arena, record);
        LIST_EACH (url, &urls)
            str_list_add(&server.urls, url->text, arena);
        if (server.urls.count)
            *LIST_PUSH(arena, &running) = server;
    }
    return running;
}
