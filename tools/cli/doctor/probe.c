#include "tools/cli/doctor/probe.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/net/jsonrpc.h"
#include "proto/os/environment.h"
#include "proto/os/file.h"
#include "proto/os/spawn.h"
#include "store/config/redact.h"
#include "store/process/process.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { CONNECT_TIMEOUT_S = 3, LEAVE_TIMEOUT_MS = 500 };

static bool is_program(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode) && access(path, X_OK) == 0;
}

const char *probe_program(arena_t *arena, const char *command, const char *path)
{
    if (strchr(command, '/'))
        return is_program(command) ? command : NULL;
    char *rest = arena_printf(arena, "%s:" DEFAULT_PATH, path ? path : "");
    for (const char *folder; (folder = strtok_r(rest, ":", &rest));) {
        const char *program = arena_printf(arena, "%s/%s", folder, command);
        if (is_program(program))
            return program;
    }
    return NULL;
}

/* A dialogue. */

/* Reads from a pipe if it is ready, and closes it at its end. */
static bytes_t take(struct pollfd *pipe, char *block, size_t room)
{
    ssize_t size = pipe->revents ? read(pipe->fd, block, room) : 0;
    if (pipe->revents && size <= 0)
        file_close(&pipe->fd);
    return (bytes_t){block, size > 0 ? (size_t)size : 0};
}

/* `pipes` are the program's stdout and stderr. */
static int await_answer(arena_t *arena, const server_t *server, struct pollfd pipes[2],
                        int64_t timeout_ms, err_t *err)
{
    arena_t *scratch = arena_new();
    jsonrpc_reader_t reader = {0};
    buf_t errors = {0};
    bool answered = false;
    for (int64_t deadline_ms = clock_steady_ms() + timeout_ms, left_ms = timeout_ms;
         !answered && left_ms > 0 && (pipes[0].fd >= 0 || pipes[1].fd >= 0);
         left_ms = deadline_ms - clock_steady_ms()) {
        if (poll(pipes, 2, (int)(left_ms < SECOND_MS ? left_ms : SECOND_MS)) <= 0)
            continue;
        char block[16 * KIB];
        bytes_t bytes = take(&pipes[1], block, sizeof block);
        buf_add(&errors, bytes.data, bytes.size);
        if (errors.size > STDERR_TAIL_READ_SIZE)
            buf_consume(&errors, errors.size - STDERR_TAIL_READ_SIZE);
        bytes = take(&pipes[0], block, sizeof block);
        for (jsonrpc_t message; jsonrpc_next(&reader, &bytes, &message, scratch);)
            answered |= message.kind == JSONRPC_RESPONSE;
        arena_clear(scratch);
    }
    const char *tail = redact_stderr_tail(arena, server, (bytes_t){buf_text(&errors), errors.size});
    buf_free(&errors);
    jsonrpc_reader_free(&reader);
    arena_destroy(&scratch);
    if (answered)
        return 0;
    if (pipes[0].fd < 0)
        return err_set(err, "it ends without an answer%s", tail);
    err_set(err, "it has not answered in %g s%s", (double)timeout_ms / SECOND_MS, tail);
    err->number = ETIMEDOUT;
    return -1;
}

static void end_group(pid_t pid)
{
    struct pollfd end = {pidfd_open(pid, 0), POLLIN, 0};
    kill(-pid, SIGTERM);
    poll(&end, 1, LEAVE_TIMEOUT_MS);
    kill(-pid, SIGKILL);
    waitpid(pid, NULL, 0);
    file_close(&end.fd);
}

/* Of two variables with one name, programs differ in which they take. */
static const char **environment_of(arena_t *arena, const server_t *server, const str_list_t *env)
{
    str_list_t all = {0};
    LIST_PUSH_ALL(arena, &all, &server->env);
    LIST_EACH (variable, env)
        if (!environment_value(&server->env, arena_copy(arena, *variable, strcspn(*variable, "="))))
            *LIST_PUSH(arena, &all) = *variable;
    return str_list_vector(&all, arena);
}

int probe_dialogue(arena_t *arena, const char *program, const server_t *server,
                   const str_list_t *env, const char *request, int64_t timeout_ms, err_t *err)
{
    str_list_t argv = {0};
    *LIST_PUSH(arena, &argv) = program;
    LIST_PUSH_ALL(arena, &argv, &server->args);
    int input[2];
    int output[2];
    int errors[2];
    if (pipe2(input, O_CLOEXEC) != 0 || pipe2(output, O_CLOEXEC) != 0 ||
        pipe2(errors, O_CLOEXEC) != 0)
        return err_errno(err, "cannot make a pipe");
    file_write_fd(input[1], request, strlen(request));
    pid_t pid = spawn_start(&(spawn_t){.argv = str_list_vector(&argv, arena),
                                       .env = environment_of(arena, server, env),
                                       .fds = {input[0], output[1], errors[1]}},
                            err);
    close(input[0]);
    close(output[1]);
    close(errors[1]);

    struct pollfd pipes[] = {{output[0], POLLIN, 0}, {errors[0], POLLIN, 0}};
    int result = pid > 0 ? await_answer(arena, server, pipes, timeout_ms, err) : -1;
    close(input[1]);
    if (pid > 0)
        end_group(pid);
    file_close(&pipes[0].fd);
    file_close(&pipes[1].fd);
    return result;
}

/* The network. */

int probe_connect(address_t address, err_t *err)
{
    struct addrinfo *found = NULL;
    int code = getaddrinfo(address.host, address.port,
                           &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (code != 0)
        return err_set(err, "cannot find %s: %s", address.host, gai_strerror(code));
    int result = -1;
    for (const struct addrinfo *at = found; at && result != 0; at = at->ai_next) {
        int fd = socket(at->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        struct timeval deadline = {.tv_sec = CONNECT_TIMEOUT_S};
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &deadline, sizeof deadline);
        result = fd < 0 ? -1 : connect(fd, at->ai_addr, at->ai_addrlen);
        errno = errno == EINPROGRESS ? ETIMEDOUT : errno;
        if (result != 0)
            err_errno(err, "cannot connect to port %s of %s", address.port, address.host);
        file_close(&fd);
    }
    freeaddrinfo(found);
    return result;
}
