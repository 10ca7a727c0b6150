/* troupe demo: a real job on a scripted model, with two of the host's processes killed in the
 * middle, and a check that fails once. It drives the host through troupe's own commands, as a user
 * would, and then checks what it claims. All of it happens in a temporary folder, with none of the
 * user's keys or settings. */
#include "proto/base/clock.h"
#include "proto/base/json.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/spawn.h"
#include "store/process/bubblewrap.h"
#include "tools/client/host.h"
#include "tools/cmdline/cli.h"
#include "tools/cmdline/output.h"
#include "tools/mock-model/launch.h"

#include <sys/wait.h>

#define SESSION "demo"
#define DEMO_PROMPT "Fix the failing test, then release."
#define DEMO_CHECK "sh check.sh"

/* All relative to the demo's folder. */
#define DEMO_SCRIPT "script.json"
#define DEMO_PROJECT "project"
#define DEMO_RELEASES DEMO_PROJECT "/releases.log" /* a line for each start of the last command */
#define DEMO_GO_ON DEMO_PROJECT "/go-on"           /* that command waits for this file */

enum { TIMEOUT_MS = 60000, LOOK_EVERY_MS = 20, PAUSE_MS = 500, TEXT_SIZE_MAX = MIB };

/* A project in plain sh with a failing test, and the model's script. */
static const struct {
    const char *name;
    const char *text;
} files[] = {
    {DEMO_PROJECT "/slug.sh", "# Turns a title into a part of a URL.\n"
                              "slug() {\n"
                              "    echo \"$1\" | tr ' ' '-'\n"
                              "}\n"},
    {DEMO_PROJECT "/test.sh",
     ". ./slug.sh\n"
     "expect() {\n"
     "    got=$(slug \"$1\")\n"
     "    [ \"$got\" = \"$2\" ] || { echo \"FAIL: $1 gave $got, not $2\"; exit 1; }\n"
     "}\n"
     "expect 'one two' one-two\n"
     "expect 'Hello World' hello-world\n"
     "echo '2 tests passed'\n"},
    {DEMO_PROJECT "/release.sh", "# Stands for a slow job that must not run twice.\n"
                                 "echo 1.0.1 >> ../" DEMO_RELEASES "\n"
                                 "until [ -e ../" DEMO_GO_ON " ]; do sleep 0.1; done\n"
                                 "echo 'released 1.0.1'\n"},
    {DEMO_PROJECT "/CHANGES", "1.0.0: The first release.\n"},
    {DEMO_PROJECT "/check.sh",
     "sh test.sh || exit\n"
     "grep '^1.0.1' CHANGES || { echo 'FAIL: CHANGES does not list 1.0.1'; exit 1; }\n"},
    {DEMO_SCRIPT,
     "[{\"text\": \"First I will see what fails.\", \"bash\": \"sh test.sh\"},\n"
     " {\"text\": \"Capital letters are kept. Let me read the code.\",\n"
     "  \"calls\": [{\"name\": \"read\", \"input\": {\"path\": \"slug.sh\"}}]},\n"
     " {\"text\": \"Nothing turns them into lower case, so I will add that.\",\n"
     "  \"calls\": [{\"name\": \"edit\", \"input\":\n"
     "    {\"path\": \"slug.sh\", \"old\": \"tr ' ' '-'\", \"new\": \"tr 'A-Z ' 'a-z-'\"}}]},\n"
     " {\"bash\": \"sh test.sh\"},\n"
     " {\"text\": \"The tests pass. Now the release.\", \"bash\": \"sh release.sh\"},\n"
     " \"slug() now gives lower case, the tests pass, and 1.0.1 is released.\",\n"
     " {\"text\": \"I forgot to list the release.\",\n"
     "  \"bash\": \"echo '1.0.1: Slugs are in lower case.' >> CHANGES\"},\n"
     " \"CHANGES now lists 1.0.1.\"]\n"},
};

