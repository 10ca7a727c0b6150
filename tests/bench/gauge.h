/* What the kernel says that processes use, and the statistics of many timings. */
#pragma once

#include "proto/base/list.h"

#include <sys/types.h>

/* The registry's memory varies by this much, as it maps and unmaps pages of its store. */
enum { GAUGE_MAPPED_MB = 8 };

typedef struct {
    const char *name;
    double cpu_ms;  /* of all its threads */
    double pss_mb;  /* with the pages of files that it has mapped */
    double heap_mb; /* the part of that which no file backs, and the kernel cannot take back */
    double peak_mb; /* of its resident set */
    double descriptors;
    double written_kb; /* to files, which for a store is in whole pages; not to sockets */
} reading_t;

typedef struct {
    double at_ms;
    LIST_OF(reading_t) processes;
} gauge_t;

reading_t gauge_process(const char *name, pid_t pid);

/* Reads each process of the host. */
gauge_t gauge_host(void);

/* How many processes have the rig's folder in their arguments or their environment, as the host's
 * and all that they start do. */
double gauge_process_count(void);

/* The sum of the PSS of this process's descendants. Any thread may call it. */
double gauge_descendants_pss_mb(void);

/* The CPU time of the descendants that have ended and been waited for. */
double gauge_reaped_cpu_ms(void);

/* The sum over the processes whose names start like this. */
reading_t gauge_sum(const gauge_t *self, const char *prefix);

/* The CPU time that such processes have used between two readings: in milliseconds, and as a
 * percentage of a core. */
double gauge_cpu_ms(const gauge_t *before, const gauge_t *after, const char *prefix);
double gauge_load(const gauge_t *before, const gauge_t *after, const char *prefix);

/* How long, in all, a hypervisor has kept this machine's cores from running. */
double gauge_stolen_ms(void);

/* How many commits the registry's store has had, and its size. */
double gauge_commits(void);
double gauge_stored_kb(void);

typedef LIST_OF(double) samples_t;

void samples_add(samples_t *self, double value);

/* The least sample that this percentage of the samples do not exceed. It sorts them. */
double samples_percentile(samples_t *self, size_t percent);
double samples_median(samples_t *self);

/* The median time of some calls, in milliseconds. */
double samples_time(int count, void (*act)(void *context), void *context);
