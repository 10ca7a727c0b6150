#include "tests/soak/story.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "tests/soak/audit.h"
#include "tests/soak/model.h"
#include "tests/soak/round.h"
#include "tests/soak/web.h"

#include <inttypes.h>
#include <stdio.h>

enum { EXIT_WAITING = 3, EXIT_CHECK_FAILS = 6, STOP_MS_MAX = 800, LOOK_MS_MAX = 200 };

static const char *new_mark(story_t *self)
{
    return TEXT("%s-%02d", self->name, ++self->mark_count);
}

static const char *new_step(story_t *self, prompt_t *prompt, step_kind_t kind)
{
    step_t *step = LIST_PUSH(rig.arena, &prompt->steps);
    *step = (step_t){kind, new_mark(self)};
    return step->mark;
}

/* A command line that leaves a trace, and then lasts long enough for a kill to meet it. */
static const char *trace(const story_t *self, const char *text)
{
    return TEXT("echo %s >>\"$EFFECTS/%s\"; sleep 0.%02d", text, self->name, (int)rig_pick(15));
}

/* A reply that streams for a moment, and then makes one call. */
static const char *calling(const char *mark, const char *tool, const char *input)
{
    return rig_json("{'chunks':['One ','step ','more.'],'delay':%i,"
                    "'calls':[{'id':%s,'name':%s,'input':%j}]}",
                    rig_pick(30), mark, tool, input);
}

/* The command renames its file into place, so a cut leaves all of the file or none. */
static const char *command(story_t *self, prompt_t *prompt)
{
    const char *mark = new_step(self, prompt, STEP_COMMAND);
    const char *line = TEXT("%s; echo x >ignored; mv ignored %s.txt; echo %s",
                            trace(self, TEXT("ran %s.", mark)), mark, mark);
    return calling(mark, "bash", rig_json("{'command':%s}", line));
}

static const char *task(story_t *self, prompt_t *prompt)
{
    const char *mark = new_step(self, prompt, STEP_TASK);
    rig_tally("background tasks");
    return calling(
        mark, "bash",
        rig_json("{'command':%s,'background':true}", trace(self, TEXT("ran %s.", mark))));
}

static const char *write_file(story_t *self, prompt_t *prompt)
{
    const char *mark = new_step(self, prompt, STEP_WRITE);
    return calling(mark, "write",
                   rig_json("{'path':%s,'content':%s}", TEXT("%s.txt", mark), "x\n"));
}

static const char *mcp_call(story_t *self, prompt_t *prompt)
{
    const char *mark = new_step(self, prompt, STEP_MCP);
    rig_tally("MCP calls");
    return calling(mark, "mcp__soak__echo", rig_json("{'text':%s}", mark));
}

static const char *subagent(story_t *self, prompt_t *prompt)
{
    const char *job = TEXT(MODEL_SCRIPT "[%s]", command(self, prompt));
    rig_tally("subagents");
    return calling(TEXT("for-%s", new_mark(self)), "agent", rig_json("{'prompt':%s}", job));
}

/* A task's end would wake the model and so use up the replies of a check's second round. */
static const char *script_model(story_t *self, prompt_t *prompt)
{
    static const char *(*const steps[])(story_t *, prompt_t *) = {
        command, command, write_file, mcp_call, mcp_call, subagent, task};
    str_list_t replies = {0};
    for (int64_t count = 1 + rig_pick(3); count > 0; count--) {
        const char *reply =
            steps[rig_pick((int64_t)ARRAY_COUNT(steps) - prompt->checked)](self, prompt);
        *LIST_PUSH(rig.arena, &replies) = reply;
    }
    if (prompt->checked)
        *LIST_PUSH(rig.arena, &replies) = TEXT("\"Check it.\",%s", write_file(self, prompt));
    return TEXT(MODEL_SCRIPT "[%s,\"%s\"]", str_list_join(&replies, ",", rig.arena), prompt->mark);
}

static const char *script_agent(story_t *self, prompt_t *prompt)
{
    const char *mark = new_step(self, prompt, STEP_HOSTED);
    rig_tally("prompts for a hosted agent");
    return rig_json("[{'say':'more ','times':20},{'ask':%s},{'answers':1,'write':%s},{'say':%s}]",
                    mark, TEXT("%s.txt", mark), prompt->mark);
}

static void add(str_list_t *words, const char *const *more)
{
    for (; *more; more++)
        *LIST_PUSH(rig.arena, words) = *more;
}

