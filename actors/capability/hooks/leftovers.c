#include "actors/capability/hooks/leftovers.h"

#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/bus/follower.h"

#include <inttypes.h>
#include <stdlib.h>

#define ASYNC "-async"

struct leftovers {
    actor_t *actor;
    keepers_t *keepers;
    map_t *running; /* by id */
};

typedef struct {
    leftovers_t *leftovers;
    char *id;
    follower_t follower; /* of its session's stops */
} leftover_t;

const char *leftovers_id(arena_t *arena, const char *session, const occasion_t *occasion,
                         size_t place, bool async)
{
    return arena_printf(arena, "%s.%" PRId64 "-%s-%zu%s", session, occasion->cause,
                        enum_name(&kind_hook_point, occasion->point), place, async ? ASYNC : "");
}

static void leftover_free(void *object)
{
    leftover_t *leftover = object;
    follower_stop(&leftover->follower);
    map_remove(leftover->leftovers->running, leftover->id);
    free(leftover->id);
    free(leftover);
}

static void on_event(void *context, const event_t *event)
{
    leftover_t *leftover = context;
    if (event->type == EVENT_SESSION_DELETED || (event->type == EVENT_STOP && !event->stop.task))
        keeper_stop(leftover->leftovers->keepers, leftover->id);
}

static void on_refused(void *context, const refused_msg_t *refusal)
{
    (void)refusal;
    leftover_t *leftover = context;
    keeper_stop(leftover->leftovers->keepers, leftover->id);
}

static void follow(leftovers_t *self, const char *id, const char *dot)
{
    static const follower_ops_t ops = {.on_event = on_event, .on_refused = on_refused};
    leftover_t *leftover = mem_alloc(sizeof *leftover);
    *leftover = (leftover_t){self, .id = mem_strdup(id)};
    map_put(self->running, id, leftover);
    str_t types[] = {enum_name(&kind_event_type, EVENT_STOP),
                     enum_name(&kind_event_type, EVENT_SESSION_DELETED)};
    follow_msg_t query = {.session = arena_copy(self->actor->scratch, id, (size_t)(dot - id)),
                          .after = strtoll(dot + 1, NULL, 10),
                          .types = {.items = types, .count = ARRAY_COUNT(types)},
                          .wait = true};
    follower_start(&leftover->follower, self->actor->peer, &query, &ops, leftover);
}

void leftovers_review(leftovers_t *self, const char *id)
{
    int32_t phase = keeper_inspect(self->keepers, id).phase;
    leftover_t *leftover = map_get(self->running, id);
    const char *dot = strrchr(id, '.');
    if (dot && (phase == CLAIM_STRAYS || (phase == CLAIM_RUNNING && text_ends(id, ASYNC)))) {
        if (!leftover)
            follow(self, id, dot);
        return;
    }
    if (phase != CLAIM_OVER)
        keeper_stop(self->keepers, id);
    keeper_remove(self->keepers, id);
    if (leftover)
        leftover_free(leftover);
}

leftovers_t *leftovers_new(actor_t *actor, keepers_t *keepers)
{
    leftovers_t *self = mem_alloc(sizeof *self);
    *self = (leftovers_t){actor, keepers, map_new()};
    return self;
}

void leftovers_destroy(leftovers_t **self_p)
{
    leftovers_t *self = *self_p;
    if (!self)
        return;
    map_destroy(&self->running, leftover_free);
    free(self);
    *self_p = NULL;
}
