/* The registry's program. The tests link its behaviour without this file. */
#include "actors/registry/registry.h"

int main(int argc, char **argv)
{
    return actor_main(argc, argv, &registry_behaviour);
}