static json_object *send_by_command(story_t *self, const prompt_t *prompt, const char *text,
                                    const char *check)
{
    str_list_t words = {0};
    add(&words,
        WORDS("run", "--detach", "--json", "--no-stdin", "--idempotency-key", prompt->mark));
    if (self->id) {
        add(&words, WORDS("--session", self->id));
    } else {
        add(&words, WORDS("--name", self->name, "--cwd", self->repository, "--mode",
                          self->asks ? "ask" : "auto"));
        if (self->worktree)
            add(&words, WORDS("--worktree", "--setup", trace(self, "script")));
        if (self->hosted)
            add(&words, WORDS("--agent", "soak"));
        if (self->unsandboxed)
            add(&words, WORDS("--no-sandbox"));
    }
    if (check)
        add(&words, WORDS("--until", check));
    add(&words, WORDS(text));
    const char **argv = str_list_vector(&words, rig.arena);
    const char *accepted = rig_troupe(argv);
    EXPECT(!rig_one_in(5) || text_equal(rig_troupe(argv), accepted),
           "a repeat of %s is another prompt", prompt->mark);
    return rig_parse(accepted);
}

static void send_prompt(story_t *self, prompt_t *prompt)
{
    const char *text = self->hosted ? script_agent(self, prompt) : script_model(self, prompt);
    const char *check = prompt->checked
                            ? TEXT("%s; test -e %s.txt || exit %d", trace(self, "script"),
                                   prompt->steps.items[prompt->steps.count - 1].mark, SCRIPT_FAILS)
                            : NULL;
    bool by_page = self->id && rig_one_in(2);
    json_object *accepted =
        by_page ? web_post("/api/prompt", rig_json("{'session':%s,'key':%s,'text':%s,'check':%S}",
                                                   self->id, prompt->mark, text, check))
                : send_by_command(self, prompt, text, check);
    self->id = json_str(accepted, "session");
    prompt->turn = json_int(accepted, "turn", 0);
    EXPECT(self->id, "%s is not accepted: %s", prompt->mark, json_text(rig.arena, accepted));
    rig_tally(by_page ? "prompts from the page" : "prompts from the command line");
    if (check)
        rig_tally("prompts with a check");
}

/* Only a cut may withdraw a request before its answer comes. */
static void allow_requests(const story_t *self, int64_t since_ms)
{
    json_object *requests = json_get(rig_parse(TROUPE("show", self->id, "--json")), "requests");
    for (size_t i = 0; i < json_count(requests); i++) {
        const char *request = json_str(json_at(requests, i), "request"), *refusal = NULL;
        if (rig_one_in(2)) {
            refusal = json_str(web_post(TEXT("/api/sessions/%s/answer", self->id),
                                        rig_json("{'request':%s,'answer':'allow'}", request)),
                               "error");
        } else {
            captured_t result = rig_try(WORDS("answer", self->id, "allow", "--request", request));
            refusal = result.exit ? result.errors : NULL;
        }
        EXPECT(!refusal || rig_was_cut(since_ms, clock_wall_ms()), "the answer to %s fails: %s",
               request, refusal);
        rig_tally("answers");
    }
}

/* How the job has ended is for the audit to judge. */
static void await_rest(const story_t *self)
{
    for (int64_t since_ms = clock_wall_ms();;) {
        int64_t start_ms = clock_wall_ms();
        captured_t result = rig_try(WORDS("wait", self->id, "--tasks"));
        EXPECT(result.exit <= EXIT_CHECK_FAILS, "`wait` exits %d: %s", result.exit, result.errors);
        if (result.exit == EXIT_WAITING)
            allow_requests(self, since_ms);
        else if (result.exit == 0 || !rig_was_cut(start_ms, clock_wall_ms()))
            return;
    }
}

static prompt_t *begin_prompt(story_t *self)
{
    prompt_t *prompt = LIST_PUSH(rig.arena, &self->prompts);
    *prompt = (prompt_t){.mark = new_mark(self), .checked = !self->hosted && rig_one_in(4)};
    send_prompt(self, prompt);
    return prompt;
}

/* Returns whether the job has completed undisturbed. */
static bool work(story_t *self)
{
    prompt_t *prompt = begin_prompt(self);
    if (rig_one_in(8)) {
        rig_pause(STOP_MS_MAX);
        TROUPE("stop", self->id, "--tasks");
        prompt->stopped = true;
    }
    await_rest(self);
    bool completed = audit_prompt(self, prompt);
    if (completed && rig_one_in(3)) {
        web_await(self->id, TEXT("\"%s\"", prompt->mark));
        rig_tally("sessions read on the page");
    }
    return completed;
}

/* Runs a rewind or a merge until it has been done once. If a cut fails the command, the log says
 * whether it was done. */
