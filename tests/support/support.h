/* What most tests need. Criterion runs each test in a process of its own, so these are per test. */
#pragma once

#include "proto/base/buf.h"
#include "proto/base/clock.h"

#include <criterion/criterion.h>
#include <string.h>
#include <unistd.h>

/* Freed when the test ends. */
NEVER_NULL arena_t *test_arena(void);

#define FORMAT(...) arena_printf(test_arena(), __VA_ARGS__)

/* A real path inside a folder that is empty when the test starts and removed when it ends.
 * An absolute path stays as it is. */
NEVER_NULL char *test_path(const char *name);

/* A path beside that folder, which is removed with it. */
NEVER_NULL char *test_outside(const char *name);

/* Files in that folder. Writing makes the folders above; a missing file reads as "". */
void test_write(const char *name, const char *text);
void test_write_bytes(const char *name, const void *data, size_t size);
NEVER_NULL const char *test_read(const char *name);
bool test_exists(const char *name);

/* Covers a folder with an empty file system, which only this test and its children see. It skips
 * the test where that is not allowed. */
void test_mount_tmpfs(const char *path, const char *options);

/* Waits until a command has written a line to this file, as `echo $$ > file` does, and reads it. */
pid_t test_await_pid(const char *name);

/* How often `part` occurs in the text. */
size_t test_count(const char *text, const char *part);

/* A number below `bound`, from a sequence that depends on the seed alone. */
uint64_t test_random(uint64_t *seed, uint64_t bound);

enum { EVENTUALLY_MS = 60000 };

/* Sleeps between two looks of a wait that began at `start_ms`. The pauses grow, since a look may
 * start a process. False once the wait has lasted EVENTUALLY_MS. */
bool test_pause(int64_t start_ms);

/* Waits for a condition, and fails the test if it never comes. */
#define EVENTUALLY(condition)                                                                      \
    for (int64_t wait_start_ms = clock_steady_ms(); !(condition);)                                 \
    cr_assert(test_pause(wait_start_ms), "timed out waiting for %s", #condition)

void test_assert_has(const char *text, const char *part, bool wanted, const char *file, int line);
#define ASSERT_HAS(text, part) test_assert_has(text, part, true, __FILE__, __LINE__)
#define ASSERT_LACKS(text, part) test_assert_has(text, part, false, __FILE__, __LINE__)

/* Like cr_assert_str_eq, but it shows both strings when they differ. */
void test_assert_text(const char *text, const char *wanted, const char *file, int line);
#define ASSERT_TEXT(text, wanted) test_assert_text(text, wanted, __FILE__, __LINE__)
