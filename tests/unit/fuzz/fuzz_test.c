/* The fuzz targets, on their seeds and on the stories and findings that are kept. */
#include "proto/os/file.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/support.h"

#include <signal.h>
#include <stdio.h>

TestSuite(fuzz, .timeout = 300);

static const char *running;

/* A broken promise aborts, and does not know the input's name. */
static void name_input(int number)
{
    (void)number;
    dprintf(STDERR_FILENO, "the input was %s\n", running); // NOLINT(*-signal-handler,cert-sig30-c)
}

static void replay(const target_t *target)
{
    arena_t *arena = test_arena();
    signal(SIGABRT, name_input);
    const char *folder = arena_printf(arena, SOURCE_FOLDER "/tests/fuzz/inputs/%s", target->name);
    str_list_t names = file_list(arena, folder);
    cr_assert_gt(names.count, 0);
    LIST_EACH (name, &names) {
        running = arena_printf(arena, "%s/%s", folder, *name);
        bytes_t input;
        cr_assert_eq(file_read(arena, running, MIB, &input, &(err_t){0}), 0);
        fuzz_run(target, input);
    }

    inputs_t seeds = {0};
    if (target->add_seeds)
        target->add_seeds(arena, &seeds);
    LIST_EACH (seed, &seeds) {
        running = seed->data;
        fuzz_run(target, *seed);
    }
}

#define TARGET(name, sources, promise)                                                             \
    Test(fuzz, promise)                                                                            \
    {                                                                                              \
        replay(&target_##name);                                                                    \
    }
#include "tests/fuzz/targets.def"
