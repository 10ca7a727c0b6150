#include "tools/client/draft.h"

#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/repository.h"
#include "proto/session/session.h"
#include "store/config/provider.h"
#include "store/config/settings.h"
#include "store/project/instructions.h"
#include "store/project/kinds.h"
#include "store/project/settings.h"
#include "store/project/trust.h"
#include "tools/client/mention.h"
#include "tools/client/requests.h"
#include "tools/client/sandboxing.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WARNING_COUNT_MAX = 5 }; /* of a project's files, at one prompt */

static int too_large(const char *what, err_t *err)
{
    return err_set(err,
                   "%s takes the prompt over the limit of %d MiB; name the file in the prompt "
                   "instead, and the model will read what it needs",
                   what, CONTENT_SIZE_MAX / MIB);
}

static int take_room(draft_t *self, size_t size, const char *what, err_t *err)
{
    if (size > CONTENT_SIZE_MAX - self->size)
        return too_large(what, err);
    self->size += size;
    return 0;
}

int draft_set_text(draft_t *self, arena_t *arena, bytes_t text, err_t *err)
{
    self->prompt.text = text_repaired(arena, text.data, text.size);
    return take_room(self, strlen(self->prompt.text), "the text", err);
}

int draft_attach(draft_t *self, arena_t *arena, const char *name, bytes_t content, err_t *err)
{
    attachment_t attachment = {.name = text_repaired(arena, name, strlen(name)),
                               .type = file_image_type(content)};
    if (attachment.type)
        attachment.data = hash_base64(arena, content.data, content.size);
    else
        attachment.text = text_repaired(arena, content.data, content.size);
    if (take_room(self, attachment.type ? content.size : strlen(attachment.text), name, err) != 0)
        return -1;
    *LIST_PUSH(arena, &self->prompt.attachments) = attachment;
    return 0;
}

int draft_attach_mentions(draft_t *self, arena_t *arena, const char *folder, str_list_t *notes,
                          err_t *err)
{
    mention_list_t mentions = mention_list(arena, self->prompt.text, folder);
    LIST_EACH (mention, &mentions) {
        bytes_t content = {0};
        char *real = realpath(mention_locate(arena, mention->path, folder), NULL);
        const char *why = real ? mention_read(arena, mention, real, &content, err) : "it is gone";
        free(real);
        if (why)
            *LIST_PUSH(arena, notes) =
                arena_printf(arena, "%s goes by its name alone: %s", mention->name, why);
        else if (draft_attach(self, arena, mention->name, content, err) != 0)
            return -1;
    }
    return 0;
}

int draft_read(const draft_t *self, arena_t *arena, const char *path, bytes_t *content, err_t *err)
{
    size_t room = CONTENT_SIZE_MAX - self->size;
    int result = path ? file_read(arena, path, room, content, err)
                      : file_read_fd(arena, STDIN_FILENO, "stdin", room, content, err);
    return result != 0 && err->number == EFBIG ? too_large(path ? path : "stdin", err) : result;
}

/* What the prompt chooses, and for the rest what the session has. */
static setup_t choices_of(const setup_t *setup, const session_t *session)
{
    return (setup_t){
        .model = setup->model ? setup->model : session->model,
        .effort = setup->effort ? setup->effort : session->effort,
        .fallback = setup->fallback.count ? setup->fallback : session->fallback,
        .budget = setup->budget.cost.known ? setup->budget : session->budget,
    };
}

static int add_model(draft_t *self, arena_t *arena, const config_t *config,
                     const session_t *session, err_t *err)
{
    prompt_msg_t *prompt = &self->prompt;
    /* A misspelt provider must not stay with the session. */
    LIST_EACH (name, &prompt->setup.fallback)
        if (!provider_of(arena, config, *name, err))
            return err_wrap(err, "--fallback");
    setup_t chosen = choices_of(&prompt->setup, session);
    /* A shell prompt does without a model, unless it is to become the session's. */
    if (settings_make(arena, config, &chosen, &prompt->settings, &self->secrets, &self->warnings,
                      err) != 0 &&
        (!prompt->shell || prompt->setup.model))
        return -1;
    if (prompt->shell)
        self->warnings.count = 0;
    if (!session->model)
        prompt->setup.model = prompt->settings.model;
    return 0;
}

