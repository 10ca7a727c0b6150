#include "tools/acp/methods.h"

#include "proto/base/text.h"
#include "store/config/settings.h"
#include "tools/acp/extras/auth.h"

#include <json-c/json_util.h>

enum { PARAM_COUNT_MAX = 6, OFFERS_TIMEOUT_MS = 2000 };

typedef struct {
    const char *name;
    json_type type; /* json_type_null for any */
    presence_t presence;
} param_t;

typedef struct {
    const char *name;
    op_fn *run;
    param_t params[PARAM_COUNT_MAX + 1];
} method_t;

static void reply_to_initialize(op_t *op, bool takes_images)
{
    static const char scope[] =
        ",\"additionalDirectories\":{},\"systemPrompt\":{\"mode\":{\"override\":{}}}";
    op_reply(op,
             "{'protocolVersion':1,'agentInfo':{'name':'troupe','version':%s},'authMethods':[%j],"
             "'agentCapabilities':{'loadSession':true,'auth':{'status':{},'logout':{}},"
             "'promptCapabilities':{'image':%b,'embeddedContext':true},"
             "'mcpCapabilities':{'http':true,'sse':false},"
             "'sessionCapabilities':{'list':{},'resume':{},'close':{},'fork':{},'delete':{},"
             "'title':{}%j},'_meta':{'troupe':true}}}",
             TROUPE_VERSION, auth_methods(op->editor), takes_images,
             op->editor->options.agent ? "" : scope);
}

/* `initialize` succeeds even if the host is silent or refuses. An image that the agent cannot take
 * is then refused with its prompt. */
static void on_offers(void *context, const msg_t *reply, const err_t *err)
{
    reply_to_initialize(context, err || !reply->agent_offers.no_images);
}

static void method_initialize(op_t *op)
{
    editor_t *editor = op->editor;
    json_object *can = json_get(op->params, "clientCapabilities");
    editor->shows_forms = json_is(json_get(json_get(can, "elicitation"), "form"), json_type_object);
    editor->shows_notices =
        json_is(json_get(json_get(can, "session"), "notices"), json_type_object);
    editor->shows_compactions =
        json_is(json_get(json_get(can, "session"), "compaction"), json_type_object);
    editor->shows_plans = json_is(json_get(can, "plan"), json_type_object);
    editor->shows_subagents = json_is(json_get(can, "subagents"), json_type_object);
    editor->runs_logins = json_flag(json_get(can, "auth"), "terminal");
    editor->is_codecompanion =
        text_equal(json_str(json_get(op->params, "clientInfo"), "name"), "CodeCompanion.nvim");
    editor->knows_troupe = json_flag(json_get(can, "_meta"), "troupe");

    /* A mistake in the config, or an unknown agent, is for session/new to report. */
    config_t config;
    secrets_t secrets;
    err_t err;
    if (!editor->options.agent || editor_config(editor, op->arena, &config, &err) != 0 ||
        settings_for_agent(op->arena, &config, editor->options.agent, &(settings_t){0}, &secrets,
                           &err) != 0) {
        reply_to_initialize(op, true);
        return;
    }
    static const operation_ops_t ops = {.on_end = on_offers, .timeout_ms = OFFERS_TIMEOUT_MS};
    op->operation = (client_op_t){editor->client, &ops, .context = op};
    operation_send(&op->operation, &(msg_t){.type = MSG_FIND_OFFERS}, &secrets);
}

/* clang-format off */
#define STRING(name) {name, json_type_string, REQUIRED}
/* A method whose first parameter is SESSION runs after the earlier ops of that session. */
#define SESSION STRING("sessionId")
#define OPENING STRING("cwd"), {"mcpServers", json_type_array, OPTIONAL}, \
    {"additionalDirectories", json_type_array, OPTIONAL}, {"systemPrompt", json_type_object, OPTIONAL}

