#include "tools/client/slash_commands.h"

#include "proto/base/clock.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/spawn.h"
#include "proto/session/session.h"
#include "proto/session/tools.h"
#include "store/config/redact.h"
#include "store/project/commands.h"
#include "store/project/trust.h"
#include "tools/client/format.h"
#include "tools/client/inventory.h"
#include "tools/client/mcp/servers.h"
#include "tools/client/mention.h"

#include <stdarg.h>
#include <sys/param.h>

enum {
    RUN_TIMEOUT_S = 30, /* for all the !`…` of one call */
    PRINTED_SIZE_MAX = 64 * KIB,
    SHOWN_LINE_SIZE_MAX = 100,
};

/* The commands of one folder. */
typedef struct {
    home_t home;
    survey_t survey;
    slash_command_list_t all;
} catalog_t;

/* `denied` are the rules of a session and of its prompt, or NULL. */
static void catalog_open(catalog_t *self, arena_t *arena, const config_t *config,
                         const char *folder, const str_list_t *denied)
{
    *self = (catalog_t){0};
    err_t err;
    if (home_find(arena, &self->home, &err) != 0 ||
        inventory_open(arena, &self->home, config, folder, &self->survey, &err) != 0)
        return;
    for (size_t i = 0; denied && i < denied->count; i++)
        *LIST_PUSH(arena, &self->survey.policy.rules.deny) = denied->items[i];
    skill_list_t skills = skills_find(&self->survey);
    self->all = slash_commands_find(&self->survey, &skills);
}

static const char *name_in(arena_t *arena, const char *text)
{
    return arena_copy(arena, text + 1, strcspn(text + 1, FORMAT_SPACES));
}

slash_offer_list_t slash_commands_offer(arena_t *arena, const config_t *config, const char *folder)
{
    catalog_t catalog;
    catalog_open(&catalog, arena, config, folder, NULL);
    slash_offer_list_t offers = {0};
    LIST_EACH (command, &catalog.all)
        *LIST_PUSH(arena, &offers) =
            (slash_offer_t){command->name, command->description, command->hint};
    return offers;
}

void slash_commands_add_prompts(arena_t *arena, const server_prompt_list_t *prompts,
                                slash_offer_list_t *offers)
{
    LIST_EACH (prompt, prompts)
        *LIST_PUSH(arena, offers) = (slash_offer_t){
            prompt->command, prompt->description ? prompt->description : "",
            prompt->arguments.count ? str_list_join(&prompt->arguments, " ", arena) : NULL};
}

static bool is_for_server(const char *text)
{
    return text_starts(text, "/" TOOL_MCP_PREFIX);
}

bool slash_commands_is_call(const char *text)
{
    return *text == '/' && strcspn(text + 1, " \t\n/*.") == strcspn(text + 1, " \t\n");
}

bool slash_commands_know(arena_t *arena, const config_t *config, const char *folder,
                         const char *text)
{
    if (*text != '/')
        return false;
    if (is_for_server(text))
        return true;
    catalog_t catalog;
    catalog_open(&catalog, arena, config, folder, NULL);
    return slash_commands_pick(arena, &catalog.all, name_in(arena, text));
}

/* Expanding one. */

typedef struct {
    arena_t *arena;
    draft_t *draft;
    catalog_t catalog;
    const slash_command_t *command;
    policy_t policy; /* of the session's own folder, which may be a worktree of the catalog's */
    int64_t deadline_ms;
    buf_t text;
} expansion_t;

PRINTF_LIKE(2) static void warn(expansion_t *self, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = arena_vprintf(self->arena, format, args);
    va_end(args);
    const char *warning = arena_printf(self->arena, "/%s: %s", self->command->name, text);
    str_list_add(&self->draft->warnings, text_escaped(self->arena, warning), self->arena);
}

/* Nobody can be asked here, so only what is free to read in the mode `ask` is attached. */
static policy_t policy_for(expansion_t *self, const session_t *session)
{
    const prompt_msg_t *prompt = &self->draft->prompt;
    const catalog_t *catalog = &self->catalog;
    session_t place = session ? *session : (session_t){.id = "new", .root = prompt->setup.root};
    if (!session || !file_exists(session->cwd)) {
        place.cwd = catalog->survey.policy.workspace;
        place.worktree = (worktree_t){0};
    }
    policy_t policy = survey_of_session(self->arena, &catalog->home, &place, &prompt->settings,
                                        &self->draft->secrets.env)
                          .policy;
    policy.mode = MODE_ASK;
    LIST_EACH (rule, &prompt->setup.deny)
        str_list_add(&policy.rules.deny, *rule, self->arena);
    return policy;
}

