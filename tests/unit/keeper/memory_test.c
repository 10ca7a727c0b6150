/* The real keeper's limit on memory. */
#include "proto/base/text.h"
#include "tests/support/sandbox.h"
#include "tests/unit/keeper/rig.h"

#include <signal.h>
#include <stdlib.h>

TestSuite(memory, .init = set_up, .fini = tear_down, .timeout = 120);

enum { LIMIT = 40 * MIB };

/* `dd` fills a block of that size, and holds it while nothing reads its output. */
#define HOG(size) "dd if=/dev/zero bs=" size " count=1 status=none | sleep 99"
#define TWO_HOGS HOG("25M") " & setsid sh -c 'trap \"\" TERM; " HOG("25M") "' & "

static command_spec_t limited(const char *script)
{
    command_spec_t spec = bash(script);
    spec.memory_max = LIMIT;
    return spec;
}

static command_spec_t boxed(command_spec_t spec)
{
    sandbox_require();
    static const char *mounts[] = {"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"};
    spec.sandbox.mounts = (str_list_t){.items = mounts, .count = ARRAY_COUNT(mounts)};
    return spec;
}

static void assert_killed(command_spec_t spec, claim_t claim)
{
    cr_assert(claim.cut == CUT_MEMORY && claim.memory_passed == LIMIT);
    cr_assert(claim.ending == ENDING_SIGNALLED && claim.code == SIGKILL);
    cr_assert(strstr(command_spec_outcome(&spec, &claim, test_arena()), "memory limit of 40M"));
}

Test(memory, processes_that_pass_it_together_are_killed_with_no_actor_listening)
{
    command_spec_t spec = limited("echo $$ > shell; " UNTIL_GO "; " TWO_HOGS "wait");
    start("a", spec);
    pid_t shell = test_await_pid("shell");
    keepers_close(&keepers);
    test_write("go", "");
    EVENTUALLY(is_gone(shell));
    reopen();
    EVENTUALLY(keeper_inspect(keepers, "a").phase == CLAIM_OVER);
    assert_killed(spec, keeper_inspect(keepers, "a"));
}

Test(memory, it_holds_in_the_sandbox)
{
    command_spec_t spec = boxed(limited(TWO_HOGS "wait"));
    assert_killed(spec, run(spec));
}

Test(memory, strays_that_pass_it_are_killed_and_their_command_keeps_its_outcome)
{
    start("a", limited("(" UNTIL_GO "; " HOG("50M") ") &"));
    told_of(CLAIM_STRAYS);
    test_write("go", "");
    claim_t claim = told_of(CLAIM_OVER);
    cr_assert(claim_succeeded(&claim) && claim.memory_passed == LIMIT);
}

/* How many reads the keeper has made. A look takes at least one for each process. */
static long reads_of(pid_t keeper)
{
    const char *text = test_read(FORMAT("/proc/%d/io", keeper));
    const char *row = strstr(text, "syscr:");
    if (!row)
        cr_skip_test("this kernel does not count a process's reads");
    return strtol(row + strlen("syscr:"), NULL, 10);
}

Test(memory, pages_that_forks_share_count_once)
{
    test_write("forks.pl", "my $kept = 'x'; $kept x= 15e6;"
                           "for (1 .. 7) { fork or last } open my $file, '>>', 'forked';"
                           "print $file 'x'; close $file;"
                           "select undef, undef, undef, 0.02 until -e 'go'; wait");
    start("a", limited("perl forks.pl"));
    EVENTUALLY(strlen(test_read("forked")) == 8);
    pid_t keeper = keeper_inspect(keepers, "a").keeper;
    long before = reads_of(keeper);
    EVENTUALLY(is_gone(keeper) || reads_of(keeper) > before + 100);
    test_write("go", "");
    claim_t claim = told_of(CLAIM_OVER);
    cr_assert(claim_succeeded(&claim) && !claim.memory_passed);
}

static long score_of(const char *process)
{
    return strtol(test_read(ARENA_CONCAT(test_arena(), "/proc/", process, "/oom_score_adj")), NULL,
                  10);
}

Test(memory, the_kernel_takes_a_command_before_its_keeper)
{
    long own = score_of("self");
    if (own == 1000)
        cr_skip_test("the tests have the highest score already");
    start("a", bash(UNTIL_GO));
    start("b", boxed(bash(UNTIL_GO)));
    for (const char *const *id = (const char *[]){"a", "b", NULL}; *id; id++) {
        EVENTUALLY(keeper_inspect(keepers, *id).child);
        claim_t claim = keeper_inspect(keepers, *id);
        cr_assert_gt(score_of(FORMAT("%d", claim.child)), own);
        cr_assert_eq(score_of(FORMAT("%d", claim.keeper)), own);
    }
    test_write("go", "");
}