/* Whether a hook of the config can deny a call or a prompt. */
static bool has_guard(const config_t *config)
{
    LIST_EACH (hook, &config->hooks)
        if ((hook->when.point == HOOK_BEFORE_CALL || hook->when.point == HOOK_PROMPT) &&
            !hook->run.async)
            return true;
    return false;
}

static int add_agent(draft_t *self, arena_t *arena, const config_t *config, const char *agent,
                     err_t *err)
{
    prompt_msg_t *prompt = &self->prompt;
    if (settings_for_agent(arena, config, agent, &prompt->settings, &self->secrets, err) != 0 &&
        (!prompt->shell || prompt->setup.agent))
        return -1;
    if (config->hosting.ignore_rules && !prompt->shell)
        prompt->settings.rules = (rules_t){0};
    else if (!prompt->shell && has_guard(config))
        *LIST_PUSH(arena, &self->warnings) =
            "the config's hooks do not guard a hosted agent, so put them in its own settings too; "
            "to go without this warning, set \"hosting\": {\"ignore_rules\": true}";
    return 0;
}

/* A session in a worktree takes its set-up from the checkout that it came from, which also has the
 * files that git ignores. */
static survey_t survey_of(const draft_t *self, arena_t *arena, const home_t *home,
                          const session_t *session)
{
    const prompt_msg_t *prompt = &self->prompt;
    const char *folder = session->id ? session_origin(session) : prompt->setup.cwd;
    const char *top = session->id ? session->root : prompt->setup.root;
    return survey_of_folder(arena, home, folder, top, &prompt->settings, &self->secrets.env);
}

static void warn_of(draft_t *self, arena_t *arena, const str_list_t *warnings)
{
    for (size_t i = 0; i < warnings->count && i < WARNING_COUNT_MAX; i++)
        *LIST_PUSH(arena, &self->warnings) = text_line(arena, warnings->items[i], 2 * KIB);
    if (warnings->count > WARNING_COUNT_MAX)
        *LIST_PUSH(arena, &self->warnings) = arena_printf(
            arena, "and %zu more; see `troupe context`", warnings->count - WARNING_COUNT_MAX);
}

void draft_warn_of_trust(draft_t *self, arena_t *arena, const char *text)
{
    if (!self->trust_warning) {
        *LIST_PUSH(arena, &self->warnings) = text;
        self->trust_warning = self->warnings.count;
    }
    str_t *warning = &self->warnings.items[self->trust_warning - 1];
    if (!strstr(*warning, text))
        *warning = ARENA_CONCAT(arena, *warning, "; and ", text);
}

static bool lacks_setup(const prompt_msg_t *prompt)
{
    return !prompt->session && prompt->setup.worktree && !prompt->setup.script;
}

/* Adds the project's set-up script, which is all that a hosted agent takes from its files. */
static int add_setup(draft_t *self, arena_t *arena, const config_t *config, err_t *err)
{
    home_t home;
    if (home_find(arena, &home, err) != 0)
        return -1;
    survey_t survey = survey_of(self, arena, &home, &(session_t){0});
    project_settings_t found = settings_find(&survey, config);
    self->prompt.setup.script = found.setup;
    if (found.has_untrusted_setup && !found.setup)
        draft_warn_of_trust(self, arena,
                            "the project's set-up does not run until you use `troupe trust`");
    return 0;
}

/* Adds the settings of the project's files and of the user's files for other agents. A hosted agent
 * reads those by itself. */
static int add_project(draft_t *self, arena_t *arena, const config_t *config,
                       const session_t *session, err_t *err)
{
    prompt_msg_t *prompt = &self->prompt;
    home_t home;
    if (home_find(arena, &home, err) != 0)
        return -1;
    survey_t survey = survey_of(self, arena, &home, session);
    project_settings_t found = settings_find(&survey, config);
    settings_merge(arena, &found, &prompt->settings, &self->secrets);
    if (lacks_setup(prompt))
        prompt->setup.script = found.setup;
    if (prompt->shell)
        return 0;
    kinds_add(&survey, config, &prompt->settings, &self->secrets);
    warn_of(self, arena, &found.warnings);
    instructions_find(&survey); /* for the imports that wait for trust */
    const char *notice = trust_notice(&survey);
    if (notice)
        draft_warn_of_trust(self, arena, notice);
    return 0;
}

