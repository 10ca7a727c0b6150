/* Starts keepers and watches them. A keeper writes its pid to a FIFO when its claim changes, and
 * its pidfd reports its exit. Polling is needed only until a new keeper has put its pid in the
 * claim. */
#include "actors/capability/lib/keepers/keeper.h"

#include "actors/keeper/bridge.h"
#include "actors/keeper/env.h"
#include "actors/keeper/proxy.h"
#include "actors/keeper/spill.h"
#include "proto/base/clock.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/spawn.h"
#include "store/process/bubblewrap.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    POLL_INTERVAL_MS = 10,
    SETTLE_TIMEOUT_MS = 50,
    NOTIFY_COUNT_MAX = 256,
};

struct keepers {
    arena_t *arena;
    arena_t *scratch; /* for one call or callback of this file */
    poller_t *poller;
    alarms_t *alarms;
    keeper_fn *on_change;
    void *context;
    const char *folder;
    const char *prefix; /* of the names of the owner's claims */
    const char *program;
    const char *proxy;
    const char *notify_path;
    int notify_fd;
    claim_t blank;
    map_t *watches; /* by id */
};

/* A keeper that is, or just now was, alive. */
typedef struct {
    keepers_t *keepers;
    char *id;
    pid_t pid;
    pid_t unreaped; /* the same, if it is this process's child */
    int pidfd;
    alarm_t alarm; /* stands in for the pidfd while there is none */
    bool stop_wanted;
    bool stop_sent;
    bool removed;
} watch_t;

static const char *claim_path(keepers_t *self, const char *id)
{
    return arena_printf(self->scratch, "%s/%s%s", self->folder, self->prefix, id);
}

char *keeper_stream_folder(const keepers_t *self, arena_t *arena, const char *id)
{
    return arena_printf(arena, "%s/.%s%s", self->folder, self->prefix, id);
}

static watch_t *watch_for(keepers_t *self, const char *id)
{
    watch_t *watch = map_get(self->watches, id);
    if (!watch) {
        watch = mem_alloc(sizeof *watch);
        *watch = (watch_t){.keepers = self, .id = mem_strdup(id), .pidfd = -1};
        map_put(self->watches, id, watch);
    }
    return watch;
}

static void detach(watch_t *watch)
{
    poller_forget(watch->keepers->poller, watch->pidfd);
    file_close(&watch->pidfd);
    alarm_cancel(&watch->alarm);
}

static void watch_destroy(void *object)
{
    watch_t *watch = object;
    detach(watch);
    map_remove(watch->keepers->watches, watch->id);
    free(watch->id);
    free(watch);
}

/* Waits for a keeper that has unlocked its claim, and so is about to exit. */
static void reap(watch_t *watch)
{
    if (watch->unreaped)
        TEMP_FAILURE_RETRY(waitpid(watch->unreaped, NULL, 0));
    watch->unreaped = 0;
}

static void on_changed(void *context)
{
    watch_t *watch = context;
    keepers_t *self = watch->keepers;
    char *id = mem_strdup(watch->id);
    bool removed = watch->removed;
    /* The owner may not inspect the claim, but a stop may be due, and the watch must be renewed
     * or freed. */
    if (removed || watch->pidfd < 0 || watch->stop_wanted)
        keeper_inspect(self, id);
    if (!removed)
        self->on_change(self->context, id);
    free(id);
}

static void on_exited(void *context, int fd, uint32_t events)
{
    (void)fd, (void)events;
    detach(context);
    reap(context);
    on_changed(context);
}

static void on_notified(void *context, int fd, uint32_t events)
{
    (void)events;
    keepers_t *self = context;
    int32_t pids[NOTIFY_COUNT_MAX];
    ssize_t count = read(fd, pids, sizeof pids) / (ssize_t)sizeof *pids;
    /* Deferred to a timer, since the owner's handling of one command may free the watch of
     * another. */
    arena_clear(self->scratch);
    MAP_EACH (watch_t, watch, self->watches, self->scratch)
        for (ssize_t i = 0; i < count; i++)
            if (watch->pid == pids[i])
                alarm_set(&watch->alarm, self->alarms, 0, on_changed, watch);
}

