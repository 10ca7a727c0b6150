#include "actors/capability/shell/fetch/child.h"

#include "actors/capability/shell/fetcher/protocol.h"
#include "proto/os/file.h"
#include "proto/os/spawn.h"

#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* Gives its wait status. A kill does nothing to one that has exited. */
static int reap(child_t *self)
{
    int status = 0;
    if (self->pid > 0) {
        kill(self->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(self->pid, &status, 0));
    }
    self->pid = 0;
    return status;
}

void child_end(child_t *self)
{
    if (!self->poller)
        return;
    reap(self);
    poller_forget(self->poller, self->pidfd);
    file_close(&self->pidfd);
    file_close(&self->output);
    self->poller = NULL;
}

int child_start(child_t *self, actor_t *actor, const char *order, poller_fn *on_exit, void *context,
                err_t *err)
{
    *self = (child_t){actor->poller, .pidfd = -1, .output = file_in_memory((bytes_t){0})};
    int input = file_in_memory((bytes_t){order, strlen(order)});
    const char *argv[] = {home_program(actor->scratch, actor->home, FETCHER_PROGRAM), NULL};
    spawn_t spawn = {argv, .fds = {input, self->output, STDERR_FILENO}};
    if (input < 0 || self->output < 0)
        err_errno(err, "cannot run %s", *argv);
    else if ((self->pid = spawn_start(&spawn, err)) > 0 &&
             (self->pidfd = pidfd_open(self->pid, 0)) < 0)
        err_errno(err, "cannot watch %s", *argv);
    file_close(&input);
    if (self->pidfd < 0) {
        child_end(self);
        return -1;
    }
    poller_watch(self->poller, self->pidfd, EPOLLIN, on_exit, context);
    return 0;
}

static int read_output(child_t *self, arena_t *arena, bytes_t *output, err_t *err)
{
    int status = reap(self);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        return err_set(err, "its HTML is too intricate to read in %d s", FETCHER_PARSE_TIME_MAX_S);
    if (status)
        return err_set(err, "the program that reads it failed (%s)",
                       WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "see the log of shell");
    lseek(self->output, 0, SEEK_SET);
    return file_read_fd(arena, self->output, "its text", FETCHED_TEXT_SIZE_MAX + KIB, output, err);
}

int child_finish(child_t *self, arena_t *arena, json_object **reply, const char **body, err_t *err)
{
    bytes_t output;
    int result = read_output(self, arena, &output, err);
    child_end(self);
    if (result != 0)
        return -1;
    const char *end = strchrnul(output.data, '\n');
    *body = *end ? end + 1 : end;
    if (json_parse(arena, output.data, (size_t)(end - output.data), reply, err) != 0)
        return -1;
    return json_str(*reply, "error") ? err_set(err, "%s", json_str(*reply, "error")) : 0;
}
