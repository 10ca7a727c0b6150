#include "actors/executor/model/failure.h"

#include "actors/executor/transcript/refused_images.h"
#include "proto/base/clock.h"
#include "proto/base/json.h"
#include "proto/base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WAIT_MS_MAX (SECOND_MS * 60 * 60 * 24 * 30)

enum {
    WORDS_SIZE_MAX = 1000,
    PAGE_WORDS_SIZE_MAX = 200,
    NUMBER_GAP_MAX = sizeof " of only",
    CONTEXT_MIN = 1024, /* a smaller number in an error is something else */
    OUTPUT_MIN = 256,   /* a balance that buys less has run out */
};

/* An error as a server gave it. */
typedef struct {
    int status;
    json_object *error; /* NULL if it is no JSON */
    const char *whole;  /* with its codes and all its other members */
    const char *words;  /* only what is meant for a person */
} complaint_t;

typedef enum {
    CAUSE_PASSING,
    CAUSE_MONEY,
    CAUSE_POLICY,
    CAUSE_OVERFLOW,
    CAUSE_REASONING,
    CAUSE_KEY,
    CAUSE_NO_KEY,
    CAUSE_BLOCKED,
    CAUSE_UNKNOWN_MODEL,
    CAUSE_MOVED,
    CAUSE_REFUSED,
} cause_t;

static const struct {
    const char *what; /* follows the model's name */
    const char *way_out;
} causes[] = {
    [CAUSE_PASSING] = {"failed", NULL},
    [CAUSE_MONEY] = {"is out of credit or past a spending limit",
                     "add credit or raise the limit at the provider, or choose another model"},
    [CAUSE_POLICY] = {"was stopped by its provider's policy", NULL},
    [CAUSE_OVERFLOW] = {"cannot take a conversation this long",
                        "start a new session, or choose a model with a larger context"},
    [CAUSE_REASONING] = {"refused its own earlier reasoning, as after a change of account",
                         "run one turn with another model, which drops that reasoning"},
    [CAUSE_KEY] = {"refused the key", "check the provider's key, and that it may use this model"},
    [CAUSE_NO_KEY] = {"wants a key, and none is set", "set the provider's key"},
    [CAUSE_BLOCKED] = {"was not reached, since a proxy or a firewall refused the request",
                       "check the base URL, and http_proxy, https_proxy and no_proxy"},
    [CAUSE_UNKNOWN_MODEL] = {"was not found", "check the model's name and the base URL"},
    [CAUSE_MOVED] = {"answered with a redirect, which is never followed",
                     "set the base URL to the new address if you trust it"},
    [CAUSE_REFUSED] = {"refused the request", NULL},
};

/* What a body says counts for more than its status: a 429 may mean that the money is gone. The
 * first row that matches decides. */
static const struct {
    const char *phrase;
    cause_t cause;
} signs[] = {
    {"insufficient_quota", CAUSE_MONEY},
    {"credit_balance_exhausted", CAUSE_MONEY},
    {"credit balance is too low", CAUSE_MONEY},
    {"spend_limit_exceeded", CAUSE_MONEY},
    {"spend_limit_reached", CAUSE_MONEY},
    {"specified API usage limits", CAUSE_MONEY},
    {"can only afford", CAUSE_MONEY},
    {"image_content_policy_violation", CAUSE_REFUSED},
    {"policy_violation", CAUSE_POLICY},
    {"bio_policy", CAUSE_POLICY},
    {"cyber_policy", CAUSE_POLICY},
    {"data_residency_mismatch", CAUSE_POLICY},
    {"violating our usage policy", CAUSE_POLICY},
    {"\"content_filter\"", CAUSE_POLICY},
    {"content filtering policy", CAUSE_POLICY},
    {"input was flagged", CAUSE_POLICY},
    {"data_inspection_failed", CAUSE_POLICY},
    {"Content Exists Risk", CAUSE_POLICY},
    {"context_length_exceeded", CAUSE_OVERFLOW},
    {"context_window_exceeded", CAUSE_OVERFLOW},
    {"exceed_context_size", CAUSE_OVERFLOW},
    {"prompt is too long", CAUSE_OVERFLOW},
    {"exceeds the context window", CAUSE_OVERFLOW},
    {"exceed context limit", CAUSE_OVERFLOW},
    {"maximum context length", CAUSE_OVERFLOW},
    {"maximum prompt length", CAUSE_OVERFLOW},
    {"exceeds the available context size", CAUSE_OVERFLOW},
    {"input token count", CAUSE_OVERFLOW},
    {"reduce the length of the messages", CAUSE_OVERFLOW},
    {"Range of input length", CAUSE_OVERFLOW},
    {"invalid_encrypted_content", CAUSE_REASONING},
    {"bound to a different conversation", CAUSE_REASONING},
    {"Invalid `signature` in `thinking`", CAUSE_REASONING},
    {"invalid_api_key", CAUSE_KEY},
    {"API key not valid", CAUSE_KEY},
    {"model_not_found", CAUSE_UNKNOWN_MODEL},
    {"not a valid model", CAUSE_UNKNOWN_MODEL},
};

