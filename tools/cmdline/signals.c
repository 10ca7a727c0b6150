/* A caught signal is never read from the signalfd. It stays pending, where signals_exit_code finds
 * it. */
#include "tools/cmdline/signals.h"

#include "proto/base/clock.h"
#include "proto/os/file.h"
#include "tools/cmdline/cli.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <sys/time.h>

static struct {
    int fd;
    poller_t *poller;
    void (*on_signal)(void *context);
} caught = {.fd = -1};

static void end_now(int number)
{
    static const char text[] = "troupe: timed out\n";
    if (number == SIGINT)
        _exit(EXIT_INTERRUPTED);
    ssize_t unchecked = write(STDERR_FILENO, text, sizeof text - 1);
    (void)unchecked;
    _exit(EXIT_TIMED_OUT);
}

void signals_init(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGINT, end_now);
    signal(SIGALRM, end_now);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, a key_command's exit status is lost */
}

void signals_time_out_after(int64_t ms)
{
    struct itimerval timer = {.it_value = {ms / SECOND_MS, ms % SECOND_MS * 1000}};
    setitimer(ITIMER_REAL, &timer, NULL);
}

static void on_ready(void *context, int fd, uint32_t events)
{
    (void)events;
    poller_forget(caught.poller, fd);
    caught.on_signal(context);
}

int signals_catch(poller_t *poller, int other, void (*on_signal)(void *context), void *context,
                  err_t *err)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, other);
    caught.poller = poller;
    caught.on_signal = on_signal;
    caught.fd = signalfd(-1, &set, SFD_CLOEXEC);
    if (caught.fd < 0 || poller_watch(poller, caught.fd, EPOLLIN, on_ready, context) != 0)
        return err_errno(err, "cannot watch for Ctrl-C");
    return sigprocmask(SIG_BLOCK, &set, NULL);
}

int signals_exit_code(void)
{
    sigset_t pending;
    sigpending(&pending);
    if (sigismember(&pending, SIGINT))
        return EXIT_INTERRUPTED;
    return sigismember(&pending, SIGALRM) ? EXIT_TIMED_OUT : 0;
}

int signals_fd(void)
{
    return caught.fd;
}
