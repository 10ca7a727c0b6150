/* Which of these actors a schedule has, and the faults that are theirs alone. */
#include "tests/sim/streams/streams.h"

#include "actors/capability/agents/agents.h"
#include "actors/capability/mcp/mcp.h"
#include "actors/capability/plugins/plugins.h"
#include "proto/base/text.h"

enum { GAP_MS_MAX = 2500, HANG_MS_MAX = 3000 };

static const struct {
    const behaviour_t *behaviour;
    const program_t *program;
    bool (*is_on)(void);
} actors[] = {
    {&mcp_behaviour, &server_program, server_is_on},
    {&agents_behaviour, &agent_program, agent_is_on},
    {&plugins_behaviour, &plugin_program, plugins_are_on},
};

const program_t *streams_program(const char *owner)
{
    for (size_t i = 0; i < ARRAY_COUNT(actors); i++)
        if (text_equal(actors[i].program->owner, owner))
            return actors[i].program;
    return NULL;
}

/* Each actor has a storm of its own, beside the faults that strike the whole host. */
static void strike(void *context)
{
    node_t *node = node_named(((const program_t *)context)->owner);
    if (!world.stormy)
        return;
    world_after(roll(GAP_MS_MAX), strike, context);
    if (!node)
        return;
    if (chance(35))
        node_crash(node);
    else if (chance(65))
        faults_spoil_commit(node);
    else if (chance(50))
        faults_ask_to_leave(node);
    else
        faults_hang(node, roll(HANG_MS_MAX));
}

void streams_start(void)
{
    server_reset();
    remote_reset();
    agent_reset();
    plugins_reset();
    for (size_t i = 0; i < ARRAY_COUNT(actors); i++) {
        if (!actors[i].is_on())
            continue;
        node_start(actors[i].program->owner, actors[i].behaviour);
        world_after(roll(GAP_MS_MAX), strike, (void *)actors[i].program);
    }
}

void streams_judge(const event_list_t *log, const event_t *event)
{
    if (server_is_on())
        server_judge(log, event);
    if (agent_is_on())
        agent_judge(log, event);
    if (plugins_are_on())
        plugins_judge(event);
}

bool streams_are_done(void)
{
    return server_is_done() && plugins_are_done();
}
