#include "actors/capability/workspace/git/git_job.h"

#include "actors/runtime/worker.h"
#include "proto/base/clock.h"
#include "proto/base/map.h"
#include "proto/os/file.h"
#include "store/config/settings.h"

#include <sys/file.h>

enum { LOCK_TIMEOUT_MS = 120 * SECOND_MS, LOCK_POLL_US = 20000 };

/* The queue of one checkout's jobs. A worker is running the first. */
typedef TAILQ_HEAD(, git_job) queue_t;

struct git_jobs {
    actor_t *actor;
    worker_t *worker;
    map_t *queues;       /* by private folder */
    queue_t uncommitted; /* the jobs that await the commit of this batch */
};

char *git_job_shadow(arena_t *arena, const home_t *home, const char *checkout)
{
    return ARENA_CONCAT(arena, home_points(arena, home), "/",
                        home_checkout_key(arena, home, checkout));
}

git_job_t *git_job_new(git_jobs_t *jobs, const char *checkout, const str_list_t *env,
                       const session_t *session, const msg_t *request)
{
    arena_t *arena = arena_new();
    git_job_t *self = arena_alloc(arena, sizeof *self);
    self->arena = arena;
    self->actor = jobs->actor;
    self->jobs = jobs;
    self->home = jobs->actor->home;
    self->session = record_copy(arena, &kind_session, session);
    self->request = record_copy(arena, &kind_msg, request);
    /* The checkout may have moved, and left a link behind. Its points stay under the old path. */
    const char *real = file_real_folder(arena, checkout, &(err_t){0});
    self->git = git_new(arena, record_copy(arena, &kind_str_list, env),
                        real ? real : arena_strdup(arena, checkout), &self->err);
    self->shadow = git_job_shadow(arena, self->home, checkout);
    return self;
}

int git_job_require_env(git_job_t *self)
{
    if (!self->env_is_lost)
        return 0;
    return err_set(&self->err,
                   "the environment of the command that asked for this is lost, and git "
                   "needs it; give the command again");
}

int git_job_keep_cwd(git_job_t *self)
{
    return file_make_folder(self->session->cwd, 0777 & ~settings_umask(&self->git.client),
                            &self->err);
}

void git_job_free(git_job_t *self)
{
    arena_destroy(&(arena_t *){self->arena});
}

/* Waits for the checkout's lock. It is a flock, which lasts while any git still has the
 * descriptor. */
static int await_lock(git_job_t *self, int fd)
{
    for (int64_t deadline_ms = clock_steady_ms() + LOCK_TIMEOUT_MS;; usleep(LOCK_POLL_US)) {
        if (self->cancelled)
            return err_set(&self->err, "it was stopped");
        if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            return 0;
        if (clock_steady_ms() > deadline_ms)
            return err_set(&self->err, "a git from before a restart is still running in %s; end it",
                           self->git.folder);
    }
}

static void on_worker(void *context)
{
    git_job_t *self = context;
    assert(!self->awaits_commit);
    self->failed = true;
    if (git_make_folder(&self->git, self->home->folder, self->shadow) != 0)
        return;
    int fd = self->git.lock = open(self->shadow, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        err_errno(&self->err, "cannot open %s", self->shadow);
    else
        self->failed = await_lock(self, fd) != 0 || self->work(self) != 0;
    flock(fd, LOCK_UN); /* or a daemon that a filter has started would keep it */
    file_close(&fd);
}

static void on_worked(void *context)
{
    git_job_t *self = context;
    git_jobs_t *jobs = self->jobs;
    queue_t *queue = map_get(jobs->queues, self->shadow);
    assert(TAILQ_FIRST(queue) == self); /* a checkout runs one job at a time, in order */
    TAILQ_REMOVE(queue, self, link);
    if (TAILQ_EMPTY(queue)) {
        map_remove(jobs->queues, self->shadow);
        free(queue);
    } else {
        worker_run(jobs->worker, on_worker, on_worked, TAILQ_FIRST(queue));
    }
    self->done(self->context, self);
}

void git_job_start(git_job_t *self, int (*work)(git_job_t *self),
                   void (*done)(void *context, git_job_t *self), void *context)
{
    self->work = work;
    self->done = done;
    self->context = context;
    if (self->awaits_commit) {
        TAILQ_INSERT_TAIL(&self->jobs->uncommitted, self, link);
        return;
    }
    queue_t *queue = map_get(self->jobs->queues, self->shadow);
    if (!queue) {
        map_put(self->jobs->queues, self->shadow, queue = mem_alloc(sizeof *queue));
        TAILQ_INIT(queue);
    }
    TAILQ_INSERT_TAIL(queue, self, link);
    if (TAILQ_FIRST(queue) == self)
        worker_run(self->jobs->worker, on_worker, on_worked, self);
}

void git_jobs_settle(git_jobs_t *self, const err_t *failure)
{
    for (git_job_t *job; (job = TAILQ_FIRST(&self->uncommitted));) {
        TAILQ_REMOVE(&self->uncommitted, job, link);
        job->awaits_commit = false;
        if (failure) {
            job->failed = true;
            job->err = *failure;
            job->done(job->context, job);
        } else {
            git_job_start(job, job->work, job->done, job->context);
        }
    }
}

git_jobs_t *git_jobs_new(actor_t *actor)
{
    git_jobs_t *self = mem_alloc(sizeof *self);
    *self = (git_jobs_t){actor, worker_new(actor), .queues = map_new()};
    TAILQ_INIT(&self->uncommitted);
    return self;
}

static void free_jobs(queue_t *queue)
{
    for (git_job_t *job = TAILQ_FIRST(queue), *next; job; job = next) {
        next = TAILQ_NEXT(job, link);
        git_job_free(job);
    }
}

static void queue_free(void *queue)
{
    free_jobs(queue);
    free(queue);
}

void git_jobs_destroy(git_jobs_t **self_p)
{
    git_jobs_t *self = *self_p;
    MAP_EACH (queue_t, queue, self->queues, self->actor->scratch)
        TAILQ_FIRST(queue)->cancelled = true;
    worker_destroy(&self->worker);
    map_destroy(&self->queues, queue_free);
    free_jobs(&self->uncommitted);
    free(self);
    *self_p = NULL;
}
