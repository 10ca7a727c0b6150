#include "tests/support/support.h"

#include "proto/os/file.h"

#include <criterion/hooks.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <sys/stat.h>

enum { PAUSE_FIRST_MS = 5, PAUSE_MAX_MS = 100 };

static arena_t *arena;
static const char *folder;
static pid_t owner;

/* Criterion's runner leaks timers, so it is not checked. Tests run in other processes, which are.
 */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>

static bool is_runner;

ReportHook(PRE_ALL)(struct criterion_test_set *tests)
{
    (void)tests;
    is_runner = true;
}

int __lsan_is_turned_off(void)
{
    return is_runner;
}
#endif

static void clean_up(void)
{
    if (folder && getpid() == owner)
        file_remove_tree(folder);
    arena_destroy(&arena);
}

arena_t *test_arena(void)
{
    if (!arena) {
        arena = arena_new();
        owner = getpid();
        atexit(clean_up);
    }
    return arena;
}

char *test_outside(const char *name)
{
    if (!folder) {
        const char *temporary = getenv("TMPDIR");
        const char *made = mkdtemp(FORMAT("%s/troupe-test-XXXXXX", temporary ? temporary : "/tmp"));
        cr_assert_not_null(made);
        err_t err;
        folder = file_real_folder(arena, made, &err);
        cr_assert_eq(mkdir(test_outside("work"), 0700), 0);
    }
    return arena_printf(arena, "%s%s%s", folder, *name ? "/" : "", name);
}

char *test_path(const char *name)
{
    if (*name == '/')
        return FORMAT("%s", name);
    return test_outside(FORMAT("work%s%s", *name ? "/" : "", name));
}

void test_write_bytes(const char *name, const void *data, size_t size)
{
    const char *path = test_path(name);
    err_t err;
    cr_assert_eq(file_make_folder(file_parent(arena, path), 0755, &err), 0, "%s", err.text);
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    cr_assert(fd >= 0 && file_write_fd(fd, data, size) == 0, "cannot write %s", path);
    close(fd);
}

void test_write(const char *name, const char *text)
{
    test_write_bytes(name, text, strlen(text));
}

const char *test_read(const char *name)
{
    const char *path = test_path(name);
    bytes_t content;
    err_t err;
    return file_read(arena, path, SIZE_MAX - 1, &content, &err) == 0 ? content.data : "";
}

bool test_exists(const char *name)
{
    return file_exists(test_path(name));
}

static const char *mounted;

static void unmount(void)
{
    umount2(mounted, MNT_DETACH);
}

void test_mount_tmpfs(const char *path, const char *options)
{
    if (unshare(CLONE_NEWNS) != 0)
        cr_skip_test("mounting needs root or a user namespace, which tools/test gives");
    cr_assert_eq(mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL), 0);
    cr_assert_eq(mount("tmpfs", path, "tmpfs", 0, options), 0);
    mounted = path;
    atexit(unmount);
}

bool test_pause(int64_t start_ms)
{
    int64_t waited_ms = clock_steady_ms() - start_ms;
    usleep((useconds_t)MIN(PAUSE_FIRST_MS + waited_ms / 8, PAUSE_MAX_MS) * 1000);
    return waited_ms < EVENTUALLY_MS;
}

pid_t test_await_pid(const char *name)
{
    EVENTUALLY(strchr(test_read(name), '\n'));
    return (pid_t)strtol(test_read(name), NULL, 10);
}

size_t test_count(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text += strlen(part))
        count++;
    return count;
}

/* SplitMix64. */
uint64_t test_random(uint64_t *seed, uint64_t bound)
{
    uint64_t bits = *seed += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (bits ^ bits >> 31) % bound;
}

void test_assert_has(const char *text, const char *part, bool wanted, const char *file, int line)
{
    cr_assert(text && (strstr(text, part) != NULL) == wanted, "%s:%d: \"%s\" is %s: %.3000s", file,
              line, part, wanted ? "missing from" : "in", text ? text : "(null)");
}

void test_assert_text(const char *text, const char *wanted, const char *file, int line)
{
    cr_assert(text && strcmp(text, wanted) == 0, "%s:%d: wanted \"%.3000s\", but got \"%.3000s\"",
              file, line, wanted, text ? text : "(null)");
}
