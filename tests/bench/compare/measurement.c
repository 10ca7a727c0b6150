#include "tests/bench/compare/measurement.h"

#include "proto/base/clock.h"
#include "proto/base/json.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/spawn.h"
#include "store/process/process.h"
#include "store/process/proctree.h"
#include "tests/bench/compare/project.h"
#include "tests/bench/compare/step_model.h"
#include "tests/bench/gauge.h"
#include "tests/bench/rig.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <sys/wait.h>

#define PROMPT "Print the chapters in order, one command for each."

enum {
    JOB_MS_MAX = 600 * SECOND_MS,
    GRACE_MS = 3 * SECOND_MS,
    REST_MS_MIN = 20,
    REST_MS_MAX = 250,
    REST_PER_WORK = 15,
    STEP_SAMPLE_COUNT = 10,
    LOG_SIZE_SHOWN = 400,
};

typedef struct {
    const char *folder;
    const char *log; /* a file, since reading a pipe would take time from the subject */
    pid_t pid;
    int status;
} job_t;

typedef LIST_OF(job_t) job_list_t;

typedef struct {
    double deadline_ms;
    atomic_bool over;
    double peak_mb;
} watch_t;

static void signal_descendants(int number)
{
    size_t count = 0;
    tree_member_t *members = tree_descendants(getpid(), &count);
    for (size_t i = 0; i < count; i++)
        kill(members[i].pid, number);
    free(members);
}

/* Ends what the subject has left running, such as its host. */
static void end_descendants(void)
{
    signal_descendants(SIGTERM);
    double deadline_ms = rig_now_ms() + GRACE_MS;
    for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG)) >= 0;) {
        if (rig_now_ms() > deadline_ms)
            signal_descendants(SIGKILL);
        if (pid == 0)
            poll(NULL, 0, REST_MS_MIN);
    }
}

/* The kernel walks page tables to give PSS, so this thread rests far longer than it works. */
static void *keep_watch(void *context)
{
    watch_t *watch = context;
    while (!watch->over) {
        double start_ms = rig_now_ms(), now_mb = gauge_descendants_pss_mb();
        double rest_ms = REST_MS_MIN + REST_PER_WORK * (rig_now_ms() - start_ms);
        watch->peak_mb = MAX(watch->peak_mb, now_mb);
        if (start_ms > watch->deadline_ms)
            signal_descendants(SIGKILL);
        poll(NULL, 0, (int)MIN(rest_ms, REST_MS_MAX));
    }
    return NULL;
}

static double disk_mb(const char *folder)
{
    return strtod(RUN("du", "--summarize", "--block-size=1", folder), NULL) / 1e6;
}

static const char *make_folder(const char *parent, const char *name)
{
    return rig_make_folder(ARENA_CONCAT(rig.arena, parent, "/", name));
}

static invocation_t set_up(const measurement_t *self, const char *folder)
{
    arena_t *arena = rig.arena;
    invocation_t invocation = {
        .home = make_folder(folder, "home"), .url = self->url, .modules = self->modules};
    *LIST_PUSH(arena, &invocation.env) = ARENA_CONCAT(arena, "HOME=", invocation.home);
    *LIST_PUSH(arena, &invocation.env) = ARENA_CONCAT(arena, "TMPDIR=", make_folder(folder, "tmp"));
    *LIST_PUSH(arena, &invocation.env) = "PATH=" DEFAULT_PATH;
    *LIST_PUSH(arena, &invocation.env) = "SHELL=/bin/bash";
    *LIST_PUSH(arena, &invocation.env) = "LANG=C.UTF-8";
    self->subject->set_up(&invocation, self->subject->sandbox);
    *LIST_PUSH(arena, &invocation.argv) = PROMPT;
    return invocation;
}

