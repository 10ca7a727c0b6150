/* The routes that control a whole session: stop, pause, rename, delete, rewind, fork and update. */
#include "store/config/models.h"
#include "store/config/provider.h"
#include "tools/client/draft.h"
#include "tools/client/sandboxing.h"
#include "tools/web/api/action.h"

#include <sys/param.h>

enum { LISTED_TURN_COUNT = 100 };

/* The session is not looked up first, so that the stop is saved even if the host is down. */
void route_stop(route_args_t *args)
{
    action_t *self = action_new(args);
    stop_msg_t stop = {self->id, json_int(self->body, "first", 0), json_int(self->body, "last", 0),
                       false};
    if (stop.first < 1 || stop.last < stop.first)
        action_fail(self, STATUS_BAD_REQUEST, "a stop must name its turns; reload the page");
    else
        action_send(self, &(msg_t){MSG_STOP, .stop = stop}, NULL, NULL);
}

void route_pause(route_args_t *args)
{
    action_t *self = action_new(args);
    action_send(self, &(msg_t){MSG_PAUSE, .pause.session = self->id}, NULL, NULL);
}

void route_unpause(route_args_t *args)
{
    action_t *self = action_new(args);
    action_send(self, &(msg_t){MSG_UNPAUSE, .unpause.session = self->id}, NULL, NULL);
}

void route_kill(route_args_t *args)
{
    action_t *self = action_new(args);
    const char *task = action_text(self, "task");
    if (task)
        action_send(self, &(msg_t){MSG_KILL_TASK, .kill_task = {self->id, task}}, NULL, NULL);
    else
        action_fail(self, STATUS_BAD_REQUEST, "no task is named; reload the page");
}

void route_rename(route_args_t *args)
{
    action_t *self = action_new(args);
    const char *name = action_text(self, "name");
    if (name)
        action_send(self, &(msg_t){MSG_RENAME, .rename = {self->id, name}}, NULL, NULL);
    else
        action_fail(self, STATUS_BAD_REQUEST, "the name is empty; write one");
}

void route_delete(route_args_t *args)
{
    action_t *self = action_new(args);
    delete_session_msg_t deletion = {.session = self->id, .force = json_flag(self->body, "force")};
    action_send(self, &(msg_t){MSG_DELETE_SESSION, .delete_session = deletion}, NULL, NULL);
}

void route_rewind(route_args_t *args)
{
    action_t *self = action_new(args);
    json_object *body = self->body;
    rewind_msg_t rewind = {.key = action_text(self, "key"),
                           .session = self->id,
                           .turn = json_int(body, "turn", 0),
                           .files = json_flag(body, "files"),
                           .chat = json_flag(body, "chat"),
                           .undo = json_flag(body, "undo"),
                           .dry_run = json_flag(body, "dry_run"),
                           .force = json_flag(body, "force")};
    action_send(self, &(msg_t){MSG_REWIND, .rewind = rewind}, NULL, NULL);
}

/* Forking. */

static int draft_copy(action_t *self, err_t *err)
{
    fork_msg_t *fork = self->own = arena_alloc(self->arena, sizeof *fork);
    *fork = (fork_msg_t){.key = action_text(self, "key"),
                         .session = self->session->id,
                         .turn = json_int(self->body, "turn", 0),
                         .name = action_text(self, "name"),
                         .worktree = json_flag(self->body, "worktree")};
    const home_t *home = client_home(self->web->client);
    config_t config;
    if (!fork->worktree)
        return 0;
    if (config_read(self->arena, home->config, &config, err) != 0)
        return -1;
    draft_fork(self->arena, home, &config, self->session, fork);
    return 0;
}

static void on_copied(action_t *self, const msg_t *reply)
{
    action_reply(self, "'session':%s", reply->copied.session);
}

static void send_fork(action_t *self, const msg_t *reply)
{
    (void)reply;
    action_send(self, &(msg_t){MSG_FORK, .fork = *(fork_msg_t *)self->own}, NULL, on_copied);
}

void route_fork(route_args_t *args)
{
    action_t *self = action_new(args);
    action_prepare(self, self->id, draft_copy, send_fork);
}

/* The mode, the model and its effort. */

static int check_update(action_t *self, err_t *err)
{
    setup_t *setup = self->own = arena_alloc(self->arena, sizeof *setup);
    const char *agent = self->session->agent;
    setup->model = action_text(self, "model");
    if (action_choice(self, "mode", &kind_session_mode, &setup->mode, err) != 0 ||
        action_choice(self, "effort", &kind_effort, &setup->effort, err) != 0)
        return -1;
    if (agent && (setup->model || setup->effort))
        return err_set(err, "%s chooses its own model and effort; set them in its own config",
                       agent);
    config_t config;
    /* A mistake in the config must not keep the user from a safer mode. */
    if (config_read(self->arena, client_home(self->web->client)->config, &config, err) != 0 &&
        setup->model)
        return -1;
    if (setup->model && (models_resolve_setup(self->arena, &config, setup, err) != 0 ||
                         !provider_of(self->arena, &config, setup->model, err)))
        return -1;
    return setup->mode ? sandboxing_check(self->arena, &config, self->session, setup, err) : 0;
}

static void send_update(action_t *self, const msg_t *reply)
{
    (void)reply;
    update_msg_t update = {self->session->id, *(setup_t *)self->own};
    action_send(self, &(msg_t){MSG_UPDATE, .update = update}, NULL, NULL);
}

void route_update(route_args_t *args)
{
    action_t *self = action_new(args);
    action_prepare(self, self->id, check_update, send_update);
}

/* The turns from which the user chooses one to rewind or fork. */

static void tell_turns(action_t *self, const msg_t *reply)
{
    action_reply(self, "'turns':%j", action_json(self, &kind_turn_row_list, &reply->turns.turns));
}

static void list_turns(action_t *self, const msg_t *reply)
{
    (void)reply;
    list_turns_msg_t query = {.session = self->session->id,
                              .after = MAX(self->session->turn_count - LISTED_TURN_COUNT, 0)};
    action_send(self, &(msg_t){MSG_LIST_TURNS, .list_turns = query}, NULL, tell_turns);
}

void route_turns(route_args_t *args)
{
    action_t *self = action_new(args);
    action_find(self, self->id, list_turns);
}
