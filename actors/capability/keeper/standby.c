#include "actors/capability/keeper/standby.h"

#include "actors/capability/keeper/orders.h"
#include "actors/capability/keeper/relay.h"
#include "proto/base/file.h"
#include "proto/base/spawn.h"
#include "store/tree.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LEAVE_PATIENCE_MS = 50 };

static void add_orders(str_list_t *orders, const char *name, const str_list_t *values,
                       arena_t *arena)
{
    LIST_EACH (value, values)
        *LIST_PUSH(arena, orders) = ARENA_CONCAT(arena, name, *value);
}

static str_list_t orders_for(arena_t *arena, const post_t *post, const errand_t *errand)
{
    str_list_t orders = {0};
    *LIST_PUSH(arena, &orders) = ARENA_CONCAT(arena, ORDER_FOLDER, errand->folder);
    *LIST_PUSH(arena, &orders) = ARENA_CONCAT(arena, ORDER_BELL, post->bell);
    if (errand->umask.known)
        *LIST_PUSH(arena, &orders) =
            arena_printf(arena, ORDER_UMASK "%" PRIo64, (uint64_t)errand->umask.value);
    if (errand->nofile > 0)
        *LIST_PUSH(arena, &orders) = arena_printf(arena, ORDER_NOFILE "%" PRId64, errand->nofile);
    if (errand->streams)
        *LIST_PUSH(arena, &orders) = ARENA_CONCAT(arena, ORDER_STREAM, post->stream);
    if (errand->series)
        *LIST_PUSH(arena, &orders) = ORDER_AHEAD "yes";
    add_orders(&orders, ORDER_ARGUMENT, &errand->argv, arena);
    add_orders(&orders, ORDER_VARIABLE, &errand->env, arena);
    return orders;
}

static buf_t joined(const str_list_t *orders)
{
    buf_t all = {0};
    LIST_EACH (order, orders)
        buf_add(&all, *order, strlen(*order) + 1);
    return all;
}

static pid_t spawn_with_input(spawn_t spawn, bytes_t bytes, err_t *err)
{
    if (!bytes.size)
        return spawn_start(&spawn, err);
    int input = spawn.fds[STDIN_FILENO] = file_in_memory(bytes);
    pid_t pid =
        input >= 0 ? spawn_start(&spawn, err) : err_errno(err, "cannot hold a command's input");
    file_close(&input);
    return pid;
}

int standby_start(standby_t *self, arena_t *arena, const post_t *post, const errand_t *errand,
                  err_t *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return err_errno(err, "cannot run %s", post->program);
    str_list_t orders = orders_for(arena, post, errand);
    spawn_t spawn = {.argv = (const char *[]){post->program, post->name, NULL},
                     .env = str_list_vector(&orders, arena),
                     .fds[CLAIM_FD] = ends[1]};
    pid_t pid = spawn_with_input(spawn, errand->series ? (bytes_t){0} : errand->input, err);
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return -1;
    }
    *self = (standby_t){pid, ends[0], joined(&orders)};
    return 0;
}

bool standby_suits(const standby_t *self, arena_t *arena, const post_t *post,
                   const errand_t *errand)
{
    str_list_t orders = orders_for(arena, post, errand);
    buf_t all = joined(&orders);
    bool suits =
        bytes_equal((bytes_t){all.data, all.size}, (bytes_t){self->orders.data, self->orders.size});
    buf_free(&all);
    return suits;
}

static void let_go(standby_t *self)
{
    file_close(&self->socket);
    buf_free(&self->orders);
}

void standby_release(standby_t *self, const post_t *post, const errand_t *errand, int claim_fd)
{
    bytes_t input = errand->series ? errand->input : (bytes_t){"", 0};
    assert(input.size <= PIPE_BUF);
    handover_t handover;
    handover_init(&handover, claim_fd);
    int size = snprintf(handover.orders, sizeof handover.orders,
                        ORDER_OUTPUT "%.*s%s%c" ORDER_LIMIT "%" PRId64 "%c" ORDER_INPUT "%.*s",
                        PATH_MAX, errand->streams ? post->stream : errand->output,
                        errand->streams ? "/" STREAM_ERRORS : "", '\0', errand->limit_ms, '\0',
                        (int)input.size, input.data);
    handover.part.iov_len = (size_t)size;
    sendmsg(self->socket, &handover.message, MSG_NOSIGNAL);
    let_go(self);
}

/* By itself it takes along a program that it has started ahead. */
void standby_dismiss(standby_t *self)
{
    let_go(self);
    int pidfd = pidfd_open(self->pid, 0);
    if (poll(&(struct pollfd){.fd = pidfd, .events = POLLIN}, 1, LEAVE_PATIENCE_MS) != 1)
        tree_kill(self->pid);
    file_close(&pidfd);
    kill(self->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(self->pid, NULL, 0));
}
