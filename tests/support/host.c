#include "tests/support/host.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "store/home/lock.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

static home_t home;
static pid_t owner;
static bool passed;

const home_t *host_home(void)
{
    return &home;
}

char *host_path(const char *name)
{
    return FORMAT("%s/%s", home.folder, name);
}

void host_use_home(const char *folder)
{
    home.folder = folder;
    home.config = host_path("config.json");
    home.libexec = BUILD_FOLDER "/libexec/troupe";
    command_setenv("TROUPE_HOME", folder);
}

json_object *host_events(const char *session)
{
    return TROUPE_LINES("log", session, "--json");
}

json_object *host_await(const char *session, const char *type, size_t count)
{
    json_object *events = NULL;
    int64_t start_ms = clock_steady_ms();
    while (count_of(events = host_events(session), type) < count)
        cr_assert(test_pause(start_ms), "%s number %zu never came, after: %s", type, count,
                  pluck(events, NULL, "type"));
    return json_at(where(events, "type", type), count - 1);
}

json_object *host_show(const char *session)
{
    return TROUPE_JSON("show", session, "--json");
}

json_object *host_actors(void)
{
    const command_t *status = TROUPE("status", "--json");
    return status->exit == 0 ? json_get(parse_json(status->out), "actors") : NULL;
}

json_object *host_actor(const char *name)
{
    return json_at(where(host_actors(), "name", name), 0);
}

pid_t host_pid(const char *name)
{
    return lock_holder(home_lock(test_arena(), &home, name));
}

const char *host_pids_except(const char *name)
{
    buf_t text = {0};
    str_list_t names = file_list(test_arena(), host_path("state"));
    LIST_EACH (other, &names)
        if (!text_equal(*other, name) && host_pid(*other))
            buf_printf(&text, "%s%s=%d", text.size ? " " : "", *other, host_pid(*other));
    return buf_finish(&text, test_arena());
}

static const char *busy_executor(void)
{
    json_object *executors = where(host_actors(), "role", "executor");
    for (size_t i = 0; i < json_count(executors); i++)
        if (json_int(json_at(executors, i), "turns", 0) > 0)
            return json_str(json_at(executors, i), "name");
    return NULL;
}

const char *host_busy_executor(void)
{
    const char *name = NULL;
    EVENTUALLY((name = busy_executor()));
    return name;
}

pid_t host_signal(const char *name, int number)
{
    pid_t pid = 0;
    EVENTUALLY((pid = host_pid(name)) > 0); /* the host may still be starting */
    cr_assert(kill(pid, number) == 0, "%s is not running", name);
    return pid;
}

void host_kill(const char *name)
{
    pid_t pid = host_signal(name, SIGKILL);
    EVENTUALLY(!pid_is_alive(pid));
}

void host_crash(const char *name)
{
    host_kill(name);
    if (text_equal(name, "supervisor"))
        ASSERT_EXIT(TROUPE("up"), 0);
    EVENTUALLY(json_int(host_actor(name), "pid", -1) == host_pid(name));
}

void host_crash_all(void)
{
    /* The supervisor is frozen first, so that it starts nothing that the list would miss. */
    if (host_pid("supervisor"))
        host_signal("supervisor", SIGSTOP);
    pid_list_t pids = {0};
    str_list_t names = file_list(test_arena(), host_path("state"));
    LIST_EACH (name, &names) {
        pid_t pid = host_pid(*name);
        if (pid > 0)
            *LIST_PUSH(test_arena(), &pids) = pid;
    }
    cr_assert_gt(pids.count, 0, "the host is not running");
    family_kill_these(&pids);
}

static bool is_scaffolding(pid_t pid)
{
    return pid == model_pid() || command_is_warden(pid);
}

void host_wipe(void)
{
    family_kill(is_scaffolding);
}

static const char *command_line(pid_t pid)
{
    bytes_t line = {"", 0};
    err_t err;
    file_read(test_arena(), FORMAT("/proc/%d/cmdline", pid), MIB, &line, &err);
    return text_replace(test_arena(), text_repaired(test_arena(), line.data, line.size), "\uFFFD",
                        " ");
}

size_t host_process_count(const char *part)
{
    size_t count = 0;
    pid_list_t pids = family_list(test_arena(), is_scaffolding);
    LIST_EACH (pid, &pids)
        count += !part || strstr(command_line(*pid), part);
    return count;
}

pid_t host_process(const char *part)
{
    pid_list_t pids = family_list(test_arena(), is_scaffolding);
    LIST_EACH (pid, &pids)
        if (strstr(command_line(*pid), part))
            return *pid;
    return 0;
}

static const char *all_logs(void)
{
    buf_t all = {0};
    str_list_t names = file_list(test_arena(), host_path("logs"));
    LIST_EACH (name, &names) {
        const char *log = test_read(host_path(FORMAT("logs/%s", *name)));
        if (*log)
            buf_printf(&all, "--- %s\n%s", *name, log);
    }
    return buf_finish(&all, test_arena());
}

static void assert_no_bug_in(const char *text)
{
    static const char *const signs[] = {"ERROR: AddressSanitizer", "ERROR: LeakSanitizer",
                                        ": runtime error: ", ": Assertion `", "Assertion failed: "};
    for (size_t i = 0; i < ARRAY_COUNT(signs); i++) {
        const char *found = strstr(text, signs[i]);
        cr_assert_null(found, "a process has met a bug: %.3000s",
                       found - text > 200 ? found - 200 : text);
    }
}

static void clean_up(void)
{
    if (getpid() != owner)
        return;
    family_kill(NULL);
    if (!passed)
        fprintf(stderr, "%.8000s", all_logs());
}

static void set_up(void)
{
    host_use_home(test_outside("home"));
    owner = getpid();
    atexit(clean_up);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    signal(SIGPIPE, SIG_IGN);
    command_setenv("HOME", test_outside(""));
    command_setenv("TMPDIR", test_outside(""));
    command_setenv("LANG", "C.UTF-8");
    /* Most tests signal through files outside the workspace. */
    command_setenv("TROUPE_SANDBOX", "off");
    command_setenv("TROUPE_MODEL", "openai/mock");
    command_setenv("OPENAI_BASE_URL", model_url("/v1"));
    command_setenv("OPENAI_API_KEY", MODEL_KEY);
    command_setenv("ANTHROPIC_BASE_URL", model_url(""));
    command_setenv("ANTHROPIC_API_KEY", MODEL_KEY);
}

void host_run_test(void (*body)(void))
{
    set_up();
    body();
#ifdef __SANITIZE_ADDRESS__
    /* Only a process that exits by itself reports its leaks. */
    if (host_pid("supervisor"))
        TROUPE("down");
#endif
    host_wipe();
    assert_no_bug_in(all_logs());
    assert_no_bug_in(command_all_errors());
    const char *refusals = model_take_refusals();
    cr_assert_str_empty(refusals, "the model refused a request: %s", refusals);
    passed = true;
}
