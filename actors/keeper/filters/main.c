/* Writes the sandbox's filters of system calls, as C, to the file that it is given. The build runs
 * it. A call of another architecture, such as a 32-bit program makes, kills the process. */
#include <errno.h>
#include <linux/filter.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum { API_WITH_NOTIFY = 5 };

/* The kernel ignores the upper half of an `int` argument, so a filter must too. */
#define INT_IS(index, value)                                                                       \
    {                                                                                              \
        index, SCMP_CMP_MASKED_EQ, UINT32_MAX, value                                               \
    }
#define SOCKET_TYPE_IS(value)                                                                      \
    {                                                                                              \
        1, SCMP_CMP_MASKED_EQ, 0xf, value                                                          \
    }

typedef struct {
    int call;
    uint32_t action;          /* 0 ends a list */
    struct scmp_arg_cmp when; /* if left out, always */
} rule_t;

static const rule_t usual[] = {
    /* What io_uring does passes no filter. Programs do without it on ENOSYS. */
    {.call = SCMP_SYS(io_uring_setup), SCMP_ACT_ERRNO(ENOSYS)},
    {.call = SCMP_SYS(io_uring_enter), SCMP_ACT_ERRNO(ENOSYS)},
    {.call = SCMP_SYS(io_uring_register), SCMP_ACT_ERRNO(ENOSYS)},
    /* No namespace keeps a command from the user's keyrings, or from a virtual machine's host. */
    {.call = SCMP_SYS(add_key), SCMP_ACT_ERRNO(ENOSYS)},
    {.call = SCMP_SYS(request_key), SCMP_ACT_ERRNO(ENOSYS)},
    {.call = SCMP_SYS(keyctl), SCMP_ACT_ERRNO(ENOSYS)},
    {SCMP_SYS(socket), SCMP_ACT_ERRNO(EAFNOSUPPORT), INT_IS(0, AF_VSOCK)},
    /* A command that joined a network may have its namespaces below those of the one that made it.
     * That one would have every capability in them, and so could undo the mounts. */
    {.call = SCMP_SYS(setns), SCMP_ACT_ERRNO(EPERM)},
    /* These type into a terminal. */
    {SCMP_SYS(ioctl), SCMP_ACT_ERRNO(EPERM), INT_IS(1, TIOCSTI)},
    {SCMP_SYS(ioctl), SCMP_ACT_ERRNO(EPERM), INT_IS(1, TIOCLINUX)},
    {0},
};

/* For sockets.h. A pair of datagram sockets could send to an abstract name, while a pair of streams
 * cannot be connected again. */
static const rule_t unix_sockets[] = {
    {SCMP_SYS(socket), SCMP_ACT_NOTIFY, INT_IS(0, AF_UNIX)},
    {SCMP_SYS(socketpair), SCMP_ACT_ERRNO(EACCES), SOCKET_TYPE_IS(SOCK_DGRAM)},
    {SCMP_SYS(socketpair), SCMP_ACT_ERRNO(EACCES), SOCKET_TYPE_IS(SOCK_RAW)},
    {0},
};

static void check(int result, const char *what)
{
    if (result >= 0)
        return;
    fprintf(stderr, "make_filters: %s failed\n", what);
    exit(EXIT_FAILURE);
}

static void print_filter(const char *name, const rule_t *rules)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    check(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS), "seccomp_init");
    for (const rule_t *rule = rules; rule->action; rule++)
        check(seccomp_rule_add_array(filter, rule->action, rule->call, rule->when.op != 0,
                                     &rule->when),
              "seccomp_rule_add_array");
    int file = memfd_create(name, 0);
    check(seccomp_export_bpf(filter, file), "seccomp_export_bpf");
    seccomp_release(filter);

    printf("static struct sock_filter %s_code[] = {\n", name);
    int count = 0;
    lseek(file, 0, SEEK_SET);
    for (struct sock_filter step; read(file, &step, sizeof step) == sizeof step; count++)
        printf("    {%u, %u, %u, %uU},\n", step.code, step.jt, step.jf, step.k);
    printf("};\nconst struct sock_fprog filter_%s = {%d, %s_code};\n", name, count, name);
    close(file);
}

int main(int argc, char **argv)
{
    check(argc == 2 && freopen(argv[1], "w", stdout) ? 0 : -1, "opening the output");
    /* The filters are for the kernel that runs them, and not the one that builds them. */
    check(seccomp_api_set(API_WITH_NOTIFY), "seccomp_api_set");
    puts("#include \"actors/keeper/confine.h\"");
    print_filter("usual", usual);
    print_filter("unix_sockets", unix_sockets);
    check(fflush(stdout), "writing");
    return EXIT_SUCCESS;
}
