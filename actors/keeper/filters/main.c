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
    unsigned error;           /* 0 ends a list */
    struct scmp_arg_cmp when; /* if left out, always */
} refusal_t;

static const refusal_t usual[] = {
    /* What io_uring does passes no filter. Programs do without it on ENOSYS. */
    {.call = SCMP_SYS(io_uring_setup), ENOSYS},
    {.call = SCMP_SYS(io_uring_enter), ENOSYS},
    {.call = SCMP_SYS(io_uring_register), ENOSYS},
    /* No namespace keeps a command from the user's keyrings, or from a virtual machine's host. */
    {.call = SCMP_SYS(add_key), ENOSYS},
    {.call = SCMP_SYS(request_key), ENOSYS},
    {.call = SCMP_SYS(keyctl), ENOSYS},
    {SCMP_SYS(socket), EAFNOSUPPORT, INT_IS(0, AF_VSOCK)},
    /* These type into a terminal. */
    {SCMP_SYS(ioctl), EPERM, INT_IS(1, TIOCSTI)},
    {SCMP_SYS(ioctl), EPERM, INT_IS(1, TIOCLINUX)},
    {0},
};

/* A filter cannot read an address, so this refuses every socket that could be given an abstract
 * one. A pair of streams stays, as it cannot be connected again. */
static const refusal_t unix_sockets[] = {
    {SCMP_SYS(socket), EACCES, INT_IS(0, AF_UNIX)},
    {SCMP_SYS(socketpair), EACCES, SOCKET_TYPE_IS(SOCK_DGRAM)},
    {SCMP_SYS(socketpair), EACCES, SOCKET_TYPE_IS(SOCK_RAW)},
    {0},
};

static void check(int result, const char *what)
{
    if (result >= 0)
        return;
    fprintf(stderr, "make_filters: %s failed\n", what);
    exit(EXIT_FAILURE);
}

static void print_filter(const char *name, const refusal_t *refusals)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    check(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS), "seccomp_init");
    for (const refusal_t *refusal = refusals; refusal->error; refusal++)
        check(seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(refusal->error), refusal->call,
                                     refusal->when.op != 0, &refusal->when),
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
    puts("#include \"actors/keeper/confine.h\"");
    print_filter("usual", usual);
    print_filter("unix_sockets", unix_sockets);
    check(fflush(stdout), "writing");
    return EXIT_SUCCESS;
}
