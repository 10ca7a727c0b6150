#include "tests/e2e/network.h"

#include <fcntl.h>
#include <sched.h>

static int near_machine, far_machine;

static int enter_new_machine(void)
{
    if (unshare(CLONE_NEWNET) != 0)
        cr_skip_test("it cannot make a network namespace; run it with tools/test");
    int machine = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
    cr_assert_geq(machine, 0);
    return machine;
}

static command_t *start_on(int machine, const launch_t *launch)
{
    cr_assert_eq(setns(machine, CLONE_NEWNET), 0);
    command_t *command = command_start(launch);
    cr_assert_eq(setns(near_machine, CLONE_NEWNET), 0);
    return command;
}

static const char *administer(int machine, const char *line)
{
    line = FORMAT("PATH=$PATH:/usr/sbin:/sbin; %s", line);
    return ASSERT_EXIT(start_on(machine, LAUNCH("-ec", line, .program = "sh")), 0)->out;
}

void network_make(void)
{
    far_machine = enter_new_machine();
    near_machine = enter_new_machine();
    administer(near_machine,
               FORMAT("ip link add name near type veth peer name far netns /proc/%d/fd/%d;"
                      "ip address add " NEAR_ADDRESS "/24 dev near;"
                      "ip link set dev near up; ip link set dev lo up",
                      getpid(), far_machine));
    administer(far_machine, "ip address add 192.0.2.2/24 dev far;"
                            "ip link set dev far up; ip link set dev lo up");
}

command_t *network_start_far(const launch_t *launch)
{
    return start_on(far_machine, launch);
}

void network_start_far_model(const char *script)
{
    test_write(test_outside("far.json"), test_json(script));
    command_t *model = FAR_START(test_outside("far.json"), test_outside("far.jsonl"),
                                 strrchr(model_url(""), ':') + 1,
                                 .program = BUILD_FOLDER "/libexec/troupe/mock-model");
    AWAIT_OUT(model, "http://");
}

void network_set_cut(bool cut)
{
    administer(near_machine, cut ? "ip link set dev near down" : "ip link set dev near up");
}

const char *network_sockets(bool far, const char *options)
{
    return administer(far ? far_machine : near_machine,
                      FORMAT("ss -Htn %s %s " NEAR_ADDRESS, options, far ? "dst" : "src"));
}