static void attach(watch_t *watch, int claim_fd)
{
    keepers_t *self = watch->keepers;
    watch->pidfd = watch->pid ? pidfd_open(watch->pid, 0) : -1;
    /* A claim that is still locked proves that the pid has not passed to another process. */
    if (watch->pidfd >= 0 && (watch->unreaped || claim_is_held(claim_fd)) &&
        poller_watch(self->poller, watch->pidfd, EPOLLIN, on_exited, watch) == 0)
        return;
    file_close(&watch->pidfd);
    alarm_set(&watch->alarm, self->alarms, POLL_INTERVAL_MS, on_changed, watch);
}

static void follow(watch_t *watch, int claim_fd, const claim_t *claim)
{
    if (claim->keeper)
        watch->pid = claim->keeper;
    if (watch->pidfd < 0)
        attach(watch, claim_fd);
    if (watch->stop_wanted && !watch->stop_sent && claim->keeper) {
        claim_stop(claim);
        watch->stop_sent = true;
    }
}

/* Frees the watch of an unlocked claim. A watch with a timer set stays until the owner has been
 * told. */
static void release_watch(keepers_t *self, const char *id, const char *path)
{
    watch_t *watch = map_get(self->watches, id);
    if (!watch || (!watch->removed && (watch->pidfd >= 0 || alarm_is_set(&watch->alarm))))
        return;
    if (watch->removed) {
        file_remove_tree(keeper_stream_folder(self, self->scratch, id));
        unlink(path);
    }
    reap(watch);
    watch_destroy(watch);
}

claim_t keeper_inspect(keepers_t *self, const char *id)
{
    arena_clear(self->scratch);
    const char *path = claim_path(self, id);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    claim_t claim = {0};
    /* A claim that cannot be opened for lack of resources may well have a live keeper. */
    bool held = fd < 0 ? errno == EMFILE || errno == ENFILE || errno == ENOMEM : claim_is_held(fd);
    if (fd >= 0)
        claim = claim_read(fd);
    if (held) {
        follow(watch_for(self, id), fd, &claim);
        if (claim.phase == CLAIM_BLANK)
            claim.phase = CLAIM_RUNNING;
    } else {
        claim_settle(fd, &claim, CUT_NONE, SETTLE_TIMEOUT_MS);
        release_watch(self, id, path);
    }
    file_close(&fd);
    return claim;
}

int64_t keeper_written_ms(keepers_t *self, const char *id)
{
    struct stat info;
    if (stat(claim_path(self, id), &info) != 0)
        return 0;
    return info.st_mtim.tv_sec * SECOND_MS + info.st_mtim.tv_nsec / 1000000;
}

void keeper_stop(keepers_t *self, const char *id)
{
    watch_t *watch = watch_for(self, id);
    watch->stop_wanted = true;
    if (!watch->stop_sent)
        keeper_inspect(self, id);
}

void keeper_remove(keepers_t *self, const char *id)
{
    watch_for(self, id)->removed = true;
    keeper_inspect(self, id);
}

static void add_entries(str_list_t *env, const char *name, const str_list_t *values, arena_t *arena)
{
    LIST_EACH (value, values)
        *LIST_PUSH(arena, env) = ARENA_CONCAT(arena, name, *value);
}

static void add_sandbox(keepers_t *self, str_list_t *env, const char *id,
                        const sandbox_spec_t *sandbox)
{
    arena_t *arena = self->scratch;
    add_entries(env, KEEPER_ENV_MOUNT, &sandbox->mounts, arena);
    add_entries(env, KEEPER_ENV_SYNC, &sandbox->synced, arena);
    *LIST_PUSH(arena, env) = arena_printf(arena, KEEPER_ENV_NETWORK "%d", sandbox->network);
    *LIST_PUSH(arena, env) = ARENA_CONCAT(arena, KEEPER_ENV_PEERS, sandbox->peers);
    *LIST_PUSH(arena, env) = ARENA_CONCAT(arena, KEEPER_ENV_PROXY, self->proxy);
    *LIST_PUSH(arena, env) =
        ARENA_CONCAT(arena, KEEPER_ENV_HOSTS, keeper_stream_folder(self, arena, id));
    LIST_EACH (port, &sandbox->ports)
        *LIST_PUSH(arena, env) = arena_printf(arena, KEEPER_ENV_PORT "%" PRId64, *port);
}

