/* A host with a long past, beside an empty one. The past is forks of a session that really ran. */
#include "proto/base/clock.h"
#include "tests/bench/scenario.h"

#include <sys/param.h>

/* No session has it, so a search for it reads the whole log. */
#define RARE_WORD "quokka"

enum {
    SESSION_TURN_COUNT = 20, /* of five events each */
    ROUND_COUNT = 7,
    TURN_COUNT = 101,
    AT_ONCE_MS = 100,
    SEARCH_SESSION_COUNT = 10000, /* that a search must get through in a second */
    PAGE_MS_MAX = 5,
};

typedef struct {
    samples_t start_ms;
    samples_t recovery_ms;
    samples_t first_turn_ms;
    samples_t turn_ms;
    samples_t memory_mb;
    samples_t heap_mb;
} costs_t;

static double start_ms(void)
{
    rig_down();
    double from_ms = rig_now_ms();
    rig_up(EXECUTOR_COUNT_DEFAULT);
    return rig_now_ms() - from_ms;
}

static void recover(void *context)
{
    (void)context;
    kill(rig_pid(NAME_REGISTRY), SIGKILL);
    drive((drive_t){.turns = 1});
}

static void measure(costs_t *costs)
{
    rig_up(EXECUTOR_COUNT_DEFAULT);
    samples_add(&costs->start_ms, start_ms());
    samples_add(&costs->first_turn_ms, drive_median_ms(TURN_COUNT, NULL));
    samples_add(&costs->turn_ms, drive_median_ms(TURN_COUNT, drive((drive_t){.turns = 1}).session));
    gauge_t host = gauge_host();
    samples_add(&costs->memory_mb, gauge_sum(&host, "").pss_mb);
    samples_add(&costs->heap_mb, gauge_sum(&host, "").heap_mb);
    samples_add(&costs->recovery_ms, samples_time(1, recover, NULL));
    rig_down();
}

static void move(const char *from, const char *to)
{
    if (rename(from, to) != 0)
        rig_fail("cannot rename %s: %s", from, strerror(errno));
}

/* The two homes alternate, since a machine's speed drifts in the minute that the filling takes. */
static void measure_both(costs_t *empty, costs_t *full)
{
    const char *aside = arena_printf(rig.arena, "%s/aside", rig.folder);
    rig_down();
    for (int i = 0; i < (rig.smoke ? 1 : ROUND_COUNT); i++) {
        measure(full);
        move(rig.home.folder, aside);
        measure(empty);
        rig_clear();
        move(aside, rig.home.folder);
    }
}

static void compare(const char *what, const char *unit, samples_t *empty, samples_t *full,
                    double noise)
{
    FIGURE(arena_printf(rig.arena, "%s on an empty host, %s", what, unit), samples_median(empty));
    FIGURE(arena_printf(rig.arena, "%s, %s", what, unit), samples_median(full),
           .at_most = 1.5 * samples_median(empty) + noise);
}

static void find_by_prefix(void *session)
{
    rig_ask(NULL, (msg_t){MSG_FIND, .find.session = arena_copy(rig.arena, session, 10)});
}

/* The time of each page of a search that finds nothing. */
static samples_t time_pages(void)
{
    samples_t pages = {0};
    str_t word = RARE_WORD;
    int64_t next = 0;
    do {
        double from_ms = rig_now_ms();
        next = rig_ask(NULL, (msg_t){MSG_SEARCH, .search = {LIST_ONE(&word), .before = next}})
                   .hits.next;
        samples_add(&pages, rig_now_ms() - from_ms);
    } while (next);
    return pages;
}

static void measure_search(int64_t size)
{
    FIGURE("first screen of `search`, ms", command_first_screen_ms("search", "parser", FINDS_SOME),
           .at_most = AT_ONCE_MS);
    FIGURE("`search` through the whole log, ms",
           command_first_screen_ms("search", RARE_WORD, FINDS_NONE),
           .at_most = SECOND_MS * MAX(1, (double)size / SEARCH_SESSION_COUNT));
    samples_t pages = time_pages();
    FIGURE("a page of that search, 99th percentile, ms", samples_percentile(&pages, 99),
           .at_most = PAGE_MS_MAX);
}

static void run(int64_t size)
{
    rig_up(EXECUTOR_COUNT_DEFAULT);
    const char *first = drive((drive_t){.turns = SESSION_TURN_COUNT}).session;
    drive_forks(first, size);
    msg_t latest = rig_ask(NULL, (msg_t){MSG_FIND, .find.cwd = rig.folder});
    FIGURE("events", (double)latest.found.session.revision);
    FIGURE("size of the store, MB", gauge_stored_kb() / 1e3, .growth = GROWTH_LINEAR);
    FIGURE("first screen of `ls`, ms", command_first_screen_ms("ls", NULL, FINDS_SOME),
           .at_most = AT_ONCE_MS);
    FIGURE("`ls --here`, with one to find, ms", command_first_screen_ms("ls", "--here", FINDS_SOME),
           .at_most = AT_ONCE_MS);
    FIGURE("`ls --waiting`, with none to find, ms",
           command_first_screen_ms("ls", "--waiting", FINDS_NONE), .at_most = AT_ONCE_MS);
    FIGURE("finding a session by a prefix, ms",
           samples_time(TURN_COUNT, find_by_prefix, (void *)first), .growth = GROWTH_FLAT,
           .noise = 1);
    measure_search(size);

    costs_t empty = {0}, full = {0};
    measure_both(&empty, &full);
    compare("start-up", "ms", &empty.start_ms, &full.start_ms, 10);
    compare("`kill -9` of the registry to a finished turn", "ms", &empty.recovery_ms,
            &full.recovery_ms, 10);
    compare("a new turn", "ms", &empty.turn_ms, &full.turn_ms, 1);
    compare("a new session's first turn", "ms", &empty.first_turn_ms, &full.first_turn_ms, 1);
    compare("memory after those turns", "MB", &empty.memory_mb, &full.memory_mb, GAUGE_MAPPED_MB);
    compare("the heap in that", "MB", &empty.heap_mb, &full.heap_mb, 0);
}

const scenario_t scenario_stored = {"stored", "sessions of 100 events", 100000, 30, run};
