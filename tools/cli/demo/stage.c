#include "tools/cli/demo/stage.h"

#include "proto/base/json.h"
#include "proto/os/file.h"
#include "proto/os/spawn.h"
#include "store/process/bubblewrap.h"
#include "tools/client/host.h"
#include "tools/cmdline/output.h"
#include "tools/mock-model/launch.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

const char *stage_path(const stage_t *self, const char *name)
{
    return arena_printf(self->arena, "%s/%s", self->folder, name);
}

int stage_write(stage_t *self, const char *name, const char *text)
{
    return file_save(stage_path(self, name), (bytes_t){text, strlen(text)}, self->err);
}

int stage_start(stage_t *self, const char *const *argv)
{
    const spawn_t spawn = {
        argv, self->env, stage_path(self, STAGE_PROJECT), {0, STDOUT_FILENO, STDERR_FILENO}, NULL};
    self->child = spawn_start(&spawn, self->err);
    return self->child > 0 ? 0 : -1;
}

int stage_nap(stage_t *self, int64_t ms)
{
    int number = sigtimedwait(&self->signals, NULL, &(struct timespec){.tv_nsec = ms * 1000000});
    if (number > 0)
        self->signal = number;
    if (self->child && waitpid(self->child, &self->child_status, WNOHANG) != 0)
        self->child = 0;
    return self->signal ? -1 : 0;
}

static const char *const *environment(const stage_t *self)
{
    static const char *const kept[] = {"PATH", "TERM", "NO_COLOR", "LANG"};
    str_list_t env = {0};
    for (size_t i = 0; i < ARRAY_COUNT(kept); i++) {
        const char *value = getenv(kept[i]);
        if (value)
            *LIST_PUSH(self->arena, &env) = arena_printf(self->arena, "%s=%s", kept[i], value);
    }
    *LIST_PUSH(self->arena, &env) = arena_printf(self->arena, "HOME=%s", self->folder);
    *LIST_PUSH(self->arena, &env) = arena_printf(self->arena, "TROUPE_HOME=%s", self->home.folder);
    return str_list_vector(&env, self->arena);
}

/* The model reads its script again for each request, so a demo may write that later. */
static int start_model(stage_t *self)
{
    const mock_launch_t launch = {.program = home_program(self->arena, &self->home, "mock-model"),
                                  .script = stage_path(self, STAGE_SCRIPT)};
    const char *url = NULL;
    if (stage_write(self, STAGE_SCRIPT, "[]") != 0)
        return -1;
    self->model = mock_launch(self->arena, &launch, &url, self->err);
    if (self->model < 0 || home_make(self->arena, &self->home, self->err) != 0)
        return -1;
    buf_t config = {0};
    json_format(&config,
                "{'model':'scripted/demo',"
                "'providers':{'scripted':{'api':'openai-chat','base_url':%s}},"
                "'models':{'scripted/large':{'price':{'input':5,'output':25}},"
                "'scripted/medium':{'price':{'input':3,'output':15}},"
                "'scripted/small':{'price':{'input':1,'output':5}}}}",
                arena_printf(self->arena, "%s/keyless/v1", url));
    int result = file_save(self->home.config, (bytes_t){config.data, config.size}, self->err);
    buf_free(&config);
    return result;
}

static int set_up(stage_t *self)
{
    self->troupe = arena_adopt(self->arena, realpath("/proc/self/exe", NULL), free);
    if (!self->troupe)
        return err_errno(self->err, "cannot find this program's own path");
    if (home_from_arguments(self->arena, &self->home, stage_path(self, "home"),
                            stage_path(self, "home/config.json"), self->err) != 0 ||
        file_make_folder(stage_path(self, STAGE_PROJECT), 0700, self->err) != 0)
        return -1;
    err_t err;
    if (bubblewrap_check(self->arena, &err) != 0)
        self->no_sandbox = arena_strdup(self->arena, err.text);
    self->env = environment(self);
    return start_model(self);
}

/* A child leads a process group, which has what it has started. */
static void end_child(pid_t pid)
{
    if (pid > 0 && (kill(-pid, SIGKILL) == 0 || kill(pid, SIGKILL) == 0))
        waitpid(pid, NULL, 0);
}

int stage_run(arena_t *arena, int (*play)(stage_t *self), err_t *err)
{
    stage_t self = {.arena = arena, .err = err};
    sigemptyset(&self.signals);
    sigaddset(&self.signals, SIGINT);
    sigaddset(&self.signals, SIGTERM);
    sigaddset(&self.signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &self.signals, NULL);

    const char *temporary = getenv("TMPDIR");
    if (!temporary || *temporary != '/')
        temporary = "/tmp";
    self.folder = mkdtemp(arena_printf(arena, "%s/troupe-demo-XXXXXX", temporary));
    if (!self.folder)
        return err_errno(err, "cannot make a folder in %s (TMPDIR chooses where)", temporary);

    bool went_well = set_up(&self) == 0 && play(&self) == 0;
    end_child(self.child);
    err_t failure;
    if (self.home.folder && host_down(arena, &self.home, NULL, &failure) != 0)
        say_warning(failure.text);
    end_child(self.model);
    file_remove_tree(self.folder);
    if (self.signal)
        return 128 + self.signal;
    return went_well ? EXIT_SUCCESS : -1;
}
