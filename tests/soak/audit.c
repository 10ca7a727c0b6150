#include "tests/soak/audit.h"

#include "proto/base/text.h"
#include "proto/os/file.h"

#include <inttypes.h>

/* A turn fails at this many interruptions. */
enum { INTERRUPTION_CEILING = 5 };

/* What begins and ends, and the member that ties the two together. */
static const struct {
    const char *begin, *end, *key;
    bool may_skip; /* the end may come with no such beginning */
} pairs[] = {
    {"prompt", "turn.ended", "turn", false},
    {"turn.started", "turn.ended", "turn", true},
    {"tool.called", "tool.finished", "call", false},
    {"tool.started", "tool.finished", "call", true},
    {"request.opened", "request.closed", "request", false},
    {"task.started", "task.ended", "task", false},
    {"agent.started", "agent.ended", "agent", false},
    {"script.started", "script.ended", "script", true},
    {"rewind.started", "rewind.ended", "key", false},
    {"merge.started", "merge.ended", "key", false},
};

static const char *text_of(json_object *event, const char *key)
{
    const char *text = json_object_get_string(json_get(event, key));
    return text ? text : "";
}

static bool has(json_object *event, const char *key, const char *value)
{
    return text_equal(text_of(event, key), value);
}

static event_list_t where(const event_list_t *events, const char *key, const char *value)
{
    event_list_t found = {0};
    LIST_EACH (event, events)
        if (has(*event, key, value))
            *LIST_PUSH(rig.arena, &found) = *event;
    return found;
}

event_list_t events_of(const event_list_t *events, const char *type)
{
    return where(events, "type", type);
}

/* The one event of this type with this member, or NULL. */
static json_object *only(const event_list_t *events, const char *type, const char *key,
                         const char *value)
{
    event_list_t of_type = events_of(events, type), found = where(&of_type, key, value);
    EXPECT(found.count <= 1, "%s %s has %s %zu times", key, value, type, found.count);
    return found.count ? found.items[0] : NULL;
}

static bool cut_between(json_object *first, json_object *last)
{
    return rig_was_cut(json_int(first, "time", 0), json_int(last, "time", 0));
}

/* Replaces each call's id in the events with the id that the model gave, which is its step's mark.
 */
static void name_calls(const event_list_t *events)
{
    event_list_t calls = events_of(events, "tool.called");
    LIST_EACH (call, &calls) {
        const char *mark = json_str(*call, "model_id");
        event_list_t its = where(events, "call", text_of(*call, "call"));
        LIST_EACH (event, &its)
            if (mark)
                json_object_object_add(*event, "call", json_object_new_string(mark));
    }
}

static event_list_t parse_log(const char *log)
{
    event_list_t events = {0};
    str_list_t lines = rig_lines(log);
    int64_t seq = 0;
    LIST_EACH (line, &lines) {
        json_object *event = *LIST_PUSH(rig.arena, &events) = rig_parse(*line);
        EXPECT(json_int(event, "seq", 0) > seq, "this is out of order: %s", *line);
        EXPECT(json_int(event, "time", 0) > 0, "this has no time to compare with a cut: %s", *line);
        seq = json_int(event, "seq", 0);
    }
    name_calls(&events);
    return events;
}

void audit_read_log(story_t *story)
{
    const char *log = TROUPE("log", story->id, "--json");
    EXPECT(!story->log || text_starts(log, story->log), "the log has changed; it was:\n%s",
           story->log);
    story->log = log;
    story->events = parse_log(log);
}

static void check_pairs(const event_list_t *events)
{
    for (size_t i = 0; i < ARRAY_COUNT(pairs); i++) {
        LIST_EACH (event, events) {
            if (!has(*event, "type", pairs[i].begin) && !has(*event, "type", pairs[i].end))
                continue;
            const char *key = pairs[i].key, *value = text_of(*event, key);
            json_object *begin = only(events, pairs[i].begin, key, value);
            json_object *end = only(events, pairs[i].end, key, value);
            EXPECT(end && json_int(begin, "seq", 0) < json_int(end, "seq", 0),
                   "%s %s has no %s after its %s", key, value, pairs[i].end, pairs[i].begin);
            EXPECT(begin || pairs[i].may_skip, "%s %s has no %s", key, value, pairs[i].begin);
        }
    }
}

