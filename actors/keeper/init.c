#include "actors/keeper/init.h"

#include "actors/keeper/channel.h"
#include "actors/keeper/child.h"
#include "actors/keeper/confine.h"
#include "actors/keeper/env.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Process 1 always leaves by _exit, since a sanitizer's check at exit cannot trace it. */
static _Noreturn void fail(const char *what)
{
    dprintf(STDERR_FILENO, "cannot %s: %s\n", what, strerror(errno));
    _exit(EXIT_FAILURE);
}

static _Noreturn void finish(ending_t ending, int32_t code)
{
    channel_send(INIT_CHANNEL_FD, (message_t){MESSAGE_OVER, (int32_t)ending, code}, -1);
    _exit(EXIT_SUCCESS);
}

/* Hands over the descriptor, if there is one. */
static void tell(message_kind_t kind, int fd)
{
    if (fd < 0)
        return;
    channel_send(INIT_CHANNEL_FD, (message_t){.kind = kind}, fd);
    close(fd);
}

/* Sends a report with a descriptor, which it closes, and gives that of the keeper's answer. */
static int ask(message_kind_t kind, int fd)
{
    int given = -1;
    if (!channel_send(INIT_CHANNEL_FD, (message_t){.kind = kind}, fd) ||
        !channel_receive(INIT_CHANNEL_FD, &(message_t){0}, &given))
        _exit(EXIT_FAILURE);
    close(fd);
    return given;
}

/* Leaves the command nothing from outside, to inherit or to reach through /proc/1. */
static void seal(void)
{
    closefrom(INIT_CHANNEL_FD + 1);
    if (prctl(PR_SET_DUMPABLE, 0) != 0 || fcntl(INIT_CHANNEL_FD, F_SETFD, FD_CLOEXEC) != 0)
        fail("guard process 1");
    prctl(PR_SET_NAME, "sandbox");
    /* Through the /dev/null that was opened outside, root could change the mode of the real one. */
    struct stat input;
    if (fstat(STDIN_FILENO, &input) == 0 && S_ISCHR(input.st_mode) &&
        (close(STDIN_FILENO) != 0 || open("/dev/null", O_RDWR) != STDIN_FILENO))
        fail("open /dev/null");
}

/* Makes the file's strings the environment, where a keeper has its parameters. */
static void take_parameters(int file)
{
    size_t size = (size_t)lseek(file, 0, SEEK_END);
    char *text = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (text == MAP_FAILED || !(environ = calloc(size / 2 + 1, sizeof *environ)))
        finish(ENDING_NO_PROGRAM, ENOMEM);
    char **entry = environ;
    for (char *at = text; at < text + size; at += strlen(at) + 1)
        *entry++ = at;
    close(file);
}

static _Noreturn void reap_all(pid_t command, int signals)
{
    message_t outcome = {MESSAGE_STRAYS, ENDING_LOST, 0};
    for (bool is_reported = false;;) {
        int status = 0;
        pid_t pid = 0;
        while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0)
            if (pid == command && !outcome.ending)
                outcome.ending = (int32_t)child_ending(status, &outcome.code);
        if (pid < 0)
            finish((ending_t)outcome.ending, outcome.code);
        if (outcome.ending && !is_reported)
            is_reported = channel_send(INIT_CHANNEL_FD, outcome, -1);

        struct pollfd ready[] = {{INIT_CHANNEL_FD, POLLIN, 0}, {signals, POLLIN, 0}};
        poll(ready, ARRAY_COUNT(ready), -1);
        struct signalfd_siginfo signal;
        if (ready[0].revents || (ready[1].revents && read(signals, &signal, sizeof signal) < 0))
            _exit(EXIT_FAILURE);
    }
}

void init_run(void)
{
    seal();
    /* Bubblewrap passes the keeper's blocked signals on, but does not promise to. */
    sigset_t set;
    sigfillset(&set);
    sigprocmask(SIG_SETMASK, &set, NULL);
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    int signals = signalfd(-1, &set, SFD_CLOEXEC);
    int network = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (signals < 0 || network < 0)
        fail("set up process 1");

    tell(MESSAGE_IPV6, socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0));
    take_parameters(ask(MESSAGE_READY, network));
    int listener = -1;
    if (confine_self(&listener) != 0) {
        channel_send(INIT_CHANNEL_FD, (message_t){.kind = MESSAGE_REFUSED}, -1);
        fail("apply seccomp or Landlock");
    }
    tell(MESSAGE_SOCKETS, listener);
    if (chdir(env_value(KEEPER_ENV_FOLDER)) != 0)
        finish(ENDING_NO_FOLDER, errno);
    pid_t command = 0;
    int error = child_start(&command, (int[]){STDIN_FILENO, STDOUT_FILENO, STDOUT_FILENO});
    if (error)
        finish(ENDING_NO_PROGRAM, error);
    ask(MESSAGE_STARTED, pidfd_open(command, 0));
    reap_all(command, signals);
}
