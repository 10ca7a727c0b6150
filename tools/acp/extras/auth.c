#include "tools/acp/extras/auth.h"

#include "proto/base/text.h"
#include "store/config/models.h"
#include "store/config/provider.h"
#include "store/config/saved_keys.h"

enum { ACP_AUTH_REQUIRED = -32000 };

#define UNAUTHENTICATED "unauthenticated"

const char *auth_methods(const editor_t *editor)
{
    return editor->runs_logins && !editor->options.agent
               ? "{\"type\":\"terminal\",\"id\":\"key\",\"name\":\"Enter an API "
                 "key\",\"args\":[\"--login\"]}"
               : "";
}

/* Returns ACP's word for whether the model has a key. A NULL `model` is the default one.
 * `*provider_p` is set if the model is known. */
static const char *state_of(arena_t *arena, const config_t *config, const char *model,
                            const provider_t **provider_p)
{
    err_t err;
    if (!model && !(model = models_default(arena, config, &err)))
        return models_name_default(config) ? "unknown" : UNAUTHENTICATED;
    const provider_t *provider = *provider_p = provider_of(arena, config, model, &err);
    if (!provider)
        return "unknown";
    if (provider_has_key(provider))
        return "authenticated";
    return provider->needs_key ? UNAUTHENTICATED : "not_required";
}

int auth_error_code(editor_t *editor, const session_t *session)
{
    config_t config = editor_lenient_config(editor);
    const provider_t *provider = NULL;
    bool lacks_key =
        editor->runs_logins && !session->agent &&
        text_equal(state_of(editor->scratch, &config, session->model, &provider), UNAUTHENTICATED);
    return lacks_key ? ACP_AUTH_REQUIRED : JSONRPC_INTERNAL_ERROR;
}

static const char *source_of(const provider_t *provider)
{
    if (provider_key_source(provider))
        return "From the environment";
    return provider->key_command ? "From its key_command" : "Saved at a sign-in";
}

/* A hosted agent has a login of its own, of which troupe knows nothing. */
void method_auth_status(op_t *op)
{
    config_t config;
    if (op->editor->options.agent ||
        editor_config(op->editor, op->arena, &config, &(err_t){0}) != 0) {
        op_reply(op, "{'state':'unknown'}");
        return;
    }
    const provider_t *in_use = NULL;
    const char *state = state_of(op->arena, &config, NULL, &in_use);
    provider_list_t providers = provider_all(op->arena, &config);
    buf_t accounts = {0};
    LIST_EACH (provider, &providers) {
        if (!provider_has_key(provider))
            continue;
        json_put_comma(&accounts);
        json_format(&accounts, "{'label':%s,'description':%s,'active':%b}",
                    ARENA_CONCAT(op->arena, provider->name, " API key"), source_of(provider),
                    in_use && text_equal(in_use->name, provider->name));
    }
    op_reply(op, "{'state':%s,'accounts':[%j]}", state, buf_finish(&accounts, op->arena));
}

void method_logout(op_t *op)
{
    err_t err;
    if (saved_keys_forget(op->arena, &err) == 0)
        op_reply(op, "{}");
    else
        op_fail(op, JSONRPC_INTERNAL_ERROR, "%s", err.text);
}