/* An error inside a stream has no status of its own, but its type or code may stand for one. */
static const struct {
    const char *name;
    int status;
} statuses[] = {
    {"invalid_request_error", 400}, {"invalid_prompt", 400},   {"authentication_error", 401},
    {"billing_error", 402},         {"permission_error", 403}, {"not_found_error", 404},
    {"request_too_large", 413},     {"rate_limit_error", 429}, {"rate_limit_exceeded", 429},
};

/* The object that describes the error, wherever this server puts it; NULL if there is none. */
static json_object *find_error(json_object *body)
{
    if (json_count(body))
        body = json_at(body, 0);
    json_object *error = json_get(body, "error");
    if (!error)
        error = json_get(json_get(body, "response"), "error");
    if (!error)
        error = json_get(json_at(json_get(body, "choices"), 0), "error");
    if (json_is(error, json_type_object))
        return error;
    return json_is(body, json_type_object) ? body : NULL;
}

static json_object *parse_error(arena_t *arena, bytes_t body)
{
    json_object *parsed = NULL;
    err_t ignored;
    json_parse(arena, body.data, body.size, &parsed, &ignored);
    return find_error(parsed);
}

static int status_of(json_object *error)
{
    int64_t code = json_int(error, "code", 0);
    if (code >= 400 && code < 600)
        return (int)code;
    for (size_t i = 0; i < ARRAY_COUNT(statuses); i++)
        if (text_equal(json_str(error, "type"), statuses[i].name) ||
            text_equal(json_str(error, "code"), statuses[i].name))
            return statuses[i].status;
    const char *name = json_str(error, "code");
    return name && strstr(name, "image") ? 400 : 500;
}

/* Whether the text has any of the phrases, in either case. */
#define MENTIONS(text, ...) mentions(text, (const char *const[]){__VA_ARGS__, NULL})

static bool mentions(const char *text, const char *const *phrases)
{
    while (*phrases && !strcasestr(text, *phrases))
        phrases++;
    return *phrases;
}

/* Servers word an overflow in many ways, but each says that the input is too much. So do errors
 * about time, rates, single fields and the limit on output. */
static bool reads_as_overflow(const char *words)
{
    bool of_input = MENTIONS(words, "context", "prompt", "input", "conversation", "messages",
                             "history", "sequence");
    bool of_output = MENTIONS(words, "max_tokens", "output", "completion", "max_new_tokens");
    return (of_input || (!of_output && MENTIONS(words, "token", "request", "payload", "text"))) &&
           MENTIONS(words, "too long", "too large", "too big", "too many", "too much", "exceed",
                    "longer than", "larger than", "greater than the", "overflow", "over the",
                    "beyond", "not fit", "n't fit", "is full", "shorten", "tokens >") &&
           !MENTIONS(words, "deadline", "timeout", "timed out", "retries", "rate limit", "quota",
                     "per min", "concurren", "many requests", "tools[", "'tools'", "tool_",
                     "schema", ".id", "call_id", ".name", "many tools", "memory", "throttl",
                     "please wait", "again later", "overloaded");
}

static bool is_about_images(const error_context_t *context, const char *text)
{
    return context->request &&
           MENTIONS(text, "image", "vision ", "multimodal", "multi-modal", "media_type",
                    "media type", "base64", "text only", "text-only");
}

/* An API explains itself in JSON, and speaks of the key or the account. */
static bool is_from_proxy(const error_context_t *context, const complaint_t *complaint)
{
    return !complaint->error ||
           (context->proxy && !MENTIONS(complaint->whole, "key", "token", "auth", "permission",
                                        "account", "model", "organi", "project"));
}

