#include "actors/executor/context/recap.h"

#include "proto/base/json.h"
#include "proto/base/text.h"
#include "proto/session/fence.h"
#include "proto/session/session.h"
#include "proto/session/tools.h"

#include <limits.h>
#include <sys/param.h>

enum {
    SAID_SIZE_MIN = 400, /* rather than cut a message to less, leave older ones out */
    JOB_SIZE_MAX = 200,  /* of a task's command or a subagent's prompt */
    JOB_SIZE_MIN = 20,
    CHANGED_COUNT_MAX = 1000, /* of the names from restore points; no recap has room for more */
    ITEM_SIZE = 20,           /* of the words around an item */
    SHARE = 6, /* the plan, the jobs and the files may each take this part of a recap */
    SKILLS_SHARE = 3,
    SKILL_COUNT_MAX = 30,
};

static size_t size_of(const recalled_list_t *items)
{
    size_t size = 0;
    LIST_EACH (item, items)
        size += strlen(item->text) + ITEM_SIZE;
    return size;
}

/* Gathering. */

/* A file has one name in the list, which is from the working folder if it is in that. */
static const char *name_of(arena_t *arena, const session_t *state, const char *folder,
                           const char *path)
{
    if (*path != '/')
        path =
            ARENA_CONCAT(arena, folder, "/", path + (text_starts(path, "./") ? strlen("./") : 0));
    const char *inside = ARENA_CONCAT(arena, state->cwd, "/");
    path += text_starts(path, inside) ? strlen(inside) : 0;
    return fence_requote(arena, text_line(arena, path, PATH_MAX));
}

/* A file that is there already moves to the end. A rewind of the files alone leaves its turns in
 * the conversation, so their changes are passed over here. */
static void add_file(arena_t *arena, recalled_list_t *files, const session_t *state,
                     recalled_t file)
{
    if (ranges_contain(&state->reverted, file.turn))
        return;
    LIST_EACH (item, files) {
        if (text_equal(item->text, file.text)) {
            LIST_DROP(files, item);
            break;
        }
    }
    *LIST_PUSH(arena, files) = file;
}

static const char *plan_of(arena_t *arena, json_object *input)
{
    json_object *entries = json_get(input, "entries");
    buf_t plan = {0};
    for (size_t i = 0; i < json_count(entries); i++) {
        const char *status = json_str(json_at(entries, i), "status");
        const char *content = json_str(json_at(entries, i), "content");
        if (status && content)
            buf_printf(&plan, "- [%s] %s\n", status, content);
    }
    return plan.size ? buf_finish(&plan, arena) : NULL;
}

/* A skill that is loaded again moves to the end. A note that came with it is no part of it. */
static void add_skill(arena_t *arena, recalled_list_t *skills, const tool_call_t *tool_call)
{
    const char *name =
        tool_subject(arena, tool_call->tool, json_parse_object(arena, tool_call->tool_input));
    const char *text = quoted_text(arena, tool_call->output);
    const char *note = strstr(text, "\n\n<troupe>");
    recalled_t skill = {
        fence_requote(arena, note ? arena_copy(arena, text, (size_t)(note - text)) : text),
        .name = fence_requote(arena, name)};
    LIST_EACH (item, skills) {
        if (text_equal(item->name, skill.name)) {
            LIST_DROP(skills, item);
            break;
        }
    }
    *LIST_PUSH(arena, skills) = skill;
}

static void gather_entry(arena_t *arena, recap_t *self, const session_t *state,
                         const history_entry_t *entry)
{
    LIST_EACH (said, &entry->said)
        *LIST_PUSH(arena, &self->said) = (recalled_t){.text = *said, .turn = entry->turn};
    LIST_EACH (tool_call, &entry->calls) {
        if (!tool_call->output.json.data || tool_call->failed)
            continue;
        if (text_equal(tool_call->tool, "skill"))
            add_skill(arena, &self->skills, tool_call);
        bool is_plan = text_equal(tool_call->tool, "plan");
        if (!is_plan && tool_named(tool_call->tool)->act != ACT_EDIT)
            continue;
        json_object *input = json_parse_object(arena, tool_call->tool_input);
        const char *path = tool_first_param(tool_call->tool, input);
        if (is_plan)
            self->plan = fence_requote(arena, plan_of(arena, input));
        else if (path)
            add_file(
                arena, &self->files, state,
                (recalled_t){.text = name_of(arena, state, state->cwd, path), .turn = entry->turn});
    }
}

/* The command or the prompt of the call that started a job; "" if its turn has been rewound. */
static const char *job_of(arena_t *arena, const recap_t *earlier, const history_t *history,
                          const char *call)
{
    LIST_EACH (job, &earlier->running)
        if (text_equal(job->call, call))
            return job->text;
    LIST_EACH (entry, &history->entries)
        LIST_EACH (tool_call, &entry->calls)
            if (text_equal(tool_call->call, call))
                return tool_subject(arena, tool_call->tool,
                                    json_parse_object(arena, tool_call->tool_input));
    return "";
}

