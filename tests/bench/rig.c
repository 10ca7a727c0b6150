#include "tests/bench/rig.h"

#include "proto/base/clock.h"
#include "proto/base/json.h"
#include "proto/os/file.h"
#include "proto/os/repository.h"
#include "proto/os/spawn.h"
#include "store/process/process.h"
#include "tests/bench/model.h"
#include "tools/client/host.h"
#include "tools/mock-model/launch.h"

enum { PATIENCE_MS = 120 * SECOND_MS, RUN_MS_MAX = 600 * SECOND_MS, SMOKE_WAIT_MS = 100 };

rig_t rig;

void rig_fail(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fputs("bench: ", stderr);
    vfprintf(stderr, format, args);
    fputc('\n', stderr);
    va_end(args);
    client_close(&rig.client);
    if (rig.home.folder)
        host_down(rig.arena, &rig.home, NULL, &(err_t){0});
    exit(EXIT_FAILURE);
}

static void check(bool worked, const err_t *err)
{
    if (!worked)
        rig_fail("%s", err->text);
}

const char *rig_run(const char *const *argv, bytes_t input)
{
    capture_t capture = {argv, .input = input, .timeout_ms = RUN_MS_MAX, .output_max = MIB};
    captured_t result;
    err_t err;
    check(spawn_capture(rig.arena, &capture, &result, &err) == 0, &err);
    if (result.exit != 0)
        rig_fail("%s failed: %s", argv[0], result.errors);
    return result.output.data;
}

const char *rig_make_folder(const char *path)
{
    err_t err;
    check(file_make_folder(path, 0700, &err) == 0, &err);
    return path;
}

void rig_save(const char *path, bytes_t content)
{
    err_t err;
    rig_make_folder(file_parent(rig.arena, path));
    check(file_save(path, content, &err) == 0, &err);
}

void rig_enter(const char *folder, bool smoke)
{
    arena_t *arena = arena_new();
    err_t err;
    rig = (rig_t){.arena = arena, .smoke = smoke, .folder = file_real_folder(arena, folder, &err)};
    check(rig.folder, &err);
    if (file_list(arena, rig.folder).count)
        rig_fail("%s is not empty", rig.folder);
    if (repository_find(arena, NULL, rig.folder))
        rig_fail("%s is in a repository; set TMPDIR to a folder that is in none", rig.folder);
    rig.work = rig_make_folder(ARENA_CONCAT(arena, rig.folder, "/work"));
    rig.node = spawn_find(arena, &(str_list_t){0}, "node");

    /* The environment travels with each prompt, and may name a proxy or a real model. */
    clearenv();
    setenv("PATH", DEFAULT_PATH, true);
    setenv("HOME", rig.folder, true);
    setenv("TROUPE_HOME", arena_printf(arena, "%s/home", rig.folder), true);
    check(home_find(arena, &rig.home, &err) == 0, &err);
    rig.troupe = arena_printf(arena, "%s/../../bin/troupe", rig.home.libexec);
}

void rig_open(const char *folder, bool smoke)
{
    rig_enter(folder, smoke);
    err_t err;
    rig.model = mock_launch(rig.arena,
                            &(mock_launch_t){.program = "/proc/self/exe", .script = MODEL_ARGUMENT},
                            &rig.model_url, &err);
    check(rig.model > 0, &err);
}

static void configure(int64_t executors)
{
    buf_t json = {0};
    json_format(&json, "{'executors':%i,'model':%s,", executors, MODEL_SAYS);
    model_put_config(&json, rig.model_url);
    buf_putc(&json, '}');
    err_t err;
    check(home_make(rig.arena, &rig.home, &err) == 0 &&
              file_save(rig.home.config, buf_finish_bytes(&json, rig.arena), &err) == 0 &&
              config_read(rig.arena, rig.home.config, &rig.config, &err) == 0,
          &err);
}

void rig_up(int64_t executors)
{
    if (rig.config.executors != executors)
        configure(executors);
    err_t err;
    rig.client = client_open(&rig.home, CLIENT_STARTS, &err);
    check(rig.client && client_await_host(rig.client, &err) == 0, &err);
    rig.peer = client_peer(rig.client);
}

void rig_down(void)
{
    err_t err;
    client_close(&rig.client);
    check(host_down(rig.arena, &rig.home, NULL, &err) == 0, &err);
}

void rig_clear(void)
{
    rig_down();
    file_remove_tree(rig.home.folder);
    rig.config = (config_t){0};
}

pid_t rig_pid(const char *name)
{
    pid_t pid = home_pid(rig.arena, &rig.home, name);
    if (!pid)
        rig_fail("%s is not running: %s", name, process_last_log_line(rig.arena, &rig.home, name));
    return pid;
}

msg_t rig_ask(const char *to, msg_t msg)
{
    msg_t reply;
    err_t err;
    query_t query = {.to = to, .msg = msg, .timeout_ms = PATIENCE_MS};
    check(client_ask(rig.client, rig.arena, &query, &reply, &err) == 0, &err);
    return reply;
}

static void step(void)
{
    err_t err;
    check(client_step(rig.client, &err) == 0, &err);
}

static void wake(void *context)
{
    (void)context;
}

static void set_deadline(alarm_t *deadline, int64_t ms)
{
    rig.peer->alarms.now_ms = clock_steady_ms();
    peer_after(rig.peer, deadline, ms, wake, NULL);
}

void rig_await(const int64_t *left, const char *what)
{
    alarm_t deadline = {0};
    for (int64_t before = 0; *left > 0; step()) {
        if (*left != before)
            set_deadline(&deadline, PATIENCE_MS);
        before = *left;
        if (!alarm_is_set(&deadline))
            rig_fail("gave up waiting for %s", what);
    }
    alarm_cancel(&deadline);
}

void rig_wait(int64_t ms)
{
    alarm_t deadline = {0};
    for (set_deadline(&deadline, rig.smoke ? SMOKE_WAIT_MS : ms); alarm_is_set(&deadline);)
        step();
}

void rig_wait_for_any(int64_t ms, const size_t *count, const char *what)
{
    int64_t deadline_ms = clock_steady_ms() + PATIENCE_MS;
    for (rig_wait(ms); !*count; rig_wait(ms))
        if (clock_steady_ms() > deadline_ms)
            rig_fail("gave up waiting for %s", what);
}

double rig_now_ms(void)
{
    return (double)model_now_us() / 1000;
}
