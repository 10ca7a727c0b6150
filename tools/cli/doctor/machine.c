/* The checks of what troupe needs from the machine, and of what it keeps there. */
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/net/libcurl.h"
#include "proto/os/file.h"
#include "proto/os/spawn.h"
#include "store/config/notifier.h"
#include "store/config/settings.h"
#include "store/db/store.h"
#include "store/process/claim.h"
#include "store/process/process.h"
#include "tools/cli/doctor/doctor.h"
#include "tools/cli/doctor/probe.h"
#include "tools/client/host.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <sys/wait.h>

enum { FREE_SIZE_MIN = 100 * MIB, FILE_COUNT_MIN = 1024, VERSION_TIMEOUT_MS = 10 * SECOND_MS };

#define LINUX_OLDEST "5.9" /* for close_range */

typedef struct {
    const char *name;
    const char *package;
    const char *use;
    const char *oldest; /* NULL if any version will do */
} helper_t;

/* The oldest versions are those that brought `git merge-tree --write-tree`, `rg --no-require-git`,
 * and the present form of `shfmt --to-json`. */
static const helper_t helpers[] = {
    {"bash", "bash", "no command can run", NULL},
    {"git", "git", "restore points, diffs and worktrees do not work", "2.38"},
    {"rg", "ripgrep", "glob and grep fail", "12.0"},
    {"diff", "diffutils", "edits show no diff", NULL},
    {"shfmt", "shfmt", "no rule can allow a command", "3.6"},
};

/* The programs that libexec lacks. A test compares this list with what the build makes. */
static str_list_t missing_parts(const exam_t *exam)
{
    static const char *const others[] = {
        NAME_SUPERVISOR, NAME_BROKER, NAME_PLUGINS, NAME_EXECUTOR, KEEPER_PROGRAM, POSTER_PROGRAM,
        "proxy",         "fetcher",   "chat",       "web",         "mock-model"};
    str_list_t parts = {0};
    for (size_t i = 0; i < ARRAY_COUNT(others); i++)
        str_list_add(&parts, others[i], exam->arena);
    for (role_t role = ROLE_REGISTRY; role < kind_role.count; role++)
        str_list_add(&parts, enum_name(&kind_role, role), exam->arena);
    str_list_t missing = {0};
    LIST_EACH (part, &parts)
        if (access(home_program(exam->arena, exam->home, *part), X_OK) != 0)
            *LIST_PUSH(exam->arena, &missing) = *part;
    return missing;
}

/* The first number that `--version` prints, or "" for a build that has none. NULL if it fails. */
static const char *version_of(arena_t *arena, const char *program, err_t *err)
{
    const capture_t capture = {.argv = (const char *[]){program, "--version", NULL},
                               .timeout_ms = VERSION_TIMEOUT_MS,
                               .output_max = MIB};
    captured_t said;
    if (spawn_capture(arena, &capture, &said, err) != 0)
        return NULL;
    if (said.exit) {
        err_set(err, "`%s --version` fails with status %d", program, said.exit);
        return NULL;
    }
    const char *number = said.output.data + strcspn(said.output.data, "0123456789");
    return arena_copy(arena, number, strspn(number, "0123456789."));
}

/* Adds it to `sound`, or makes a finding of what is wrong. */
static void check_helper(exam_t *exam, const helper_t *helper, str_list_t *sound)
{
    arena_t *arena = exam->arena;
    const char *name = helper->name;
    str_list_t env = settings_environment(arena, &(config_t){0});
    const char *program = probe_program(arena, spawn_find(arena, &env, name), NULL);
    if (!program) {
        exam_find(exam, VERDICT_FAIL, "there is no %s on your PATH or in " DEFAULT_PATH ", so %s",
                  name, helper->use)
            ->fix = arena_printf(arena, "sudo apt install %s", helper->package);
        return;
    }
    err_t err;
    const char *version = helper->oldest ? version_of(arena, program, &err) : "";
    if (!version)
        exam_find(exam, VERDICT_FAIL, "%s, so %s", err.text, helper->use)->fix =
            arena_printf(arena, "put a working %s first on your PATH", name);
    else if (*version && strverscmp(version, helper->oldest) < 0)
        exam_find(exam, VERDICT_FAIL, "%s %s at %s is too old, so %s", name, version, program,
                  helper->use)
            ->fix =
            arena_printf(arena, "put %s %s or later first on your PATH", name, helper->oldest);
    else
        *LIST_PUSH(arena, sound) = *version ? ARENA_CONCAT(arena, name, " ", version) : name;
}

