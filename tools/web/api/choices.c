/* What the page offers to choose from: in the form for a new session, and in a session's prompt
 * box. Each route reads the disk, and so runs on a thread. */
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/repository.h"
#include "proto/session/session.h"
#include "store/config/agents.h"
#include "store/config/models.h"
#include "tools/client/mcp/known_prompts.h"
#include "tools/client/mention.h"
#include "tools/client/slash_commands.h"
#include "tools/web/api/action.h"

enum { COMPLETION_COUNT_MAX = 50 };

/* Appends the member "modes", which has the meaning of each. A hosted agent has only two. */
static void put_modes(buf_t *out, bool is_hosted)
{
    json_format(out, ",'modes':{");
    for (session_mode_t mode = 1; mode < kind_session_mode.count; mode++) {
        if (is_hosted && mode != MODE_ASK && mode != MODE_AUTO)
            continue;
        json_put_key(out, enum_name(&kind_session_mode, mode));
        json_put_str(out, session_mode_meaning(mode));
    }
    buf_putc(out, '}');
}

/* The work has left the members of the reply in `own`, as JSON. */
static void reply_with_own(action_t *self, const msg_t *reply)
{
    (void)reply;
    action_reply(self, "%j", (const char *)self->own);
}

static int find_choices(action_t *self, err_t *err)
{
    arena_t *arena = self->arena;
    config_t config;
    if (config_read(arena, client_home(self->web->client)->config, &config, err) != 0)
        return -1;
    const char *model = models_default(arena, &config, err);
    str_list_t models = models_available(arena, &config);
    str_list_t agents = agents_names(arena, &config);
    buf_t json = {0};
    json_format(&json, "'model':%s,'trouble':%s,'models':%j,'agents':%j,'mode':%s,'agent_mode':%s",
                model, model ? NULL : err->text, action_json(self, &kind_str_list, &models),
                action_json(self, &kind_str_list, &agents),
                enum_name(&kind_session_mode, config_mode_for(&config, NULL)),
                enum_name(&kind_session_mode, config_mode_for(&config, "any")));
    json_format(&json, ",'folder':%s", self->web->folder);
    put_modes(&json, false);
    self->own = buf_finish(&json, arena);
    return 0;
}

void route_choices(route_args_t *args)
{
    action_offload(action_new(args), find_choices, reply_with_own);
}

/* A mistake in the config is reported by the next prompt. */
static int find_session_choices(action_t *self, err_t *err)
{
    arena_t *arena = self->arena;
    const session_t *session = self->session;
    const home_t *home = client_home(self->web->client);
    config_t config;
    config_read(arena, home->config, &config, err);
    str_list_t models = models_available(arena, &config);
    slash_offer_list_t offers = {0};
    if (!session->agent) {
        offers = slash_commands_offer(arena, &config, session_origin(session));
        server_prompt_list_t prompts = known_prompts_fetch(arena, home, session);
        slash_commands_add_prompts(arena, &prompts, &offers);
    }

    buf_t json = {0};
    json_format(&json, "'models':%j", action_json(self, &kind_str_list, &models));
    put_modes(&json, session->agent);
    json_format(&json, ",'commands':[");
    LIST_EACH (offer, &offers) {
        json_put_comma(&json);
        json_format(&json, "{'name':%s,'description':%s,'hint':%s}", offer->name,
                    offer->description, offer->hint);
    }
    buf_putc(&json, ']');
    self->own = buf_finish(&json, arena);
    return 0;
}

void route_session_choices(route_args_t *args)
{
    action_t *self = action_new(args);
    action_prepare(self, self->id, find_session_choices, reply_with_own);
}

/* The folders whose paths start with what has been typed. */
static str_list_t complete(action_t *self, const char *typed)
{
    arena_t *arena = self->arena;
    const char *slash = strrchr(typed, '/');
    const char *start = slash ? slash + 1 : typed;
    const char *parent = arena_copy(arena, typed, (size_t)(start - typed));
    const char *place = mention_locate(arena, *parent ? parent : ".", self->web->folder);
    str_list_t names = file_list(arena, place);
    str_list_t found = {0};
    LIST_EACH (name, &names)
        if (found.count < COMPLETION_COUNT_MAX && text_starts(*name, start) &&
            text_is_valid(*name, strlen(*name)) &&
            file_exists(ARENA_CONCAT(arena, place, "/", *name, "/.")))
            *LIST_PUSH(arena, &found) = ARENA_CONCAT(arena, parent, *name);
    return found;
}

static int look_at_folder(action_t *self, err_t *err)
{
    arena_t *arena = self->arena;
    const char *typed = self->own;
    const char *real = file_real_folder(
        arena, mention_locate(arena, *typed ? typed : ".", self->web->folder), err);
    str_list_t completions = complete(self, typed);
    buf_t json = {0};
    json_format(&json, "'exists':%b,'repository':%b,'completions':%j", real != NULL,
                real && repository_find(arena, NULL, real),
                action_json(self, &kind_str_list, &completions));
    self->own = buf_finish(&json, arena);
    return 0;
}

void route_folder(route_args_t *args)
{
    if (args->read_only) { /* a browser that may only watch sessions must not list folders */
        httpd_fail(args->request, STATUS_FORBIDDEN,
                   "this page only shows sessions; start `troupe web` without --read-only");
        return;
    }
    const char *typed = httpd_query(args->request, "path");
    action_t *self = action_new(args);
    self->own = text_repaired(self->arena, typed ? typed : "", typed ? strlen(typed) : 0);
    action_offload(self, look_at_folder, reply_with_own);
}