static const char **keeper_env(keepers_t *self, const char *id, const command_spec_t *spec,
                               const char *stream)
{
    arena_t *arena = self->scratch;
    const char *output = stream ? ARENA_CONCAT(arena, stream, "/" STREAM_ERRORS) : spec->output;
    str_list_t env = {0};
    *LIST_PUSH(arena, &env) = ARENA_CONCAT(arena, KEEPER_ENV_FOLDER, spec->folder);
    *LIST_PUSH(arena, &env) = ARENA_CONCAT(arena, KEEPER_ENV_NOTIFY, self->notify_path);
    *LIST_PUSH(arena, &env) = ARENA_CONCAT(arena, KEEPER_ENV_OUTPUT, output);
    *LIST_PUSH(arena, &env) = arena_printf(arena, KEEPER_ENV_LIMIT "%" PRId64, spec->limit_ms);
    *LIST_PUSH(arena, &env) = arena_printf(arena, KEEPER_ENV_MEMORY "%" PRId64, spec->memory_max);
    if (spec->errors)
        *LIST_PUSH(arena, &env) = ARENA_CONCAT(arena, KEEPER_ENV_ERRORS, spec->errors);
    if (spec->umask.known)
        *LIST_PUSH(arena, &env) =
            arena_printf(arena, KEEPER_ENV_UMASK "%" PRIo64, (uint64_t)spec->umask.value);
    if (spec->nofile > 0)
        *LIST_PUSH(arena, &env) = arena_printf(arena, KEEPER_ENV_NOFILE "%" PRId64, spec->nofile);
    if (stream)
        *LIST_PUSH(arena, &env) = ARENA_CONCAT(arena, KEEPER_ENV_STREAM, stream);
    if (spec->sandbox.mounts.count)
        add_sandbox(self, &env, id, &spec->sandbox);
    add_entries(&env, KEEPER_ENV_ARGUMENT, &spec->argv, arena);
    add_entries(&env, KEEPER_ENV_VARIABLE, &spec->env, arena);
    return str_list_vector(&env, arena);
}

static int prepare_sandbox(const command_spec_t *spec, err_t *err)
{
    assert(!spec->streams && !spec->errors);
    assert(spec->sandbox.peers || !spec->sandbox.network || spec->sandbox.network == NETWORK_HOST);
    if (spec->sandbox.mounts.count > BUBBLEWRAP_MOUNT_WORD_COUNT_MAX)
        return err_set(
            err,
            "the sandbox would need %zu arguments for its mounts, and bubblewrap takes %d; "
            "hide whole folders in place of many files",
            spec->sandbox.mounts.count, BUBBLEWRAP_MOUNT_WORD_COUNT_MAX);
    return spec->sandbox.peers ? file_make_folder(spec->sandbox.peers, 0700, err) : 0;
}

static pid_t spawn_keeper(keepers_t *self, const char *id, const command_spec_t *spec, int claim_fd,
                          err_t *err)
{
    const char *stream = spec->streams ? keeper_stream_folder(self, self->scratch, id) : NULL;
    if (stream &&
        file_make_folder(ARENA_CONCAT(self->scratch, stream, "/" STREAM_FRAMES), 0700, err) != 0)
        return -1;
    if (spec->sandbox.mounts.count && prepare_sandbox(spec, err) != 0)
        return -1;
    spawn_t spawn = {.argv = (const char *[]){self->program, id, NULL},
                     .env = keeper_env(self, id, spec, stream),
                     .fds[CLAIM_FD] = claim_fd};
    if (!spec->input.size)
        return spawn_start(&spawn, err);
    int input = spawn.fds[STDIN_FILENO] = file_in_memory(spec->input);
    pid_t pid =
        input >= 0 ? spawn_start(&spawn, err) : err_errno(err, "cannot hold a command's input");
    file_close(&input);
    return pid;
}

int keeper_reserve(keepers_t *self, const char *id, err_t *err)
{
    arena_clear(self->scratch);
    const char *path = claim_path(self, id);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    bool exists = fd >= 0 && (claim_read(fd).format || claim_write(fd, &self->blank) == 0);
    int result = exists ? 0 : err_errno(err, "cannot write %s", path);
    file_close(&fd);
    return result;
}