static void start_job(job_t *job, const invocation_t *invocation)
{
    arena_t *arena = rig.arena;
    str_list_t env = {0};
    *LIST_PUSH(arena, &env) = ARENA_CONCAT(arena, "PWD=", job->folder);
    LIST_EACH (variable, &invocation->env)
        *LIST_PUSH(arena, &env) = *variable;
    int log = open(job->log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (log < 0)
        rig_fail("cannot make %s: %m", job->log);
    err_t err;
    job->pid = spawn_start(&(spawn_t){.argv = str_list_vector(&invocation->argv, arena),
                                      .env = str_list_vector(&env, arena),
                                      .cwd = job->folder,
                                      .fds = {0, log, log}},
                           &err);
    close(log);
    if (job->pid < 0)
        rig_fail("%s", err.text);
}

static void await_jobs(job_list_t *jobs)
{
    for (size_t left = jobs->count; left;) {
        int status;
        pid_t pid = waitpid(-1, &status, 0); /* or an orphan of the subject's */
        if (pid < 0)
            rig_fail("cannot wait for a job: %m");
        LIST_EACH (job, jobs) {
            if (job->pid == pid) {
                *job = (job_t){.log = job->log, .status = status};
                left--;
            }
        }
    }
}

/* Gives the time at which the jobs started. */
static double run_jobs(job_list_t *jobs, const invocation_t *invocation, score_t *score)
{
    watch_t watch = {.deadline_ms = rig_now_ms() + JOB_MS_MAX};
    pthread_t watcher;
    if (pthread_create(&watcher, NULL, keep_watch, &watch) != 0)
        rig_fail("cannot start the thread that watches memory");
    double cpu_ms = gauge_reaped_cpu_ms(), start_ms = rig_now_ms();
    LIST_EACH (job, jobs)
        start_job(job, invocation);
    await_jobs(jobs);
    score->wall_s = (rig_now_ms() - start_ms) / 1e3;
    watch.over = true;
    end_descendants();
    pthread_join(watcher, NULL);
    score->cpu_s = (gauge_reaped_cpu_ms() - cpu_ms) / 1e3;
    score->peak_mb = watch.peak_mb;
    return start_ms;
}

static int check_ending(arena_t *arena, const job_t *job, err_t *err)
{
    bytes_t log;
    if (file_read(arena, job->log, 256 * MIB, &log, err) != 0)
        return -1;
    if (job->status == 0 && memmem(log.data, log.size, LAST_WORDS, strlen(LAST_WORDS)))
        return 0;
    size_t shown = MIN(log.size, LOG_SIZE_SHOWN);
    return err_set(err, "a job did not finish, and its output ends: %s",
                   text_escaped(arena, text_repaired(arena, log.data + log.size - shown, shown)));
}

static int check_chapters(arena_t *arena, bytes_t body, int step_count, err_t *err)
{
    json_string_list_t strings = json_strings(arena, json_parse_object(arena, body.data));
    for (int step = 1; step <= step_count; step++) {
        const char *chapter = project_chapter(arena, step);
        bool found = false;
        LIST_EACH (string, &strings)
            found = found || strstr(string->text, chapter);
        if (!found)
            return err_set(err, "a job's last request does not have all of chapter %d", step);
    }
    return 0;
}

static int check(const measurement_t *self, arena_t *arena, const job_list_t *jobs,
                 const timed_request_list_t *requests, err_t *err)
{
    LIST_EACH (job, jobs)
        if (check_ending(arena, job, err) != 0)
            return -1;
    for (int step = 0; step <= self->step_count; step++) {
        int count = 0;
        LIST_EACH (request, requests)
            count += request->step == step;
        if (count != self->job_count)
            return err_set(err, "the count of requests after step %d is %d, not %d", step, count,
                           self->job_count);
    }
    LIST_EACH (request, requests)
        if (request->body.data && check_chapters(arena, request->body, self->step_count, err) != 0)
            return -1;
    return 0;
}

/* The median time from a reply to the next request, over the steps that follow this request. */
static double step_ms(const timed_request_t *from, int count)
{
    samples_t times = {0};
    for (int i = 0; i < count; i++)
        samples_add(&times, from[i + 1].asked_ms - from[i].answered_ms);
    return samples_median(&times);
}

int measurement_run(const measurement_t *self, score_t *score, err_t *err)
{
    const char *folder = make_folder(rig.folder, "measurement");
    invocation_t invocation = set_up(self, folder);
    job_list_t jobs = {0};
    for (int i = 0; i < self->job_count; i++)
        *LIST_PUSH(rig.arena, &jobs) =
            (job_t){.folder = project_fresh_clone(i),
                    .log = arena_printf(rig.arena, "%s/%d.log", folder, i)};
    double home_mb = disk_mb(invocation.home);
    /* No subject waits for its program to be read, or for the writes of the one before it. */
    RUN("cksum", invocation.argv.items[0]);
    if (!rig.smoke)
        RUN("sync", "--file-system", folder);

    arena_t *arena = arena_new();
    step_model_begin(arena, self->subject, self->step_count);
    double start_ms = run_jobs(&jobs, &invocation, score);
    timed_request_list_t requests = step_model_end();
    RUN("chmod", "-R", "u+rwX", folder); /* an overlay leaves a folder closed even to its owner */
    int result = check(self, arena, &jobs, &requests, err);
    if (result == 0) {
        int count = MIN(STEP_SAMPLE_COUNT, self->step_count);
        score->first_ms = requests.items->asked_ms - start_ms;
        score->first_kb = (double)requests.items->body.size / 1e3;
        score->early_step_ms = step_ms(requests.items, count);
        score->late_step_ms = step_ms(requests.items + self->step_count - count, count);
        score->home_mb = disk_mb(invocation.home) - home_mb;
    }
    arena_destroy(&arena);
    file_remove_tree(folder);
    return result;
}
