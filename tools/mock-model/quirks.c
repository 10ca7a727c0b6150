#include "tools/mock-model/quirks.h"

#include "proto/base/text.h"

#include <inttypes.h>
#include <json-c/linkhash.h>

enum { TOKEN_SIZE = 4, USUAL_OUTPUT_MAX = 65536, SHORT_ID_SIZE = 9 };

/* Each of these tells whether a request has what a server refuses. */

static bool has_summary(json_object *body)
{
    return json_get(json_get(body, "reasoning"), "summary");
}

static bool has_chat_tools(json_object *body)
{
    return json_get(json_at(json_get(body, "tools"), 0), "function");
}

static bool has_effort(json_object *body)
{
    return json_get(body, "reasoning_effort") || json_get(json_get(body, "reasoning"), "effort") ||
           json_get(json_get(body, "output_config"), "effort");
}

static bool has_max_tokens(json_object *body)
{
    return json_get(body, "max_tokens");
}

static bool has_stream_options(json_object *body)
{
    return json_get(body, "stream_options");
}

static bool has_eager_input(json_object *body)
{
    return json_get(json_at(json_get(body, "tools"), 0), "eager_input_streaming");
}

/* As in Mistral's templates, calls and their results do not count. */
static bool breaks_alternation(json_object *body)
{
    json_object *messages = json_get(body, "messages");
    size_t count = 0;
    for (size_t i = 0; i < json_count(messages); i++) {
        json_object *message = json_at(messages, i);
        bool is_user = api_member_is(message, "role", "user");
        bool is_answer =
            api_member_is(message, "role", "assistant") && !json_get(message, "tool_calls");
        if ((is_user || is_answer) && is_user != (count++ % 2 == 0))
            return true;
    }
    return false;
}

static bool has_long_id(json_object *body)
{
    json_object *messages = json_get(body, "messages");
    for (size_t i = 0; i < json_count(messages); i++) {
        const char *id = json_str(json_at(messages, i), "tool_call_id");
        if (id && (strlen(id) != SHORT_ID_SIZE || strpbrk(id, "_-")))
            return true;
    }
    return false;
}

static bool has_image(json_object *body)
{
    const char *text = json_object_to_json_string_ext(body, JSON_C_TO_STRING_PLAIN);
    return strstr(text, "\"image_url\":") || strstr(text, "\"media_type\":");
}

typedef struct {
    const char *name;
    bool (*applies)(json_object *body);
    const char *param;
    const char *message;
} refusal_t;

static const refusal_t refusals[] = {
    {"summary", has_summary, "reasoning.summary",
     "Your organization must be verified to generate reasoning summaries."},
    {"chat", has_chat_tools, "reasoning_effort",
     "Function tools with reasoning_effort are not supported for this model in "
     "/v1/chat/completions. Please use /v1/responses instead."},
    {"effort", has_effort, "reasoning_effort",
     "Unsupported parameter: 'reasoning_effort' is not supported with this model."},
    {"max_tokens", has_max_tokens, "max_tokens",
     "Unsupported parameter: 'max_tokens' is not supported with this model. Use "
     "'max_completion_tokens' instead."},
    {"stream_options", has_stream_options, "stream_options",
     "Unrecognized request argument supplied: stream_options"},
    {"eager_input", has_eager_input, NULL,
     "tools.0.custom.eager_input_streaming: Extra inputs are not permitted"},
    {"roles", breaks_alternation, NULL,
     "After the optional system message, conversation roles must alternate user and assistant "
     "roles except for tool calls and results."},
    {"ids", has_long_id, NULL, "Tool call id must be a-z, A-Z, 0-9, with a length of 9."},
    {"images", has_image, NULL, "This model does not support image input."},
};

static const refusal_t *find_refusal(json_object *name)
{
    for (size_t i = 0; i < ARRAY_COUNT(refusals); i++)
        if (text_equal(json_object_get_string(name), refusals[i].name))
            return &refusals[i];
    return NULL;
}

