/* Making, opening and listing sessions. */
#include "proto/base/number.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/repository.h"
#include "store/config/agents.h"
#include "store/config/models.h"
#include "store/config/provider.h"
#include "tools/acp/choices.h"
#include "tools/acp/extras/scope.h"
#include "tools/acp/methods.h"
#include "tools/client/sandboxing.h"

#include <inttypes.h>

/* What new, load and resume have in common. */
typedef struct {
    const char *cwd; /* the real path, if there is such a folder */
    err_t unreal;
    secrets_t list;
    setup_t scope;
    op_fn *open;
} opening_t;

static const char *real_or_given(arena_t *arena, const char *cwd, err_t *unreal)
{
    const char *real = file_real_folder(arena, cwd, unreal);
    return real ? real : cwd;
}

static bool has_absolute_cwd(op_t *op)
{
    const char *cwd = json_str(op->params, "cwd");
    if (!cwd || *cwd == '/')
        return true;
    op_fail(op, JSONRPC_INVALID_PARAMS, "\"cwd\" must be an absolute path, not \"%.500s\"", cwd);
    return false;
}

/* NULL if the op has failed. */
static opening_t *begin(op_t *op, op_fn *open)
{
    opening_t *opening = op->own = arena_alloc(op->arena, sizeof *opening);
    err_t err;
    if (!has_absolute_cwd(op))
        return NULL;
    opening->cwd = real_or_given(op->arena, json_str(op->params, "cwd"), &opening->unreal);
    if (attach_read_servers(op->arena, json_get(op->params, "mcpServers"), &opening->list, &err) ||
        scope_read(op->arena, op->params, opening->cwd, &opening->scope, &err)) {
        op_fail(op, JSONRPC_INVALID_PARAMS, "%s", err.text);
        return NULL;
    }
    opening->open = open;
    return opening;
}

static void undo(op_t *op)
{
    open_session_revert(op->open);
}

static void finish_opening(op_t *op)
{
    opening_t *opening = op->own;
    attach_keep(&op->open->attach, &opening->list);
    mem_assign(&op->open->parent, NULL); /* it no longer closes when it ends as a subagent */
    opening->open(op);
}

static void on_scoped(op_t *op, const msg_t *reply)
{
    open_session_learn(op->open, &reply->found.session);
    finish_opening(op);
}

static void on_attached(op_t *op, const msg_t *reply)
{
    (void)reply;
    const opening_t *opening = op->own;
    if (scope_is_applied(&opening->scope, op->open->state))
        finish_opening(op);
    else
        op_ask(op, &(msg_t){MSG_UPDATE, .update = {op->open->id, opening->scope}}, NULL, on_scoped);
}

static void attach(op_t *op, const session_t *session)
{
    opening_t *opening = op->own;
    open_session_learn(op->open, session);
    op->undo = undo;
    attach_request(&op->open->attach, op, &opening->list, on_attached);
}

static void open_new(op_t *op)
{
    open_session_t *open = op->open;
    choices_reply(open, op, true);
    open_session_resume(open);
}

void method_open_new(op_t *op, const msg_t *reply)
{
    open_session_enqueue(open_session_of(op->editor, reply->found.session.id), op);
    attach(op, &reply->found.session);
}

const char *method_begin_new(op_t *op)
{
    const opening_t *opening = begin(op, open_new);
    if (opening && *opening->unreal.text) {
        op_fail(op, JSONRPC_INVALID_PARAMS, "%s", opening->unreal.text);
        return NULL;
    }
    return opening ? opening->cwd : NULL;
}

void method_new(op_t *op)
{
    const char *cwd = method_begin_new(op);
    if (!cwd)
        return;
    const char *agent = op->editor->options.agent;
    config_t config = editor_lenient_config(op->editor);
    err_t err;
    if (agent && (editor_config(op->editor, op->arena, &config, &err) != 0 ||
                  agents_find(op->arena, &config, agent, &(server_t){0}, &err) != 0)) {
        op_fail(op, JSONRPC_INTERNAL_ERROR, "%s", err.text);
        return;
    }
    const setup_t *scope = &((const opening_t *)op->own)->scope;
    setup_t setup = {.cwd = cwd,
                     .folders = scope->folders,
                     .guidance = scope->guidance,
                     .agent = agent,
                     .root = repository_root(op->arena, cwd),
                     .mode = config_mode_for(&config, agent),
                     .sandbox = op->editor->options.sandbox};
    if (sandboxing_check(op->arena, &config, NULL, &setup, &err) != 0)
        op_fail(op, JSONRPC_INTERNAL_ERROR, "%s", err.text);
    else
        op_ask(op, &(msg_t){MSG_CREATE, .create = {NULL, setup}}, NULL, method_open_new);
}

/* Fails the op if the editor has given a name or a prefix. */
static bool is_by_whole_id(op_t *op, const session_t *session)
{
    if (text_equal(session->id, op->open->id))
        return true;
    op_fail(op, ACP_NOT_FOUND, "there is no session \"%s\"; give the whole id, as in %s",
            op->open->id, session->id);
    return false;
}

static void on_found(op_t *op, const msg_t *reply)
{
    const opening_t *opening = op->own;
    const session_t *session = &reply->found.session;
    if (!is_by_whole_id(op, session))
        return;
    if (!text_equal(real_or_given(op->arena, session->cwd, &(err_t){0}), opening->cwd))
        op_fail(op, JSONRPC_INVALID_PARAMS, "session %s works in %s, not in %s; open that folder",
                session->id, session->cwd, opening->cwd);
    else
        attach(op, session);
}

static void reopen(op_t *op, op_fn *open)
{
    if (!begin(op, open))
        return;
    op->may_be_cancelled = true;
    op_find_session(op, op->open->id, on_found);
}

