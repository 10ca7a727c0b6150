#include "tests/unit/keeper/rig.h"

#include "proto/os/file.h"
#include "proto/wire/limits.h"
#include "store/process/process.h"

home_t home;
static poller_t *poller;
static alarms_t alarms;
keepers_t *keepers;
claim_t told;
err_t err;

static void on_change(void *context, const char *id)
{
    (void)context;
    told = keeper_inspect(keepers, id);
}

void reopen(void)
{
    keepers_close(&keepers);
    keepers = keepers_open(&home, poller, &alarms, "test", on_change, NULL, &err);
    cr_assert_not_null(keepers, "%s", err.text);
}

void set_up(void)
{
    home = (home_t){.folder = test_path("home"), .libexec = BUILD_FOLDER "/libexec/troupe"};
    cr_assert_eq(home_make(test_arena(), &home, &err), 0);
    poller = poller_new();
    reopen();
}

void tear_down(void)
{
    keepers_close(&keepers);
    keepers_end_all(test_arena(), &home, &err);
    poller_destroy(&poller);
    alarms_free(&alarms);
}

command_spec_t bash(const char *script)
{
    command_spec_t spec = {.folder = test_path(""), .output = test_path("out/put")};
    const char *argv[] = {"bash", "--norc", "-c", script};
    for (size_t i = 0; i < ARRAY_COUNT(argv); i++)
        *LIST_PUSH(test_arena(), &spec.argv) = argv[i];
    *LIST_PUSH(test_arena(), &spec.env) = "PATH=" DEFAULT_PATH;
    return spec;
}

void start(const char *id, command_spec_t spec)
{
    cr_assert_eq(keeper_start(keepers, id, &spec, &err), 0, "%s", err.text);
}

claim_t run_loop(void)
{
    alarms.now_ms = clock_steady_ms();
    poller_run(poller);
    alarms_fire(&alarms);
    return told;
}

claim_t told_of(claim_phase_t phase)
{
    EVENTUALLY(run_loop().phase == (int32_t)phase);
    return told;
}

claim_t run(command_spec_t spec)
{
    start("a", spec);
    return told_of(CLAIM_OVER);
}

char state_of(pid_t pid)
{
    bytes_t stat;
    const char *path = FORMAT("/proc/%d/stat", pid);
    if (file_read(test_arena(), path, KIB, &stat, &err) != 0 || !stat.size)
        return 'Z';
    return strrchr(stat.data, ')')[2];
}

bool is_gone(pid_t pid)
{
    return state_of(pid) == 'Z';
}