static cause_t cause_of(const error_context_t *context, const complaint_t *complaint,
                        bool names_a_time)
{
    int status = complaint->status;
    /* A limit on tokens a minute is worded much as an overflow is. */
    for (size_t i = 0; i < ARRAY_COUNT(signs); i++)
        if (strcasestr(complaint->whole, signs[i].phrase) &&
            (status != 429 || signs[i].cause == CAUSE_MONEY || signs[i].cause == CAUSE_POLICY))
            return signs[i].cause;
    const char *code = json_str(complaint->error, "code");
    if (code && text_ends(code, "_policy"))
        return CAUSE_POLICY;
    if ((status == 400 || status == 422 || status == 500) && reads_as_overflow(complaint->words) &&
        !is_about_images(context, complaint->whole))
        return CAUSE_OVERFLOW;
    switch (status) {
    case 401:
    case 403:
        return status == 403 && is_from_proxy(context, complaint) ? CAUSE_BLOCKED : CAUSE_KEY;
    case 402:
        return names_a_time ? CAUSE_PASSING : CAUSE_MONEY;
    case 404:
        return CAUSE_UNKNOWN_MODEL;
    case 407:
        return CAUSE_BLOCKED;
    case 413:
        return CAUSE_OVERFLOW;
    case 408:
    case 409:
    case 429:
        return CAUSE_PASSING;
    default:
        return status < 400 ? CAUSE_MOVED : status < 500 ? CAUSE_REFUSED : CAUSE_PASSING;
    }
}

/* What the refusal teaches. */

/* The number that closely follows the first of these phrases to have one; or 0. */
#define NUMBER_AFTER(text, ...) number_after(text, (const char *const[]){__VA_ARGS__, NULL})

static int64_t number_after(const char *text, const char *const *phrases)
{
    for (; *phrases; phrases++) {
        const char *at = strcasestr(text, *phrases);
        if (!at)
            continue;
        at += strlen(*phrases);
        size_t gap = strcspn(at, "0123456789.,;");
        int64_t number = 0;
        for (at += gap; gap <= NUMBER_GAP_MAX && number < INT32_MAX; at++) {
            if (isdigit((unsigned char)*at))
                number = number * 10 + (*at - '0');
            else if (!number || *at != ',' || strspn(at + 1, "0123456789") != 3)
                break;
        }
        if (number && number < INT32_MAX)
            return number;
    }
    return 0;
}

static int64_t context_named(const complaint_t *complaint)
{
    int64_t size =
        NUMBER_AFTER(complaint->whole, "\"n_ctx\":", "n_ctx:", "maximum context length",
                     "maximum prompt length", "context length", "context size", "context window",
                     "token limit", "tokens allowed", "tokens >", "length should be [1,");
    if (!size && strcasestr(complaint->words, "token"))
        size = NUMBER_AFTER(complaint->words, "limit of", " > ");
    return size >= CONTEXT_MIN ? size : 0;
}

/* An error that names a member of the request objects to it. */
static quirks_t quirks_of(arena_t *arena, const complaint_t *complaint)
{
    const char *text =
        ARENA_CONCAT(arena, complaint->words, " ", json_str(complaint->error, "param"));
    bool of_effort =
        MENTIONS(text, "reasoning_effort", "reasoning.effort", "reasoning effort", "output_config",
                 "effort parameter", "effort level", "think value", "does not support thinking");
    bool of_value = MENTIONS(text, "max", "xhigh");
    int64_t output_max = 0, tool_count_max = 0;
    if (MENTIONS(text, "max_tokens", "max_completion_tokens", "max_output_tokens"))
        output_max = NUMBER_AFTER(text, "at most", "less than or equal to", "[1,", " > ", "<=");
    if (MENTIONS(text, "'tools'", "\"tools\"", "many tools", "number of tools"))
        tool_count_max = NUMBER_AFTER(text, "maximum length", "number of items", "at most");
    const char *old_name = strstr(text, "max_tokens");
    bool wants_new_name = old_name && strstr(old_name, "max_completion_tokens");
    return (quirks_t){
        .no_summary = MENTIONS(text, "reasoning.summary", "reasoning summaries"),
        .no_effort = of_effort && !of_value,
        .no_max_effort = of_effort && of_value,
        .no_eager_input = MENTIONS(text, "eager_input_streaming"),
        .no_stream_options = MENTIONS(text, "stream_options"),
        .no_max_tokens = !output_max && wants_new_name,
        .no_max_completion_tokens =
            !output_max && !wants_new_name && MENTIONS(text, "max_completion_tokens"),
        .alternates = MENTIONS(text, "must alternate", "should alternate", "successive user",
                               "consecutive user", "role 'user' after role"),
        .short_ids = MENTIONS(text, "length of 9", "with length 9"),
        .output_max = output_max >= OUTPUT_MIN ? output_max : 0,
        .tool_count_max = tool_count_max,
    };
}