static void operate(story_t *self, const char *const *words)
{
    const char *begin = TEXT("%s.started", *words), *end = TEXT("%s.ended", *words);
    for (int64_t since_ms = clock_wall_ms();;) {
        size_t before = events_of(&self->events, end).count;
        captured_t result = rig_try(words);
        EXPECT(result.exit == 0 || rig_was_cut(since_ms, clock_wall_ms()), "`%s` exits %d: %s",
               *words, result.exit, result.errors);
        event_list_t ends;
        for (int64_t deadline_ms = clock_steady_ms() + PATIENCE_MS;; rig_pause(LOOK_MS_MAX)) {
            audit_read_log(self);
            ends = events_of(&self->events, end);
            if (ends.count == events_of(&self->events, begin).count)
                break;
            EXPECT(result.exit != 0 && clock_steady_ms() < deadline_ms, "%s has no end", begin);
        }
        if (ends.count == before + 1 && !json_str(ends.items[before], "failure"))
            return;
        EXPECT(result.exit != 0 && ends.count <= before + 1, "`%s` has succeeded, with %zu of %s",
               *words, ends.count - before, end);
        since_ms = clock_wall_ms();
    }
}

static void rewind_to(story_t *self, int64_t turn, str_list_t earlier_files)
{
    const char *folder = audit_folder_of(self->id);
    operate(self, WORDS("rewind", self->id, "--turn", TEXT("%" PRId64, turn),
                        self->hosted ? "--files" : NULL));
    audit_folder(self, folder, &earlier_files);
    rig_tally("rewinds");
    if (rig_one_in(2)) {
        self->files = earlier_files;
        return;
    }
    operate(self, WORDS("rewind", self->id, "--undo"));
    audit_folder(self, folder, &self->files);
    rig_tally("rewinds that were undone");
}

/* If a cut fails `rm`, the session may be gone all the same. */
static void remove_session(const char *session, bool force)
{
    for (int64_t since_ms = clock_wall_ms();;) {
        captured_t result = rig_try(WORDS("rm", session, force ? "--force" : NULL));
        EXPECT(result.exit == 0 || rig_was_cut(since_ms, clock_wall_ms()), "`rm` exits %d: %s",
               result.exit, result.errors);
        since_ms = clock_wall_ms();
        if (!strstr(TROUPE("ls", "--json"), TEXT("\"id\":\"%s\"", session)))
            break;
        EXPECT(result.exit != 0, "%s is still listed after `rm`", session);
    }
    rig_append(ROUND_DELETED, TEXT("%s\n", session));
    rig_tally("sessions deleted");
}

static void fork_files(story_t *self)
{
    const char *printed =
        TROUPE("fork", self->id, "--worktree", "--idempotency-key", new_mark(self));
    const char *copy = rig_lines(printed).items[0];
    audit_folder(self, audit_folder_of(copy), &self->files);
    remove_session(copy, true);
    rig_tally("forks");
}

static void merge(story_t *self)
{
    str_list_t words = {0};
    add(&words, WORDS("merge", self->id));
    if (rig_one_in(2))
        add(&words, WORDS("--squash"));
    if (rig_one_in(3))
        add(&words, WORDS("--check", trace(self, "script")));
    operate(self, str_list_vector(&words, rig.arena));
    audit_log(self);
    audit_branch(self, &self->files);
    LIST_EACH (file, &self->files)
        rig_append(ROUND_MERGED, TEXT("%s\n", *file));
    rig_tally("merges");
}

static void keep_unmerged(story_t *self)
{
    EXPECT(rig_try(WORDS("rm", self->id)).exit == 1, "`rm` has taken work that was not merged");
    audit_folder(self, audit_folder_of(self->id), &self->files);
    audit_branch(self, &(str_list_t){0});
    rig_tally("refusals of rm");
}

static void play(story_t *self)
{
    for (int64_t count = 1 + rig_pick(2); count > 0; count--) {
        str_list_t earlier_files = {0};
        LIST_EACH (file, &self->files)
            *LIST_PUSH(rig.arena, &earlier_files) = *file;
        if (!work(self))
            continue;
        if (!self->hosted && rig_one_in(8))
            fork_files(self);
        if (rig_one_in(3))
            rewind_to(self, self->prompts.items[self->prompts.count - 1].turn, earlier_files);
    }
    bool has_work = self->worktree && self->files.count;
    bool unmerged = has_work && rig_one_in(4);
    if (unmerged)
        keep_unmerged(self);
    else if (has_work)
        merge(self);

    bool busy = rig_one_in(6);
    if (busy) {
        begin_prompt(self);
        rig_pause(STOP_MS_MAX);
    }
    remove_session(self->id, unmerged || busy);
}

void stories_play(void)
{
    char user[32];
    snprintf(user, sizeof user, "%s", rig.who);
    for (int number = 1; number == 1 || !rig.shared->calm; number++) {
        arena_clear(rig.arena);
        story_t story = {.name = rig.who = TEXT("%ss%d", user, number)};
        story.worktree = !rig_one_in(4);
        story.hosted = rig_one_in(5);
        story.asks = rig_one_in(5);
        story.unsandboxed = !story.hosted && rig_one_in(3);
        story.repository = story.worktree ? ROUND_PROJECT : round_make_repository(story.name);
        play(&story);
    }
}
