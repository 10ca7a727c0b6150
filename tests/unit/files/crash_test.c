/* G8 for a file: a crash, and a full disk, at each step of a change. */
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "tests/unit/files/rig.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { CRASHED = 42 };

TestSuite(crash, .timeout = 170);

static atomic_int steps_left; /* until the fault; 0 for none */
static bool disk_fills;       /* and otherwise the process dies */

static bool is_due(void)
{
    return steps_left > 0 && --steps_left == 0;
}

/* True if the call must fail. */
static bool fault(void)
{
    if (!disk_fills)
        _exit(CRASHED);
    errno = ENOSPC;
    return true;
}

/* A step comes before each call, and for a crash one more after it. */
#define STEP(type, name, parameters, arguments, on_fault)                                          \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        if (is_due())                                                                              \
            return on_fault;                                                                       \
        type result = __real_##name arguments;                                                     \
        if (!disk_fills && is_due())                                                               \
            fault();                                                                               \
        return result;                                                                             \
    }

void mdb_txn_abort(void *transaction);

/* clang-format off */
STEP(ssize_t, write, (int fd, const void *data, size_t size), (fd, data, size),
     (__real_write(fd, data, size / 2), -fault()))
STEP(int, fsync, (int fd), (fd), -fault())
STEP(int, ftruncate, (int fd, off_t size), (fd, size), -fault())
STEP(int, rename, (const char *from, const char *to), (from, to), -fault())
STEP(int, unlink, (const char *path), (path), -fault())
STEP(int, mdb_txn_commit, (void *transaction), (transaction),
     (mdb_txn_abort(transaction), fault() * ENOSPC))
/* clang-format on */

typedef struct {
    const char *before; /* NULL for no file */
    const char *old;
    const char *new;
    const char *after;
    bool has_twin;
} scene_t;

/* Each edit would still apply after it has been made, so that a second time would show. */
static const scene_t scenes[] = {
    {NULL, "", "made\n", "made\n", false},
    {"END of the file\n", "END", "line END", "line END of the file\n", false},
    {"END of the file\n", "END", "line END", "line END of the file\n", true},
    {"xaab, and more\n", "ab", "b", "xab, and more\n", true},
};

static offer_t set_up(const scene_t *scene)
{
    file_remove_tree(test_path(""));
    cr_assert_eq(mkdir(test_path(""), 0700), 0);
    unlink(test_outside("twin"));
    file_remove_tree(test_outside("troupe"));
    if (scene->before)
        test_write("a", scene->before);
    if (scene->has_twin)
        cr_assert_eq(link(test_path("a"), test_outside("twin")), 0);
    rig_start();
    rig_stop();
    return (offer_t){"edit",
                     .input = test_json("{'path':'a','old':%s,'new':%s}", scene->old, scene->new)};
}

/* False if the call was over before that step came. */
static bool crash_at(int step, offer_t offer)
{
    pid_t child = fork();
    if (child == 0) {
        rig_start();
        steps_left = step;
        rig_offer(&offer, 1);
        rig_await();
        _exit(0);
    }
    int status = 0;
    cr_assert(waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status) == CRASHED;
}

static void assert_holds(const scene_t *scene, const char *content, int step)
{
    cr_assert_str_eq(test_read("a"), content ? content : "", "step %d: %s", step, test_read("a"));
    cr_assert_str_eq(rig_listing(test_path("")), content ? "a" : "", "step %d", step);
    ASSERT_LACKS(rig_listing(test_outside("troupe/state/files")), "journal");
    if (scene->has_twin)
        ASSERT_TEXT(test_read(test_outside("twin")), content);
}

/* Runs `check` on a new instance after a crash at each step of each scene. */
static void after_each_crash(void (*check)(const scene_t *scene, offer_t offer, int step))
{
    for (const scene_t *scene = scenes; scene < scenes + ARRAY_COUNT(scenes); scene++) {
        int step = 0;
        for (bool crashed = true; crashed;) {
            offer_t offer = set_up(scene);
            crashed = crash_at(++step, offer);
            rig_start();
            check(scene, offer, step);
            cr_assert_eq(rig_ledger_count(), 0);
            rig_stop();
        }
        cr_assert_gt(step, 10, "too few steps were seen for this to prove anything");
    }
}

static void goes_on(const scene_t *scene, offer_t offer, int step)
{
    tool_finished_event_t result = rig_call(offer).tool_finished;
    cr_assert_eq(result.status, RESULT_OK, "step %d: %s", step, result.output);
    assert_holds(scene, scene->after, step);
}

Test(crash, a_change_is_made_once_and_has_its_real_result)
{
    after_each_crash(goes_on);
}

static void is_stopped(const scene_t *scene, offer_t offer, int step)
{
    offer.ending = true;
    result_t status = rig_call(offer).tool_finished.status;
    cr_assert(status == RESULT_OK || status == RESULT_CANCELLED, "step %d", step);
    assert_holds(scene, status == RESULT_OK ? scene->after : scene->before, step);
}

Test(crash, after_a_stop_the_result_says_which_whole_content_the_file_has)
{
    after_each_crash(is_stopped);
}

static void is_given_up(const scene_t *scene, offer_t offer, int step)
{
    (void)offer;
    rig_offer(NULL, 0);
    bool is_made = text_equal(test_read("a"), scene->after);
    assert_holds(scene, is_made ? scene->after : scene->before, step);
}

Test(crash, a_call_that_the_log_has_given_up_leaves_a_whole_file_and_nothing_else)
{
    after_each_crash(is_given_up);
}

Test(crash, a_change_that_the_user_has_since_taken_back_is_not_made_again)
{
    const scene_t *scene = &scenes[1];
    offer_t offer = set_up(scene);
    for (int step = 1; !text_equal(test_read("a"), scene->after); step++)
        cr_assert(crash_at(step, offer = set_up(scene)));
    test_write("a", scene->before);

    rig_start();
    cr_assert_eq(rig_call(offer).tool_finished.status, RESULT_UNKNOWN);
    assert_holds(scene, scene->before, 0);
    rig_stop();
}

Test(crash, a_full_disk_is_a_plain_error_that_leaves_the_file_as_it_was)
{
    disk_fills = true;
    for (const scene_t *scene = scenes; scene < scenes + ARRAY_COUNT(scenes); scene++) {
        int errors = 0;
        for (int step = 1, unused = 0; !unused; step++) {
            offer_t offer = set_up(scene);
            rig_start();
            steps_left = step;
            tool_finished_event_t result = rig_call(offer).tool_finished;
            unused = atomic_exchange(&steps_left, 0);
            rig_stop();
            if (result.status == RESULT_ERROR) {
                ASSERT_HAS(result.output, "a is unchanged");
                errors++;
            }
            assert_holds(scene, result.status == RESULT_ERROR ? scene->before : scene->after, step);
        }
        cr_assert_geq(errors, 4);
    }
}