typedef struct {
    arena_t *arena;
    err_t *err;
    const char *folder;
    const char *troupe;
    const char *const *env;
    home_t home;
    pid_t model;
    pid_t turn; /* the `troupe run` that shows it; 0 once that has ended */
    int turn_status;
    sigset_t signals; /* blocked, so that the demo always gets to tidy up */
    int signal;       /* the one that came, or 0 */
} demo_t;

/* An actor that is to be killed, and the process that it was. */
typedef struct {
    const char *name;
    int64_t pid;
} victim_t;

static const char *path(const demo_t *self, const char *name)
{
    return arena_printf(self->arena, "%s/%s", self->folder, name);
}

/* Sleeps briefly, and fails if a signal has come. */
static int nap(demo_t *self, int64_t ms)
{
    int number = sigtimedwait(&self->signals, NULL, &(struct timespec){.tv_nsec = ms * 1000000});
    if (number > 0)
        self->signal = number;
    if (self->turn && waitpid(self->turn, &self->turn_status, WNOHANG) != 0)
        self->turn = 0;
    return self->signal ? -1 : 0;
}

static int await(demo_t *self, bool (*has_come)(demo_t *, const void *), const void *context,
                 const char *what)
{
    for (int64_t deadline_ms = clock_steady_ms() + TIMEOUT_MS; !has_come(self, context);) {
        if (!self->turn || clock_steady_ms() > deadline_ms)
            return err_set(self->err, "the demo waited in vain for %s", what);
        if (nap(self, LOOK_EVERY_MS) != 0)
            return -1;
    }
    return 0;
}

/* What a program prints in the project's folder, or NULL if it fails. */
static const char *output_of(demo_t *self, const char *const *argv)
{
    const capture_t capture = {.argv = argv,
                               .env = self->env,
                               .cwd = path(self, DEMO_PROJECT),
                               .timeout_ms = TIMEOUT_MS,
                               .output_max = TEXT_SIZE_MAX};
    captured_t result;
    bool ran = spawn_capture(self->arena, &capture, &result, self->err) == 0;
    return ran && result.exit == 0 ? result.output.data : NULL;
}

static json_object *actors(demo_t *self)
{
    const char *status = output_of(self, (const char *[]){self->troupe, "status", "--json", NULL});
    return json_get(json_parse_object(self->arena, status), "actors");
}

static int64_t pid_of(demo_t *self, const char *name)
{
    json_object *all = actors(self);
    for (size_t i = 0; i < json_count(all); i++)
        if (text_equal(json_str(json_at(all, i), "name"), name))
            return json_int(json_at(all, i), "pid", 0);
    return 0;
}

static const char *busy_executor(demo_t *self)
{
    json_object *all = actors(self);
    for (size_t i = 0; i < json_count(all); i++)
        if (json_int(json_at(all, i), "turns", 0) > 0)
            return json_str(json_at(all, i), "name");
    return NULL;
}

/* One field of each event of this type in the session's log, joined by commas. */
static const char *logged(demo_t *self, const char *type, const char *field)
{
    str_list_t values = {0};
    char *log = arena_strdup(
        self->arena,
        output_of(self, (const char *[]){self->troupe, "log", SESSION, "--json", NULL}));
    for (const char *line; (line = strsep(&log, "\n"));) {
        json_object *event = json_parse_object(self->arena, line);
        if (text_equal(json_str(event, "type"), type) && json_str(event, field))
            *LIST_PUSH(self->arena, &values) = json_str(event, field);
    }
    return str_list_join(&values, ",", self->arena);
}

static int count_releases(const demo_t *self)
{
    bytes_t log = {0};
    file_read(self->arena, path(self, DEMO_RELEASES), TEXT_SIZE_MAX, &log, &(err_t){0});
    int count = 0;
    for (size_t i = 0; i < log.size; i++)
        count += log.data[i] == '\n';
    return count;
}

