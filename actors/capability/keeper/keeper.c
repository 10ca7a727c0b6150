/* Starts keepers and watches them. A keeper rings the bell when its record changes, and its pidfd
 * tells of its end, so nothing is polled but in the moment before a keeper has named itself. */
#include "actors/capability/keeper/keeper.h"

#include "actors/capability/keeper/relay.h"
#include "actors/capability/keeper/spill.h"
#include "actors/capability/keeper/standby.h"
#include "proto/base/file.h"
#include "proto/base/map.h"
#include "proto/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LOOK_AGAIN_MS = 10,
    SETTLE_PATIENCE_MS = 50,
    RING_COUNT_MAX = 256,
    EARLY_LIFE_MS = 1000,
    SERIES_LIFE_MS = 120000,
    SERIES_COUNT_MAX = 8,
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
    const char *bell_path;
    int bell;
    claim_t blank;
    map_t *watches; /* by id */
    map_t *earlies; /* by series, or else by id */
};

/* A keeper for a command that is expected. */
typedef struct {
    keepers_t *keepers;
    char *name;
    char *claim; /* the path of one that was made ahead, if any */
    standby_t standby;
    alarm_t expiry;
} early_t;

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

/* It has let go of its claim, so the wait is only for the last steps of its exit. */
static void reap(watch_t *watch)
{
    if (watch->unreaped)
        TEMP_FAILURE_RETRY(waitpid(watch->unreaped, NULL, 0));
    watch->unreaped = 0;
}

static void on_stirred(void *context)
{
    watch_t *watch = context;
    keepers_t *self = watch->keepers;
    char *id = mem_strdup(watch->id);
    bool removed = watch->removed;
    /* The owner need not look, but a stop may be due, and the watch must go on or go. */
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
    on_stirred(context);
}

static void on_bell(void *context, int fd, uint32_t events)
{
    (void)events;
    keepers_t *self = context;
    int32_t pids[RING_COUNT_MAX];
    ssize_t count = read(fd, pids, sizeof pids) / (ssize_t)sizeof *pids;
    /* By alarm, since what the owner does for one command may end the watch of another. */
    arena_clear(self->scratch);
    MAP_EACH (watch_t, watch, self->watches, self->scratch)
        for (ssize_t i = 0; i < count; i++)
            if (watch->pid == pids[i])
                alarm_set(&watch->alarm, self->alarms, 0, on_stirred, watch);
}

static void attach(watch_t *watch, int claim_fd)
{
    keepers_t *self = watch->keepers;
    watch->pidfd = watch->pid ? pidfd_open(watch->pid, 0) : -1;
    /* If the claim is held still, the pid had not passed to another process. */
    if (watch->pidfd >= 0 && (watch->unreaped || claim_is_held(claim_fd)) &&
        poller_watch(self->poller, watch->pidfd, EPOLLIN, on_exited, watch) == 0)
        return;
    file_close(&watch->pidfd);
    alarm_set(&watch->alarm, self->alarms, LOOK_AGAIN_MS, on_stirred, watch);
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

/* Nothing holds the claim. A watch with an alarm stays until that has told the owner. */
static void conclude(keepers_t *self, const char *id, const char *path)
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
    /* One that cannot be opened just now may well be alive. */
    bool held = fd < 0 ? errno == EMFILE || errno == ENFILE || errno == ENOMEM : claim_is_held(fd);
    if (fd >= 0)
        claim = claim_read(fd);
    if (held) {
        follow(watch_for(self, id), fd, &claim);
        if (claim.phase == CLAIM_BLANK)
            claim.phase = CLAIM_RUNNING;
    } else {
        claim_settle(fd, &claim, CUT_NONE, SETTLE_PATIENCE_MS);
        conclude(self, id, path);
    }
    file_close(&fd);
    return claim;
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

static post_t post_for(keepers_t *self, const char *id, const errand_t *errand)
{
    return (post_t){self->program, errand->series ? errand->series : id, self->bell_path,
                    errand->streams ? keeper_stream_folder(self, self->scratch, id) : NULL};
}

static void remove_if_blank(const char *path)
{
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd >= 0 && claim_lock(fd) && claim_read(fd).phase == CLAIM_BLANK)
        unlink(path);
    file_close(&fd);
}

