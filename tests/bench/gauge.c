#include "tests/bench/gauge.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "store/process/proctree.h"
#include "tests/bench/lmdb_stats.h"
#include "tests/bench/rig.h"
#include "tools/client/host.h"

#include <ctype.h>
#include <sys/param.h>
#include <sys/resource.h>

/* Sizes are in powers of ten, as the bounds are. */
#define MB_PER_KIB (KIB / 1e6)

enum { STEAL_COLUMN = 8 }; /* in /proc/stat */

/* The number after a label in /proc/PID/FILE. It is negative if the process has ended. */
static double read_number(arena_t *arena, pid_t pid, const char *file, const char *label)
{
    bytes_t text;
    const char *path = arena_printf(arena, "/proc/%d/%s", pid, file);
    if (file_read(arena, path, MIB, &text, &(err_t){0}) != 0)
        return -1;
    const char *line = strstr(text.data, label);
    return line ? strtod(line + strlen(label), NULL) : -1;
}

static double proc_number(pid_t pid, const char *file, const char *label)
{
    double number = read_number(rig.arena, pid, file, label);
    if (number < 0)
        rig_fail("cannot read %s from /proc/%d/%s", label + 1, pid, file);
    return number;
}

/* /proc counts only in hundredths of a second. */
static double cpu_ms(pid_t pid)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        rig_fail("process %d has ended", pid);
    return (double)used.tv_sec * 1e3 + (double)used.tv_nsec / 1e6;
}

reading_t gauge_process(const char *name, pid_t pid)
{
    str_list_t descriptors = file_list(rig.arena, arena_printf(rig.arena, "/proc/%d/fd", pid));
    return (reading_t){
        .name = name,
        .cpu_ms = cpu_ms(pid),
        .pss_mb = proc_number(pid, "smaps_rollup", "\nPss:") * MB_PER_KIB,
        .heap_mb = proc_number(pid, "smaps_rollup", "\nPss_Anon:") * MB_PER_KIB,
        .peak_mb = proc_number(pid, "status", "\nVmHWM:") * MB_PER_KIB,
        .descriptors = (double)descriptors.count,
        /* Not write_bytes, which counts all of a large folio for one page written in it. */
        .written_kb = proc_number(pid, "io", "\nwchar:") / 1e3,
    };
}

gauge_t gauge_host(void)
{
    gauge_t self = {.at_ms = rig_now_ms()};
    str_list_t names = host_names(rig.arena, &rig.home);
    LIST_EACH (name, &names)
        *LIST_PUSH(rig.arena, &self.processes) = gauge_process(*name, rig_pid(*name));
    return self;
}

static bool names_the_rig(const char *pid, const char *file)
{
    bytes_t text;
    return file_read(rig.arena, ARENA_CONCAT(rig.arena, "/proc/", pid, file), MIB, &text,
                     &(err_t){0}) == 0 &&
           memmem(text.data, text.size, rig.folder, strlen(rig.folder));
}

double gauge_process_count(void)
{
    double count = 0;
    str_list_t names = file_list(rig.arena, "/proc");
    LIST_EACH (pid, &names)
        count += isdigit((unsigned char)**pid) &&
                 (names_the_rig(*pid, "/cmdline") || names_the_rig(*pid, "/environ"));
    return count;
}

double gauge_descendants_pss_mb(void)
{
    arena_t *arena = arena_new();
    size_t count = 0;
    const tree_member_t *members = arena_adopt(arena, tree_descendants(getpid(), &count), free);
    double kib = 0;
    for (size_t i = 0; i < count; i++) {
        double pss_kib = read_number(arena, members[i].thread, "smaps_rollup", "\nPss:");
        kib += MAX(pss_kib, 0);
    }
    arena_destroy(&arena);
    return kib * MB_PER_KIB;
}

double gauge_reaped_cpu_ms(void)
{
    struct rusage used;
    getrusage(RUSAGE_CHILDREN, &used);
    return (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1e3 +
           (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e3;
}

reading_t gauge_sum(const gauge_t *self, const char *prefix)
{
    reading_t sum = {.name = prefix};
    LIST_EACH (one, &self->processes) {
        if (!text_starts(one->name, prefix))
            continue;
        sum.cpu_ms += one->cpu_ms;
        sum.pss_mb += one->pss_mb;
        sum.heap_mb += one->heap_mb;
        sum.peak_mb += one->peak_mb;
        sum.descriptors += one->descriptors;
        sum.written_kb += one->written_kb;
    }
    return sum;
}

double gauge_cpu_ms(const gauge_t *before, const gauge_t *after, const char *prefix)
{
    return gauge_sum(after, prefix).cpu_ms - gauge_sum(before, prefix).cpu_ms;
}

double gauge_load(const gauge_t *before, const gauge_t *after, const char *prefix)
{
    return 100 * gauge_cpu_ms(before, after, prefix) / (after->at_ms - before->at_ms);
}

double gauge_stolen_ms(void)
{
    bytes_t text;
    err_t err;
    if (file_read(rig.arena, "/proc/stat", MIB, &text, &err) != 0)
        rig_fail("%s", err.text);
    char *at = strchr(text.data, ' ');
    double ticks = 0;
    for (int column = 0; column < STEAL_COLUMN; column++)
        ticks = strtod(at, &at);
    return ticks * 1e3 / (double)sysconf(_SC_CLK_TCK);
}

static lmdb_stats_t read_registry(void)
{
    lmdb_stats_t stats;
    err_t err;
    if (lmdb_stats_read(home_store(rig.arena, &rig.home, NAME_REGISTRY), &stats, &err) != 0)
        rig_fail("%s", err.text);
    return stats;
}

double gauge_commits(void)
{
    return (double)read_registry().commits;
}

double gauge_stored_kb(void)
{
    return (double)read_registry().size / 1e3;
}

void samples_add(samples_t *self, double value)
{
    *LIST_PUSH(rig.arena, self) = value;
}

static int compare(const void *one, const void *other)
{
    double difference = *(const double *)one - *(const double *)other;
    return (difference > 0) - (difference < 0);
}

double samples_percentile(samples_t *self, size_t percent)
{
    if (!self->count)
        rig_fail("there was nothing to measure");
    qsort(self->items, self->count, sizeof *self->items, compare);
    size_t rank = (self->count * percent + 99) / 100; /* rounded up */
    return self->items[rank ? rank - 1 : 0];
}

double samples_median(samples_t *self)
{
    return samples_percentile(self, 50);
}

double samples_time(int count, void (*act)(void *context), void *context)
{
    samples_t times = {0};
    for (int i = 0; i < (rig.smoke ? 1 : count); i++) {
        double start_ms = rig_now_ms();
        act(context);
        samples_add(&times, rig_now_ms() - start_ms);
    }
    return samples_median(&times);
}