int quirks_check(json_object *server, err_t *err)
{
    static const char *keys[] = {"refuses", "afford", "tools", "context", "drops"};
    const str_list_t known = {.items = keys, .count = ARRAY_COUNT(keys)};
    if (!json_is(server, json_type_object))
        return err_set(err, "the server is not an object");
    json_object_object_foreach (server, key, member) {
        (void)member;
        if (!str_list_has(&known, key))
            return err_set(err, "the server has the unknown key \"%s\"", key);
    }
    json_object *names = json_get(server, "refuses");
    for (size_t i = 0; i < json_count(names); i++)
        if (!find_refusal(json_at(names, i)))
            return err_set(err, "the server has the unknown refusal %s",
                           json_object_to_json_string(json_at(names, i)));
    return 0;
}

static int64_t put_invalid(buf_t *error, const char *param, const char *message)
{
    json_format(error, "{'error':{'type':'invalid_request_error','param':%s,'message':%s}}", param,
                message);
    return 400;
}

static int64_t check_balance(json_object *server, exchange_t *exchange, buf_t *error)
{
    json_object *body = exchange->body;
    int64_t asked = json_int(body, "max_output_tokens", USUAL_OUTPUT_MAX);
    asked = json_int(body, "max_tokens", json_int(body, "max_completion_tokens", asked));
    int64_t afforded = json_int(server, "afford", INT64_MAX);
    if (asked <= afforded)
        return 0;
    json_format(error, "{'error':{'code':402,'message':%s}}",
                arena_printf(exchange->arena,
                             "This request requires more credits, or fewer max_tokens. You "
                             "requested up to %" PRId64 " tokens, but can only afford %" PRId64 ".",
                             asked, afforded));
    return 402;
}

static int64_t check_context(json_object *server, exchange_t *exchange, buf_t *error)
{
    int64_t context = json_int(server, "context", 0);
    if (!context)
        return 0;
    int64_t tokens = (int64_t)strlen(json_text(exchange->arena, exchange->body)) / TOKEN_SIZE;
    exchange->tokens = tokens < context ? tokens : context;
    exchange->has_lost_prompt = tokens > context;
    if (tokens <= context || json_flag(server, "drops"))
        return 0;
    json_format(error,
                "{'error':{'code':400,'type':'exceed_context_size_error','message':'the request "
                "exceeds the available context size, try increasing it','n_prompt_tokens':%i,"
                "'n_ctx':%i}}",
                tokens, context);
    return 400;
}

int64_t quirks_refuse(json_object *server, exchange_t *exchange, buf_t *error)
{
    json_object *names = json_get(server, "refuses");
    for (size_t i = 0; i < json_count(names); i++) {
        const refusal_t *refusal = find_refusal(json_at(names, i));
        if (refusal->applies(exchange->body))
            return put_invalid(error, refusal->param, refusal->message);
    }
    int64_t tool_count_max = json_int(server, "tools", INT64_MAX);
    if ((int64_t)exchange->names.count > tool_count_max)
        return put_invalid(error, "tools",
                           arena_printf(exchange->arena,
                                        "Invalid 'tools': array too long. Expected an array with "
                                        "maximum length %" PRId64
                                        ", but got an array with length %zu instead.",
                                        tool_count_max, exchange->names.count));
    int64_t status = check_balance(server, exchange, error);
    return status ? status : check_context(server, exchange, error);
}

bool quirks_describe(json_object *server, const char *path, const char *model, buf_t *out)
{
    int64_t context = json_int(server, "context", 0);
    bool is_ollama = json_flag(server, "drops");
    if (!context || !text_ends(path, is_ollama ? "/api/ps" : "/props"))
        return false;
    if (!is_ollama)
        json_format(out, "{'default_generation_settings':{'n_ctx':%i}}", context);
    else if (model)
        json_format(out, "{'models':[{'name':%s,'model':%s,'context_length':%i}]}", model, model,
                    context);
    else
        json_format(out, "{'models':[]}");
    return true;
}
