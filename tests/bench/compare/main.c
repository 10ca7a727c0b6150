/* compare FOLDER [--quick | --smoke] [--runs=N] [--peers=FOLDER] [SUBJECT...]: the program behind
 * tools/compare.
 *
 * It gives troupe and its peers the same job in FOLDER, which must be empty and in no repository,
 * and prints the medians in Markdown. --smoke is a size too small to say anything of speed. */
#include "proto/base/number.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "tests/bench/compare/measurement.h"
#include "tests/bench/compare/project.h"
#include "tests/bench/compare/step_model.h"
#include "tests/bench/gauge.h"
#include "tests/bench/report.h"
#include "tests/bench/rig.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <sys/prctl.h>

enum { EXIT_USAGE = 2, RUN_COUNT_MAX = 100, PEER_TRY_COUNT = 3 };

typedef struct {
    int file_count;
    int step_count;
    int job_count; /* at once */
    int steps_each;
} scale_t;

static const scale_t full = {20000, 100, 8, 30}, quick = {2000, 40, 8, 10}, smoke = {20, 3, 2, 2};

typedef struct {
    score_t alone;
    score_t together;
} scores_t;

static const struct {
    const char *name;
    size_t offset;
} rows[] = {
    {"Start to the first request, ms", offsetof(scores_t, alone.first_ms)},
    {"An early step, ms", offsetof(scores_t, alone.early_step_ms)},
    {"A late step, ms", offsetof(scores_t, alone.late_step_ms)},
    {"The whole job, s", offsetof(scores_t, alone.wall_s)},
    {"CPU time, s", offsetof(scores_t, alone.cpu_s)},
    {"Peak memory, MB", offsetof(scores_t, alone.peak_mb)},
    {"Left in the home, MB", offsetof(scores_t, alone.home_mb)},
    {"Size of the first request, KB", offsetof(scores_t, alone.first_kb)},
    {"Jobs at once: time, s", offsetof(scores_t, together.wall_s)},
    {"Jobs at once: peak memory, MB", offsetof(scores_t, together.peak_mb)},
};

/* A subject that was chosen, and its figures from each run. */
typedef struct {
    const subject_t *subject;
    const char *heading;
    samples_t figures[ARRAY_COUNT(rows)];
} chosen_t;

typedef LIST_OF(chosen_t) chosen_list_t;

typedef struct {
    const scale_t *scale;
    int64_t run_count;
    const char *peers; /* the folder that has their node_modules */
    bool named[SUBJECT_COUNT];
    bool any_named;
} options_t;

static bool take_option(options_t *options, const char *word)
{
    for (size_t i = 0; i < SUBJECT_COUNT; i++)
        if (text_equal(word, subjects[i].name))
            return options->any_named = options->named[i] = true;
    if (text_equal(word, "--quick"))
        options->scale = &quick;
    else if (text_equal(word, "--smoke"))
        options->scale = &smoke;
    else if (text_starts(word, "--peers="))
        options->peers = strchr(word, '=') + 1;
    else
        return text_starts(word, "--runs=") &&
               number_parse(strchr(word, '=') + 1, 1, RUN_COUNT_MAX, &options->run_count);
    return true;
}

static int usage(void)
{
    fputs("usage: tools/compare [--quick] [--runs=N] [--peers=FOLDER] [SUBJECT...]\n"
          "The subjects are:",
          stderr);
    for (size_t i = 0; i < SUBJECT_COUNT; i++)
        fprintf(stderr, " %s", subjects[i].name);
    fputc('\n', stderr);
    return EXIT_USAGE;
}

/* The peers call their makers if they can. */
static void require_only_loopback(void)
{
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        rig_fail("cannot list the network's interfaces: %m");
    for (const struct ifaddrs *one = all; one; one = one->ifa_next)
        if ((one->ifa_flags & IFF_UP) && !(one->ifa_flags & IFF_LOOPBACK))
            rig_fail("%s is up, and the peers run only with loopback alone; use tools/compare",
                     one->ifa_name);
    freeifaddrs(all);
}

/* Gives the chosen subjects, and sets *modules if a peer is among them. */
static chosen_list_t choose(const options_t *options, const char **modules)
{
    arena_t *arena = rig.arena;
    chosen_list_t all = {0};
    for (size_t i = 0; i < SUBJECT_COUNT; i++) {
        if (options->any_named && !options->named[i])
            continue;
        chosen_t chosen = {.subject = &subjects[i], .heading = subjects[i].title};
        if (subjects[i].package) {
            require_only_loopback();
            err_t err;
            const char *path = ARENA_CONCAT(arena, options->peers, "/node_modules");
            if (!(*modules = file_real_folder(arena, path, &err)))
                rig_fail("the peers are not installed: %s", err.text);
            chosen.heading =
                ARENA_CONCAT(arena, chosen.heading, " ", subject_version(&subjects[i], *modules));
        }
        *LIST_PUSH(arena, &all) = chosen;
    }
    return all;
}

