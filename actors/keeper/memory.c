#include "actors/keeper/memory.h"

#include "actors/keeper/env.h"
#include "proto/base/clock.h"
#include "proto/os/file.h"
#include "store/process/proctree.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/kcmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

enum {
    /* The next look comes before a command that grows this fast could reach the limit. */
    GROWTH_PER_MS = 8 * MIB,
    INTERVAL_MIN_MS = 100,
    INTERVAL_MAX_MS = 4000,
    /* The wait is at least this many times the CPU time that the last look took. */
    REST_FACTOR = 10,
    SECOND_LOOK_MS = 20,
    TEXT_SIZE = 16 * KIB,
    SCORE_STEP = 500,
    SCORE_MAX = 1000,
};

static const char score_path[] = "/proc/self/oom_score_adj";

/* The text is empty if the file cannot be read. */
static const char *read_text(const char *path, char text[TEXT_SIZE])
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, TEXT_SIZE - 1);
    text[MAX(size, 0)] = '\0';
    file_close(&fd);
    return text;
}

/* The default. */

/* Lowers `size` to the limit of the control group that follows `label` in the list, and to that of
 * each group above it. */
static int64_t within_group(int64_t size, const char *list, const char *label, const char *top,
                            const char *file)
{
    const char *group = strstr(list, label);
    if (!group)
        return size;
    group += strlen(label);
    for (const char *end = group + strcspn(group, "\n"); end;
         end = memrchr(group, '/', (size_t)(end - group))) {
        char path[PATH_MAX];
        char text[TEXT_SIZE];
        snprintf(path, sizeof path, "%s%.*s/%s", top, (int)(end - group), group, file);
        int64_t limit = strtoll(read_text(path, text), NULL, 10);
        size = limit > 0 ? MIN(size, limit) : size;
    }
    return size;
}

/* In a container, the machine is what the container may have. */
static int64_t machine_size(void)
{
    struct sysinfo system;
    int64_t size = sysinfo(&system) == 0 ? (int64_t)system.totalram * system.mem_unit : INT64_MAX;
    char list[TEXT_SIZE];
    read_text("/proc/self/cgroup", list);
    size = within_group(size, list, "0::", "/sys/fs/cgroup", "memory.max");
    return within_group(size, list, ":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes");
}

/* Measuring. */

typedef struct {
    const char *file;
    const char *rows[3];
} gauge_t;

/* The kernel has the first ready, but it counts a shared page in each process. The second divides
 * such a page among them, and walks the page tables for that. */
static const gauge_t rough = {"status", {"\nRssAnon:", "\nRssShmem:", "\nVmSwap:"}};
static const gauge_t exact = {"smaps_rollup", {"\nPss_Anon:", "\nPss_Shmem:", "\nSwapPss:"}};

/* -1 if it has no reading. */
static int64_t read_gauge(const gauge_t *gauge, pid_t thread)
{
    char path[64];
    char text[TEXT_SIZE];
    snprintf(path, sizeof path, "/proc/%d/%s", thread, gauge->file);
    if (!strstr(read_text(path, text), gauge->rows[0]))
        return -1;
    int64_t size = 0;
    for (size_t i = 0; i < ARRAY_COUNT(gauge->rows); i++) {
        const char *row = strstr(text, gauge->rows[i]);
        size += row ? strtoll(row + strlen(gauge->rows[i]), NULL, 10) * KIB : 0;
    }
    return size;
}

static int64_t rough_size(const tree_member_t *member)
{
    int64_t size = read_gauge(&rough, member->thread);
    return MAX(size, 0);
}

/* Between its vfork and its exec, a child has its parent's very pages. A process that may not be
 * traced shows only the rough figure. */
static int64_t exact_size(const tree_member_t *member)
{
    if (syscall(SYS_kcmp, member->thread, member->parent, KCMP_VM, 0, 0) == 0)
        return 0;
    int64_t size = read_gauge(&exact, member->thread);
    return size < 0 ? rough_size(member) : size;
}

/* The slow, exact gauge is read only if the rough total is over `max`. */
static int64_t measure(int64_t max)
{
    size_t count = 0;
    tree_member_t *members = tree_descendants(getpid(), &count);
    int64_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += rough_size(&members[i]);
    if (size > max) {
        size = 0;
        for (size_t i = 0; i < count && size <= max; i++)
            size += exact_size(&members[i]);
    }
    free(members);
    return size;
}

memory_t memory_watch(void)
{
    return (memory_t){strtoll(env_value(KEEPER_ENV_MEMORY), NULL, 10),
                      .due_ms = clock_steady_ms() + INTERVAL_MIN_MS};
}

/* CPU time, since on a busy machine a look spends most of its time waiting to run. */
static int64_t worked_ms(void)
{
    return (int64_t)clock() / (CLOCKS_PER_SEC / SECOND_MS);
}

bool memory_is_passed(memory_t *self)
{
    if (!self->due_ms || clock_steady_ms() < self->due_ms)
        return false;
    if (self->max <= 0)
        self->max = machine_size() / 4 * 3;
    int64_t began_ms = worked_ms();
    int64_t size = measure(self->max);
    int64_t rest_ms = (worked_ms() - began_ms) * REST_FACTOR;
    int64_t wait_ms = MAX((self->max - size) / GROWTH_PER_MS, MAX(rest_ms, INTERVAL_MIN_MS));

    /* Processes are read in turn, and the share of one that ends meanwhile may be counted again in
     * the next. So it takes two looks in a row. */
    bool is_passed = size > self->max && self->was_over;
    self->was_over = size > self->max;
    wait_ms = self->was_over ? SECOND_LOOK_MS : MIN(wait_ms, INTERVAL_MAX_MS);
    self->due_ms = is_passed ? 0 : clock_steady_ms() + wait_ms;
    return is_passed;
}

/* The kernel's killer. */

static void set_score(int score)
{
    int fd = open(score_path, O_WRONLY | O_CLOEXEC);
    if (fd >= 0) {
        dprintf(fd, "%d", score);
        close(fd);
    }
}

int memory_expose(void)
{
    char text[TEXT_SIZE];
    int score = (int)strtol(read_text(score_path, text), NULL, 10);
    set_score(MIN(score + SCORE_STEP, SCORE_MAX));
    return score;
}

void memory_shelter(int score)
{
    set_score(score);
}
