#include "actors/capability/keeper/standby.h"

#include "actors/capability/keeper/orders.h"
#include "actors/capability/keeper/relay.h"
#include "proto/base/file.h"
#include "proto/base/spawn.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

static void add_orders(str_list_t *orders, const char *name, const str_list_t *values,
                       arena_t *arena)
{
    LIST_EACH (value, values)
        *LIST_PUSH(arena, orders) = ARENA_CONCAT(arena, name, *value);
}

static const char **orders_for(arena_t *arena, const post_t *post, const errand_t *errand)
{
    str_list_t orders = {0};
    *LIST_PUSH(arena, &orders) = ARENA_CONCAT(arena, ORDER_FOLDER, errand->folder);
    if (errand->streams) {
        *LIST_PUSH(arena, &orders) = ARENA_CONCAT(arena, ORDER_STREAM, post->stream);
        *LIST_PUSH(arena, &orders) =
            ARENA_CONCAT(arena, ORDER_OUTPUT, post->stream, "/" STREAM_ERRORS);
    } else {
        *LIST_PUSH(arena, &orders) = ARENA_CONCAT(arena, ORDER_OUTPUT, errand->output);
    }
    *LIST_PUSH(arena, &orders) = arena_printf(arena, ORDER_LIMIT "%" PRId64, errand->limit_ms);
    *LIST_PUSH(arena, &orders) = ARENA_CONCAT(arena, ORDER_BELL, post->bell);
    add_orders(&orders, ORDER_ARGUMENT, &errand->argv, arena);
    add_orders(&orders, ORDER_VARIABLE, &errand->env, arena);
    return str_list_vector(&orders, arena);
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
    spawn_t spawn = {.argv = (const char *[]){post->program, post->id, NULL},
                     .env = orders_for(arena, post, errand),
                     .fds[CLAIM_FD] = ends[1]};
    *self = (standby_t){spawn_with_input(spawn, errand->input, err), ends[0]};
    close(ends[1]);
    if (self->pid < 0)
        file_close(&self->socket);
    return self->pid < 0 ? -1 : 0;
}

void standby_release(standby_t *self, int claim_fd)
{
    handover_t handover;
    handover_init(&handover, claim_fd);
    sendmsg(self->socket, &handover.message, MSG_NOSIGNAL);
    file_close(&self->socket);
}

void standby_dismiss(standby_t *self)
{
    file_close(&self->socket);
    kill(self->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(self->pid, NULL, 0));
}
