#include "tests/soak/rig.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/repository.h"
#include "store/process/process.h"
#include "tests/soak/model.h"
#include "tools/mock-model/launch.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { READ_SIZE_MAX = 256 * MIB, NOTE_SIZE_MAX = 240 };

rig_t rig;

/* A hook leaves its point and its command's mark in the file of effects of that call's session. */
static const char *hook(const char *point)
{
    static const char find_call[] = "[[ $(</dev/stdin) =~ ran.(([a-z0-9]+)-[0-9]+) ]]";
    return rig_json("[{'matcher':'Bash','hooks':[{'type':'command','command':%s}]}]",
                    TEXT("%s && echo \"%s ${BASH_REMATCH[1]}.\" >>\"$EFFECTS/${BASH_REMATCH[2]}\"",
                         find_call, point));
}

static const char *config(const char *model_url, bool sandbox)
{
    return rig_json(
        "{'model':'soak/it','mode':'auto','sandbox':%j,'models':{'soak/it':{'context':1000000}},"
        "'providers':{'soak':{'api':'openai-chat','base_url':%s}},"
        "'hooks':{'PreToolUse':%j,'PostToolUse':%j},"
        "'mcpServers':{'soak':{'command':%s,'args':[%s,'server']}},"
        "'agents':{'soak':{'command':%s,'args':[%s,%s]}},"
        "'plugins':{'soak':{'command':'sh','args':['-c','cat >>\\\"$0\\\"',%s],"
        "'events':['session.deleted']}}}",
        sandbox ? rig_json("{'write':[%s]}", IN_FOLDER("effects")) : "false",
        TEXT("%s/v1", model_url), hook("before"), hook("after"),
        BUILD_FOLDER "/tests/mcp-server/mcp-server", IN_FOLDER("effects"),
        BUILD_FOLDER "/tests/acp-agent/acp-agent", IN_FOLDER("effects/agent.jsonl"),
        "{\"offers\":{\"loadSession\":true}}", IN_FOLDER("effects/plugin.jsonl"));
}

void rig_open(const char *folder, bool sandbox)
{
    rig = (rig_t){.arena = arena_new(),
                  .who = "soak",
                  .first = getpid(),
                  .shared = mmap(NULL, sizeof *rig.shared, PROT_READ | PROT_WRITE,
                                 MAP_SHARED | MAP_ANONYMOUS, -1, 0)};
    if (rig.shared == MAP_FAILED)
        abort();
    /* So the host, and all that it starts, descends from this process. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    err_t err;
    const char *real = file_real_folder(rig.arena, folder, &err);
    EXPECT(real, "%s", err.text);
    EXPECT(!file_list(rig.arena, real).count, "%s is not empty", real);
    EXPECT(!repository_find(rig.arena, NULL, real),
           "%s is in a repository; set TMPDIR to a folder that is in none", real);
    rig.folder = real;

    /* The environment travels with each prompt, and may name a proxy or a real model. */
    clearenv();
    setenv("PATH", DEFAULT_PATH, true);
    setenv("HOME", IN_FOLDER("user"), true);
    setenv("TROUPE_HOME", IN_FOLDER("home"), true);
    setenv("EFFECTS", IN_FOLDER("effects"), true);
    const char *url = NULL;
    mock_launch_t model = {.program = "/proc/self/exe", .script = MODEL_ARGUMENT};
    EXPECT(file_make_folder(IN_FOLDER("user"), 0700, &err) == 0 &&
               home_find(rig.arena, &rig.home, &err) == 0 &&
               home_make(rig.arena, &rig.home, &err) == 0 &&
               (rig.model = mock_launch(rig.arena, &model, &url, &err)) > 0,
           "%s", err.text);
    rig_append(rig.home.config, config(url, sandbox));
    rig_append(IN_FOLDER("user/.gitconfig"),
               "[user]\nname = soak\nemail = soak@localhost\n[gc]\nauto = 0\n");
}

void rig_note(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = text_line(rig.arena, arena_vprintf(rig.arena, format, args), NOTE_SIZE_MAX);
    va_end(args);
    const char *line = TEXT("%" PRId64 " %s: %s\n", clock_wall_ms(), rig.who, text);
    if (rig.folder)
        file_append(IN_FOLDER("journal"), (bytes_t){line, strlen(line)});
}

void rig_fail(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = arena_vprintf(rig.arena, format, args);
    va_end(args);
    rig.shared->findings++;
    rig.shared->calm = true;
    rig_note("FOUND %s", text);
    fprintf(stderr, "%s: %s\n", rig.who, text);
    _exit(EXIT_FAILURE);
}

