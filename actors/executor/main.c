#include "actors/executor/executor.h"
#include "actors/executor/standalone.h"
#include "proto/base/text.h"

int main(int argc, char **argv)
{
    if (argc > 1 && text_equal(argv[1], OPTION_CONNECT))
        return standalone_main(argc, argv);
    return actor_main(argc, argv, &executor_behaviour);
}
