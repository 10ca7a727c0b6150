/* The `workspace` actor. */
#include "actors/capability/workspace/workspace.h"

int main(int argc, char **argv)
{
    return actor_main(argc, argv, &workspace_behaviour);
}