/* Every job is named however little room there is, since its id is how the model reaches it. */
static recalled_list_t gather_running(arena_t *arena, const recap_t *earlier,
                                      const history_t *history, const session_t *state,
                                      size_t size_max)
{
    recalled_list_t jobs = {0};
    LIST_EACH (task, &state->background)
        if (task->task && !task->stopping)
            *LIST_PUSH(arena, &jobs) =
                (recalled_t){.call = task->call, .name = ARENA_CONCAT(arena, "task ", task->task)};
    LIST_EACH (agent, &state->subagents)
        if (!agent->stopping)
            *LIST_PUSH(arena, &jobs) = (recalled_t){
                .call = agent->call, .name = ARENA_CONCAT(arena, "subagent ", agent->agent)};
    LIST_EACH (job, &jobs)
        job->text = fence_requote(
            arena, text_line(arena, job_of(arena, earlier, history, job->call),
                             MAX(JOB_SIZE_MIN, MIN(size_max / jobs.count, JOB_SIZE_MAX))));
    return jobs;
}

/* Fitting. */

static void fit_files(recap_t *self, size_t size_max)
{
    for (size_t size = size_of(&self->files); size > size_max && self->files.count > 1;) {
        size -= strlen(self->files.items->text) + ITEM_SIZE;
        LIST_DROP(&self->files, self->files.items);
        self->files_omitted = true;
    }
}

/* The latest skill has first claim. One for which there is no room keeps its name. */
static void fit_skills(arena_t *arena, recalled_list_t *skills, size_t size_max)
{
    while (skills->count > SKILL_COUNT_MAX)
        LIST_DROP(skills, skills->items);
    for (size_t i = skills->count; i-- > 0;) {
        const char **text = &skills->items[i].text;
        if (strlen(*text) > size_max)
            *text = size_max < SAID_SIZE_MIN
                        ? ""
                        : text_excerpt(arena, *text, size_max, "until you load the skill again");
        size_max -= MIN(size_max, strlen(*text));
    }
}

/* The size of the messages if each were cut to `each_max`. */
static size_t size_when_cut(const recalled_list_t *said, size_t each_max)
{
    size_t size = 0;
    LIST_EACH (item, said)
        size += strnlen(item->text, each_max) + ITEM_SIZE;
    return size;
}

/* The latest request has first claim. Of the other messages the long ones are cut, so that a short
 * rule outlasts a pasted log, and only then are the oldest dropped. The very first stays. */
static void fit_said(arena_t *arena, recap_t *self, size_t size_max, int64_t turn,
                     size_t request_size)
{
    recalled_list_t *said = &self->said;
    if (!said->count || size_of(said) <= size_max)
        return;
    recalled_t *request = &said->items[said->count - 1];
    while (request > said->items && request[-1].turn == request->turn)
        request--;
    recalled_t whole = *request;
    request->text = "";
    size_t others_size = MIN(size_of(said), size_max / 3);
    size_max += whole.turn == turn ? request_size : 0;
    whole.text =
        text_excerpt(arena, whole.text, MAX(size_max - others_size, SAID_SIZE_MIN), "here");
    size_max -= MIN(size_max, strlen(whole.text));

    size_t each_max = MAX(size_max, SAID_SIZE_MIN);
    while (each_max > SAID_SIZE_MIN && size_when_cut(said, each_max) > size_max)
        each_max = MAX(each_max * 3 / 4, SAID_SIZE_MIN);
    LIST_EACH (item, said)
        item->text = text_excerpt(arena, item->text, each_max, "here");

    recalled_list_t kept = {0};
    size_t size = size_of(said);
    LIST_EACH (item, said) {
        if (size > size_max && kept.count && item != request &&
            item != &said->items[said->count - 1]) {
            size -= strlen(item->text) + ITEM_SIZE;
            self->said_omitted++;
        } else {
            *LIST_PUSH(arena, &kept) = item == request ? whole : *item;
        }
    }
    *said = kept;
}

recap_t recap_make(arena_t *arena, const recap_t *earlier, const history_t *history, size_t count,
                   const session_t *state, size_t size_max, size_t request_size)
{
    recap_t self = {.said_omitted = earlier->said_omitted,
                    .plan = earlier->plan,
                    .files_omitted = earlier->files_omitted};
    LIST_PUSH_ALL(arena, &self.said, &earlier->said);
    LIST_PUSH_ALL(arena, &self.skills, &earlier->skills);
    LIST_EACH (file, &earlier->files)
        add_file(arena, &self.files, state, *file);
    /* A command may make any number of files, so those that the model wrote itself come last, where
     * they outlast a cut. */
    size_t changed_count = history->changed.count;
    for (size_t i = changed_count - MIN(changed_count, CHANGED_COUNT_MAX); i < changed_count; i++) {
        recalled_t file = history->changed.items[i];
        file.text = name_of(arena, state, session_top(state), file.text);
        add_file(arena, &self.files, state, file);
    }
    self.files_omitted |= changed_count > CHANGED_COUNT_MAX;
    for (size_t i = 0; i < count; i++)
        gather_entry(arena, &self, state, &history->entries.items[i]);
    self.running = gather_running(arena, earlier, history, state, size_max / SHARE);

    fit_files(&self, size_max / SHARE);
    if (self.plan)
        self.plan = text_excerpt(arena, self.plan, MAX(size_max / SHARE, SAID_SIZE_MIN), "here");
    fit_skills(arena, &self.skills, size_max / SKILLS_SHARE);
    size_t used = size_of(&self.skills) + size_of(&self.files) + size_of(&self.running) +
                  (self.plan ? strlen(self.plan) : 0);
    fit_said(arena, &self, size_max - MIN(used, size_max / 2), session_current(state)->turn,
             request_size);
    return self;
}
