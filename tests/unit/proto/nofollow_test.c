#include "proto/base/clock.h"
#include "proto/os/nofollow.h"
#include "proto/os/spawn.h"
#include "store/process/landlock.h"
#include "tests/support/support.h"

#include <fcntl.h>
#include <stdio.h>

TestSuite(nofollow, .timeout = 30);

Test(nofollow, no_link_is_followed_and_a_swap_is_noticed)
{
    test_write("a/f", "");
    test_write("b/f", "");
    cr_assert_eq(symlink("a", test_path("link")), 0);
    cr_assert_eq(nofollow_open(test_path("link/f"), O_RDONLY), -1);
    cr_assert_eq(nofollow_open(test_path("link"), O_RDONLY), -1);
    cr_assert_null(nofollow_pin(test_arena(), test_path("link/f")));
    int folder = nofollow_open(test_path(""), O_PATH);

    struct timespec since = nofollow_now(true);
    cr_assert_eq(rename(test_path("a"), test_path("away")), 0);
    cr_assert_eq(rename(test_path("away"), test_path("a")), 0);

    cr_assert_not(nofollow_is_settled(folder, "a/f", since));
    cr_assert_not(nofollow_is_settled(folder, "link/f", since));
    EVENTUALLY(nofollow_is_settled(folder, "b/f", nofollow_now(true)));
    close(folder);
}

Test(nofollow, a_limited_program_cannot_write_through_a_link)
{
    if (!landlock_version())
        cr_skip_test("this kernel has no Landlock");
    test_write("in/f", "");
    cr_assert_eq(symlink("..", test_path("in/up")), 0);
    const char *folder = test_path("in");
    const capture_t capture = {(const char *[]){"touch", "new", "up/new", NULL}, .cwd = folder,
                               .timeout_ms = 20 * SECOND_MS, .writable = LIST_ONE(&folder)};
    captured_t ran;
    cr_assert_eq(spawn_capture(test_arena(), &capture, &ran, &(err_t){0}), 0);
    cr_assert(test_exists("in/new"));
    cr_assert_not(test_exists("new"));
}
