#include "tests/soak/faults.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "store/process/proctree.h"
#include "tests/soak/rig.h"
#include "tests/soak/round.h"
#include "tools/client/host.h"

#include <stdlib.h>
#include <sys/pidfd.h>
#include <unistd.h>

enum { OPERATE_MS_MAX = 2000, REPLACE_MS_MAX = 20 };

static int64_list_t descendants(void)
{
    size_t count = 0;
    tree_member_t *members = tree_descendants(rig.first, &count);
    int64_list_t pids = {0};
    for (size_t i = 0; i < count; i++)
        *LIST_PUSH(rig.arena, &pids) = members[i].pid;
    free(members);
    return pids;
}

/* The pidfd is opened before the check, so a pid that is used again cannot get the signal. */
static bool kill_ours(pid_t pid, const char *name)
{
    int pidfd = pid ? pidfd_open(pid, 0) : -1;
    if (pidfd < 0)
        return false;
    bool killed = false;
    int64_list_t ours = descendants();
    LIST_EACH (one, &ours)
        killed = killed || (*one == pid && pidfd_send_signal(pidfd, SIGKILL, NULL, 0) == 0);
    close(pidfd);
    if (killed) {
        rig.shared->kills++;
        rig_note("kill -9 %d %s", pid, name);
    }
    return killed;
}

void faults_kill(int64_t goal, int64_t kills_per_s)
{
    int64_t progress_ms = clock_steady_ms();
    while (rig.shared->kills < goal && !rig.shared->calm) {
        str_list_t names = host_names(rig.arena, &rig.home);
        size_t count = rig_one_in(40) ? names.count : rig_one_in(6) ? 3 : 1;
        if (count > 1 && count == names.count)
            rig_tally("kills of the whole host");
        int64_t killed = 0;
        for (; count && names.count; count--) {
            str_t *name = &names.items[rig_pick((int64_t)names.count)];
            killed += kill_ours(home_pid(rig.arena, &rig.home, *name), *name);
            LIST_DROP(&names, name);
        }
        if (killed)
            progress_ms = clock_steady_ms();
        EXPECT(clock_steady_ms() - progress_ms < PATIENCE_MS, "the host has not come back");
        rig_pause(killed ? 2 * killed * SECOND_MS / kills_per_s : REPLACE_MS_MAX);
        arena_clear(rig.arena);
    }
    rig.shared->calm = true;
}

static void restart_one(void)
{
    str_list_t names = host_names(rig.arena, &rig.home);
    if (!names.count)
        return;
    const char *name = names.items[rig_pick((int64_t)names.count)];
    captured_t result = rig_try(WORDS("restart", name));
    EXPECT(result.exit == 0, "`restart %s` exits %d: %s", name, result.exit, result.errors);
    rig_tally("restarts of one actor");
}

static void restart_all(void)
{
    TROUPE("restart");
    rig_tally("restarts of the whole host");
}

static void down_and_up(void)
{
    cut_t *cut = rig_begin_cut();
    captured_t result = rig_try(WORDS("down"));
    rig_end_cut(cut);
    EXPECT(result.exit == 0, "`down` exits %d: %s", result.exit, result.errors);
    TROUPE("up");
    rig_tally("downs");
}

static void collect(void)
{
    round_collect();
    rig_tally("gcs");
}

static void kill_keeper(void)
{
    int64_list_t ours = descendants(), keepers = {0};
    LIST_EACH (pid, &ours) {
        bytes_t name;
        if (file_read(rig.arena, TEXT("/proc/%d/comm", (int)*pid), KIB, &name, &(err_t){0}) == 0 &&
            text_equal(name.data, "keeper\n"))
            *LIST_PUSH(rig.arena, &keepers) = *pid;
    }
    if (!keepers.count)
        return;
    cut_t *cut = rig_begin_cut();
    if (kill_ours((pid_t)keepers.items[rig_pick((int64_t)keepers.count)], "keeper"))
        rig_tally("kills of a keeper");
    rig_end_cut(cut);
}

void faults_operate(void)
{
    static void (*const acts[])(void) = {restart_one, restart_one, restart_all, down_and_up,
                                         collect,     collect,     kill_keeper};
    for (rig_pause(OPERATE_MS_MAX); !rig.shared->calm; rig_pause(OPERATE_MS_MAX)) {
        acts[rig_pick(ARRAY_COUNT(acts))]();
        arena_clear(rig.arena);
    }
}
