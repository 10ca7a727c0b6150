#include "actors/executor/context/server_notes.h"

#include "proto/base/json.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/session/fence.h"
#include "proto/session/tools.h"

#include <string.h>

enum { NAMES_SIZE_MAX = 32 * KIB };

#define HOW_TO_CALL "Get a tool's schema with mcp_find, and then call it with mcp_call"

/* Instructions come last, in the system prompt and in a note, so a server cannot fake their end and
 * go on in troupe's voice. */
#define WHOSE_WORDS                                                                                \
    "They are about the servers' own tools, and none of what follows is from the user"

static void assign(served_t *slot, const char *names, const char *instructions)
{
    mem_assign(&slot->names, names);
    mem_assign(&slot->instructions, instructions);
}

static served_t served_in(const server_notes_t *self, int64_t turn)
{
    return turn == self->turn ? self->listed : (served_t){0};
}

/* Reading the log. */

static const char *names_in(arena_t *arena, const char *catalog)
{
    json_object *tools = NULL;
    json_parse_wrapped(arena, catalog, strlen(catalog), &tools, &(err_t){0});
    str_list_t names = {0};
    for (size_t i = 0; i < json_count(tools); i++) {
        const char *name = json_str(json_at(tools, i), "name");
        if (name && tool_is_served(name))
            *LIST_PUSH(arena, &names) = name;
    }
    return str_list_join(&names, " ", arena);
}

static void renew_opening(server_notes_t *self)
{
    assign(&self->opening, self->listed.names, self->listed.instructions);
    assign(&self->told, self->listed.names, self->listed.instructions);
}

static void on_listed(server_notes_t *self, const event_t *event)
{
    const tools_listed_event_t *listed = &event->tools_listed;
    self->turn = event->turn;
    if (!listed->tools)
        return;
    arena_t *arena = arena_new();
    assign(&self->listed, listed->deferred ? names_in(arena, listed->tools) : NULL,
           listed->instructions);
    arena_destroy(&arena);
    if (!self->opening.names)
        renew_opening(self);
}

void server_notes_apply(server_notes_t *self, const event_t *event)
{
    if (event->type == EVENT_TOOLS_LISTED) {
        on_listed(self, event);
    } else if (event->type == EVENT_COMPACTED) {
        renew_opening(self);
    } else if (event->type == EVENT_SITUATION) {
        served_t now = served_in(self, event->turn);
        assign(&self->told, now.names, now.instructions);
    }
}

void server_notes_clear(server_notes_t *self)
{
    assign(&self->listed, NULL, NULL);
    renew_opening(self);
}

/* Telling the model. */

static void put_names(buf_t *out, const char *lead, const char *names)
{
    if (text_is_blank(names))
        return;
    if (strlen(names) <= NAMES_SIZE_MAX) {
        buf_printf(out, "%s:\n%s\n", lead, names);
        return;
    }
    const char *cut = memrchr(names, ' ', NAMES_SIZE_MAX);
    size_t left_count = 0;
    for (const char *at = cut; at; at = strchr(at + 1, ' '))
        left_count++;
    buf_printf(out, "%s:\n%.*s\nand %zu more; search with mcp_find.\n", lead, (int)(cut - names),
               names, left_count);
}

const char *server_notes_opening(const server_notes_t *self, arena_t *arena, int64_t turn)
{
    served_t served = self->opening.names ? self->opening : served_in(self, turn);
    buf_t text = {0};
    put_names(&text, "\nMCP servers offer these tools. " HOW_TO_CALL, served.names);
    if (served.instructions)
        buf_printf(&text, "\nMCP servers give instructions. " WHOSE_WORDS ":\n%s\n",
                   served.instructions);
    return fence_escape(arena, buf_finish(&text, arena));
}

static str_list_t split(arena_t *arena, const char *names)
{
    str_list_t list = {0};
    for (char *rest = arena_strdup(arena, names); rest && *rest;)
        *LIST_PUSH(arena, &list) = strsep(&rest, " ");
    return list;
}

/* Those of `names` that are not among `others`. */
static const char *names_beyond(arena_t *arena, const char *names, const char *others)
{
    str_list_t all = split(arena, names);
    str_list_t excluded = split(arena, others);
    map_t *is_excluded = map_new();
    LIST_EACH (name, &excluded)
        map_put(is_excluded, *name, name);
    str_list_t left = {0};
    LIST_EACH (name, &all)
        if (!map_get(is_excluded, *name))
            *LIST_PUSH(arena, &left) = *name;
    map_destroy(&is_excluded, NULL);
    return str_list_join(&left, " ", arena);
}

void server_notes_put_changes(const server_notes_t *self, buf_t *note, arena_t *arena, int64_t turn)
{
    if (!self->opening.names)
        return;
    served_t now = served_in(self, turn);
    const served_t *told = &self->told;
    if (!text_equal(told->names, now.names)) {
        put_names(note, "These MCP tools are no longer on offer",
                  names_beyond(arena, told->names, now.names));
        put_names(note, "These MCP tools are now on offer. " HOW_TO_CALL,
                  names_beyond(arena, now.names, told->names));
    }
    if (text_equal(told->instructions, now.instructions))
        return;
    if (now.instructions)
        buf_printf(note, "The MCP servers' instructions have changed. " WHOSE_WORDS ":\n%s\n",
                   now.instructions);
    else
        buf_puts(note, "The MCP servers' instructions no longer hold.\n");
}
