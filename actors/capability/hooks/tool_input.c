#include "actors/capability/hooks/tool_input.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/policy/resolve.h"
#include "proto/session/arguments.h"
#include "proto/session/tools.h"

#include <json-c/linkhash.h>

typedef struct {
    arena_t *arena;
    const policy_t *policy;
    buf_t out;
} writer_t;

typedef void convert_fn(writer_t *self, json_object *value);

/* The path is given as it was spelt, since a guard knows .env by that name though it is a link. But
 * only the kernel's view tells where .. leads, and where the session's /tmp is. */
static void put_outer_path(writer_t *self, json_object *value)
{
    const policy_t *policy = self->policy;
    const char *path = json_object_get_string(value);
    const char *spelt =
        resolve_logical(self->arena, policy->workspace,
                        resolve_tilde(self->arena, policy->home, path), &(err_t){0});
    place_t place;
    if (policy_locate(self->arena, policy, path, &place, &(err_t){0}) == 0 &&
        (strstr(path, "..") || (tmp_is_own(policy) && file_below(policy->tmp, place.real))))
        spelt = place.real;
    json_put_str(&self->out, spelt ? spelt : path);
}

static void put_inner_path(writer_t *self, json_object *value)
{
    if (json_is(value, json_type_string))
        json_put_str(&self->out,
                     tmp_seen(self->arena, self->policy, json_object_get_string(value)));
    else
        json_put(&self->out, value);
}

static void put_milliseconds(writer_t *self, json_object *value)
{
    buf_printf(&self->out, "%.15g", json_object_get_double(value) * SECOND_MS);
}

static void put_output_mode(writer_t *self, json_object *value)
{
    json_put_str(&self->out, json_object_get_boolean(value) ? "files_with_matches" : "content");
}

typedef struct {
    const char *tool;
    const char *ours;
    const char *theirs;
    convert_fn *outward; /* these two are NULL for a value that stays as it is */
    convert_fn *inward;
    const char *taken_as; /* by arguments_normalize, if that does not know `theirs` */
} name_t;

#define PATH .outward = put_outer_path, .inward = put_inner_path

static const name_t names[] = {
    {"bash", "timeout", "timeout", put_milliseconds, .taken_as = "timeout_ms"},
    {"bash", "background", .theirs = "run_in_background"},
    {"bash", "unsandboxed", .theirs = "dangerouslyDisableSandbox"},
    {"bash", "reason", .theirs = "description"},
    {"read", "path", "file_path", PATH},
    {"write", "path", "file_path", PATH},
    {"edit", "path", "file_path", PATH},
    {"edit", "old", .theirs = "old_string"},
    {"edit", "new", .theirs = "new_string"},
    {"edit", "all", .theirs = "replace_all"},
    {"glob", "path", "path", PATH},
    {"grep", "path", "path", PATH},
    {"grep", "context", .theirs = "-C"},
    {"grep", "before", .theirs = "-B"},
    {"grep", "after", .theirs = "-A"},
    {"grep", "ignore_case", .theirs = "-i"},
    {"grep", "limit", .theirs = "head_limit"},
    {"grep", "files_only", "output_mode", .outward = put_output_mode},
    {"task_output", "task", .theirs = "task_id"},
    {"task_kill", "task", .theirs = "task_id"},
    {"plan", "entries", .theirs = "todos"},
    {"agent", "type", "subagent_type", .taken_as = "type"},
    {"agent", "background", .theirs = "run_in_background"},
};

static name_t name_of(const char *tool, const char *key, bool is_ours)
{
    for (const name_t *name = names; name < names + ARRAY_COUNT(names); name++)
        if (text_equal(name->tool, tool) && text_equal(is_ours ? name->ours : name->theirs, key))
            return *name;
    return (name_t){tool, key, .theirs = key};
}

static void put_members(writer_t *self, const char *tool, json_object *input, bool outward)
{
    if (!input)
        return;
    json_object_iter member;
    json_object_object_foreachC(input, member)
    {
        name_t name = name_of(tool, member.key, outward);
        convert_fn *convert = outward ? name.outward : name.inward;
        json_put_key(&self->out, !outward && name.taken_as ? name.taken_as : name.theirs);
        if (convert && member.val)
            convert(self, member.val);
        else
            json_put(&self->out, member.val);
    }
}

static void put_questions(buf_t *out, json_object *input)
{
    json_format(out, "'questions':[{'question':%s,'header':'','multiSelect':false,'options':[",
                json_str(input, "question"));
    json_object *options = json_get(input, "options");
    for (size_t i = 0; i < json_count(options); i++) {
        json_put_comma(out);
        json_format(out, "{'label':%o,'description':''}", json_at(options, i));
    }
    buf_puts(out, "]}]");
}

static void put_question(buf_t *out, json_object *question)
{
    json_format(out, "'question':%s,'options':[", json_str(question, "question"));
    json_object *options = json_get(question, "options");
    for (size_t i = 0; i < json_count(options); i++) {
        json_put_comma(out);
        json_put_str(out, json_str(json_at(options, i), "label"));
    }
    buf_putc(out, ']');
}

static json_object *finish(writer_t *self)
{
    buf_putc(&self->out, '}');
    bytes_t text = buf_finish_bytes(&self->out, self->arena);
    json_object *object = NULL;
    json_parse_wrapped(self->arena, text.data, text.size, &object, &(err_t){0});
    return object;
}

json_object *tool_input_for_hooks(arena_t *arena, const policy_t *policy,
                                  const tool_called_event_t *called)
{
    writer_t self = {arena, .policy = policy};
    json_object *input = json_parse_object(arena, called->input);
    buf_putc(&self.out, '{');
    if (text_equal(called->name, "ask"))
        put_questions(&self.out, input);
    else
        put_members(&self, called->name, input, true);
    return finish(&self);
}

const char *tool_input_from_hook(arena_t *arena, const policy_t *policy,
                                 const tool_called_event_t *called, json_object *given, err_t *err)
{
    writer_t self = {arena, .policy = policy};
    buf_putc(&self.out, '{');
    if (text_equal(called->name, "ask") && json_count(json_get(given, "questions")) == 1)
        put_question(&self.out, json_at(json_get(given, "questions"), 0));
    else
        put_members(&self, called->name, given, false);

    /* A script that does not know `workdir` cannot mean to move the command to another folder. */
    const char *workdir = json_str(json_parse_object(arena, called->input), "workdir");
    if (workdir && text_equal(called->name, "bash") && !json_get(given, "workdir")) {
        json_put_key(&self.out, "workdir");
        json_put_str(&self.out, workdir);
    }
    invocation_t call = {called->name, finish(&self)};
    const char *fault = arguments_normalize(arena, &call);
    if (!fault && call.input)
        return json_text(arena, call.input);
    err_set(err, "%s", fault ? fault : "It is too large.");
    return NULL;
}
