/* The `agents` actor, which hosts other vendors' agents. */
#include "actors/capability/agents/agents.h"

int main(int argc, char **argv)
{
    return actor_main(argc, argv, &agents_behaviour);
}
