/* What the form for a new session offers. Both routes read the disk, and so run on a thread. */
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/repository.h"
#include "proto/session/session.h"
#include "store/config/agents.h"
#include "store/config/models.h"
#include "tools/client/mention.h"
#include "tools/web/api/action.h"

enum { COMPLETION_COUNT_MAX = 50 };

static const char *list_json(arena_t *arena, str_list_t list)
{
    buf_t json = {0};
    record_put_json(&json, &kind_str_list, &list);
    return buf_finish(&json, arena);
}

/* `own` has become the members of the reply. */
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
    buf_t json = {0};
    json_format(&json, "'model':%s,'trouble':%s,'models':%j,'agents':%j,'mode':%s,'agent_mode':%s",
                model, model ? NULL : err->text, list_json(arena, models_available(arena, &config)),
                list_json(arena, agents_names(arena, &config)),
                enum_name(&kind_session_mode, config_mode_for(&config, NULL)),
                enum_name(&kind_session_mode, config_mode_for(&config, "any")));
    json_format(&json, ",'folder':%s,'modes':{", self->web->folder);
    for (session_mode_t mode = MODE_PLAN; mode <= MODE_AUTO; mode++) {
        json_put_key(&json, enum_name(&kind_session_mode, mode));
        json_put_str(&json, session_mode_meaning(mode));
    }
    buf_putc(&json, '}');
    self->own = buf_finish(&json, arena);
    return 0;
}

void route_choices(ask_t *ask)
{
    action_offload(action_new(ask), find_choices, reply_with_own);
}

/* The folders whose paths go on from what has been typed. */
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
    buf_t json = {0};
    json_format(&json, "'exists':%b,'repository':%b,'completions':%j", real != NULL,
                real && repository_find(arena, NULL, real),
                list_json(arena, complete(self, typed)));
    self->own = buf_finish(&json, arena);
    return 0;
}

void route_folder(ask_t *ask)
{
    if (ask->read_only) { /* whoever may only watch sessions has no business on the disk */
        visit_fail(ask->visit, STATUS_FORBIDDEN,
                   "this page only shows sessions; start `troupe web` without --read-only");
        return;
    }
    const char *typed = visit_query(ask->visit, "path");
    action_t *self = action_new(ask);
    self->own = text_repaired(self->arena, typed ? typed : "", typed ? strlen(typed) : 0);
    action_offload(self, look_at_folder, reply_with_own);
}
