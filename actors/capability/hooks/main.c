#include "actors/capability/lib/job/capability.h"

static void *start(actor_t *actor, err_t *err)
{
    (void)err;
    static const capability_ops_t ops = {ROLE_HOOKS, .tools = NULL};
    return capability_new(actor, &ops, NULL, actor->peer->instance);
}

static void destroy(void *state)
{
    capability_destroy(&(capability_t *){state});
}

int main(int argc, char **argv)
{
    static const behaviour_t hooks = {NAME_HOOKS, .format = 1, .start = start, .destroy = destroy};
    return actor_main(argc, argv, &hooks);
}