static bool is_attached(const draft_t *draft, const char *path)
{
    LIST_EACH (attachment, &draft->prompt.attachments)
        if (text_equal(attachment->name, path))
            return true;
    return false;
}

/* Why the file is not attached, or NULL. */
static const char *read_mention(expansion_t *self, const mention_t *mention, bytes_t *content,
                                err_t *err)
{
    arena_t *arena = self->arena;
    place_t place;
    verdict_t verdict;
    if (mention->is_folder) /* the rules may hide some of its names */
        return "a command attaches no folder";
    if (policy_locate(arena, &self->policy, mention->path, &place, err) != 0)
        return err->text;
    policy_judge_path(arena, &self->policy, "read", &place, &verdict);
    if (verdict.decision != DECISION_ALLOW || policy_is_secret(arena, &self->policy, &place))
        return "the model may not read it unasked";
    const char *why = mention_read(arena, mention, place.real, content, err);
    if (!why && !file_image_type(*content)) {
        const char *masked = redact_bytes(arena, &self->draft->secrets, *content);
        *content = (bytes_t){masked, strlen(masked)};
    }
    return why;
}

static int attach_mentions(expansion_t *self, const char *text, err_t *err)
{
    mention_list_t mentions = mention_list(self->arena, text, self->policy.workspace);
    LIST_EACH (mention, &mentions) {
        if (is_attached(self->draft, mention->name))
            continue;
        bytes_t content = {0};
        const char *why = read_mention(self, mention, &content, err);
        if (why)
            warn(self, "%s goes by its name alone: %s", mention->name, why);
        else if (draft_attach(self->draft, self->arena, mention->name, content, err) != 0)
            return -1;
    }
    return 0;
}

/* Why a command is not run, or NULL. */
static const char *obstacle(expansion_t *self, const template_part_t *part)
{
    survey_t *survey = &self->catalog.survey;
    if (!self->command->may_run)
        return trust_reason(survey, self->command->source);
    if (text_equal(self->policy.top, survey->policy.top))
        return NULL;
    trusted_script_list_t scripts = trust_scripts(survey, part->line);
    const char *changed = trust_changed_script(self->arena, self->policy.top, &scripts);
    return changed ? ARENA_CONCAT(self->arena, changed, " in the worktree is not as it was trusted")
                   : NULL;
}

static int capture(expansion_t *self, const template_t *template, const template_part_t *part,
                   captured_t *result, err_t *err)
{
    arena_t *arena = self->arena;
    const str_list_t *users = &self->draft->secrets.env;
    const str_list_t sources[] = {*users, template->variables, part->env};
    str_list_t env = {0};
    for (size_t i = 0; i < ARRAY_COUNT(sources); i++)
        LIST_PUSH_ALL(arena, &env, &sources[i]);
    const str_list_t untrusted = LIST_ONE(&self->policy.top);
    /* `timeout` ends the command even if this client is killed first. */
    const char *argv[] = {spawn_find_outside(arena, users, "timeout", &untrusted),
                          "--signal=KILL",
                          arena_printf(arena, "%d", RUN_TIMEOUT_S + 1),
                          spawn_find_outside(arena, users, "bash", &untrusted),
                          "-c",
                          ARENA_CONCAT(arena, "exec 2>&1; ", part->script),
                          NULL};
    capture_t run = {argv, str_list_vector(&env, arena), self->policy.workspace,
                     .timeout_ms = self->deadline_ms - clock_steady_ms(),
                     .output_max = PRINTED_SIZE_MAX};
    if (spawn_capture(arena, &run, result, err) == 0)
        return 0;
    return clock_steady_ms() < self->deadline_ms
               ? -1
               : err_set(err, "it did not finish in %d s; have the model run it", RUN_TIMEOUT_S);
}

static int put_output(expansion_t *self, const template_t *template, const template_part_t *part,
                      err_t *err)
{
    const secrets_t *secrets = &self->draft->secrets;
    const char *why = obstacle(self, part);
    if (why) {
        const char *text =
            arena_printf(self->arena, "/%s: its !`…` is not run: %s", self->command->name, why);
        draft_warn_of_trust(self->draft, self->arena, text_escaped(self->arena, text));
        buf_printf(&self->text, "%s\n[not run]", part->text);
        return 0;
    }
    const char *shown = text_line(self->arena, part->line, SHOWN_LINE_SIZE_MAX);
    if (part->is_risky)
        return err_set(err, "`%s` could run its arguments as code; give them without any of %s",
                       shown, TEMPLATE_SHELL_SIGNS);
    captured_t result;
    if (capture(self, template, part, &result, err) != 0)
        return err_wrap(err, "`%s`", shown);
    bytes_t output = {result.output.data, MIN(result.output.size, PRINTED_SIZE_MAX)};
    if (result.cut)
        output.size = redact_safe_size(secrets, output);
    while (output.size && output.data[output.size - 1] == '\n')
        output.size--;
    buf_puts(&self->text, redact_bytes(self->arena, secrets, output));
    if (result.cut) {
        warn(self, "`%s` was ended after %d KiB of output", shown, PRINTED_SIZE_MAX / KIB);
        buf_printf(&self->text, "\n[cut at %d KiB]", PRINTED_SIZE_MAX / KIB);
    } else if (result.exit) {
        warn(self, "`%s` exited with %d", shown, result.exit);
        buf_printf(&self->text, "\n[exit %d]", result.exit);
    }
    return 0;
}

