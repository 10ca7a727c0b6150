#include "actors/executor/model/dialect.h"

#include "proto/base/text.h"
#include "proto/net/address.h"

#include <ctype.h>
#include <json-c/linkhash.h>
#include <stdlib.h>

#define ENUM(name, ...) __VA_ARGS__
#define VALUE(api, name, file) extern const dialect_t dialect_##file;
#include "proto/wire/apis.def"
#undef VALUE

enum { OPENAI_TOOL_COUNT_MAX = 128 };

const dialect_t *dialect_of(api_t api)
{
    static const dialect_t *const dialects[] = {
#define VALUE(api, name, file) [api] = &dialect_##file,
#include "proto/wire/apis.def"
    };
    return dialects[api];
}

/* Servers and models. */

static bool is_in_domain(const char *url, const char *domain)
{
    arena_t *arena = arena_new();
    bool is_in = address_is_in(address_of(arena, url), domain);
    arena_destroy(&arena);
    return is_in;
}

bool dialect_is_openai(const model_request_t *request)
{
    const char *url = request->secrets->base_url;
    return is_in_domain(url, "openai.com") || is_in_domain(url, "openai.azure.com");
}

/* Adds the quirks that are known from the address, and so need not be learnt from a refusal. */
static void add_known_quirks(model_request_t *request)
{
    quirks_t *quirks = &request->quirks;
    if (is_in_domain(request->secrets->base_url, "mistral.ai"))
        quirks->alternates = quirks->short_ids = true;
    if (request->settings->api == API_CHAT && dialect_is_openai(request) && !quirks->tool_count_max)
        quirks->tool_count_max = OPENAI_TOOL_COUNT_MAX;
}

long dialect_version(const char *name, const char *family)
{
    const char *start = strstr(name, family);
    const char *digits = start ? strpbrk(start, "0123456789") : NULL;
    char *end = NULL;
    long major = digits ? strtol(digits, &end, 10) : 0;
    if (!major || major > 99)
        return 0;
    bool has_minor = (*end == '-' || *end == '.') && isdigit((unsigned char)end[1]) &&
                     !isdigit((unsigned char)end[2]);
    return 10 * major + (has_minor ? end[1] - '0' : 0);
}

/* 0 for a name such as gpt-oss-20b, whose number is no version. */
static long gpt_version(const char *name)
{
    const char *gpt = strstr(name, "gpt-");
    return gpt && isdigit((unsigned char)gpt[strlen("gpt-")]) ? dialect_version(gpt, "gpt-") : 0;
}

reasons_t dialect_reasons(const char *name)
{
    const char *slash = strrchr(name, '/');
    name = slash ? slash + 1 : name;
    long gpt = gpt_version(name);
    if (text_starts(name, "chatgpt") || (gpt && (gpt < 50 || strstr(name, "-chat"))))
        return REASONS_NEVER;
    bool is_o = name[0] == 'o' && isdigit((unsigned char)name[1]);
    return gpt || is_o || text_starts(name, "codex") ? REASONS_ALWAYS : REASONS_MAYBE;
}

/* Gemini wants a signature on its calls, and Claude a thinking block while it thinks on a budget.
 */
static bool needs_reasoning(const char *name)
{
    long claude = dialect_version(name, "claude");
    return strstr(name, "gemini") || (claude >= 37 && claude < 46);
}

/* "xhigh" came with GPT-5.2, and "max" with GPT-5.6. The pro models take no low effort, and that of
 * GPT-5 only a high one. */
const char *dialect_effort(const model_request_t *request)
{
    effort_t effort = request->settings->effort;
    reasons_t reasons = dialect_reasons(request->name);
    long gpt = gpt_version(request->name);
    if (!enum_is_known(&kind_effort, effort) || request->quirks.no_effort ||
        reasons == REASONS_NEVER)
        return NULL;
    if (effort == EFFORT_MAX && request->quirks.no_max_effort)
        return "high";
    if (effort == EFFORT_MAX && reasons == REASONS_ALWAYS && gpt < 56)
        return gpt < 52 ? "high" : "xhigh";
    if (effort < EFFORT_HIGH && gpt && strstr(request->name, "-pro"))
        return gpt == 50 ? "high" : "medium";
    return enum_name(&kind_effort, effort);
}

int64_t dialect_output_max(const model_request_t *request, int64_t wanted)
{
    int64_t allowed = request->quirks.output_max;
    return allowed > 0 && (wanted <= 0 || allowed < wanted) ? allowed : wanted;
}

/* The request. */

/* Applies a JSON merge patch: objects are merged, null removes a member, and any other value
 * replaces it. An object of another `type` replaces too, since its members are others. */