static bool is_releasing(demo_t *self, const void *context)
{
    (void)context;
    return count_releases(self) > 0;
}

static bool is_replaced(demo_t *self, const void *context)
{
    const victim_t *victim = context;
    int64_t pid = pid_of(self, victim->name);
    return pid && pid != victim->pid;
}

static bool is_logged(demo_t *self, const void *type)
{
    return *logged(self, type, "type");
}

static bool is_over(demo_t *self, const void *context)
{
    (void)context;
    return !self->turn;
}

static const char *const *environment(const demo_t *self)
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

static int start_model(demo_t *self)
{
    const mock_launch_t launch = {.program = home_program(self->arena, &self->home, "mock-model"),
                                  .script = path(self, DEMO_SCRIPT)};
    const char *url = NULL;
    self->model = mock_launch(self->arena, &launch, &url, self->err);
    if (self->model < 0 || home_make(self->arena, &self->home, self->err) != 0)
        return -1;
    buf_t config = {0};
    json_format(
        &config,
        "{'model':'scripted/demo','providers':{'scripted':{'api':'openai-chat','base_url':%s}}}",
        arena_printf(self->arena, "%s/keyless/v1", url));
    int result = file_save(self->home.config, (bytes_t){config.data, config.size}, self->err);
    buf_free(&config);
    return result;
}

static int set_up(demo_t *self)
{
    self->troupe = arena_adopt(self->arena, realpath("/proc/self/exe", NULL), free);
    if (!self->troupe)
        return err_errno(self->err, "cannot find this program's own path");
    if (home_from_arguments(self->arena, &self->home, path(self, "home"),
                            path(self, "home/config.json"), self->err) != 0)
        return -1;
    for (size_t i = 0; i < ARRAY_COUNT(files); i++) {
        const char *file = path(self, files[i].name);
        if (file_make_folder(file_parent(self->arena, file), 0700, self->err) != 0 ||
            file_save(file, (bytes_t){files[i].text, strlen(files[i].text)}, self->err) != 0)
            return -1;
    }
    self->env = environment(self);
    return start_model(self);
}

static int start_turn(demo_t *self)
{
    say(STYLE_BOLD, "The model in this demo is scripted: its replies are fixed, and need no key.");
    say(STYLE_PLAIN,
        "All else is real: the host, its tools, and a project whose test fails, in\n%s\n",
        path(self, DEMO_PROJECT));
    err_t err;
    bool is_bare = bubblewrap_check(self->arena, &err) != 0;
    if (is_bare)
        say(STYLE_NOTE, "The demo leaves out the sandbox: %s\n", err.text);
    say(STYLE_BOLD, "$ troupe run --mode auto %s--until \"" DEMO_CHECK "\" \"" DEMO_PROMPT "\"",
        is_bare ? "--no-sandbox " : "");
    const char *argv[] = {
        self->troupe, "run",     "--mode",   "auto",      "--name",
        SESSION,      "--until", DEMO_CHECK, DEMO_PROMPT, is_bare ? "--no-sandbox" : NULL,
        NULL};
    const spawn_t spawn = {
        argv, self->env, path(self, DEMO_PROJECT), {0, STDOUT_FILENO, STDERR_FILENO}, NULL};
    self->turn = spawn_start(&spawn, self->err);
    return self->turn > 0 ? 0 : -1;
}

