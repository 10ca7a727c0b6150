#include "actors/executor/executor.h"

int main(int argc, char **argv)
{
    return actor_main(argc, argv, &executor_behaviour);
}
