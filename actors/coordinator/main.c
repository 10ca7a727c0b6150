/* The coordinator's program. The tests link its behaviour without this file. */
#include "actors/coordinator/coordinator.h"

int main(int argc, char **argv)
{
    return actor_main(argc, argv, &coordinator_behaviour);
}