static void open_with_history(op_t *op)
{
    open_session_load(op->open);
}

static void open_from_now(op_t *op)
{
    open_session_t *open = op->open;
    choices_reply(open, op, false);
    open_session_resume(open);
}

void method_load(op_t *op)
{
    reopen(op, open_with_history);
}

void method_resume(op_t *op)
{
    reopen(op, open_from_now);
}

static void put_session(buf_t *out, const session_t *session, arena_t *arena)
{
    json_put_comma(out);
    json_format(out, "{'sessionId':%s,'cwd':%s,'title':%S,'updatedAt':%s", session->id,
                session->cwd, session->name && !session->retitled ? session->name : session->title,
                editor_time(arena, session->updated));
    if (session->folders.count) {
        json_put_key(out, "additionalDirectories");
        record_put_json(out, &kind_str_list, &session->folders);
    }
    buf_putc(out, '}');
}

static void on_listed(op_t *op, const msg_t *reply)
{
    const sessions_msg_t *page = &reply->sessions;
    msg_t *query = op->own;
    if (!page->sessions.count && page->next) {
        query->list_sessions.before = page->next;
        op_ask(op, query, NULL, on_listed);
        return;
    }
    buf_t rows = {0};
    LIST_EACH (session, &page->sessions)
        put_session(&rows, session, op->arena);
    op_reply(op, page->next ? "{'sessions':[%j],'nextCursor':%s}" : "{'sessions':[%j]}",
             buf_finish(&rows, op->arena), arena_printf(op->arena, "%" PRId64, page->next));
}

void method_list(op_t *op)
{
    const char *cwd = json_str(op->params, "cwd");
    const char *cursor = json_str(op->params, "cursor");
    msg_t *query = op->own = arena_alloc(op->arena, sizeof *query);
    query->type = MSG_LIST_SESSIONS;
    if (!has_absolute_cwd(op))
        return;
    if (cursor && !number_parse(cursor, 1, INT64_MAX / 2, &query->list_sessions.before)) {
        op_fail(op, JSONRPC_INVALID_PARAMS, "\"cursor\" must be a page's \"nextCursor\"");
        return;
    }
    query->list_sessions.cwd = cwd ? real_or_given(op->arena, cwd, &(err_t){0}) : NULL;
    op_ask(op, query, NULL, on_listed);
}

/* Titles. The session need not be open. */

static void on_titled(op_t *op, const msg_t *reply)
{
    op_reply(op, "{'title':%s}", reply->found.session.title);
}

static void set_title(op_t *op, const msg_t *reply)
{
    update_msg_t update = {op->open->id, .setup.title = json_str(op->params, "title")};
    if (is_by_whole_id(op, &reply->found.session))
        op_ask(op, &(msg_t){MSG_UPDATE, .update = update}, NULL, on_titled);
}

void method_set_title(op_t *op)
{
    op_find_session(op, op->open->id, set_title);
}

/* Changing the mode, the model and the effort. */

static int choose_mode(op_t *op, const char *value, setup_t *setup, err_t *err)
{
    setup->mode = enum_value(&kind_session_mode, value);
    if (!setup->mode)
        return err_set(err, "\"%.100s\" is no mode; use %s", value,
                       enum_choices(op->arena, &kind_session_mode));
    setup->sandbox = op->editor->options.sandbox;
    config_t config = editor_lenient_config(op->editor);
    return sandboxing_check(op->arena, &config, op->open->state, setup, err);
}

static int choose_model(op_t *op, const char *value, setup_t *setup, err_t *err)
{
    config_t config;
    setup->model = value;
    if (editor_config(op->editor, op->arena, &config, err) != 0 ||
        models_resolve_setup(op->arena, &config, setup, err) != 0)
        return -1;
    return provider_of(op->arena, &config, setup->model, err) ? 0 : -1;
}

static int choose_effort(op_t *op, const char *value, setup_t *setup, err_t *err)
{
    setup->effort = enum_value(&kind_effort, value);
    if (!setup->effort && (op->open->state->effort || !text_equal(value, NO_EFFORT)))
        return err_set(err, "\"%.100s\" is no effort; use %s", value,
                       enum_choices(op->arena, &kind_effort));
    return 0;
}

static void choose(op_t *op, const char *option, const char *value, op_reply_fn *then)
{
    msg_t msg = {MSG_UPDATE, .update = {.session = op->open->id}};
    err_t err;
    int result;
    if (text_equal(option, "mode"))
        result = choose_mode(op, value, &msg.update.setup, &err);
    else if (text_equal(option, "model"))
        result = choose_model(op, value, &msg.update.setup, &err);
    else if (text_equal(option, "effort"))
        result = choose_effort(op, value, &msg.update.setup, &err);
    else
        result = err_set(&err, "\"%.100s\" is no option; use mode, model or effort", option);
    if (result == 0)
        op_ask(op, &msg, NULL, then);
    else
        op_fail(op, JSONRPC_INVALID_PARAMS, "%s", err.text);
}

static void on_mode_set(op_t *op, const msg_t *reply)
{
    open_session_learn(op->open, &reply->found.session);
    op_reply(op, "{}");
}

void method_set_mode(op_t *op)
{
    if (open_session_is_open_for(op))
        choose(op, "mode", json_str(op->params, "modeId"), on_mode_set);
}

static void on_option_set(op_t *op, const msg_t *reply)
{
    open_session_learn(op->open, &reply->found.session);
    op_reply(op, "{'configOptions':%j}", choices_options(op->open));
}

void method_set_config_option(op_t *op)
{
    if (open_session_is_open_for(op))
        choose(op, json_str(op->params, "configId"), json_str(op->params, "value"), on_option_set);
}
