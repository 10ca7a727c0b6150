#include "actors/capability/hooks/launch.h"

#include "actors/capability/lib/keepers/keeper.h"
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/policy/programs.h"
#include "proto/policy/tmp.h"
#include "proto/session/rule.h"
#include "proto/session/session.h"
#include "proto/session/tools.h"
#include "store/project/trust.h"

#include <signal.h>
#include <unistd.h>

enum {
    LIMIT_MS = 600 * SECOND_MS,
    PROMPT_LIMIT_MS = 30 * SECOND_MS,
    ERRORS_SIZE_MAX = MIB,
    PROGRAM_NAME_SIZE_MAX = 60,
};

#define PROJECT_DIR "CLAUDE_PROJECT_DIR"

/* Whether it is due. */

static decision_t judge(arena_t *arena, const policy_t *policy, const char *tool,
                        json_object *input)
{
    verdict_t verdict = {0};
    place_t place;
    const char *path = json_str(input, "path");
    if (text_equal(tool, "bash"))
        policy_judge_command(arena, policy, json_str(input, "command"), &verdict);
    else if (tool_named(tool)->owner == ROLE_FILES &&
             policy_locate(arena, policy, path ? path : ".", &place, &(err_t){0}) == 0)
        policy_judge_path(arena, policy, tool, &place, &verdict);
    else
        policy_judge_other(arena, policy, tool, input, &verdict);
    return verdict.decision;
}

/* A call meets a condition if that, as a deny rule, would make any difference to it. So a command
 * that cannot be read meets it too. A rule for hosts is met by a URL that has its text. */
static bool meets_condition(arena_t *arena, const hook_context_t *context, const char *condition)
{
    const tool_called_event_t *called =
        &hook_context_event(context, EVENT_TOOL_CALLED)->tool_called;
    if (!called->name || !rule_covers(condition, called->name))
        return false;
    json_object *input = json_parse_object(arena, called->input);
    const char *pattern = rule_pattern(arena, condition);
    if (!pattern || text_equal(called->name, "fetch"))
        return !pattern || rule_matches(arena_printf(arena, "fetch(*%s*)", pattern), "fetch",
                                        json_str(input, "url"));
    policy_t policy = context->policy;
    policy.sandboxed = tmp_is_own(&policy);
    policy.mode = MODE_AUTO;
    decision_t without = judge(arena, &policy, called->name, input);
    policy.rules.deny = (str_list_t)LIST_ONE(&condition);
    return judge(arena, &policy, called->name, input) > without;
}

/* Which checkout its scripts come from. */

/* The top of the checkout whose settings the session has. */
static const char *origin_top(arena_t *arena, const session_t *session)
{
    const char *origin = session_origin(session);
    const char *below = session->cwd + strlen(session_top(session));
    return file_below(session_top(session), session->cwd) && text_ends(origin, below)
               ? arena_copy(arena, origin, strlen(origin) - strlen(below))
               : session->root;
}

static bool mentions(const hook_command_t *command, const char *text)
{
    LIST_EACH (argument, &command->args)
        if (strstr(*argument, text))
            return true;
    return strstr(command->command, text);
}

/* The checkout that has the hook's scripts as they were trusted; or NULL, and why. A worktree lacks
 * what git ignores, so a hook that finds its scripts by the project's folder may take the origin's.
 * The origin's must be intact in any case, since a command may name them by their whole path. */
static const char *trusted_top(launch_t *self, const session_t *session, arena_t *arena)
{
    const hook_command_t *command = self->command;
    const char *origin = origin_top(arena, session);
    const char *own = session_top(session);
    const char *top = own;
    const char *changed = trust_changed_script(arena, origin, &command->scripts);
    for (size_t i = 0; !changed && !text_equal(own, origin) && i < command->scripts.count; i++) {
        trusted_script_list_t one = LIST_ONE(&command->scripts.items[i]);
        const char *differs = trust_changed_script(arena, own, &one);
        if (!differs)
            continue;
        bool is_missing = !file_exists(ARENA_CONCAT(arena, own, "/", one.items->path));
        if (!is_missing || !(mentions(command, PROJECT_DIR) || mentions(command, origin))) {
            self->distrust = arena_printf(
                arena,
                "%s in this worktree is not the one that you trusted; commit it, and start "
                "a new session",
                differs);
            return NULL;
        }
        top = origin;
    }
    if (changed)
        self->distrust = arena_printf(
            arena, "%s has changed since you trusted it; look it over, and run `troupe trust`",
            changed);
    return changed ? NULL : top;
}

