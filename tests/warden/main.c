/* warden PROGRAM ARGUMENT...: runs one command of a test, and adopts whatever that leaves behind,
 * such as a host. When the test dies, even of SIGKILL, it kills them all.
 * It writes two ints to descriptor 3: the command's pid, and later its exit code. */
#include "tests/support/family.h"

#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { REPORT_FD = 3 };

static _Noreturn void become(char **argv)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    close(REPORT_FD);
    setsid();
    ioctl(STDIN_FILENO, TIOCSCTTY, 0); /* if it is a terminal */
    execvp(argv[0], argv);
    perror(argv[0]);
    _exit(127);
}

static bool report(int number)
{
    return write(REPORT_FD, &number, sizeof number) == sizeof number;
}

/* False once no child is left. */
static bool reap(pid_t command)
{
    int status = 0;
    pid_t pid = 0;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
        if (pid == command)
            report(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    return pid == 0;
}

int main(int argc, char **argv)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    pid_t command = argc > 1 ? fork() : -1;
    if (command < 0)
        return 1;
    if (command == 0)
        become(argv + 1);
    close_range(STDIN_FILENO, STDERR_FILENO, 0);

    /* The report fails if the test died too early for a signal. */
    for (bool wanted = report(command); wanted; wanted = sigwaitinfo(&signals, NULL) != SIGTERM)
        if (!reap(command))
            _exit(0);
    family_kill(NULL);
    while (wait(NULL) > 0)
        continue;
    _exit(0);
}
