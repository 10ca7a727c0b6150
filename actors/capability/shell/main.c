/* The `shell` actor, which runs commands and background tasks. */
#include "actors/capability/shell/shell.h"

int main(int argc, char **argv)
{
    return actor_main(argc, argv, &shell_behaviour);
}
