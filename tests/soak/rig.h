/* What all the soak's processes have in common: the folder, the counts, and a way to run commands.
 * Each is a fork of the first, and ends at the first thing that it finds wrong. */
#pragma once

#include "proto/base/json.h"
#include "proto/os/spawn.h"
#include "store/home/home.h"

#include <stdatomic.h>

#define TROUPE_PROGRAM BUILD_FOLDER "/bin/troupe"

enum { PATIENCE_MS = 45000, TALLY_COUNT_MAX = 64, CUT_COUNT_MAX = 1024 };

typedef struct {
    _Atomic(const char *) name;
    _Atomic int64_t count;
} tally_t;

/* A `down`, or the kill of a keeper: the only faults that may cost a command its result. */
typedef struct {
    _Atomic int64_t from_ms;
    _Atomic int64_t to_ms;
} cut_t;

typedef struct {
    _Atomic int64_t kills;
    _Atomic int64_t findings;
    _Atomic int64_t unexcused_jobs; /* that no stop or cut met, and so had to succeed */
    _Atomic bool calm;              /* this round's faults are over */
    tally_t tallies[TALLY_COUNT_MAX];
    cut_t cuts[CUT_COUNT_MAX]; /* the latest, in a ring */
    size_t cut_count;
} shared_t;

typedef struct {
    arena_t *arena;  /* each process has its own */
    const char *who; /* names the process, or its session, in the journal and in findings */
    unsigned short random[3];
    pid_t first; /* the soak's first process */
    pid_t model;
    pid_t web;
    const char *folder;
    home_t home;
    shared_t *shared;
} rig_t;

extern rig_t rig;

#define TEXT(...) arena_printf(rig.arena, __VA_ARGS__)
#define WORDS(...) ((const char *[]){__VA_ARGS__, NULL})
#define IN_FOLDER(...) ARENA_CONCAT(rig.arena, rig.folder, "/", __VA_ARGS__)

/* Makes the home and its config in an empty folder, and starts the model. */
void rig_open(const char *folder, bool sandbox);

/* Adds a line to the file `journal`. */
PRINTF_LIKE(1) void rig_note(const char *format, ...);

/* Reports a finding, which ends this process and the faults. */
PRINTF_LIKE(1) _Noreturn void rig_fail(const char *format, ...);
#define EXPECT(holds, ...) ((holds) ? (void)0 : rig_fail(__VA_ARGS__))

/* Counts something for the report. The name is a literal. */
void rig_tally(const char *name);

/* A number from 0 to count - 1, from this process's seed. */
int64_t rig_pick(int64_t count);
bool rig_one_in(int64_t count);

/* Sleeps for a random time. */
void rig_pause(int64_t ms_max);

cut_t *rig_begin_cut(void);
void rig_end_cut(cut_t *cut);

/* Whether a cut was under way at any moment between these two wall times. */
bool rig_was_cut(int64_t from_ms, int64_t to_ms);

/* Runs troupe once. A command that takes longer than PATIENCE_MS is a finding. */
captured_t rig_try(const char *const *words);

/* Runs troupe until it succeeds, and gives its output. A failure that no cut explains is a finding.
 */
const char *rig_troupe(const char *const *words);
#define TROUPE(...) rig_troupe(WORDS(__VA_ARGS__))

const char *rig_git(const char *folder, const char *const *words);
#define GIT(folder, ...) rig_git(folder, WORDS(__VA_ARGS__))

/* The file's text, or "" if there is no such file. */
const char *rig_read(const char *path);
void rig_append(const char *path, const char *text);
str_list_t rig_lines(const char *text);
int64_t rig_count(const char *text, const char *part);

/* JSON from a template of json_format; and the value in a text, which must be JSON. */
const char *rig_json(const char *template, ...);
json_object *rig_parse(const char *text);
