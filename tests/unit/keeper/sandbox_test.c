/* The real keeper, with the system's bubblewrap. */
#include "actors/keeper/proxy.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/wire/limits.h"
#include "store/process/bubblewrap.h"
#include "store/process/landlock.h"
#include "store/process/proctree.h"
#include "tests/support/sandbox.h"
#include "tests/unit/keeper/rig.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

TestSuite(sandboxed, .init = set_up, .fini = tear_down, .timeout = 120);

#define ADD(list, ...) add_words(list, (const char *[]){__VA_ARGS__, NULL})

static void add_words(str_list_t *list, const char *const *words)
{
    for (; *words; words++)
        *LIST_PUSH(test_arena(), list) = *words;
}

/* It can write the test's folder, and cannot see the keeper's program. */
static command_spec_t boxed(network_t network, const char *script)
{
    sandbox_require();
    command_spec_t spec = bash(script);
    spec.sandbox = (sandbox_spec_t){.network = network, .peers = test_outside("peers")};
    ADD(&spec.sandbox.mounts, "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs",
        FORMAT("%s/libexec", BUILD_FOLDER), "--bind", test_path(""), test_path(""));
    return spec;
}

static claim_t await(const char *id, claim_phase_t phase)
{
    EVENTUALLY((run_loop(), keeper_inspect(keepers, id).phase == (int32_t)phase));
    return keeper_inspect(keepers, id);
}

static claim_t finish(command_spec_t spec)
{
    static int count;
    const char *id = FORMAT("c%d", ++count);
    unlink(spec.output);
    start(id, spec);
    return await(id, CLAIM_OVER);
}

static const char *output_of(command_spec_t spec)
{
    claim_t claim = finish(spec);
    cr_assert(claim_succeeded(&claim), "it %s: %s",
              command_spec_outcome(&spec, &claim, test_arena()), test_read(spec.output));
    return test_read(spec.output);
}

/* Starts a command, and waits until it has made a file with its id for a name. */
static claim_t begin(const char *id, command_spec_t spec)
{
    start(id, spec);
    EVENTUALLY(keeper_inspect(keepers, id).child && test_exists(id));
    return keeper_inspect(keepers, id);
}

/* 0 for a process that has gone. */
static pid_t parent_of(pid_t pid)
{
    const char *line = strstr(test_read(FORMAT("/proc/%d/status", pid)), "PPid:");
    return line ? (pid_t)strtol(line + strlen("PPid:"), NULL, 10) : 0;
}

Test(sandboxed, a_command_ends_as_it_would_outside)
{
    claim_t claim =
        finish(boxed(NETWORK_ASK, "echo one; echo two >&2; echo three > /dev/stdout; exit 143"));
    cr_assert(claim.ending == ENDING_EXITED && claim.code == 143, "%s", claim.failure);
    ASSERT_TEXT(test_read("out/put"), "one\ntwo\nthree\n");
    claim = finish(boxed(NETWORK_ASK, "kill 1; kill -9 1; kill 0"));
    cr_assert(claim.ending == ENDING_SIGNALLED && claim.code == SIGTERM);

    command_spec_t spec =
        boxed(NETWORK_OFF, "cat; umask; ulimit -n; grep 'Sig[BI]' /proc/self/status");
    spec.input = (bytes_t){"fed\n", 4};
    spec.umask = (maybe_t){true, 027};
    spec.nofile = 99;
    ASSERT_TEXT(output_of(spec),
                "fed\n0027\n99\nSigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");
    spec.argv.items[0] = "no-such-program";
    claim = finish(spec);
    cr_assert(claim.ending == ENDING_NO_PROGRAM && claim.code == ENOENT);
    spec.folder = test_path("missing");
    cr_assert_eq(finish(spec).ending, ENDING_NO_FOLDER);
}