static int fill(expansion_t *self, const char *arguments, err_t *err)
{
    arena_t *arena = self->arena;
    const slash_command_t *command = self->command;
    if (command->ignored.count)
        warn(self, "troupe runs it in this session as it is, whatever its front matter says of %s",
             str_list_join(&command->ignored, " and ", arena));
    if (command->is_skill)
        buf_printf(&self->text, "Use the skill %s, whose files are in %s:\n\n", command->name,
                   file_parent(arena, command->source.path));
    template_t template = command->template;
    *LIST_PUSH(arena, &template.variables) =
        ARENA_CONCAT(arena, "CLAUDE_PROJECT_DIR=", self->policy.top);
    template_part_list_t parts = template_fill(arena, &template, arguments);
    LIST_EACH (part, &parts) {
        if (self->text.size > CONTENT_SIZE_MAX)
            break; /* which the draft refuses */
        if (!part->line)
            buf_puts(&self->text, part->text);
        if (part->line ? put_output(self, &template, part, err)
                       : attach_mentions(self, part->text, err))
            return -1;
    }
    return draft_set_text(self->draft, arena, (bytes_t){buf_text(&self->text), self->text.size},
                          err);
}

/* A server's text is not searched for @paths or !`…`: it may neither read nor run anything here. */
static int ask_server(draft_t *draft, arena_t *arena, const session_t *session,
                      expand_prompt_msg_t request, err_t *err)
{
    request.cwd = session ? session->cwd : draft->prompt.setup.cwd;
    if (session)
        request.session = *session;
    expanded_msg_t expanded;
    if (servers_expand_prompt(arena, &request, &draft->secrets, &expanded, err) != 0)
        return -1;
    LIST_EACH (image, &expanded.attachments) {
        bytes_t content = hash_unbase64(arena, (bytes_t){image->data, strlen(image->data)});
        if (draft_attach(draft, arena, request.command, content, err) != 0)
            return -1;
    }
    return draft_set_text(draft, arena, (bytes_t){expanded.text, strlen(expanded.text)}, err);
}

/* Text that is passed on from elsewhere, which has another origin, calls nothing. */
static bool may_call(const prompt_msg_t *prompt, const session_t *session)
{
    return *prompt->text == '/' && !prompt->shell && !prompt->compact && !prompt->setup.agent &&
           !(session && session->agent) &&
           (!prompt->origin || text_equal(prompt->origin, ORIGIN_USER));
}

int slash_commands_expand(draft_t *draft, arena_t *arena, const config_t *config,
                          const session_t *session, err_t *err)
{
    prompt_msg_t *prompt = &draft->prompt;
    if (!may_call(prompt, session))
        return 0;
    const char *typed = prompt->text;
    const char *name = name_in(arena, typed);
    expansion_t self = {.arena = arena, .draft = draft};
    str_list_t denied = {0};
    LIST_PUSH_ALL(arena, &denied, &prompt->setup.deny);
    for (size_t i = 0; session && i < session->deny.count; i++)
        *LIST_PUSH(arena, &denied) = session->deny.items[i];
    catalog_open(&self.catalog, arena, config,
                 session ? session_origin(session) : prompt->setup.cwd, &denied);
    self.command = slash_commands_pick(arena, &self.catalog.all, name);
    if (!self.command && !is_for_server(typed))
        return 0;
    const char *arguments = format_trimmed(arena, typed + 1 + strlen(name));
    int result;
    if (self.command) {
        self.policy = policy_for(&self, session);
        self.deadline_ms = clock_steady_ms() + (int64_t)RUN_TIMEOUT_S * SECOND_MS;
        result = fill(&self, arguments, err);
    } else {
        expand_prompt_msg_t request = {.command = name, .arguments = arguments};
        result = ask_server(draft, arena, session, request, err);
    }
    buf_free(&self.text);
    prompt->typed = typed;
    return result == 0 ? 0 : err_wrap(err, "/%s", name);
}
