#include "actors/executor/model/failure.h"

#include "proto/base/clock.h"
#include "proto/base/json.h"
#include "proto/base/text.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WAIT_MS_MAX (SECOND_MS * 60 * 60 * 24 * 30)

enum { WORDS_SIZE_MAX = 1000, PAGE_WORDS_SIZE_MAX = 200 };

typedef enum {
    CAUSE_PASSING,
    CAUSE_MONEY,
    CAUSE_OVERFLOW,
    CAUSE_REASONING,
    CAUSE_KEY,
    CAUSE_NO_KEY,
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
    [CAUSE_OVERFLOW] = {"cannot take a conversation this long",
                        "start a new session, or choose a model with a larger context"},
    [CAUSE_REASONING] = {"refused its own earlier reasoning, as after a change of account",
                         "run one turn with another model, which drops that reasoning"},
    [CAUSE_KEY] = {"refused the key", "check the provider's key, and that it may use this model"},
    [CAUSE_NO_KEY] = {"wants a key, and none is set", "set the provider's key"},
    [CAUSE_UNKNOWN_MODEL] = {"was not found", "check the model's name and the base URL"},
    [CAUSE_MOVED] = {"answered with a redirect, which is never followed",
                     "set the base URL to the new address if you trust it"},
    [CAUSE_REFUSED] = {"refused the request", NULL},
};

/* What a body says counts for more than its status: a 429 may mean that the money is gone. */
static const struct {
    const char *phrase;
    cause_t cause;
} signs[] = {
    {"insufficient_quota", CAUSE_MONEY},
    {"credit_balance_exhausted", CAUSE_MONEY},
    {"credit balance is too low", CAUSE_MONEY},
    {"spend_limit_exceeded", CAUSE_MONEY},
    {"enforced_spend_limit_reached", CAUSE_MONEY},
    {"specified API usage limits", CAUSE_MONEY},
    {"context_length_exceeded", CAUSE_OVERFLOW},
    {"prompt is too long", CAUSE_OVERFLOW},
    {"exceeds the context window", CAUSE_OVERFLOW},
    {"exceed context limit", CAUSE_OVERFLOW},
    {"maximum context length", CAUSE_OVERFLOW},
    {"exceeds the available context size", CAUSE_OVERFLOW},
    {"input token count", CAUSE_OVERFLOW},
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
    return 500;
}

static cause_t cause_of(int status, const char *error, bool names_a_time)
{
    /* A limit on tokens a minute is worded much as an overflow is. */
    for (size_t i = 0; i < ARRAY_COUNT(signs); i++)
        if (strcasestr(error, signs[i].phrase) && (status != 429 || signs[i].cause == CAUSE_MONEY))
            return signs[i].cause;
    switch (status) {
    case 401:
    case 403:
        return CAUSE_KEY;
    case 402:
        return names_a_time ? CAUSE_PASSING : CAUSE_MONEY;
    case 404:
        return CAUSE_UNKNOWN_MODEL;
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

/* Quotes the provider's words. It redacts before it truncates, or part of the key could remain. */
static const char *quote(arena_t *arena, const error_context_t *context, const char *text,
                         size_t size_max)
{
    return text_line(arena, text_redact(arena, text, context->key), size_max);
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
    json_object *error = parse_error(arena, body);
    const char *whole =
        error ? json_text(arena, error) : text_repaired(arena, body.data, body.size);
    int status = exchange_status(context->exchange);
    bool in_stream = status < 300;
    maybe_t wait = retry_after(context->exchange);
    status = in_stream ? status_of(error) : status;
    cause_t cause = cause_of(status, whole, wait.known);
    if (cause == CAUSE_KEY && !context->key)
        cause = CAUSE_NO_KEY;

    buf_t text = {0};
    buf_printf(&text, "%s %s", context->model, causes[cause].what);
    if (!in_stream)
        buf_printf(&text, " (HTTP %d from %s)", status, context->url);
    const char *words = words_of(arena, context, error, whole);
    if (*words)
        buf_printf(&text, ": %s", words);
    if (causes[cause].way_out) {
        buf_truncate(&text, text.size - text_ends(text.data, "."));
        buf_printf(&text, "; %s", causes[cause].way_out);
    }

    const char *advice = in_stream ? NULL : exchange_header(context->exchange, "x-should-retry");
    bool transient =
        text_equal(advice, "true") || (cause == CAUSE_PASSING && !text_equal(advice, "false"));
    return (attempt_end_t){.failure = buf_finish(&text, arena),
                           .transient = transient,
                           .rate_limited = transient && status == 429,
                           .overflow = cause == CAUSE_OVERFLOW,
                           /* Some servers reject images with a 404 or a 500. */
                           .rejects_images = cause == CAUSE_REFUSED || strcasestr(words, "image"),
                           .retry_after_ms = transient ? wait : (maybe_t){0}};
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