static lesson_t lesson_of(arena_t *arena, const complaint_t *complaint, cause_t cause)
{
    const char *text = complaint->whole;
    lesson_t lesson = {0};
    if (cause == CAUSE_OVERFLOW) {
        lesson.context = context_named(complaint);
    } else if (cause == CAUSE_MONEY) {
        int64_t afforded = NUMBER_AFTER(text, "can only afford");
        lesson.afforded = afforded >= OUTPUT_MIN ? afforded : 0;
    } else if (cause == CAUSE_REFUSED || (cause == CAUSE_PASSING && complaint->status != 429)) {
        if (MENTIONS(text, "use /v1/responses", "supported in v1/responses",
                     "use the /v1/responses", "use the Responses API"))
            lesson.api = API_RESPONSES;
        else
            lesson.quirks = quirks_of(arena, complaint);
    }
    return lesson;
}

static image_fault_t image_fault_of(const error_context_t *context, const complaint_t *complaint,
                                    cause_t cause)
{
    const char *words = complaint->words;
    bool too_large = complaint->status == 413;
    bool may_be = cause == CAUSE_REFUSED || too_large || complaint->status == 404 ||
                  (cause == CAUSE_PASSING && complaint->status == 500);
    if (!may_be || !context->request)
        return IMAGE_FAULT_NONE;
    if (!is_about_images(context, complaint->whole))
        return cause == CAUSE_REFUSED || too_large ? IMAGE_FAULT_POSSIBLE : IMAGE_FAULT_NONE;
    bool takes_none = MENTIONS(words, "support image", "support vision", "support multimodal",
                               "input is not supported", "inputs are not supported",
                               "images are not supported", "only supported by certain models",
                               "not a multimodal", "unknown variant", "text only", "text-only");
    return takes_none && !MENTIONS(words, "format", "dimension", "image/") ? IMAGE_FAULT_OF_ALL
                                                                           : IMAGE_FAULT_OF_SOME;
}

/* Whether the error points to some part of the request, whose size is then not to blame. */
static bool is_explained(const complaint_t *complaint)
{
    const char *param = json_str(complaint->error, "param");
    return (!text_is_blank(param) && !text_equal(param, "messages") &&
            !text_equal(param, "input")) ||
           MENTIONS(complaint->words, "parameter", "field", "argument", "property", "schema",
                    "support", "unrecogni", "tool", "role", "image", "max_tokens", "thinking",
                    "reasoning", "temperature", "JSON", "header");
}

/* When to try again. */

static maybe_t wait_of(double wait_ms)
{
    return (maybe_t){true, wait_ms < 0             ? 0
                           : wait_ms > WAIT_MS_MAX ? WAIT_MS_MAX
                                                   : (int64_t)wait_ms};
}

static maybe_t parse_wait(const char *header, double unit_ms)
{
    char *end = NULL;
    double count = header ? strtod(header, &end) : -1;
    return count >= 0 && end != header && text_is_blank(end) ? wait_of(count * unit_ms)
                                                             : (maybe_t){0};
}

static maybe_t parse_date(const char *header)
{
    struct tm date = {0};
    if (!header || !strptime(header, "%a, %d %b %Y %H:%M:%S GMT", &date))
        return (maybe_t){0};
    return (maybe_t){true, timegm(&date) * SECOND_MS};
}

static maybe_t retry_after(const exchange_t *exchange)
{
    maybe_t wait = parse_wait(exchange_header(exchange, "retry-after-ms"), 1);
    if (!wait.known)
        wait = parse_wait(exchange_header(exchange, "retry-after"), SECOND_MS);
    maybe_t then = parse_date(exchange_header(exchange, "retry-after"));
    if (wait.known || !then.known)
        return wait;
    /* Compare with the server's own clock, where it gives one, since ours may differ. */
    maybe_t now = parse_date(exchange_header(exchange, "date"));
    return wait_of((double)(then.value - (now.known ? now.value : clock_wall_ms())));
}

/* What the user is told. */

