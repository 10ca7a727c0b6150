/* load FOLDER [--tenth | --smoke] [--size=N] [SCENARIO...]: the program behind tools/bench.
 *
 * It runs hosts of its own in FOLDER, which must be empty and in no repository. With --smoke each
 * scenario runs once at a tiny size, and no bound is checked. */
#include "proto/base/number.h"
#include "proto/base/text.h"
#include "tests/bench/scenario.h"

enum { EXIT_USAGE = 2 };

static const scenario_t *const scenarios[] = {
    &scenario_basics,  &scenario_sandbox,  &scenario_skills,  &scenario_streams,
    &scenario_stored,  &scenario_long,     &scenario_results, &scenario_images,
    &scenario_waiting, &scenario_audience, &scenario_web,     &scenario_endurance,
};

enum { SCENARIO_COUNT = sizeof scenarios / sizeof(const scenario_t *) };

static int usage(void)
{
    fputs("usage: tools/bench [--tenth] [--size=N] [SCENARIO...]\nThe scenarios are:", stderr);
    for (size_t i = 0; i < SCENARIO_COUNT; i++)
        fprintf(stderr, " %s", scenarios[i]->name);
    fputc('\n', stderr);
    return EXIT_USAGE;
}

static bool choose(const char *name, bool *chosen)
{
    for (size_t i = 0; i < SCENARIO_COUNT; i++)
        if (text_equal(name, scenarios[i]->name))
            return chosen[i] = true;
    return false;
}

static void measure(const scenario_t *scenario, column_t column, int64_t size)
{
    report_column(column);
    FIGURE(scenario->unit, (double)size);
    double start_ms = rig_now_ms(), stolen_ms = gauge_stolen_ms();
    scenario->run(size);
    rig_clear();
    FIGURE("stolen from the machine meanwhile, % of a core",
           100 * (gauge_stolen_ms() - stolen_ms) / (rig_now_ms() - start_ms));
}

int main(int argc, char **argv)
{
    if (argc == 2 && text_equal(argv[1], MODEL_ARGUMENT))
        return model_main();
    bool chosen[SCENARIO_COUNT] = {0};
    bool all = true, tenth = false, smoke = false;
    int64_t size = 0;
    for (int i = 2; i < argc; i++) {
        if (text_equal(argv[i], "--tenth"))
            tenth = true;
        else if (text_equal(argv[i], "--smoke"))
            smoke = true;
        else if (text_starts(argv[i], "--size=") &&
                 number_parse(strchr(argv[i], '=') + 1, 10, INT32_MAX, &size))
            continue;
        else if (choose(argv[i], chosen))
            all = false;
        else
            return usage();
    }
    if (argc < 2)
        return usage();

    rig_open(argv[1], smoke);
    report_heading();
    bool met = true;
    for (size_t i = 0; i < SCENARIO_COUNT; i++) {
        const scenario_t *scenario = scenarios[i];
        if (!all && !chosen[i])
            continue;
        int64_t full = size ? size : scenario->size;
        measure(scenario, COLUMN_TENTH, smoke ? scenario->smoke_size : full / 10);
        if (!tenth && !smoke)
            measure(scenario, COLUMN_FULL, full);
        met &= report_print(scenario->name, !smoke);
    }
    return met ? EXIT_SUCCESS : EXIT_FAILURE;
}