/* `session` is zeroed for a new one. */
static int complete(draft_t *self, arena_t *arena, const config_t *config, const session_t *session,
                    err_t *err)
{
    prompt_msg_t *prompt = &self->prompt;
    const char *agent = prompt->setup.agent ? prompt->setup.agent : session->agent;
    /* The sandbox is checked first, since a shell prompt ignores other mistakes in the settings. */
    if (settings_sandbox(arena, config, &prompt->settings.sandbox, err) != 0)
        return -1;
    if (agent ? add_agent(self, arena, config, agent, err)
              : add_model(self, arena, config, session, err))
        return -1;
    if (!agent && add_project(self, arena, config, session, err) != 0)
        return -1;
    if (agent && lacks_setup(prompt) && add_setup(self, arena, config, err) != 0)
        return -1;
    if (!prompt->shell && sandboxing_check(arena, config, session, &prompt->setup, err) != 0)
        return -1;
    if (prompt->check.command &&
        sandboxing_check_script(arena, config, session, &prompt->setup, "--until", err) != 0)
        return -1;
    if (!prompt->key)
        prompt->key = hash_random_id(arena, RANDOM_KEY_SIZE);
    prompt->default_mode = config_mode_for(config, agent);
    LIST_EACH (plugin, &config->plugins)
        *LIST_PUSH(arena, &prompt->plugins) = plugin->name;
    return 0;
}

int draft_for_folder(draft_t *self, arena_t *arena, const config_t *config, const char *folder,
                     err_t *err)
{
    setup_t *setup = &self->prompt.setup;
    setup->cwd = file_real_folder(arena, folder, err);
    if (!setup->cwd)
        return -1;
    const char *top = repository_find(arena, NULL, setup->cwd);
    setup->root = top ? top : setup->cwd;
    self->prompt.versioned = top != NULL;
    return complete(self, arena, config, &(session_t){0}, err);
}

int draft_for_session(draft_t *self, arena_t *arena, const config_t *config,
                      const session_t *session, err_t *err)
{
    self->prompt.session = session->id;
    self->prompt.prepare = !file_real_folder(arena, session->cwd, err);
    const char *top = session_top(session);
    self->prompt.versioned =
        session->versioned || text_equal(repository_find(arena, NULL, top), top);
    return complete(self, arena, config, session, err);
}

int draft_merge(draft_t *self, arena_t *arena, const config_t *config, const session_t *session,
                merge_msg_t *merge, err_t *err)
{
    self->prompt.shell = !merge->terms.resolve; /* a check alone needs no model */
    if (complete(self, arena, config, session, err) != 0 ||
        (merge->terms.check &&
         sandboxing_check_script(arena, config, session, &self->prompt.setup, "--check", err) != 0))
        return -1;
    merge->settings = self->prompt.settings;
    return 0;
}

int draft_answer(arena_t *arena, const char *config_path, const session_t *session,
                 answer_msg_t *answer, secrets_t *secrets, err_t *err)
{
    const call_t *open = session_request(session, answer->request);
    config_t config;
    draft_t draft = {0};
    *secrets = (secrets_t){0};
    if (open && open->kind != REQUEST_QUESTION)
        return 0;
    if (config_read(arena, config_path, &config, err) != 0 ||
        complete(&draft, arena, &config, session, err) != 0)
        return open || request_is_verdict(answer->answer) ? 0 : -1;
    answer->settings = draft.prompt.settings;
    *secrets = draft.secrets;
    return 0;
}

void draft_fork(arena_t *arena, const home_t *home, const config_t *config, const session_t *source,
                fork_msg_t *fork)
{
    if (!fork->script && !source->worktree.script)
        fork->script =
            settings_of_folder(arena, home, config, session_origin(source), source->root).setup;
}
