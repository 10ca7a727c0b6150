#include "actors/keeper/bwrap.h"

#include "actors/keeper/env.h"
#include "actors/keeper/init.h"
#include "actors/keeper/sockets.h"
#include "proto/os/file.h"
#include "store/process/bubblewrap.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <unistd.h>

static int fail(const bwrap_t *self, const char *what)
{
    dprintf(self->errors, "cannot %s: %s\n", what, strerror(errno));
    return -1;
}

/* Makes a file in memory ready to be read from its start. */
static int finish_writing(FILE *file)
{
    return fflush(file) == 0 && !ferror(file) && lseek(fileno(file), 0, SEEK_SET) == 0 ? 0 : -1;
}

static void write_words(FILE *file, const char *const *words)
{
    for (; *words; words++)
        env_write(file, "%s", *words);
}

#define WRITE_WORDS(file, ...) write_words(file, (const char *[]){__VA_ARGS__, NULL})

static bool makes_network(const bwrap_t *self)
{
    return self->peers.namespace < 0 && network_kind() != NETWORK_HOST;
}

/* Bubblewrap's options go in a file, where `ps` does not show them. */
static int write_options(const bwrap_t *self, FILE *file)
{
    WRITE_WORDS(file, BUBBLEWRAP_ISOLATION, "--chdir", "/");
    if (makes_network(self))
        WRITE_WORDS(file, "--unshare-net");
    /* On a peer's network bubblewrap may be root, of that one's user namespace. */
    env_write(file, "--uid%c%u%c--gid%c%u", 0, getuid(), 0, 0, getgid());
    char **mounts = env_values(KEEPER_ENV_MOUNT);
    write_words(file, (const char *const *)mounts);
    free(mounts);
    /* Root owns the kernel's settings, and needs no capability to write them. */
    if (getuid() == 0)
        WRITE_WORDS(file, "--remount-ro", "/proc");
    return finish_writing(file);
}

/* Bubblewrap binds this machine's own device nodes, whose mode root could change. Bound from a
 * read-only mount they still work, and cannot be changed. Those after the first are mounts only in
 * some containers. */
static void guard_devices(void)
{
    static const char *const paths[] = {"/dev",        "/dev/null",    "/dev/zero", "/dev/full",
                                        "/dev/random", "/dev/urandom", "/dev/tty"};
    if (unshare(CLONE_NEWNS) != 0)
        return;
    struct mount_attr read_only = {.attr_set = MOUNT_ATTR_RDONLY};
    for (size_t i = 0; i < ARRAY_COUNT(paths); i++)
        mount_setattr(AT_FDCWD, paths[i], 0, &read_only, sizeof read_only);
}

/* Runs in a child, and returns only on a failure. Bubblewrap gets no environment, and keeps the
 * keeper's blocked signals, so that a TERM for the whole tree spares it. */
static void become_bubblewrap(const bwrap_t *self, int output, int channel)
{
    int program = open("/proc/self/exe", O_PATH);
    FILE *options = fdopen(memfd_create("options", 0), "w");
    if (program < 0 || !options || write_options(self, options) != 0 ||
        dup2(output, STDOUT_FILENO) < 0 || dup2(self->errors, STDERR_FILENO) < 0 ||
        dup2(channel, INIT_CHANNEL_FD) < 0) {
        fail(self, "prepare its arguments");
        return;
    }
    bool is_root = getuid() == 0;
    if (self->peers.namespace >= 0 && network_enter(self->peers.namespace) != 0) {
        fail(self, "join the session's network");
        return;
    }
    if (is_root)
        guard_devices();
    char options_fd[16];
    char init[32];
    snprintf(options_fd, sizeof options_fd, "%d", fileno(options));
    snprintf(init, sizeof init, "/proc/self/fd/%d", program);
    const char *path = bubblewrap_program();
    execle(path, "bwrap", "--args", options_fd, init, INIT_OPTION, NULL, (char *[]){NULL});
    dprintf(self->errors, "cannot run %s: %s\n", path, strerror(errno));
}

static bool sync_paths(const bwrap_t *self)
{
    char **paths = env_values(KEEPER_ENV_SYNC);
    bool is_synced = true;
    for (char **path = paths; *path && is_synced; path++) {
        int fd = open(*path, O_RDONLY | O_CLOEXEC);
        is_synced = fd >= 0 && fsync(fd) == 0;
        if (!is_synced)
            dprintf(self->errors, "cannot sync %s: %s\n", *path, strerror(errno));
        file_close(&fd);
    }
    free(paths);
    return is_synced;
}

