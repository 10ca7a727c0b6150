#include "store/config/sandbox.h"

#include "proto/base/text.h"
#include "proto/base/typo.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

enum { PORT_COUNT_MAX = 64 };

/* Why the path would not name what the user means, or NULL. */
static const char *flaw_of(const char *path)
{
    size_t size = strlen(path);
    if (text_is_blank(path))
        return "is empty; the workspace is \".\"";
    if (size >= PATH_MAX)
        return "is too long";
    if (*path == ' ' || path[size - 1] == ' ')
        return "starts or ends with a space; take that out";
    for (const char *at = path; *at; at++)
        if (iscntrl((unsigned char)*at))
            return "has a control character; type it again";
    if (*path == '~' && path[1] && path[1] != '/')
        return "has a ~ that no / follows; write ~/NAME, or the whole path";
    if (*path == '$' || strstr(path, "/$") || strstr(path, "${"))
        return "has a variable, which is not expanded; write ~/NAME, or the whole path";
    if (strchr(path, '*'))
        return "is a pattern; name a file or a folder, or hide by pattern with a deny rule such as "
               "read(*.pem)";
    return NULL;
}

static int read_paths(reader_t *self, const char *key, json_object *value, void *slot)
{
    if (read_strings(self, key, value, slot) != 0)
        return reader_must_be(self, key, "a list of paths, such as [\"~/data\"]");
    LIST_EACH (path, (str_list_t *)slot) {
        const char *named = arena_printf(self->arena, "in \"%s\": the path \"%s\"", key,
                                         text_line(self->arena, *path, NAME_SIZE_MAX));
        if (flaw_of(*path))
            return err_set(self->err, "%s %s", named, flaw_of(*path));
        if (typo_lookalike(*path))
            reader_warn(
                self, arena_printf(self->arena,
                                   "%s has %s; type it again, unless the file's name has that too",
                                   named, typo_lookalike(*path)));
        if (text_equal(*path, "~"))
            *path = "~/";
    }
    return 0;
}

static int read_network(reader_t *self, const char *key, json_object *value, void *slot)
{
    return read_enum(self, key, value, slot, &kind_network);
}

static int read_ports(reader_t *self, const char *key, json_object *value, void *slot)
{
    int64_list_t *ports = slot;
    bool is_valid = json_is(value, json_type_array) && json_count(value) <= PORT_COUNT_MAX;
    for (size_t i = 0; is_valid && i < json_count(value); i++) {
        int64_t port;
        is_valid = read_count(self, key, json_at(value, i), &port, UINT16_MAX) == 0;
        bool is_new = true;
        LIST_EACH (earlier, ports)
            is_new &= *earlier != port;
        if (is_new)
            *LIST_PUSH(self->arena, ports) = port;
    }
    if (is_valid)
        return 0;
    return reader_must_be(
        self, key,
        arena_printf(self->arena, "a list of up to %d ports from 1 to %d, unquoted, such as [5432]",
                     PORT_COUNT_MAX, UINT16_MAX));
}

int read_sandbox(reader_t *self, const char *key, json_object *value, void *slot)
{
    static const row_t rows[] = {
        {"write", read_paths, offsetof(sandbox_t, write)},
        {"hide", read_paths, offsetof(sandbox_t, hide)},
        {"network", read_network, offsetof(sandbox_t, network)},
        {"ports", read_ports, offsetof(sandbox_t, ports)},
        {0},
    };
    sandbox_t *sandbox = slot;
    if (json_is(value, json_type_object))
        return read_object(self, key, value, slot, rows);
    if (!json_is(value, json_type_boolean))
        return reader_must_be(
            self, key, "true or false, unquoted, or an object such as {\"hide\": [\"~/data\"]}");
    sandbox->state = json_object_get_boolean(value) ? TOGGLE_ON : TOGGLE_OFF;
    return 0;
}
