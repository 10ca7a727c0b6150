/* soak FOLDER [OPTION...]: the program behind tools/soak. docs/internals/soak.md says what it does.
 *
 * It runs a host of its own in FOLDER, which must be empty and in no repository. This first process
 * only starts the others, and reaps whatever the host leaves to it. */
#include "proto/base/clock.h"
#include "proto/base/number.h"
#include "proto/base/text.h"
#include "tests/soak/faults.h"
#include "tests/soak/model.h"
#include "tests/soak/round.h"
#include "tests/soak/story.h"
#include "tests/soak/web.h"
#include "tools/client/host.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* A run with this many kills is long enough for some job to meet no stop and no cut. */
enum { EXIT_USAGE = 2, LONG_RUN_KILL_COUNT = 500 };

static int64_t seed, kills = 1000, rate = 10, users = 3, round_kills = 500;
static bool sandbox = true;

static const struct {
    const char *prefix;
    int64_t *value;
    int64_t max;
} options[] = {
    {"--seed=", &seed, INT32_MAX}, {"--kills=", &kills, INT32_MAX},       {"--rate=", &rate, 1000},
    {"--users=", &users, 64},      {"--round=", &round_kills, INT32_MAX},
};

static int64_list_t children;

static bool read_option(const char *word)
{
    for (size_t i = 0; i < ARRAY_COUNT(options); i++)
        if (text_starts(word, options[i].prefix))
            return number_parse(strchr(word, '=') + 1, 1, options[i].max, options[i].value);
    sandbox = false;
    return text_equal(word, "--no-sandbox");
}

/* Each child draws its choices from a seed of its own, which comes from the soak's. */
static void start(const char *who, void (*run)(void))
{
    unsigned short random[ARRAY_COUNT(rig.random)];
    for (size_t i = 0; i < ARRAY_COUNT(random); i++)
        random[i] = (unsigned short)rig_pick(USHRT_MAX);
    pid_t pid = fork();
    EXPECT(pid >= 0, "cannot start %s: %m", who);
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        memcpy(rig.random, random, sizeof random);
        rig.arena = arena_new();
        rig.who = who;
        run();
        _exit(EXIT_SUCCESS);
    }
    *LIST_PUSH(rig.arena, &children) = pid;
}

static bool is_crash(int status)
{
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGABRT || signal == SIGILL ||
           signal == SIGFPE;
}

/* Returns whether nothing has been found. */
static bool await_children(void)
{
    while (children.count) {
        int status = 0;
        pid_t pid = wait(&status);
        bool is_server = pid == rig.model || pid == rig.web, is_child = false;
        for (size_t i = 0; i < children.count && !is_child; i++)
            if ((is_child = children.items[i] == pid))
                LIST_DROP(&children, &children.items[i]);
        /* A child that exits with a finding has counted it. One that a sanitizer ends has not. */
        bool has_failed = is_child && (WIFSIGNALED(status) || (status && !rig.shared->findings));
        if (is_server || is_crash(status) || has_failed) {
            fprintf(stderr, "soak: process %d%s has died, with the wait status %#x\n", pid,
                    pid == rig.web ? ", `troupe web`," : "", status);
            rig.shared->findings++;
            rig.shared->calm = true;
        }
    }
    return !rig.shared->findings;
}

static void kill_for_a_round(void)
{
    faults_kill(MIN(kills, rig.shared->kills + round_kills), rate);
}

static bool play_round(int round)
{
    start("round", round_begin);
    if (!await_children())
        return false;
    if (!rig.web)
        rig.web = web_start();
    rig.shared->calm = false;
    for (int user = 1; user <= users; user++)
        start(TEXT("r%du%d", round, user), stories_play);
    start("killer", kill_for_a_round);
    start("operator", faults_operate);
    if (!await_children())
        return false;
    start("round", round_audit);
    return await_children();
}

static void report(void)
{
    str_list_t names = {0};
    const tally_t *tallies = rig.shared->tallies;
    for (size_t i = 0; i < TALLY_COUNT_MAX && tallies[i].name; i++)
        *LIST_PUSH(rig.arena, &names) = TEXT("%-40s %7" PRId64, tallies[i].name, tallies[i].count);
    str_list_sort(&names);
    printf("%s\nseed %" PRId64 ": %" PRId64 " kills, %" PRId64 " findings\n",
           str_list_join(&names, "\n", rig.arena), seed, rig.shared->kills, rig.shared->findings);
}

int main(int argc, char **argv)
{
    if (argc == 2 && text_equal(argv[1], MODEL_ARGUMENT))
        return model_main();
    seed = 1 + clock_wall_ms() % INT32_MAX;
    bool understood = argc >= 2;
    for (int i = 2; i < argc; i++)
        understood &= read_option(argv[i]);
    if (!understood) {
        fputs("usage: tools/soak [--kills=N] [--seed=N] [--rate=N] [--users=N] [--round=N] "
              "[--no-sandbox]\nEach N is a whole number from 1; docs/internals/soak.md says what "
              "they do.\n",
              stderr);
        return EXIT_USAGE;
    }

    setlinebuf(stdout);
    rig_open(argv[1], sandbox);
    memcpy(rig.random, &seed, sizeof rig.random);
    printf("seed %" PRId64 ", in %s\n", seed, rig.folder);
    int64_t start_ms = clock_steady_ms();
    for (int round = 1; rig.shared->kills < kills && play_round(round); round++) {
        double seconds = (double)(clock_steady_ms() - start_ms) / SECOND_MS;
        printf("round %d is clean: %" PRId64 " kills in %.0f s, %.1f a second\n", round,
               rig.shared->kills, seconds, (double)rig.shared->kills / seconds);
    }
    if (rig.web && waitpid(rig.web, NULL, WNOHANG) == 0)
        kill(rig.web, SIGTERM);
    host_down(rig.arena, &rig.home, NULL, &(err_t){0});
    if (rig.shared->kills >= LONG_RUN_KILL_COUNT && !rig.shared->unexcused_jobs) {
        fputs("soak: every job had an excuse, so no outcome was audited; lower --rate\n", stderr);
        rig.shared->findings++;
    }
    report();
    return rig.shared->findings ? EXIT_FAILURE : EXIT_SUCCESS;
}
