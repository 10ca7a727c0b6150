#include "tools/cli/demo/job.h"

#include "proto/base/clock.h"
#include "proto/base/json.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/spawn.h"
#include "proto/wire/types.h"
#include "tools/cmdline/output.h"

#include <stdlib.h>

#define SESSION "demo"
#define DEMO_PROMPT "Fix the failing test, then release."
#define DEMO_CHECK "sh check.sh"

/* The first has a line for each start of the last command, which waits for the second. */
#define DEMO_RELEASES STAGE_PROJECT "/releases.log"
#define DEMO_GO_ON STAGE_PROJECT "/go-on"

enum { PAUSE_MS = 500, TEXT_SIZE_MAX = MIB };

/* A project in plain sh with a failing test, and the model's script. */
static const struct {
    const char *name;
    const char *text;
} files[] = {
    {STAGE_PROJECT "/slug.sh", "# Turns a title into a part of a URL.\n"
                               "slug() {\n"
                               "    echo \"$1\" | tr ' ' '-'\n"
                               "}\n"},
    {STAGE_PROJECT "/test.sh",
     ". ./slug.sh\n"
     "expect() {\n"
     "    got=$(slug \"$1\")\n"
     "    [ \"$got\" = \"$2\" ] || { echo \"FAIL: $1 gave $got, not $2\"; exit 1; }\n"
     "}\n"
     "expect 'one two' one-two\n"
     "expect 'Hello World' hello-world\n"
     "echo '2 tests passed'\n"},
    {STAGE_PROJECT "/release.sh", "# Stands for a slow job that must not run twice.\n"
                                  "echo 1.0.1 >> ../" DEMO_RELEASES "\n"
                                  "until [ -e ../" DEMO_GO_ON " ]; do sleep 0.1; done\n"
                                  "echo 'released 1.0.1'\n"},
    {STAGE_PROJECT "/CHANGES", "1.0.0: The first release.\n"},
    {STAGE_PROJECT "/check.sh",
     "sh test.sh || exit\n"
     "grep '^1.0.1' CHANGES || { echo 'FAIL: CHANGES does not list 1.0.1'; exit 1; }\n"},
    {STAGE_SCRIPT,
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

/* An actor that is to be killed, and the process that it was. */
typedef struct {
    const char *name;
    int64_t pid;
} victim_t;

static int await(stage_t *self, bool (*has_come)(stage_t *, const void *), const void *context,
                 const char *what)
{
    for (int64_t deadline_ms = clock_steady_ms() + STAGE_TIMEOUT_MS; !has_come(self, context);) {
        if (!self->child || clock_steady_ms() > deadline_ms)
            return err_set(self->err, "the demo waited in vain for %s", what);
        if (stage_nap(self, STAGE_LOOK_EVERY_MS) != 0)
            return -1;
    }
    return 0;
}

/* What a program prints in the project's folder, or NULL if it fails. */
static const char *output_of(stage_t *self, const char *const *argv)
{
    const capture_t capture = {.argv = argv,
                               .env = self->env,
                               .cwd = stage_path(self, STAGE_PROJECT),
                               .timeout_ms = STAGE_TIMEOUT_MS,
                               .output_max = TEXT_SIZE_MAX};
    captured_t result;
    bool ran = spawn_capture(self->arena, &capture, &result, self->err) == 0;
    return ran && result.exit == 0 ? result.output.data : NULL;
}

static json_object *actors(stage_t *self)
{
    const char *status = output_of(self, (const char *[]){self->troupe, "status", "--json", NULL});
    return json_get(json_parse_object(self->arena, status), "actors");
}

static int64_t pid_of(stage_t *self, const char *name)
{
    json_object *all = actors(self);
    for (size_t i = 0; i < json_count(all); i++)
        if (text_equal(json_str(json_at(all, i), "name"), name))
            return json_int(json_at(all, i), "pid", 0);
    return 0;
}

static const char *busy_executor(stage_t *self)
{
    json_object *all = actors(self);
    for (size_t i = 0; i < json_count(all); i++)
        if (json_int(json_at(all, i), "turns", 0) > 0)
            return json_str(json_at(all, i), "name");
    return NULL;
}

/* One field of each event of this type in the session's log, joined by commas. */
static const char *logged(stage_t *self, const char *type, const char *field)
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

static int count_releases(const stage_t *self)
{
    bytes_t log = {0};
    file_read(self->arena, stage_path(self, DEMO_RELEASES), TEXT_SIZE_MAX, &log, &(err_t){0});
    int count = 0;
    for (size_t i = 0; i < log.size; i++)
        count += log.data[i] == '\n';
    return count;
}

static bool is_releasing(stage_t *self, const void *context)
{
    (void)context;
    return count_releases(self) > 0;
}

static bool is_replaced(stage_t *self, const void *context)
{
    const victim_t *victim = context;
    int64_t pid = pid_of(self, victim->name);
    return pid && pid != victim->pid;
}

static bool is_logged(stage_t *self, const void *type)
{
    return *logged(self, type, "type");
}

static bool is_over(stage_t *self, const void *context)
{
    (void)context;
    return !self->child;
}

static int write_files(stage_t *self)
{
    for (size_t i = 0; i < ARRAY_COUNT(files); i++)
        if (stage_write(self, files[i].name, files[i].text) != 0)
            return -1;
    return 0;
}

static int start_turn(stage_t *self)
{
    say(STYLE_BOLD, "The model in this demo is scripted: its replies are fixed, and need no key.");
    say(STYLE_PLAIN,
        "All else is real: the host, its tools, and a project whose test fails, in\n%s\n",
        stage_path(self, STAGE_PROJECT));
    bool is_bare = self->no_sandbox != NULL;
    if (is_bare)
        say(STYLE_NOTE, "The demo leaves out the sandbox: %s\n", self->no_sandbox);
    say(STYLE_BOLD, "$ troupe run --mode auto %s--until \"" DEMO_CHECK "\" \"" DEMO_PROMPT "\"",
        is_bare ? "--no-sandbox " : "");
    const char *argv[] = {
        self->troupe, "run",     "--mode",   "auto",      "--name",
        SESSION,      "--until", DEMO_CHECK, DEMO_PROMPT, is_bare ? "--no-sandbox" : NULL,
        NULL};
    return stage_start(self, argv);
}

/* Kills two actors while release.sh runs, and then lets the command and the job end. */
static int kill_in_mid_command(stage_t *self)
{
    if (await(self, is_releasing, NULL, "release.sh to start") != 0 ||
        stage_nap(self, PAUSE_MS) != 0)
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
    if (stage_nap(self, PAUSE_MS) != 0 || stage_write(self, DEMO_GO_ON, "") != 0)
        return -1;
    return await(self, is_over, NULL, "the job to end");
}

static int check(stage_t *self)
{
    const struct {
        bool holds;
        const char *claim;
    } claims[] = {
        {self->child_status == 0, "the job completed"},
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

int demo_job(stage_t *self)
{
    if (write_files(self) != 0 || start_turn(self) != 0 || kill_in_mid_command(self) != 0)
        return -1;
    return check(self);
}