void check_programs(exam_t *exam)
{
    arena_t *arena = exam->arena;
    struct utsname system;
    if (uname(&system) == 0 && strverscmp(system.release, LINUX_OLDEST) < 0)
        exam_find(exam, VERDICT_FAIL, "Linux %s is too old", system.release)->fix =
            "run troupe on Linux " LINUX_OLDEST " or later";

    str_list_t sound = {0};
    str_list_t missing = missing_parts(exam);
    if (missing.count)
        exam_find(exam, VERDICT_FAIL, "%s lacks %s", exam->home->libexec,
                  str_list_join(&missing, ", ", arena))
            ->fix =
            "install troupe again; to have it elsewhere, link to bin/troupe and do not copy it";
    else
        *LIST_PUSH(arena, &sound) = "troupe's own";
    for (size_t i = 0; i < ARRAY_COUNT(helpers); i++)
        check_helper(exam, &helpers[i], &sound);
    err_t err;
    const char *version = libcurl_open(&err);
    if (version)
        *LIST_PUSH(arena, &sound) = ARENA_CONCAT(arena, "libcurl ", version);
    else
        exam_find_error(exam, VERDICT_FAIL, err.text, NULL);
    if (sound.count)
        exam_find(exam, VERDICT_OK, "%s", str_list_join(&sound, ", ", arena));
}

void check_home(exam_t *exam)
{
    static const char move[] =
        "set TROUPE_HOME or XDG_STATE_HOME to a folder of yours on a local disk";
    const char *folder = exam->home->folder;
    while (!file_exists(folder) && folder[1])
        folder = file_parent(exam->arena, folder);
    err_t err;
    struct statfs disk;
    if (access(arena_printf(exam->arena, "%s/.", folder), W_OK) != 0 ||
        statfs(folder, &disk) != 0) {
        err_errno(&err, "cannot write in %s", folder);
        exam_find(exam, VERDICT_FAIL, "%s", err.text)->fix = move;
        return;
    }
    uint64_t free_size = disk.f_bavail * (uint64_t)disk.f_bsize;
    if (disk.f_type == NFS_SUPER_MAGIC || disk.f_type == CIFS_SUPER_MAGIC ||
        disk.f_type == SMB2_SUPER_MAGIC)
        exam_find(exam, VERDICT_FAIL,
                  "it is on a network file system, where the stores are not safe")
            ->fix = move;
    else if (free_size < FREE_SIZE_MIN)
        exam_find(exam, free_size < MIB ? VERDICT_FAIL : VERDICT_WARN,
                  "its disk has only %" PRIu64 " MiB free", free_size / MIB)
            ->fix = "free some space; `troupe rm` deletes a session";
    else if (disk.f_type == TMPFS_MAGIC)
        exam_find(exam, VERDICT_WARN, "it is in memory, so a reboot loses every session")->fix =
            move;
    else
        exam_find(exam, VERDICT_OK, "its disk has %.1f GiB free", (double)free_size / MIB / KIB);
}

typedef struct {
    int result;
    int64_t rows;
    err_t err;
} verified_t;

/* In a process of its own, since LMDB trusts its pages and a damaged one can crash it. */
static verified_t verify(const char *folder)
{
    verified_t *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    mem_check(shared == MAP_FAILED ? NULL : shared);
    shared->result =
        err_set(&shared->err, "the store in %s is damaged (reading it crashes)", folder);
    shared->err.number = EBADMSG;
    pid_t pid = fork();
    if (pid == 0) {
        close(STDERR_FILENO);
        shared->result = store_verify(folder, &shared->rows, &shared->err);
        _exit(EXIT_SUCCESS);
    }
    if (pid < 0 || waitpid(pid, NULL, 0) < 0)
        shared->result = err_errno(&shared->err, "cannot start a process to read %s", folder);
    verified_t verified = *shared;
    munmap(shared, sizeof *shared);
    return verified;
}

