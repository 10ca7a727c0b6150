/* `troupe web pair` and `troupe web devices`, which work on the home's files alone. */
#include "proto/base/text.h"
#include "tools/client/format.h"
#include "tools/cmdline/table.h"
#include "tools/web/access/access.h"
#include "tools/web/access/link.h"
#include "tools/web/access/passes.h"

#include <errno.h>

static int pair(arena_t *arena, const home_t *home, int port, err_t *err)
{
    web_server_list_t running = servers_running(arena, home);
    const web_server_t *chosen = NULL;
    LIST_EACH (server, &running)
        if ((port <= 0 || server->port == port) &&
            (!chosen || server->started_ms > chosen->started_ms))
            chosen = server;
    if (!chosen && port > 0)
        return err_set(err, "no `troupe web` runs at port %d; leave --port out for the latest",
                       port);
    if (!chosen)
        return err_set(err, "`troupe web` is not running; start it, and it prints a link");
    if (link_print(arena, home, chosen, err) != 0)
        return -1;
    if (chosen->read_only)
        say(STYLE_NOTE, "The browser that opens it can watch, and change nothing.");
    LIST_EACH (server, &running)
        if (port <= 0 && server != chosen)
            say(STYLE_DIM, "Another%s runs too; `troupe web pair --port %d` links to that.",
                server->read_only ? ", which is read-only," : "", server->port);
    return 0;
}

int access_pair_command(const home_t *home, int port, err_t *err)
{
    arena_t *arena = arena_new();
    int result = pair(arena, home, port, err);
    arena_destroy(&arena);
    return result;
}

static int list_devices(arena_t *arena, const home_t *home, err_t *err)
{
    pass_list_t devices;
    if (passes_list(arena, home, PASS_DEVICE, &devices, err) != 0)
        return -1;
    if (!devices.count)
        say(STYLE_DIM, "No browser is paired. `troupe web` prints a link that pairs one.");
    table_t table = {.arena = arena};
    LIST_EACH (device, &devices)
        TABLE_ROW(&table, device->id, device->label,
                  ARENA_CONCAT(arena, "paired ", format_time(arena, device->made_ms, "%F %R")),
                  ARENA_CONCAT(arena, "used ", format_age(arena, device->used_ms),
                               device->read_only ? ", read-only" : ""));
    table_print(&table);
    return out_flush(err);
}

static int revoke_device(arena_t *arena, const home_t *home, const char *id, err_t *err)
{
    const pass_t *device = pass_find(arena, home, PASS_DEVICE, id, err);
    if (!device && err->number != ENOENT)
        return -1;
    /* The text is not quoted, since it may be a token that was given by mistake. */
    if (!device || !text_equal(device->id, id))
        return err_set(err, "no paired browser has that id; `troupe web devices` lists them");
    if (pass_remove(arena, home, device, err) != 0)
        return -1;
    say(STYLE_DIM, "Revoked %s. It needs a new link to get in again.", id);
    return 0;
}

int access_devices_command(const home_t *home, const char *remove, err_t *err)
{
    arena_t *arena = arena_new();
    int result = remove ? revoke_device(arena, home, remove, err) : list_devices(arena, home, err);
    arena_destroy(&arena);
    return result;
}