static const method_t methods[] = {
    {"initialize",       method_initialize,     {{"protocolVersion", json_type_int, REQUIRED}}},
    {"$/cancel_request", method_cancel_request, {{"requestId", json_type_null, REQUIRED}}},
    {"auth/status",      method_auth_status,    {{0}}},
    {"logout",           method_logout,         {{0}}},
    {"session/new",      method_new,            {OPENING}},
    {"session/load",     method_load,           {SESSION, OPENING}},
    {"session/resume",   method_resume,         {SESSION, OPENING}},
    {"session/close",    method_close,          {SESSION}},
    {"session/fork",     method_fork,           {SESSION, OPENING}},
    {"session/delete",   method_delete,         {SESSION}},
    {"session/list",     method_list,           {{"cwd", json_type_string, OPTIONAL},
                                                 {"cursor", json_type_string, OPTIONAL}}},
    {"session/prompt",   method_prompt,         {SESSION, {"prompt", json_type_array, REQUIRED}}},
    {"session/cancel",   method_cancel,         {SESSION}},
    {"session/set_title", method_set_title,     {SESSION, STRING("title")}},
    {"session/set_mode", method_set_mode,       {SESSION, STRING("modeId")}},
    {"session/set_config_option", method_set_config_option,
                                                {SESSION, STRING("configId"), STRING("value")}},
    {"_troupe/session/turns",  method_turns,    {SESSION, {"cursor", json_type_string, OPTIONAL}}},
    {"_troupe/session/rewind", method_rewind,   {SESSION, {"turn", json_type_int, REQUIRED},
                                                 {"revision", json_type_int, OPTIONAL},
                                                 {"files", json_type_boolean, OPTIONAL},
                                                 {"chat", json_type_boolean, OPTIONAL},
                                                 {"force", json_type_boolean, OPTIONAL}}},
};
/* clang-format on */

static const method_t *find(const char *name)
{
    for (size_t i = 0; i < ARRAY_COUNT(methods); i++)
        if (text_equal(methods[i].name, name))
            return &methods[i];
    return NULL;
}

static int check_params(const method_t *method, json_object *params, err_t *err)
{
    if (json_is(params, json_type_array))
        return err_set(err, "the params of %s are an object", method->name);
    for (const param_t *param = method->params; param->name; param++) {
        json_object *value = json_get(params, param->name);
        bytes_t text = json_bytes(params, param->name);
        if (!value && param->presence == REQUIRED)
            return err_set(err, "%s needs \"%s\"", method->name, param->name);
        if (value && param->type != json_type_null && !json_is(value, param->type))
            return err_set(err, "\"%s\" of %s must be of type %s", param->name, method->name,
                           json_type_to_name(param->type));
        if (text.data && strlen(text.data) != text.size)
            return err_set(err, "\"%s\" of %s must have no NUL", param->name, method->name);
    }
    return 0;
}

void methods_dispatch(editor_t *editor, const jsonrpc_t *message, arena_t **arena_p)
{
    const method_t *method = find(message->method);
    if (!method && message->kind == JSONRPC_NOTIFICATION)
        return;
    op_t *op = op_new(editor, arena_p, method ? method->run : NULL);
    op->id = message->kind == JSONRPC_REQUEST ? message->id : NULL;
    op->params = message->params;

    err_t err;
    const char *session = method && text_equal(method->params->name, "sessionId")
                              ? json_str(op->params, "sessionId")
                              : NULL;
    if (!method)
        op_fail(op, JSONRPC_UNKNOWN_METHOD, "there is no method \"%.100s\"", message->method);
    else if (check_params(method, op->params, &err) != 0)
        op_fail(op, JSONRPC_INVALID_PARAMS, "%s", err.text);
    else if (session && !name_is_valid(session) && method->run == method_delete)
        op_reply(op, "{}");
    else if (session && !name_is_valid(session))
        op_fail(op, ACP_NOT_FOUND, "there is no session \"%.100s\"", session);
    else if (session)
        open_session_enqueue(open_session_of(editor, session), op);
    else
        op_start(op);
}