/* Turns run one at a time and in order, and the pieces of a reply join up. */
static void check_order(const event_list_t *events)
{
    int64_t running = 0, latest = 0;
    LIST_EACH (event, events) {
        int64_t turn = json_int(*event, "turn", 0);
        if (has(*event, "type", "turn.started")) {
            EXPECT(!running && turn > latest, "turn %" PRId64 " starts out of turn", turn);
            running = latest = turn;
        } else if (has(*event, "type", "turn.ended") && turn == running) {
            running = 0;
        }
    }
    event_list_t texts = events_of(events, "text");
    LIST_EACH (text, &texts) {
        int64_t size = 0;
        for (json_object **earlier = texts.items; earlier < text; earlier++)
            if (has(*earlier, "message", text_of(*text, "message")))
                size += (int64_t)json_bytes(*earlier, "text").size;
        EXPECT(json_int(*text, "offset", 0) == size, "this piece is not the next of its reply: %s",
               json_text(rig.arena, *text));
    }
}

static const char *effects(const story_t *story)
{
    return rig_read(IN_FOLDER("effects/", story->name));
}

/* Each set-up and check leaves a trace as it begins. */
static void check_scripts(const story_t *story)
{
    event_list_t ends = events_of(&story->events, "script.ended");
    int64_t started = (int64_t)events_of(&story->events, "script.started").count, exited = 0;
    LIST_EACH (end, &ends)
        exited += json_int(*end, "exit", -1) == 0 || json_int(*end, "exit", -1) == SCRIPT_FAILS;
    int64_t ran = rig_count(effects(story), "script\n");
    EXPECT(exited <= ran && ran <= started,
           "%" PRId64 " scripts ran, but the log has %" PRId64 " started and %" PRId64 " exited",
           ran, started, exited);
}

void audit_log(const story_t *story)
{
    check_pairs(&story->events);
    check_order(&story->events);
    check_scripts(story);
    event_list_t prompts = events_of(&story->events, "prompt");
    size_t count = where(&prompts, "origin", "user").count;
    EXPECT(count == story->prompts.count, "%zu prompts were sent, and the log has %zu",
           story->prompts.count, count);
}

/* A turn completes, unless it was stopped or cut, or met the ceiling on restarts. */
static bool check_turn(const event_list_t *events, json_object *prompt, bool stopped)
{
    event_list_t own = where(events, "turn", text_of(prompt, "turn"));
    json_object *end = only(events, "turn.ended", "turn", text_of(prompt, "turn"));
    if (has(end, "status", "completed"))
        return true;
    if (has(end, "reason", "restart") &&
        events_of(&own, "turn.interrupted").count >= INTERRUPTION_CEILING)
        rig_tally("turns that met the ceiling on restarts");
    else if (stopped && has(end, "status", "stopped"))
        rig_tally("turns that were stopped");
    else if (has(end, "status", "failed") && cut_between(prompt, end))
        rig_tally("turns that a cut failed");
    else
        rig_fail("a turn has ended for no reason: %s", json_text(rig.arena, end));
    return false;
}

static int64_t count_traces(const story_t *story, const step_t *step)
{
    if (step->kind == STEP_MCP)
        return rig_count(rig_read(IN_FOLDER("effects/server.jsonl")), TEXT("\"%s\"", step->mark));
    if (step->kind == STEP_HOSTED)
        return rig_count(rig_read(IN_FOLDER("effects/agent.jsonl")),
                         TEXT("\"response\",\"id\":\"%s\"", step->mark));
    return rig_count(effects(story), TEXT("ran %s.", step->mark));
}

static void check_hooks(const story_t *story, const char *mark, bool started, bool must_follow)
{
    int64_t before = rig_count(effects(story), TEXT("before %s.", mark));
    int64_t after = rig_count(effects(story), TEXT("after %s.", mark));
    EXPECT(started <= before && before <= 1 && must_follow <= after && after <= started,
           "hooks ran %" PRId64 " times before %s, and %" PRId64 " times after it", before, mark,
           after);
}

/* `excused`: the prompt was stopped or cut. Returns whether the step has done its work. */
static bool check_call(const story_t *story, const event_list_t *events, const step_t *step,
                       bool stopped, bool excused)
{
    const char *mark = step->mark;
    json_object *called = only(events, "tool.called", "call", mark);
    json_object *finished = only(events, "tool.finished", "call", mark);
    bool started = only(events, "tool.started", "call", mark), ok = has(finished, "status", "ok");
    EXPECT(ok || stopped || (called ? cut_between(called, finished) : excused),
           "%s has failed for no reason: %s", mark, json_text(rig.arena, finished));
    rig_tally(ok ? "calls that succeeded" : "calls that a stop or a cut prevented");
    if (step->kind == STEP_WRITE)
        return ok;

    int64_t traces = count_traces(story, step);
    bool must_have_run = ok && !(step->kind == STEP_TASK && excused);
    EXPECT(must_have_run <= traces && traces <= started, "%s ran %" PRId64 " times, with %s", mark,
           traces, json_text(rig.arena, finished));
    EXPECT(!ok || step->kind == STEP_TASK || strstr(text_of(finished, "output"), mark),
           "%s has lost its output: %s", mark, json_text(rig.arena, finished));
    if (step->kind != STEP_MCP)
        check_hooks(story, mark, started, ok && !excused);
    return ok;
}