Test(sandboxed, strays_are_reported_and_stopped_and_traps_run_first)
{
    start("a", boxed(NETWORK_ASK, "(setsid flock held sh -c 'touch a; sleep 99' &); until [ -e a "
                                  "]; do sleep 0.02; done; exit 5"));
    cr_assert_eq(await("a", CLAIM_STRAYS).code, 5);
    keeper_stop(keepers, "a");
    claim_t claim = await("a", CLAIM_OVER);
    cr_assert(claim.code == 5 && !claim.cut);
    output_of(bash("flock -n held true"));

    begin("b", boxed(NETWORK_ASK,
                     "trap 'sleep 0.3 && echo tidied; exit 4' TERM; touch b; sleep 99 & wait"));
    claim = begin("c", boxed(NETWORK_ASK, "trap '' TERM; touch c; sleep 99"));
    cr_assert_eq(keepers_end_all(test_arena(), &home, &err), 0);
    cr_assert(is_gone(claim.child));
    claim = keeper_inspect(keepers, "c");
    cr_assert(claim.cut == CUT_STOPPED && claim.ending == ENDING_SIGNALLED &&
              claim.code == SIGKILL);
    cr_assert_eq(keeper_inspect(keepers, "b").code, 4);
    ASSERT_TEXT(test_read("out/put"), "tidied\n");
}

Test(sandboxed, the_result_is_real_whichever_process_is_killed)
{
    claim_t claim = begin("a", boxed(NETWORK_ASK, "touch a; " UNTIL_GO));
    ASSERT_TEXT(test_read(FORMAT("/proc/%d/comm", claim.child)), "bash\n");
    kill(claim.child, SIGHUP);
    claim = await("a", CLAIM_OVER);
    cr_assert(claim.ending == ENDING_SIGNALLED && claim.code == SIGHUP);

    claim = begin("init", boxed(NETWORK_ASK, "touch init; " UNTIL_GO));
    kill(parent_of(claim.child), SIGKILL);
    claim = await("init", CLAIM_OVER);
    cr_assert(claim.ending == ENDING_SIGNALLED && claim.code == SIGKILL && is_gone(claim.child));

    claim = begin("keeper", boxed(NETWORK_ASK, "touch keeper; " UNTIL_GO));
    kill(claim.keeper, SIGKILL);
    cr_assert_eq(await("keeper", CLAIM_OVER).ending, ENDING_LOST);
    EVENTUALLY(is_gone(claim.child));

    claim = begin("bwrap", boxed(NETWORK_ASK, "touch bwrap; " UNTIL_GO "; exit 7"));
    pid_t bwrap = parent_of(parent_of(claim.child));
    ASSERT_TEXT(test_read(FORMAT("/proc/%d/environ", bwrap)), "");
    kill(bwrap, SIGKILL);
    EVENTUALLY(is_gone(bwrap));
    test_write("go", "");
    claim = await("bwrap", CLAIM_OVER);
    cr_assert(claim.ending == ENDING_EXITED && claim.code == 7);
}

Test(sandboxed, a_sandbox_that_cannot_be_set_up_runs_nothing_and_says_why)
{
    command_spec_t spec = boxed(NETWORK_ASK, "touch ran");
    ADD(&spec.sandbox.mounts, "--bind", test_path("missing"), "/mnt");
    claim_t claim = finish(spec);
    cr_assert(claim.ending == ENDING_NO_SANDBOX && claim_failed_to_start(&claim));
    ASSERT_HAS(command_spec_outcome(NULL, &claim, test_arena()), test_path("missing"));
    ASSERT_HAS(command_spec_outcome(NULL, &claim, test_arena()), "--no-sandbox");

    while (spec.sandbox.mounts.count <= BUBBLEWRAP_MOUNT_WORD_COUNT_MAX)
        ADD(&spec.sandbox.mounts, "--dir", "/usr");
    cr_assert_neq(keeper_start(keepers, "many", &spec, &err), 0);
    ASSERT_HAS(err.text, "whole folders");
    cr_assert_not(test_exists("ran"));

    spec = boxed(NETWORK_ASK, "true");
    while (spec.sandbox.mounts.count + 2 <= BUBBLEWRAP_MOUNT_WORD_COUNT_MAX)
        ADD(&spec.sandbox.mounts, "--dir", "/usr");
    output_of(spec);
}

Test(sandboxed, a_command_runs_only_once_its_files_are_synced)
{
    command_spec_t spec = boxed(NETWORK_ASK, "touch ran");
    ADD(&spec.sandbox.synced, test_path(""), test_path("record"));
    claim_t claim = finish(spec);
    cr_assert_eq(claim.ending, ENDING_NO_SANDBOX);
    ASSERT_HAS(claim.failure, FORMAT("cannot sync %s", test_path("record")));
    cr_assert_not(test_exists("ran"));

    test_write("record", "x");
    output_of(spec);
    cr_assert(test_exists("ran"));
}