/* Kills two actors while release.sh runs, and then lets the command and the job end. */
static int kill_in_mid_command(demo_t *self)
{
    if (await(self, is_releasing, NULL, "release.sh to start") != 0 || nap(self, PAUSE_MS) != 0)
        return -1;
    victim_t victims[] = {{.name = busy_executor(self)}, {.name = NAME_SHELL}};
    for (size_t i = 0; i < ARRAY_COUNT(victims); i++)
        if (!victims[i].name || (victims[i].pid = pid_of(self, victims[i].name)) <= 0)
            return err_set(self->err, "`troupe status` does not list the actors that are at work");

    say(STYLE_NOTE,
        "\nWhile release.sh is running, the demo kills %s, which holds the turn,\n"
        "and the shell actor, which started the command.",
        victims[0].name);
    say(STYLE_BOLD, "$ kill -9 %d %d", (int)victims[0].pid, (int)victims[1].pid);
    for (size_t i = 0; i < ARRAY_COUNT(victims); i++)
        kill((pid_t)victims[i].pid, SIGKILL);
    for (size_t i = 0; i < ARRAY_COUNT(victims); i++)
        if (await(self, is_replaced, &victims[i], "the killed actors to be replaced") != 0)
            return -1;
    if (await(self, is_logged, "turn.resumed", "the turn to go on") != 0)
        return -1;
    if (nap(self, PAUSE_MS) != 0 || file_save(path(self, DEMO_GO_ON), (bytes_t){0}, self->err) != 0)
        return -1;
    return await(self, is_over, NULL, "the job to end");
}

static int check(demo_t *self)
{
    const struct {
        bool holds;
        const char *claim;
    } claims[] = {
        {self->turn_status == 0, "the job completed"},
        {count_releases(self) == 1, "release.sh ran once"},
        {strstr(logged(self, "tool.finished", "output"), "released"),
         "its real output was recorded"},
        {text_equal(logged(self, "check.ended", "end"), "again,passed"),
         "the check failed once, and then passed"},
        {output_of(self, (const char *[]){"sh", "test.sh", NULL}), "the project's tests pass"},
    };
    bool all_hold = true;
    say(STYLE_BOLD, "\nChecked afterwards:");
    for (size_t i = 0; i < ARRAY_COUNT(claims); i++) {
        say(claims[i].holds ? STYLE_GOOD : STYLE_BAD, "  %-3s  %s", claims[i].holds ? "yes" : "NO",
            claims[i].claim);
        all_hold &= claims[i].holds;
    }
    if (!all_hold)
        return err_set(self->err, "the demo did not end as it should");
    say(STYLE_PLAIN,
        "\nFor a real model, set ANTHROPIC_API_KEY or OPENAI_API_KEY, and in your project:\n"
        "  troupe run \"fix the failing test\"");
    return 0;
}

static void end_child(pid_t pid)
{
    if (pid > 0 && kill(pid, SIGKILL) == 0)
        waitpid(pid, NULL, 0);
}

static int run(cli_t *cli)
{
    demo_t self = {.arena = cli->arena, .err = &cli->err};
    sigemptyset(&self.signals);
    sigaddset(&self.signals, SIGINT);
    sigaddset(&self.signals, SIGTERM);
    sigaddset(&self.signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &self.signals, NULL);

    const char *temporary = getenv("TMPDIR");
    if (!temporary || *temporary != '/')
        temporary = "/tmp";
    self.folder = mkdtemp(arena_printf(cli->arena, "%s/troupe-demo-XXXXXX", temporary));
    if (!self.folder)
        return err_errno(&cli->err, "cannot make a folder in %s (TMPDIR chooses where)", temporary);

    bool went_well = set_up(&self) == 0 && start_turn(&self) == 0 &&
                     kill_in_mid_command(&self) == 0 && check(&self) == 0;
    end_child(self.turn);
    err_t err;
    if (self.home.folder && host_down(self.arena, &self.home, &err) != 0)
        say_warning(err.text);
    end_child(self.model);
    file_remove_tree(self.folder);
    if (self.signal)
        return 128 + self.signal;
    return went_well ? EXIT_SUCCESS : -1;
}

const command_t command_demo = {
    .name = "demo",
    .summary = "Show a job that survives kill -9 and a failed check, on a scripted model",
    .details = "It needs no key, and touches nothing but a temporary folder, which it removes.",
    .example = "troupe demo",
    .run = run,
};
