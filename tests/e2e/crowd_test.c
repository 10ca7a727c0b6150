/* More clients than the broker has descriptors for. */
#include "proto/os/file.h"
#include "tests/e2e/scene.h"

#include <sys/socket.h>
#include <sys/un.h>

enum { FILE_COUNT = 64 };

static pid_t start_small_host(void)
{
    SH(FORMAT("ulimit -n %d; %s up", FILE_COUNT, TROUPE_PROGRAM));
    return host_pid("broker");
}

HOST_TEST(crowd, a_client_too_many_is_told_so_and_an_actor_still_gets_in)
{
    pid_t broker = start_small_host();
    TROUPE_OK("run", "hello");
    command_t *first = NULL, *last = NULL;
    for (int count = 0; !last || last->exit < 0; count++) {
        cr_assert_lt(count, FILE_COUNT);
        last = TROUPE_START("log", "--all", "--follow");
        first = first ? first : last;
        EVENTUALLY(*command_poll(last)->out || last->exit >= 0);
    }
    ASSERT_HAS(ASSERT_EXIT(last, 1)->err, "too many clients");

    host_kill("registry");
    kill(first->pid, SIGKILL);
    command_wait(first);

    EVENTUALLY(TROUPE("run", "hello")->exit == 0);
    cr_assert_eq(host_pid("broker"), broker);
}

HOST_TEST(crowd, more_connections_than_descriptors_do_not_abort_the_broker)
{
    pid_t broker = start_small_host();
    struct sockaddr_un bus = {.sun_family = AF_UNIX};
    cr_assert_eq(chdir(host_path("run")), 0);
    strcpy(bus.sun_path, SOCKET_BUS);
    int sockets[FILE_COUNT];
    for (int i = 0; i < FILE_COUNT; i++) {
        sockets[i] = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
        cr_assert_eq(connect(sockets[i], (struct sockaddr *)&bus, sizeof bus), 0);
    }

    cr_assert_eq(read(sockets[FILE_COUNT - 1], &(char){0}, 1), 0, "it was not hung up on");

    for (int i = 0; i < FILE_COUNT; i++)
        file_close(&sockets[i]);
    TROUPE_OK("run", "hello");
    cr_assert_eq(host_pid("broker"), broker);
}