void rig_tally(const char *name)
{
    for (tally_t *tally = rig.shared->tallies; tally < rig.shared->tallies + TALLY_COUNT_MAX;
         tally++) {
        const char *found = NULL;
        if (atomic_compare_exchange_strong(&tally->name, &found, name) || text_equal(found, name)) {
            tally->count++;
            return;
        }
    }
    abort();
}

int64_t rig_pick(int64_t count)
{
    return (int64_t)(erand48(rig.random) * (double)count);
}

bool rig_one_in(int64_t count)
{
    return rig_pick(count) == 0;
}

void rig_pause(int64_t ms_max)
{
    usleep((useconds_t)rig_pick(ms_max * 1000));
}

cut_t *rig_begin_cut(void)
{
    cut_t *cut = &rig.shared->cuts[rig.shared->cut_count++ % CUT_COUNT_MAX];
    cut->from_ms = clock_wall_ms();
    cut->to_ms = INT64_MAX;
    return cut;
}

void rig_end_cut(cut_t *cut)
{
    cut->to_ms = clock_wall_ms();
}

bool rig_was_cut(int64_t from_ms, int64_t to_ms)
{
    for (const cut_t *cut = rig.shared->cuts; cut < rig.shared->cuts + CUT_COUNT_MAX; cut++)
        if (cut->from_ms <= to_ms && cut->to_ms >= from_ms)
            return true;
    return false;
}

static captured_t run(const char *program, const char *folder, const char *const *words,
                      const char **line)
{
    str_list_t argv = {0};
    for (*LIST_PUSH(rig.arena, &argv) = program; *words; words++)
        *LIST_PUSH(rig.arena, &argv) = *words;
    *line = str_list_join(&argv, " ", rig.arena);
    argv.items[0] = text_equal(program, "troupe") ? TROUPE_PROGRAM : program;
    capture_t capture = {.argv = str_list_vector(&argv, rig.arena),
                         .cwd = folder,
                         .timeout_ms = PATIENCE_MS,
                         .output_max = READ_SIZE_MAX};
    captured_t result;
    err_t err;
    int64_t start_ms = clock_steady_ms();
    EXPECT(spawn_capture(rig.arena, &capture, &result, &err) == 0, "`%s`: %s", *line, err.text);
    rig_note("exit %d after %" PRId64 " ms of %.100s %s", result.exit, clock_steady_ms() - start_ms,
             *line, result.errors);
    return result;
}

captured_t rig_try(const char *const *words)
{
    return run("troupe", rig.folder, words, &(const char *){NULL});
}

const char *rig_troupe(const char *const *words)
{
    for (;;) {
        const char *line = NULL;
        int64_t start_ms = clock_wall_ms();
        captured_t result = run("troupe", rig.folder, words, &line);
        if (result.exit == 0)
            return result.output.data;
        EXPECT(result.exit == 1 && rig_was_cut(start_ms, clock_wall_ms()), "`%s` exits %d: %s",
               line, result.exit, result.errors);
    }
}

const char *rig_git(const char *folder, const char *const *words)
{
    const char *line = NULL;
    captured_t result = run("git", folder, words, &line);
    EXPECT(result.exit == 0, "`%s` exits %d in %s: %s", line, result.exit, folder, result.errors);
    return result.output.data;
}

const char *rig_read(const char *path)
{
    bytes_t content;
    err_t err;
    if (file_read(rig.arena, path, READ_SIZE_MAX, &content, &err) == 0)
        return content.data;
    EXPECT(err.number == ENOENT, "%s", err.text);
    return "";
}

void rig_append(const char *path, const char *text)
{
    EXPECT(file_append(path, (bytes_t){text, strlen(text)}) == 0, "cannot write %s: %m", path);
}

str_list_t rig_lines(const char *text)
{
    str_list_t lines = {0};
    for (char *rest = arena_strdup(rig.arena, text); rest && *rest;)
        *LIST_PUSH(rig.arena, &lines) = strsep(&rest, "\n");
    return lines;
}

int64_t rig_count(const char *text, const char *part)
{
    int64_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

const char *rig_json(const char *template, ...)
{
    buf_t json = {0};
    va_list args;
    va_start(args, template);
    json_vformat(&json, template, args);
    va_end(args);
    return buf_finish(&json, rig.arena);
}

json_object *rig_parse(const char *text)
{
    json_object *value = NULL;
    err_t err;
    EXPECT(json_parse(rig.arena, text, strlen(text), &value, &err) == 0, "%s: %s", err.text, text);
    return value;
}
