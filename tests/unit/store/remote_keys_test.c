#include "store/home/remote_keys.h"
#include "tests/support/support.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

Test(remote_keys, a_crash_while_the_hosts_key_is_written_leaves_no_broken_one)
{
    home_t home = {.folder = test_path("")};
    key_pair_t first, second;
    err_t err;
    pid_t pid = fork();
    if (!pid) {
        signal(SIGXFSZ, SIG_DFL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){0});
        _exit(keys_own(test_arena(), &home, &first, &err));
    }
    int status = 0;
    cr_assert_eq(waitpid(pid, &status, 0), pid);
    cr_assert_eq(WTERMSIG(status), SIGXFSZ);

    cr_assert_eq(keys_own(test_arena(), &home, &first, &err), 0, "%s", err.text);

    cr_assert_eq(keys_own(test_arena(), &home, &second, &err), 0, "%s", err.text);
    cr_assert_arr_eq(first.public.bytes, second.public.bytes, CURVE_KEY_SIZE);
}