static void find_unsound(exam_t *exam, const char *name, const char *folder, const err_t *err)
{
    if (err->number != EBADMSG)
        exam_find_error(exam, VERDICT_FAIL, err->text, "make that folder readable to you");
    else if (text_equal(name, NAME_REGISTRY))
        exam_find(exam, VERDICT_FAIL, "%s", err->text)->fix =
            "`troupe export` the sessions that can still be read, and `troupe down`; then restore "
            "that folder from a backup, or move it away and import them";
    else
        exam_find(exam, VERDICT_FAIL, "%s", err->text)->fix = arena_printf(
            exam->arena, "`troupe down`, and delete %s; it holds no session, and is made again",
            folder);
}

void check_stores(exam_t *exam)
{
    arena_t *arena = exam->arena;
    str_list_t names = file_list(arena, home_store(arena, exam->home, NULL));
    size_t sound_count = 0;
    int64_t rows = 0;
    LIST_EACH (name, &names) {
        const char *folder = home_store(arena, exam->home, *name);
        verified_t verified = verify(folder);
        if (verified.result != 0)
            find_unsound(exam, *name, folder, &verified.err);
        sound_count += verified.result == 0 && verified.rows;
        rows += verified.result == 0 ? verified.rows : 0;
        str_list_t files = file_list(arena, folder);
        LIST_EACH (file, &files)
            if (text_starts(*file, STORE_SET_ASIDE))
                exam_find(exam, VERDICT_WARN, "a damaged store of %s was set aside", *name)->fix =
                    arena_printf(arena, "check the disk, and delete %s/%s", folder, *file);
    }
    if (sound_count)
        exam_find(exam, VERDICT_OK, "%zu are sound, with %" PRId64 " records", sound_count, rows);
    else if (!names.count)
        exam_find(exam, VERDICT_OK, "there are none yet");
}

/* The program that a process runs, with " (deleted)" after one that has been replaced; or NULL. */
static const char *program_run_by(arena_t *arena, pid_t pid)
{
    char program[PATH_MAX];
    ssize_t size = readlink(arena_printf(arena, "/proc/%d/exe", pid), program, sizeof program);
    return size > 0 ? arena_copy(arena, program, (size_t)size) : NULL;
}

void check_host(exam_t *exam)
{
    static const char restart[] = "`troupe restart`, which cuts no turn";
    arena_t *arena = exam->arena;
    const home_t *home = exam->home;
    const char *libexec = file_real_folder(arena, home->libexec, &(err_t){0});
    str_list_t names = host_names(arena, home);
    const char *elsewhere = NULL;
    bool is_stale = false;
    LIST_EACH (name, &names) {
        const char *program = program_run_by(arena, home_pid(arena, home, *name));
        if (program && !text_equal(file_parent(arena, program), libexec))
            elsewhere = file_parent(arena, program);
        is_stale |= program && text_ends(program, " (deleted)");
    }
    if (!host_is_running(arena, home))
        exam_find(exam, VERDICT_OK, "it is not running; a command that needs it starts it");
    else if (!str_list_has(&names, NAME_REGISTRY) || !str_list_has(&names, NAME_SUPERVISOR))
        exam_find(exam, VERDICT_WARN, "only a part of it is running")->fix =
            "`troupe up` starts the rest, or says why it cannot";
    else if (elsewhere)
        exam_find(exam, VERDICT_WARN, "it runs from another prefix, with the programs in %s",
                  elsewhere)
            ->fix = restart;
    else if (is_stale)
        exam_find(exam, VERDICT_WARN, "it runs programs that have since been replaced")->fix =
            restart;
    else
        exam_find(exam, VERDICT_OK, "%zu processes are running", names.count);

    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_max < FILE_COUNT_MIN)
        exam_find(exam, VERDICT_WARN, "one that is started from here may open only %d files",
                  (int)files.rlim_max)
            ->fix = "raise `ulimit -Hn`: each client, command and model request takes some";
}
