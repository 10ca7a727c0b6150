/* The `plugins` actor, which runs the user's plugins. */
#include "actors/capability/plugins/plugins.h"

int main(int argc, char **argv)
{
    return actor_main(argc, argv, &plugins_behaviour);
}