/* The agent hears its prompt once, and the answer to its request. */
static bool check_hosted(const story_t *story, const step_t *step, bool excused)
{
    int64_t prompts =
        rig_count(rig_read(IN_FOLDER("effects/agent.jsonl")), TEXT("%s.txt", step->mark));
    int64_t answers = count_traces(story, step);
    EXPECT(!excused <= answers && answers <= prompts && prompts <= 1,
           "the agent heard the prompt of %s %" PRId64 " times, and the answer %" PRId64 " times",
           step->mark, prompts, answers);
    return !excused;
}

/* Appends the events of the subagents that the prompt started. False unless all have completed. */
static bool check_subagents(event_list_t *events, const prompt_t *prompt)
{
    bool completed = true;
    event_list_t starts = events_of(events, "agent.started");
    LIST_EACH (start, &starts) {
        event_list_t its = parse_log(TROUPE("log", text_of(*start, "agent"), "--json"));
        check_pairs(&its);
        check_order(&its);
        completed &= check_turn(&its, only(&its, "prompt", "turn", "1"), prompt->stopped);
        LIST_EACH (event, &its)
            *LIST_PUSH(rig.arena, events) = *event;
    }
    return completed;
}

bool audit_prompt(story_t *story, const prompt_t *prompt)
{
    audit_read_log(story);
    audit_log(story);
    json_object *first = only(&story->events, "prompt", "turn", TEXT("%" PRId64, prompt->turn));
    EXPECT(strstr(text_of(first, "text"), prompt->mark), "turn %" PRId64 " is not the prompt %s",
           prompt->turn, prompt->mark);
    event_list_t events = {0};
    json_object *last = first;
    LIST_EACH (event, &story->events)
        if (json_int(*event, "seq", 0) >= json_int(first, "seq", 0))
            *LIST_PUSH(rig.arena, &events) = last = *event;
    bool was_cut = cut_between(first, last);

    bool completed = true;
    event_list_t turns = events_of(&events, "prompt");
    LIST_EACH (turn, &turns)
        completed &= check_turn(&events, *turn, prompt->stopped);
    completed &= check_subagents(&events, prompt);
    bool excused = prompt->stopped || was_cut || !completed;
    EXPECT(excused || !prompt->checked || only(&events, "check.ended", "end", "passed"),
           "the check of %s has not passed", prompt->mark);
    LIST_EACH (event, &events)
        EXPECT(excused || !has(*event, "type", "task.ended") || has(*event, "exit", "0"),
               "a task has ended for no reason: %s", json_text(rig.arena, *event));

    const char *folder = audit_folder_of(story->id);
    LIST_EACH (step, &prompt->steps) {
        bool done = step->kind == STEP_HOSTED
                        ? check_hosted(story, step, excused)
                        : check_call(story, &events, step, prompt->stopped, excused);
        bool began = step->kind == STEP_HOSTED || only(&events, "tool.started", "call", step->mark);
        const char *file = TEXT("%s.txt", step->mark);
        if (step->kind != STEP_MCP && step->kind != STEP_TASK &&
            (done || (began && file_exists(TEXT("%s/%s", folder, file)))))
            *LIST_PUSH(rig.arena, &story->files) = file;
    }
    str_list_sort(&story->files);
    audit_folder(story, folder, &story->files);
    rig.shared->unexcused_jobs += !excused;
    rig_tally(excused ? "jobs that had an excuse" : "jobs that had to succeed");
    return !excused;
}

static void check_names(const story_t *story, const char *place, str_list_t names,
                        const str_list_t *files)
{
    str_list_t found = {0};
    LIST_EACH (name, &names)
        if (strstr(*name, TEXT("%s-", story->name)))
            *LIST_PUSH(rig.arena, &found) = *name;
    EXPECT(str_list_equal(&found, files), "%s has [%s], and should have [%s]", place,
           str_list_join(&found, " ", rig.arena), str_list_join(files, " ", rig.arena));
}

void audit_folder(const story_t *story, const char *folder, const str_list_t *files)
{
    check_names(story, folder, file_list(rig.arena, folder), files);
    LIST_EACH (file, files) {
        const char *content = rig_read(TEXT("%s/%s", folder, *file));
        EXPECT(text_equal(content, "x\n"), "%s/%s holds \"%s\"", folder, *file, content);
    }
}

void audit_branch(const story_t *story, const str_list_t *files)
{
    check_names(story, "the branch",
                rig_lines(GIT(story->repository, "ls-tree", "--name-only", "HEAD")), files);
}

const char *audit_folder_of(const char *session)
{
    return json_str(rig_parse(TROUPE("show", session, "--json")), "cwd");
}