/* A peer that fails may try again, as when several opencodes race for one port. troupe may not. */
static score_t measure(measurement_t measurement, int job_count, int step_count)
{
    measurement.job_count = job_count;
    measurement.step_count = step_count;
    score_t score;
    err_t err;
    for (int tries = 1; measurement_run(&measurement, &score, &err) != 0; tries++) {
        if (!measurement.subject->package || tries == PEER_TRY_COUNT)
            rig_fail("%s: %s", measurement.subject->name, err.text);
        fprintf(stderr, "compare: %s will try again: %s\n", measurement.subject->name, err.text);
    }
    return score;
}

static void run_once(chosen_t *chosen, measurement_t measurement, const scale_t *scale)
{
    measurement.subject = chosen->subject;
    scores_t run;
    run.alone = measure(measurement, 1, scale->step_count);
    run.together = measure(measurement, scale->job_count, scale->steps_each);
    for (size_t row = 0; row < ARRAY_COUNT(rows); row++) {
        double value;
        memcpy(&value, (const char *)&run + rows[row].offset, sizeof value);
        samples_add(&chosen->figures[row], value);
    }
}

static void print_row(chosen_list_t *columns, size_t row, bool compared)
{
    printf("| %s |", rows[row].name);
    samples_t peers = {0};
    LIST_EACH (column, columns) {
        double median = samples_median(&column->figures[row]);
        printf(" %s |", report_number(median));
        if (column->subject->package)
            samples_add(&peers, median);
    }
    if (compared)
        printf(" %s |", report_number(samples_percentile(&peers, 0) /
                                      samples_median(&columns->items->figures[row])));
    putchar('\n');
}

static void print_table(const chosen_list_t *all, bool sandbox)
{
    chosen_list_t columns = {0};
    LIST_EACH (chosen, all)
        if (chosen->subject->sandbox == sandbox)
            *LIST_PUSH(rig.arena, &columns) = *chosen;
    if (!columns.count)
        return;
    bool compared = columns.count > 1 && !columns.items->subject->package;
    printf("\n| %s |", sandbox ? "In a sandbox" : "With no sandbox");
    LIST_EACH (column, &columns)
        printf(" %s |", column->heading);
    printf("%s\n|---|", compared ? " Times better than the best peer |" : "");
    for (size_t i = 0; i < columns.count + compared; i++)
        fputs("--:|", stdout);
    putchar('\n');
    for (size_t row = 0; row < ARRAY_COUNT(rows); row++)
        print_row(&columns, row, compared);
}

int main(int argc, char **argv)
{
    options_t options = {.scale = &full, .run_count = 3, .peers = "."};
    for (int i = 2; i < argc; i++)
        if (!take_option(&options, argv[i]))
            return usage();
    if (argc < 2)
        return usage();
    const scale_t *scale = options.scale;

    rig_enter(argv[1], scale == &smoke);
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
        rig_fail("cannot adopt the subjects' processes: %m");
    uint16_t port = 0;
    err_t err;
    if (step_model_start(&port, &err) != 0)
        rig_fail("%s", err.text);
    measurement_t measurement = {.subject = &subjects[0],
                                 .url = arena_printf(rig.arena, "http://127.0.0.1:%d", port)};
    chosen_list_t all = choose(&options, &measurement.modules);
    project_make(scale->file_count, scale->step_count, scale->job_count);

    /* One job is not counted, since it runs while the machine settles from making the clones. */
    if (!rig.smoke)
        measure(measurement, 1, scale->step_count);
    /* The subjects take turns, so that a slow spell of the machine falls on all of them. */
    for (int run = 1; run <= options.run_count; run++) {
        LIST_EACH (chosen, &all) {
            fprintf(stderr, "compare: run %d of %s\n", run, chosen->subject->name);
            run_once(chosen, measurement, scale);
        }
    }

    printf("One job of %d steps in %d files, and %d jobs at once of %d steps each. "
           "Each figure is the median of %d run%s.\n",
           scale->step_count, scale->file_count, scale->job_count, scale->steps_each,
           (int)options.run_count, options.run_count == 1 ? "" : "s");
    print_table(&all, false);
    print_table(&all, true);
    return EXIT_SUCCESS;
}