static void merge(json_object *into, json_object *patch)
{
    json_object_object_foreach (patch, key, value) {
        json_object *old = json_get(into, key);
        const char *type = json_str(value, "type");
        if (!value)
            json_object_object_del(into, key);
        else if (json_is(value, json_type_object) && json_is(old, json_type_object) &&
                 (!type || text_equal(type, json_str(old, "type"))))
            merge(old, value);
        else
            json_object_object_add(into, key, json_object_get(value));
    }
}

static json_object *options_of(arena_t *arena, const dialect_t *dialect,
                               const model_request_t *request)
{
    static const char *const reserved[] = {"model",        "stream",   "tools", "system",
                                           "instructions", "messages", "input"};
    buf_t own = {0};
    json_format(&own, "{'model':%s,'stream':true", request->name);
    dialect->put_options(&own, request);
    buf_putc(&own, '}');
    json_object *options = mem_check(json_parse_object(arena, buf_finish(&own, arena)));
    json_object *body = json_parse_object(arena, request->secrets->body);
    if (!body)
        return options;
    for (size_t i = 0; i < ARRAY_COUNT(reserved); i++)
        json_object_object_del(body, reserved[i]);
    merge(options, body);
    return options;
}

int dialect_write(arena_t *arena, model_request_t *request, const history_t *history, rope_t *out,
                  err_t *err)
{
    const settings_t *settings = request->settings;
    const dialect_t *dialect = dialect_of(settings->api);
    const char *slash = strchr(settings->model, '/');
    request->name = slash ? slash + 1 : settings->model;
    add_known_quirks(request);

    const recipient_t recipient = {settings, &dialect->limits, &request->quirks,
                                   needs_reasoning(request->name)};
    str_list_t notices = {0};
    if (history_prepare(arena, history, &recipient, &request->history, &notices, err) != 0)
        return -1;
    request->notice = notices.count ? str_list_join(&notices, " ", arena) : NULL;

    request->options = options_of(arena, dialect, request);
    json_put(&out->own, request->options);
    buf_truncate(&out->own, out->own.size - strlen("}"));
    dialect->put_conversation(out, request);
    buf_putc(&out->own, '}');
    return 0;
}

void dialect_put_tools(buf_t *out, const history_t *history, const char *template)
{
    if (!history->tools.count)
        return;
    json_format(out, ",'tools':[");
    LIST_EACH (tool, &history->tools) {
        json_put_comma(out);
        json_format(out, template, tool->name, tool->description, tool->parameters);
    }
    buf_putc(out, ']');
}

void dialect_put_image_url(rope_t *out, const image_t *image)
{
    buf_t start = {0};
    buf_printf(&start, "data:%s;base64,", image->type);
    json_put_str(&out->own, start.data);
    buf_free(&start);
    buf_truncate(&out->own, out->own.size - strlen("\""));
    quoted_put_inside(out, image->data);
    buf_putc(&out->own, '"');
}

void dialect_put_text(rope_t *out, const char *before, quoted_t text, const char *after)
{
    json_format(&out->own, before);
    quoted_put(out, text);
    json_format(&out->own, after);
}

/* The stream. */

void dialect_dispatch(const reader_t *readers, const char *type, reply_t *reply, json_object *event)
{
    while (readers->type && !text_equal(readers->type, type))
        readers++;
    if (readers->type)
        readers->read(reply, event);
}

static dollars_t dollars_of(json_object *object, const char *key)
{
    json_object *member = json_get(object, key);
    bool is_number = json_is(member, json_type_double) || json_is(member, json_type_int);
    double value = is_number ? json_object_get_double(member) : -1;
    return value >= 0 && value <= INT32_MAX ? (dollars_t){true, value} : (dollars_t){0};
}

/* With the user's own key for the provider behind it, OpenRouter's cost is only its fee. */
static void read_cost(reply_t *reply, json_object *usage)
{
    dollars_t cost = dollars_of(usage, "cost");
    if (json_flag(usage, "is_byok")) {
        dollars_t rest = dollars_of(json_get(usage, "cost_details"), "upstream_inference_cost");
        cost = (dollars_t){cost.known && rest.known, cost.value + rest.value};
    }
    if (cost.known)
        reply->billed = cost;
}

void dialect_read_usage(reply_t *reply, json_object *usage, const char *input, const char *details,
                        const char *output)
{
    reply_count(&reply->usage.input, usage, input);
    reply_count(&reply->usage.output, usage, output);
    reply_count(&reply->usage.cached, json_get(usage, details), "cached_tokens");
    reply_count(&reply->usage.cache_write, json_get(usage, details), "cache_write_tokens");
    read_cost(reply, usage);

    /* Gemini counts its thinking only in the total. */
    int64_t total = 0;
    reply_count(&total, usage, "total_tokens");
    if (reply->usage.input && total - reply->usage.input > reply->usage.output)
        reply->usage.output = total - reply->usage.input;
}