/* How it runs. */

/* The folder in that checkout whose settings have the hook; for any other hook, the top. */
static const char *project_of(const hook_command_t *command, const session_t *session,
                              const char *top, arena_t *arena)
{
    const char *folder = file_parent(arena, command->source);
    if (*basename(folder) == '.')
        folder = file_parent(arena, folder);
    const char *below = file_below(origin_top(arena, session), folder);
    bool is_nested =
        below && !text_equal(below, ".") && file_below(folder, session_origin(session));
    return is_nested ? ARENA_CONCAT(arena, top, "/", below) : top;
}

static const char *with_project(arena_t *arena, const char *word, const char *project)
{
    return text_replace(arena, word, "${" PROJECT_DIR "}", project);
}

static str_list_t argv_of(const hook_command_t *command, const hook_context_t *context,
                          const char *project, arena_t *arena)
{
    str_list_t argv = {0};
    if (command->direct) {
        *LIST_PUSH(arena, &argv) = with_project(arena, command->command, project);
        LIST_EACH (argument, &command->args)
            *LIST_PUSH(arena, &argv) = with_project(arena, *argument, project);
        return argv;
    }
    /* Many hooks were written where sh is bash. */
    const char *words[] = {programs_find(arena, &context->policy, "bash"),
                           "--norc",
                           "-c",
                           "--",
                           command->command,
                           "bash"};
    for (size_t i = 0; i < ARRAY_COUNT(words); i++)
        *LIST_PUSH(arena, &argv) = words[i];
    return argv;
}

static const char *transcript_path(const launch_t *self, arena_t *arena)
{
    return ARENA_CONCAT(arena, self->folder, "/transcript.jsonl");
}

/* The value of CLAUDE_ENV_FILE. SessionStart scripts append to it, and fail if it is not set.
 */
static const char *exports_path(const launch_t *self, arena_t *arena)
{
    return ARENA_CONCAT(arena, self->folder, "/exports");
}

void launch_prepare(launch_t *self, const hook_context_t *context, arena_t *arena)
{
    const hook_command_t *command = self->command;
    if (self->has_lapsed)
        return;
    bool is_due = !command->condition || meets_condition(arena, context, command->condition);
    const char *top = is_due ? trusted_top(self, context->session, arena) : NULL;
    self->runs = top;

    /* A hook that an earlier instance has started needs its spec, whatever has changed since. */
    const char *project =
        project_of(command, context->session, top ? top : session_top(context->session), arena);
    int64_t limit_ms = context->work->occasion.point == HOOK_PROMPT ? PROMPT_LIMIT_MS : LIMIT_MS;
    self->spec = (command_spec_t){
        .argv = argv_of(command, context, project, arena),
        .folder = context->session->cwd,
        .input = hook_context_input(context, transcript_path(self, arena), arena),
        .output = ARENA_CONCAT(arena, self->folder, "/stdout"),
        .errors = ARENA_CONCAT(arena, self->folder, "/stderr"),
        .limit_ms = command->limit_ms > 0 ? command->limit_ms : limit_ms,
    };
    command_spec_default(&self->spec, ARENA_CONCAT(arena, PROJECT_DIR "=", project), arena);
    if (context->work->occasion.point == HOOK_SESSION_START)
        command_spec_default(
            &self->spec, ARENA_CONCAT(arena, "CLAUDE_ENV_FILE=", exports_path(self, arena)), arena);
    command_spec_inherit(&self->spec, context->secrets, arena);
}

void launch_write_transcript(const launch_t *self, const hook_context_t *context, arena_t *arena)
{
    const char *path = transcript_path(self, arena);
    unlink(path);
    if (file_make_folder(self->folder, 0700, &(err_t){0}) == 0)
        file_append(path, hook_context_transcript(context, arena));
}

/* What it has answered. */

/* The hook's name in messages. It quotes only the program or a script of the repository, since any
 * other word of the command may be a secret. */
