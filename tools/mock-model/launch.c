#include "tools/mock-model/launch.h"

#include "proto/os/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t mock_launch(arena_t *arena, const mock_launch_t *launch, const char **url, err_t *err)
{
    int output[2];
    if (pipe2(output, O_CLOEXEC) != 0)
        return err_errno(err, "cannot start the scripted model");
    const char *argv[] = {launch->program, launch->script, launch->journal, NULL};
    pid_t pid = spawn_start(
        &(spawn_t){.argv = argv, .cwd = launch->cwd, .fds = {0, output[1], STDERR_FILENO}}, err);
    close(output[1]);
    char line[64];
    ssize_t size = TEMP_FAILURE_RETRY(read(output[0], line, sizeof line));
    close(output[0]);
    if (pid < 0)
        return -1;
    if (size <= 0) {
        waitpid(pid, NULL, 0);
        return err_set(err, "the scripted model did not start");
    }
    *url = arena_copy(arena, line, (size_t)size - 1);
    return pid;
}