/* The claim that was made ahead for it is now this one, or none. */
static void early_aim(early_t *early, const char *claim)
{
    if (early->claim && !text_equal(early->claim, claim))
        remove_if_blank(early->claim);
    mem_assign(&early->claim, claim);
}

static void early_destroy(void *object)
{
    early_t *early = object;
    if (early->standby.socket >= 0) {
        standby_dismiss(&early->standby);
        early_aim(early, NULL);
    }
    alarm_cancel(&early->expiry);
    map_remove(early->keepers->earlies, early->name);
    free(early->claim);
    free(early->name);
    free(early);
}

/* The keeper that is waiting for such an errand, or else a new one. */
static early_t *early_for(keepers_t *self, const post_t *post, const errand_t *errand, err_t *err)
{
    early_t *early = map_get(self->earlies, post->name);
    if (early && standby_suits(&early->standby, self->scratch, post, errand))
        return early;
    if (early)
        early_destroy(early);
    standby_t standby;
    if ((post->stream &&
         file_make_folder(ARENA_CONCAT(self->scratch, post->stream, "/" STREAM_FRAMES), 0700,
                          err) != 0) ||
        standby_start(&standby, self->scratch, post, errand, err) != 0)
        return NULL;
    early = mem_alloc(sizeof *early);
    *early = (early_t){.keepers = self, .name = mem_strdup(post->name), .standby = standby};
    map_put(self->earlies, post->name, early);
    return early;
}

static early_t *expect(keepers_t *self, const char *id, const errand_t *errand, int64_t life_ms)
{
    arena_clear(self->scratch);
    post_t post = post_for(self, id, errand);
    early_t *early = early_for(self, &post, errand, &(err_t){0});
    if (early)
        alarm_set(&early->expiry, self->alarms, life_ms, early_destroy, early);
    return early;
}

void keeper_expect(keepers_t *self, const char *id, const errand_t *errand)
{
    early_t *early = expect(self, id, errand, EARLY_LIFE_MS);
    if (!early)
        return;
    /* To make a file and give it a block takes longer than all else that keeper_start does. */
    early_aim(early, claim_path(self, id));
    int fd = open(early->claim, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0)
        claim_write(fd, &self->blank);
    file_close(&fd);
}

void keeper_expect_next(keepers_t *self, const errand_t *errand)
{
    if (errand->series && map_count(self->earlies) < SERIES_COUNT_MAX)
        expect(self, NULL, errand, SERIES_LIFE_MS);
}

void keeper_end_series(keepers_t *self, const char *series)
{
    early_t *early = map_get(self->earlies, series);
    if (early)
        early_destroy(early);
}

static pid_t hand_over(keepers_t *self, const char *id, const errand_t *errand, int claim_fd,
                       err_t *err)
{
    post_t post = post_for(self, id, errand);
    early_t *early = early_for(self, &post, errand, err);
    if (!early)
        return -1;
    pid_t pid = early->standby.pid;
    standby_release(&early->standby, &post, errand, claim_fd);
    early_aim(early, claim_path(self, id));
    early_destroy(early);
    return pid;
}

int keeper_start(keepers_t *self, const char *id, const errand_t *errand, err_t *err)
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
    pid_t pid = claim_write(fd, &self->blank) == 0 ? hand_over(self, id, errand, fd, err)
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
        .program = home_program(arena, home, "keeper"),
        .blank = claim_blank(),
        .watches = map_new(),
        .earlies = map_new(),
    };
    self->bell_path = arena_printf(arena, "%s/.%s", self->folder, owner);
    /* For writing too, or it would read as ended whenever no keeper has it open. */
    bool made = mkfifo(self->bell_path, 0600) == 0 || errno == EEXIST;
    self->bell = made ? open(self->bell_path, O_RDWR | O_NONBLOCK | O_CLOEXEC) : -1;
    if (self->bell < 0 || poller_watch(poller, self->bell, EPOLLIN, on_bell, self) != 0)
        err_errno(err, "cannot listen to the FIFO %s", self->bell_path);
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
    map_destroy(&self->earlies, early_destroy);
    poller_forget(self->poller, self->bell);
    file_close(&self->bell);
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
    spill_hold(fd);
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