static const char *name_of(const launch_t *self, const hook_context_t *context, arena_t *arena)
{
    const hook_command_t *command = self->command;
    const char *line = command->command + strspn(command->command, " \t\n");
    const char *word = arena_copy(arena, line, strcspn(line, " \t\n;|&<>("));
    if (strchr(word, '='))
        word = "";
    LIST_EACH (script, &command->scripts)
        if (script->digest) {
            word = script->path;
            break;
        }
    const char *program = text_replace(arena, basename(word), "\"", "");
    bool is_plain = *program && strlen(program) <= PROGRAM_NAME_SIZE_MAX &&
                    !program[strspn(program, TOOL_NAME_BYTES ".")];
    return arena_printf(arena, "The %s hook %s%sof %s",
                        enum_name(&kind_hook_point, context->work->occasion.point),
                        is_plain ? ARENA_CONCAT(arena, "`", program, "`") : "", is_plain ? " " : "",
                        command->source);
}

/* bash quotes the line in which it finds bad syntax, and a command that a signal has ended. */
static size_t size_before_quote(const char *message)
{
    size_t size = 0;
    while (message[size] && !text_starts(message + size, " `") &&
           !text_starts(message + size, "   "))
        size++;
    return size;
}

static bytes_t errors_of(const launch_t *self, arena_t *arena)
{
    bytes_t errors =
        keeper_read_output(arena, self->spec.errors, -ERRORS_SIZE_MAX, ERRORS_SIZE_MAX).bytes;
    char *rest = text_repaired(arena, errors.data, errors.size);
    buf_t kept = {0};
    for (char *line; (line = strsep(&rest, "\n"));) {
        size_t size = text_starts(line, "bash: ") ? size_before_quote(line) : strlen(line);
        buf_printf(&kept, "%.*s%s%s", (int)size, line, line[size] ? " " REDACTED : "",
                   rest ? "\n" : "");
    }
    return buf_finish_bytes(&kept, arena);
}

answer_t launch_answer(const launch_t *self, const hook_context_t *context, arena_t *arena)
{
    const claim_t *claim = &self->claim;
    if (self->has_lapsed && context->work->occasion.point == HOOK_BEFORE_CALL)
        return (answer_t){HOOK_ASK, .reason = "A hook for this call has changed since you trusted "
                                              "it; look it over, and run `troupe trust`."};
    if (self->has_lapsed)
        return (answer_t){0};
    speaker_t speaker = {arena, context->work->occasion.point, name_of(self, context, arena),
                         context->secrets};
    answer_t answer = {0};
    if (claim->phase == CLAIM_BLANK && self->distrust) {
        const char *text = ARENA_CONCAT(arena, speaker.name, " was not run: ", self->distrust, ".");
        if (speaker.point == HOOK_BEFORE_CALL && !self->command->async)
            answer = (answer_t){HOOK_ASK, .reason = text};
        *LIST_PUSH(arena, &answer.notices) = text;
        return answer;
    }
    if (self->command->async || (claim->phase == CLAIM_BLANK && !self->runs))
        return answer;
    if (self->failure)
        return answer_prevented(&speaker, "could not start",
                                (bytes_t){self->failure, strlen(self->failure)});
    if (claim->cut == CUT_STOPPED || (claim->ending == ENDING_LOST && !claim->cut))
        return answer_prevented(&speaker, "was interrupted, and its outcome is unknown",
                                (bytes_t){0});

    bytes_t errors = errors_of(self, arena);
    /* The shell reports a program that a signal has ended by a status, unless it was the last. */
    bool was_killed = claim->code > SIGNALLED_EXIT && claim->code <= SIGNALLED_EXIT + SIGRTMAX;
    if (claim->cut || claim->ending != ENDING_EXITED)
        return answer_missing(&speaker, command_spec_outcome(&self->spec, claim, arena), errors);
    if (was_killed)
        return answer_missing(
            &speaker, arena_printf(arena, "was ended by signal %d", claim->code - SIGNALLED_EXIT),
            errors);
    excerpt_t output = keeper_read_output(arena, self->spec.output, 0, CONTENT_SIZE_MAX);
    if (claim->code == 0 && claim->output_error)
        return answer_prevented(&speaker, "printed what could not be saved; make room on the disk",
                                errors);
    if (claim->code == 0 && (int64_t)output.bytes.size < claim->output_size)
        return answer_missing(&speaker, "printed more than could be kept", errors);
    answer = answer_read(&speaker, claim->code, output.bytes, errors);
    if (keeper_read_output(arena, exports_path(self, arena), 0, 0).file_size)
        *LIST_PUSH(arena, &answer.notices) =
            ARENA_CONCAT(arena, speaker.name,
                         " wrote to CLAUDE_ENV_FILE, which commands do not get; set those "
                         "variables before you start troupe.");
    return answer;
}
