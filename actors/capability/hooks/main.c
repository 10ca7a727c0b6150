/* The `hooks` actor, which runs the user's hooks. */
#include "actors/capability/hooks/hooks.h"

int main(int argc, char **argv)
{
    return actor_main(argc, argv, &hooks_behaviour);
}
