#include "actors/executor/transcript/toolset.h"

#include "proto/base/json.h"
#include "proto/base/text.h"

#include <string.h>
#include <sys/queue.h>

typedef struct shared {
    toolset_t toolset;
    arena_t *arena;
    size_t holder_count;
    TAILQ_ENTRY(shared) link;
} shared_t;

static TAILQ_HEAD(, shared) held = TAILQ_HEAD_INITIALIZER(held);

static shared_t *shared_new(const char *text)
{
    arena_t *arena = arena_new();
    shared_t *self = arena_alloc(arena, sizeof *self);
    *self = (shared_t){.toolset.text = arena_strdup(arena, text), .arena = arena};

    arena_t *scratch = arena_new();
    json_object *tools = NULL;
    err_t ignored;
    json_parse(scratch, text, strlen(text), &tools, &ignored);
    for (size_t i = 0; i < json_count(tools); i++) {
        json_object *tool = json_at(tools, i);
        *LIST_PUSH(arena, &self->toolset.specs) = (tool_spec_t){
            arena_strdup(arena, json_str(tool, "name")),
            arena_strdup(arena, json_str(tool, "description")),
            arena_strdup(arena, json_text(scratch, json_get(tool, "parameters"))),
        };
    }
    arena_destroy(&scratch);
    TAILQ_INSERT_HEAD(&held, self, link);
    return self;
}

const toolset_t *toolset_acquire(const char *text)
{
    shared_t *self;
    TAILQ_FOREACH (self, &held, link)
        if (text_equal(self->toolset.text, text))
            break;
    if (!self)
        self = shared_new(text);
    self->holder_count++;
    return &self->toolset;
}

void toolset_release(const toolset_t **self_p)
{
    shared_t *self = (shared_t *)*self_p;
    *self_p = NULL;
    if (!self || --self->holder_count > 0)
        return;
    TAILQ_REMOVE(&held, self, link);
    arena_destroy(&(arena_t *){self->arena});
}