int keeper_start(keepers_t *self, const char *id, const command_spec_t *spec, err_t *err)
{
    arena_clear(self->scratch);
    const char *path = claim_path(self, id);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return err_errno(err, "cannot write %s", path);
    if (!claim_lock(fd) || claim_read(fd).phase != CLAIM_BLANK) {
        close(fd);
        keeper_inspect(self, id);
        return 0;
    }
    pid_t pid = claim_write(fd, &self->blank) == 0 ? spawn_keeper(self, id, spec, fd, err)
                                                   : err_errno(err, "cannot write %s", path);
    if (pid > 0) {
        watch_t *watch = watch_for(self, id);
        detach(watch);
        reap(watch);
        watch->pid = watch->unreaped = pid;
        attach(watch, fd);
    }
    close(fd);
    return pid > 0 ? 0 : -1;
}

str_list_t keepers_list(keepers_t *self, arena_t *arena)
{
    str_list_t names = file_list(arena, self->folder);
    str_list_t ids = {0};
    LIST_EACH (name, &names)
        if (text_starts(*name, self->prefix))
            *LIST_PUSH(arena, &ids) = *name + strlen(self->prefix);
    return ids;
}

const char *keepers_boot(const keepers_t *self)
{
    return self->blank.boot;
}

keepers_t *keepers_open(const home_t *home, poller_t *poller, alarms_t *alarms, const char *owner,
                        keeper_fn *on_change, void *context, err_t *err)
{
    arena_t *arena = arena_new();
    keepers_t *self = arena_alloc(arena, sizeof *self);
    *self = (keepers_t){
        .arena = arena,
        .scratch = arena_new(),
        .poller = poller,
        .alarms = alarms,
        .on_change = on_change,
        .context = context,
        .folder = home_keepers(arena, home),
        .prefix = arena_printf(arena, "%s.", owner),
        .program = home_program(arena, home, KEEPER_PROGRAM),
        .proxy = home_program(arena, home, PROXY_PROGRAM),
        .blank = claim_blank(),
        .watches = map_new(),
    };
    self->notify_path = arena_printf(arena, "%s/.%s", self->folder, owner);
    /* The FIFO is opened for writing too, or it would read as ended whenever no keeper has it
     * open. */
    bool made = mkfifo(self->notify_path, 0600) == 0 || errno == EEXIST;
    self->notify_fd = made ? open(self->notify_path, O_RDWR | O_NONBLOCK | O_CLOEXEC) : -1;
    if (self->notify_fd < 0 ||
        poller_watch(poller, self->notify_fd, EPOLLIN, on_notified, self) != 0)
        err_errno(err, "cannot listen to the FIFO %s", self->notify_path);
    else if (!*self->blank.boot)
        err_set(err, "cannot read this boot's id; mount /proc");
    else
        return self;
    keepers_close(&self);
    return NULL;
}

void keepers_close(keepers_t **self_p)
{
    keepers_t *self = *self_p;
    if (!self)
        return;
    map_destroy(&self->watches, watch_destroy);
    poller_forget(self->poller, self->notify_fd);
    file_close(&self->notify_fd);
    arena_destroy(&self->scratch);
    arena_t *arena = self->arena;
    arena_destroy(&arena);
    *self_p = NULL;
}

excerpt_t keeper_read_output(arena_t *arena, const char *path, int64_t offset, size_t size_max)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return (excerpt_t){.bytes.data = ""};
    spill_lock_shared(fd);
    int64_t file_size = lseek(fd, 0, SEEK_END);
    if (offset < 0)
        offset = file_size + offset > 0 ? file_size + offset : 0;
    size_t left = offset < file_size ? (size_t)(file_size - offset) : 0;
    size_t wanted = left < size_max ? left : size_max;
    char *data = arena_alloc(arena, wanted + 1);
    ssize_t size = pread(fd, data, wanted, offset);
    close(fd);
    return (excerpt_t){{data, size > 0 ? (size_t)size : 0}, file_size};
}

void keeper_remove_output(const char *path)
{
    unlink(path);
}

bool keeper_link_output(const char *path, const char *link)
{
    arena_t *arena = arena_new();
    bool has_folder = file_make_folder(file_parent(arena, link), 0700, &(err_t){0}) == 0;
    arena_destroy(&arena);
    return has_folder && (symlink(strrchr(path, '/') + 1, link) == 0 || errno == EEXIST);
}
