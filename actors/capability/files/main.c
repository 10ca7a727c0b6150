/* The `files` actor, which reads, writes, edits and searches files. */
#include "actors/capability/files/files.h"

int main(int argc, char **argv)
{
    return actor_main(argc, argv, &files_behaviour);
}