int bwrap_start(bwrap_t *self, int output)
{
    self->errors = memfd_create("errors", MFD_CLOEXEC);
    if (network_find(&self->peers) != 0)
        return fail(self, "find the session's network");
    int ends[2];
    if (channel_open(ends) != 0)
        return fail(self, "make a socket");
    self->pid = fork();
    if (self->pid == 0) {
        become_bubblewrap(self, output, ends[1]);
        _exit(EXIT_FAILURE);
    }
    self->channel = ends[0];
    close(ends[1]);
    if (self->pid < 0)
        return fail(self, "start a process");
    /* The disk works while bubblewrap does. Process 1 runs nothing until it is told to. */
    if (!sync_paths(self))
        bwrap_hang_up(self);
    return 0;
}

/* The pid as it is outside the sandbox. */
static pid_t pid_of(int pidfd)
{
    char line[256];
    snprintf(line, sizeof line, "/proc/self/fdinfo/%d", pidfd);
    FILE *file = fopen(line, "re");
    long pid = 0;
    while (file && pid <= 0 && fgets(line, sizeof line, file))
        if (strncmp(line, "Pid:", strlen("Pid:")) == 0)
            pid = strtol(line + strlen("Pid:"), NULL, 10);
    if (file)
        fclose(file);
    return pid > 0 ? (pid_t)pid : 0;
}

bool bwrap_receive(bwrap_t *self, message_t *report)
{
    int fd = -1;
    if (poll(&(struct pollfd){.fd = self->channel, .events = POLLIN}, 1, 0) <= 0)
        return false;
    if (!channel_receive(self->channel, report, &fd)) {
        bwrap_hang_up(self);
        return false;
    }
    if (report->kind == MESSAGE_IPV6 && makes_network(self))
        network_add_ipv6(fd);
    if (report->kind == MESSAGE_READY) {
        if (makes_network(self))
            network_add_ipv4(fd);
        self->socket = fd;
        return true;
    }
    if (report->kind == MESSAGE_SOCKETS)
        sockets_serve(fd);
    if (report->kind == MESSAGE_REFUSED)
        self->may_have_run = false;
    if (report->kind == MESSAGE_STARTED) {
        report->code = pid_of(fd);
        channel_send(self->channel, (message_t){.kind = MESSAGE_NOTED}, -1);
    }
    file_close(&fd);
    return true;
}

/* Writes the keeper's parameters for process 1, with the variables that the command has inside. */
static int write_parameters(FILE *file, const listeners_t *listeners)
{
    const size_t skip = strlen(KEEPER_ENV_VARIABLE);
    bool keeps_proxy = network_kind() == NETWORK_HOST;
    for (char **entry = environ; *entry; entry++)
        if (keeps_proxy || strncmp(*entry, KEEPER_ENV_VARIABLE, skip) != 0 ||
            !listeners_replace(*entry + skip))
            env_write(file, "%s", *entry);
    /* Root's tar would fail at giving a file to the owner that the archive names. */
    if (getuid() == 0 && !*env_value(KEEPER_ENV_VARIABLE "TAR_OPTIONS="))
        env_write(file, KEEPER_ENV_VARIABLE "TAR_OPTIONS=--no-same-owner");
    listeners_write_variables(listeners, file);
    return finish_writing(file);
}

void bwrap_run(bwrap_t *self, listeners_t *listeners)
{
    FILE *file = fdopen(memfd_create("parameters", MFD_CLOEXEC), "w");
    if (network_share(&self->peers, self->socket) != 0)
        fail(self, "hold the sandbox's network");
    else if (listeners_open(listeners, &self->socket, self->peers.namespace) != 0)
        fail(self, "listen on the sandbox's network");
    else if (!file || write_parameters(file, listeners) != 0)
        fail(self, "pass the command in");
    else
        self->may_have_run =
            channel_send(self->channel, (message_t){.kind = MESSAGE_RUN}, fileno(file));
    if (file)
        fclose(file);
    file_close(&self->socket);
    if (!self->may_have_run)
        bwrap_hang_up(self);
}

bool bwrap_hang_up(bwrap_t *self)
{
    bool was_open = self->channel >= 0;
    file_close(&self->channel);
    return was_open;
}

void bwrap_explain(const bwrap_t *self, claim_t *claim)
{
    if (claim->child) {
        claim->ending = ENDING_SIGNALLED;
        claim->code = SIGKILL;
    } else if (!self->may_have_run) {
        claim->ending = ENDING_NO_SANDBOX;
        if (pread(self->errors, claim->failure, sizeof claim->failure - 1, 0) <= 0)
            strcpy(claim->failure, "it ended without a word");
    }
}