const char *failure_redact(arena_t *arena, const error_context_t *context, const char *text)
{
    text = text_redact(arena, text_redact(arena, text, context->key), context->proxy);
    LIST_EACH (value, &context->values)
        text = text_replace(arena, text, *value, REDACTED);
    return text;
}

/* Quotes the provider's words. It redacts before it truncates, or part of the key could remain. */
static const char *quote(arena_t *arena, const error_context_t *context, const char *text,
                         size_t size_max)
{
    return text_line(arena, failure_redact(arena, context, text), size_max);
}

static const char *words_of(arena_t *arena, const error_context_t *context, json_object *error,
                            const char *whole)
{
    static const char *const keys[] = {"message", "error", "detail"};
    for (size_t i = 0; i < ARRAY_COUNT(keys); i++) {
        const char *words = json_str(error, keys[i]);
        /* OpenRouter's own message says only that the provider behind it gave this one. */
        const char *behind = json_str(json_get(error, "metadata"), "raw");
        if (!text_is_blank(words))
            return quote(arena, context,
                         behind ? arena_printf(arena, "%s: %s", words, behind) : words,
                         WORDS_SIZE_MAX);
    }
    const char *location = exchange_header(context->exchange, "location");
    if (location)
        return quote(arena, context, text_repaired(arena, location, strlen(location)),
                     WORDS_SIZE_MAX);
    return quote(arena, context, whole, error ? WORDS_SIZE_MAX : PAGE_WORDS_SIZE_MAX);
}

attempt_end_t failure_of_error(arena_t *arena, const error_context_t *context, bytes_t body)
{
    complaint_t complaint = {.error = parse_error(arena, body),
                             .status = exchange_status(context->exchange)};
    complaint.whole = complaint.error ? json_text(arena, complaint.error)
                                      : text_repaired(arena, body.data, body.size);
    complaint.words = words_of(arena, context, complaint.error, complaint.whole);
    bool in_stream = complaint.status < 300;
    if (in_stream)
        complaint.status = status_of(complaint.error);
    maybe_t wait = retry_after(context->exchange);
    cause_t cause = cause_of(context, &complaint, wait.known);
    if (cause == CAUSE_KEY && !context->has_credentials)
        cause = CAUSE_NO_KEY;

    buf_t text = {0};
    buf_printf(&text, "%s %s", context->model, causes[cause].what);
    if (!in_stream)
        buf_printf(&text, " (HTTP %d from %s)", complaint.status, context->url);
    if (*complaint.words)
        buf_printf(&text, ": %s", complaint.words);
    if (causes[cause].way_out) {
        buf_truncate(&text, text.size - text_ends(text.data, "."));
        buf_printf(&text, "; %s", causes[cause].way_out);
    }

    const char *advice = in_stream ? NULL : exchange_header(context->exchange, "x-should-retry");
    bool transient = cause == CAUSE_PASSING ? !text_equal(advice, "false")
                                            : cause != CAUSE_POLICY && text_equal(advice, "true");
    image_fault_t image_fault = image_fault_of(context, &complaint, cause);
    return (attempt_end_t){
        .failure = buf_finish(&text, arena),
        .transient = transient,
        .rate_limited = transient && complaint.status == 429,
        .overflow = cause == CAUSE_OVERFLOW,
        .unexplained = cause == CAUSE_REFUSED && !transient && !is_explained(&complaint),
        .out_of_credit = cause == CAUSE_MONEY,
        .retry_after_ms = transient ? wait : (maybe_t){0},
        .lesson = lesson_of(arena, &complaint, cause),
        .image_fault = image_fault,
        .image = image_fault ? images_named(arena, context->request, complaint.whole) : NULL,
        .refusal = cause == CAUSE_POLICY ? complaint.words : NULL,
    };
}

attempt_end_t failure_of_page(arena_t *arena, const error_context_t *context, bytes_t body)
{
    json_object *error = parse_error(arena, body);
    if (json_str(error, "message") || json_str(error, "error"))
        return failure_of_error(arena, context, body);
    const char *start =
        quote(arena, context, text_repaired(arena, body.data, body.size), PAGE_WORDS_SIZE_MAX);
    const char *what = *start == '<' ? "a web page" : *start == '{' ? "plain JSON" : "other text";
    return (attempt_end_t){
        .failure = arena_printf(arena,
                                "%s answered with %s where a stream of events was due: %s; check "
                                "that %s is the right URL and API, and that the server can stream",
                                context->model, what, start, context->url)};
}
