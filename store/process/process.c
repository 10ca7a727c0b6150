#include "store/process/process.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/log.h"
#include "proto/os/spawn.h"
#include "proto/wire/envelope.h"
#include "store/home/lock.h"

#include <malloc.h>
#include <sys/signalfd.h>

enum { ARGUMENT_HOME = 1, ARGUMENT_CONFIG, ARGUMENT_NAME, ARGUMENT_OPTIONS };

static sigset_t handled_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGNAL_PROBE);
    sigaddset(&set, SIGNAL_ALIVE);
    return set;
}

void process_start_standalone(process_t *self)
{
    *self = (process_t){.arena = arena_new()};
    umask(077);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigset_t handled = handled_signals();
    sigprocmask(SIG_BLOCK, &handled, NULL);
    self->signals = signalfd(-1, &handled, SFD_NONBLOCK | SFD_CLOEXEC);
    file_raise_limit();
    /* This is the default threshold. Setting it stops malloc from raising it after a large free. */
    mallopt(M_MMAP_THRESHOLD, 128 * KIB);
}

int process_start(process_t *self, int argc, char **argv, err_t *err)
{
    process_start_standalone(self);
    if (argc < ARGUMENT_OPTIONS || !name_is_valid(argv[ARGUMENT_NAME]))
        return err_set(err, "this program is a part of troupe's host; start that with `troupe up`");
    self->name = argv[ARGUMENT_NAME];
    for (int i = ARGUMENT_OPTIONS; i < argc; i++) {
        self->host_start |= text_equal(argv[i], OPTION_HOST_START);
        self->set_aside |= text_equal(argv[i], OPTION_SET_ASIDE);
    }
    if (home_from_arguments(self->arena, &self->home, argv[ARGUMENT_HOME], argv[ARGUMENT_CONFIG],
                            err) != 0)
        return -1;
    log_bound(home_log(self->arena, &self->home, self->name));
    if (chdir(self->home.folder) != 0)
        return err_errno(err, "cannot enter %s", self->home.folder);
    if (file_make_folder(home_store(self->arena, &self->home, self->name), 0700, err) != 0)
        return -1;
    self->lock = home_lock(self->arena, &self->home, self->name);
    int lock = lock_take(self->lock, 0, err);
    if (lock < 0)
        return -1;
    fstat(lock, &self->locked);
    /* `down` leaves its mark and then looks for locks, so one of the two sees the other. */
    if (file_exists(home_down_mark(self->arena, &self->home)))
        return err_set(err, "the host is down; start it with `troupe up`");
    return 0;
}

int process_check_home(const process_t *self, err_t *err)
{
    if (!self->lock)
        return 0;
    struct stat now;
    bool is_lost = stat(self->lock, &now) == 0
                       ? now.st_dev != self->locked.st_dev || now.st_ino != self->locked.st_ino
                       : errno == ENOENT || errno == ENOTDIR;
    return is_lost ? err_set(err, HOME_GONE, self->home.folder) : 0;
}

void process_read_signals(void *context, int fd, uint32_t events)
{
    (void)events;
    process_t *self = context;
    log_trim(); /* probes and their answers come every few seconds */
    for (struct signalfd_siginfo info; read(fd, &info, sizeof info) == sizeof info;) {
        pid_t sender = (pid_t)info.ssi_pid;
        self->hurried |= self->terminated && info.ssi_signo == SIGINT;
        if (info.ssi_signo == SIGTERM || info.ssi_signo == SIGINT)
            self->terminated = true;
        /* Only a queued probe is answered: the answer would kill a shell that ran `kill -USR1`. */
        else if (info.ssi_signo == SIGNAL_PROBE && info.ssi_code == SI_QUEUE && sender > 0)
            kill(sender, SIGNAL_ALIVE);
        else if ((int)info.ssi_signo == SIGNAL_ALIVE && self->on_alive)
            self->on_alive(self->context, sender);
    }
}

int process_end(process_t *self, const err_t *err)
{
    if (err)
        log_line("%s", err->text);
    file_close(&self->signals);
    log_bound(NULL);
    arena_destroy(&self->arena);
    return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

pid_t process_spawn(arena_t *arena, const home_t *home, const char *role, const char *name,
                    const char *option, err_t *err)
{
    const char *user_home = getenv("HOME");
    /* A log is a help, and no reason not to start: on a full disk there may be none. */
    int log = open(home_log(arena, home, name), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    sigset_t handled = handled_signals();
    spawn_t spawn = {
        .argv = (const char *[]){home_program(arena, home, role), home->folder, home->config, name,
                                 option, NULL},
        .env = (const char *[]){"PATH=" DEFAULT_PATH,
                                user_home ? arena_printf(arena, "HOME=%s", user_home) : NULL, NULL},
        .fds = {[STDERR_FILENO] = log > 0 ? log : 0},
        .blocked = &handled,
    };
    pid_t pid = spawn_start(&spawn, err);
    file_close(&log);
    return pid;
}

const char *process_last_log_line(arena_t *arena, const home_t *home, const char *name)
{
    char tail[sizeof(err_t) + KIB];
    int fd = open(home_log(arena, home, name), O_RDONLY | O_CLOEXEC);
    lseek(fd, -(off_t)sizeof tail, SEEK_END); /* fails, and stays at the start, in a short log */
    ssize_t size = read(fd, tail, sizeof tail);
    file_close(&fd);
    if (size <= 1)
        return "";
    const char *end = tail + size - 1;
    const char *line = memrchr(tail, '\n', (size_t)size - 1);
    line = line ? line + 1 : tail;
    if (end - line > LOG_STAMP_SIZE && line[LOG_STAMP_SIZE - 2] == 'Z')
        line += LOG_STAMP_SIZE;
    return text_repaired(arena, line, (size_t)(end - line));
}