static bool process_1_waits(pid_t keeper)
{
    size_t count = 0;
    tree_member_t *members = tree_descendants(keeper, &count);
    bool waits = false;
    for (size_t i = 0; i < count; i++)
        waits |=
            strstr(test_read(FORMAT("/proc/%d/stat", members[i].thread)), "(sandbox) S") != NULL;
    free(members);
    return waits;
}

/* The keeper waits for a lease as it would for a slow disk, while its sandbox gets ready. */
Test(sandboxed, a_stop_during_the_sync_runs_nothing)
{
    command_spec_t spec = boxed(NETWORK_ASK, "touch ran");
    signal(SIGIO, SIG_IGN);
    int slow = open(test_path("slow"), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    cr_assert_eq(fcntl(slow, F_SETLEASE, F_WRLCK), 0);
    ADD(&spec.sandbox.synced, test_path("slow"));
    start("a", spec);
    EVENTUALLY(keeper_inspect(keepers, "a").keeper);
    pid_t keeper = keeper_inspect(keepers, "a").keeper;
    EVENTUALLY(process_1_waits(keeper));
    keeper_stop(keepers, "a");
    close(slow);

    claim_t claim = await("a", CLAIM_OVER);
    cr_assert(claim.cut == CUT_STOPPED && !claim.child);
    cr_assert_not(test_exists("ran"));
}

Test(sandboxed, a_command_has_no_privilege_and_nothing_from_outside)
{
    /* The second has joined the first one's network. */
    begin("a", boxed(NETWORK_ASK, "touch a; " UNTIL_GO));
    for (network_t network = network_none; network <= NETWORK_ASK; network++) {
        command_spec_t spec = boxed(
            network,
            "id -u; id -g; ls /proc/$$/fd; grep -c '^Cap.*0000000000000000$' /proc/self/status; "
            "grep Seccomp: /proc/self/status; "
            "for file in /proc/1/{exe,fd/3}; do readlink $file; done; "
            "for file in /proc/sys/kernel/core_pattern /proc/sysrq-trigger /sys/power/state; do "
            "test -w $file && echo $file; done; "
            "[ $UID != 0 ] || grep -q ' /dev/null ro' /proc/self/mountinfo || echo devices; "
            "echo > /dev/null");
        ADD(&spec.env, LANDLOCK_OFF);
        ASSERT_TEXT(output_of(spec),
                    FORMAT("%d\n%d\n0\n1\n2\n5\nSeccomp:\t2\n", getuid(), getgid()));
    }
}

Test(sandboxed, commands_that_start_at_once_share_one_network_and_others_do_not)
{
    enum { COUNT = 8 };
    command_spec_t spec = boxed(NETWORK_OFF, "readlink /proc/self/ns/net >> seen; " UNTIL_GO);
    for (int i = 0; i < COUNT; i++)
        start(FORMAT("a%d", i), spec);
    EVENTUALLY(test_count(test_read("seen"), "\n") == COUNT);
    for (int i = 0; i < COUNT - 1; i++)
        kill(keeper_inspect(keepers, FORMAT("a%d", i)).keeper, SIGKILL);

    spec = boxed(NETWORK_ASK, "readlink /proc/self/ns/net");
    const char *shared = output_of(spec);
    cr_assert_eq(test_count(test_read("seen"), shared), COUNT);
    cr_assert_str_neq(output_of(bash("readlink /proc/self/ns/net")), shared);
    cr_assert_str_neq(output_of(boxed(network_none, "readlink /proc/self/ns/net")), shared);
    spec.sandbox.peers = test_outside("others");
    cr_assert_str_neq(output_of(spec), shared);
}

Test(sandboxed, the_proxy_variables_are_the_sandboxs_own)
{
    static const char *const wanted[] = {[network_none] = "  \n",
                                         [NETWORK_OFF] = "  \n",
                                         [NETWORK_ASK] =
                                             "http://127.0.0.1 localhost,127.0.0.1,::1,0.0.0.0 1\n",
                                         [NETWORK_HOST] = "http://mine mine \n"};
    for (network_t network = network_none; network <= NETWORK_HOST; network++) {
        command_spec_t spec =
            boxed(network, "echo \"${https_proxy%:*} $NO_PROXY $NODE_USE_ENV_PROXY\"");
        ADD(&spec.env, "https_proxy=http://mine:1", "NO_PROXY=mine");
        ASSERT_TEXT(output_of(spec), wanted[network]);
    }
    ASSERT_TEXT(output_of(boxed(NETWORK_ASK,
                                "echo $npm_config_update_notifier $PIP_DISABLE_PIP_VERSION_CHECK")),
                "false 1\n");
}

static void listen_at(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t size = strlen(path);
    cr_assert_lt(size, sizeof address.sun_path);
    memcpy(address.sun_path, path, size);
    if (*path == '@')
        *address.sun_path = '\0';
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    cr_assert(
        bind(fd, (struct sockaddr *)&address, (socklen_t)(sizeof address.sun_family + size)) == 0 &&
        listen(fd, 9) == 0);
}

static bool reaches(network_t network, const char *variable, const char *path)
{
    command_spec_t spec = boxed(
        network,
        FORMAT(
            "python3 -c \"import socket; socket.socketpair()\n"
            "try: socket.socket(socket.AF_UNIX).connect('%s'.replace('@', '\\0')); print('yes')\n"
            "except OSError: print('no')\"",
            path));
    ADD(&spec.env, variable);
    return text_equal(output_of(spec), "yes\n");
}

Test(sandboxed, the_users_sockets_are_out_of_reach_and_the_sessions_are_not)
{
    const char *abstract = FORMAT("@troupe-test-%d", getpid());
    listen_at(abstract);
    listen_at(sandbox_neighbour("socket"));
    begin("a",
          boxed(NETWORK_ASK, "python3 -c \"import socket, time; s = socket.socket(socket.AF_UNIX); "
                             "s.bind('own'); s.listen(); open('a', 'w'); time.sleep(99)\""));
    const char *variables[] = {LANDLOCK_OFF, "USUAL=1"};
    for (size_t i = 0; i < ARRAY_COUNT(variables); i++) {
        cr_assert_not(reaches(NETWORK_HOST, variables[i], abstract));
        cr_assert_not(reaches(NETWORK_ASK, variables[i], abstract));
        cr_assert(reaches(NETWORK_ASK, variables[i], "own"));
        cr_assert(reaches(NETWORK_HOST, variables[i], "own"));
        cr_assert_neq(reaches(NETWORK_ASK, variables[i], sandbox_neighbour("socket")),
                      bubblewrap_blocks_sockets(&(str_list_t)LIST_ONE(&variables[i])));
    }
    output_of(boxed(NETWORK_ASK, "mkdir one two && touch one/file && ln one/file two/"));
}

Test(sandboxed, the_filter_refuses_what_no_namespace_holds)
{
    const char *script =
        FORMAT("python3 -c \"import ctypes; c = ctypes.CDLL(None, use_errno=True)\n"
               "for call in (%d, 0, 0), (%d, -1), (%d, %d, 1, 0), (%d, 0, %d, 0), (%d, -1, 0): "
               "c.syscall(*call); print(ctypes.get_errno())\"",
               SYS_io_uring_setup, SYS_keyctl, SYS_socket, AF_VSOCK, SYS_ioctl, TIOCSTI, SYS_setns);
    ASSERT_TEXT(output_of(boxed(NETWORK_ASK, script)),
                FORMAT("%d\n%d\n%d\n%d\n%d\n", ENOSYS, ENOSYS, EAFNOSUPPORT, EPERM, EPERM));
}

Test(sandboxed, terminals_shared_memory_users_and_localhost_work)
{
    test_write("usual.py", "import asyncio, multiprocessing, os, pty, pwd, socket\n"
                           "if __name__ == '__main__':\n"
                           "    with multiprocessing.get_context('forkserver').Pool(1) as pool:\n"
                           "        assert pool.map(abs, [-1]) == [1]\n"
                           "    asyncio.run(asyncio.sleep(0))\n"
                           "    assert pty.spawn(['test', '-t', '0']) == 0\n"
                           "    server = socket.create_server(('localhost', 0))\n"
                           "    socket.create_connection(('localhost', server.getsockname()[1]))\n"
                           "    print(pwd.getpwuid(os.getuid()).pw_uid)\n");
    for (network_t network = NETWORK_OFF; network <= NETWORK_HOST; network++) {
        command_spec_t spec = boxed(network, "TMPDIR=/dev/shm python3 usual.py");
        ADD(&spec.env, LANDLOCK_OFF);
        ASSERT_TEXT(output_of(spec), FORMAT("%d\n", getuid()));
    }
}

Test(sandboxed, localhost_is_found_by_a_program_that_asks_only_for_configured_families)
{
    const char *outside = output_of(bash("cat /proc/net/if_inet6 || true"));
    for (network_t network = network_none; network <= NETWORK_OFF; network++) {
        ASSERT_HAS(output_of(boxed(network, "getent ahostsv4 localhost")), "127.0.0.1");
        output_of(boxed(network, "! grep -qs '^0*1 ' /proc/net/if_inet6 || getent ahosts ::1"));
    }
    ASSERT_TEXT(output_of(boxed(NETWORK_HOST, "cat /proc/net/if_inet6 || true")), outside);
}

Test(sandboxed, a_full_disk_is_not_blamed_on_bubblewrap)
{
    const char *said = FORMAT("cannot find the session's network: %s", strerror(ENOSPC));
    ASSERT_HAS(bubblewrap_cure(test_arena(), said), "Make room");
}

Test(sandboxed, a_forwarded_port_serves_each_command_and_outlives_the_one_that_came_first)
{
    site_t site = site_start("127.0.0.1");
    for (network_t network = NETWORK_ASK; network <= NETWORK_OFF; network++) {
        const char *id = FORMAT("a%d", network);
        command_spec_t first = boxed(network, FORMAT("touch %s; sleep 99", id));
        command_spec_t second =
            boxed(network, FORMAT("for i in {1..60}; do exec 5<>/dev/tcp/127.0.0.1/%d && printf "
                                  "'GET / HTTP/1.1\\r\\n\\r\\n' >&5 && "
                                  "read -u 5 line && echo $line >> %s.log; done",
                                  site.port, id));
        *LIST_PUSH(test_arena(), &first.sandbox.ports) = site.port;
        second.sandbox.ports = first.sandbox.ports;
        begin(id, first);
        start(FORMAT("b%d", network), second);
        EVENTUALLY(test_count(test_read(FORMAT("%s.log", id)), "200") >= 10);
        keeper_stop(keepers, id);
        cr_assert_eq(await(FORMAT("b%d", network), CLAIM_OVER).code, 0);
        cr_assert_eq(test_count(test_read(FORMAT("%s.log", id)), "200"), 60);
    }
}

/* Puts a script in the proxy's place. */
static void use_proxy(const char *script)
{
    home.libexec = test_outside("libexec");
    test_write(test_outside("libexec/" PROXY_PROGRAM),
               FORMAT("#!/bin/bash\ncd %s\n%s\n", test_path(""), script));
    chmod(test_outside("libexec/" PROXY_PROGRAM), 0700);
    cr_assert_eq(symlink(BUILD_FOLDER "/libexec/troupe/" KEEPER_PROGRAM,
                         test_outside("libexec/" KEEPER_PROGRAM)),
                 0);
    reopen();
}

#define CONNECT "exec 5<>/dev/tcp/127.0.0.1/${http_proxy##*:}; "

Test(sandboxed, the_time_limit_stands_still_while_a_host_waits_and_goes_on_if_the_proxy_dies)
{
    use_proxy("[ -e proxy ] && exec touch again; printf '?' >&3; echo \"$https_proxy$SECRET\" > "
              "seen; echo $$ > proxy; read -u 3");
    command_spec_t spec = boxed(NETWORK_ASK, CONNECT "sleep 99");
    ADD(&spec.env, "https_proxy=http://mine:1", "SECRET=x");
    spec.limit_ms = 2000;
    start("a", spec);
    pid_t proxy = test_await_pid("proxy");
    ASSERT_TEXT(test_read("seen"), "http://mine:1\n");

    /* One with the same limit that starts later is the clock. */
    spec.argv = bash("sleep 99").argv;
    cr_assert_eq(finish(spec).cut, CUT_TIMED_OUT);
    cr_assert_not(keeper_inspect(keepers, "a").cut);
    kill(proxy, SIGKILL);
    cr_assert_eq(await("a", CLAIM_OVER).cut, CUT_TIMED_OUT);
    cr_assert(test_exists("again"));
}

Test(sandboxed, a_proxy_that_cannot_run_makes_a_connection_fail_and_not_hang)
{
    use_proxy("exit 1");
    ASSERT_TEXT(output_of(boxed(NETWORK_ASK, CONNECT "cat <&5")), "");
}
