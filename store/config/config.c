#include "store/config/config.h"

#include "proto/base/json.h"
#include "proto/base/text.h"
#include "proto/base/typo.h"
#include "proto/os/file.h"
#include "proto/session/rule.h"
#include "proto/wire/envelope.h"
#include "store/config/hooks.h"
#include "store/config/limits.h"
#include "store/config/reader.h"
#include "store/config/sandbox.h"

#include <ctype.h>
#include <errno.h>
#include <json-c/json_visit.h>
#include <json-c/linkhash.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

enum { CONFIG_SIZE_MAX = 8 * MIB };

bool config_is_model_name(const char *name)
{
    const char *slash = strchr(name, '/');
    return slash && slash != name && slash[1];
}

bool config_is_url(const char *url)
{
    for (const char *at = url; *at; at++)
        if (*at == ' ' || iscntrl((unsigned char)*at))
            return false;
    return (text_starts(url, "http://") || text_starts(url, "https://")) &&
           strcspn(strchr(url, '/') + 2, "/");
}

/* Single values. */

static bool is_variable(const char *name)
{
    const char *at = name;
    while (*at == '_' || isalnum((unsigned char)*at))
        at++;
    return at != name && !*at;
}

static int read_variable(reader_t *self, const char *key, json_object *value, void *slot)
{
    return read_string(self, key, value, slot, is_variable,
                       "the name of the variable that holds the key, such as \"LOCAL_KEY\"");
}

static int read_url(reader_t *self, const char *key, json_object *value, void *slot)
{
    return read_string(self, key, value, slot, config_is_url,
                       "an address that starts with http:// or https:// and has no spaces");
}

static int read_model_name(reader_t *self, const char *key, json_object *value, void *slot)
{
    return read_string(self, key, value, slot, reader_has_words,
                       "the name of a model, such as \"ollama/qwen3\"");
}

static int read_mode(reader_t *self, const char *key, json_object *value, void *slot)
{
    return read_enum(self, key, value, slot, &kind_session_mode);
}

static int read_effort(reader_t *self, const char *key, json_object *value, void *slot)
{
    return read_enum(self, key, value, slot, &kind_effort);
}

static int read_api(reader_t *self, const char *key, json_object *value, void *slot)
{
    return read_enum(self, key, value, slot, &kind_api);
}

static int read_executors(reader_t *self, const char *key, json_object *value, void *slot)
{
    return read_count(self, key, value, slot, EXECUTOR_COUNT_MAX);
}

static int read_capacity(reader_t *self, const char *key, json_object *value, void *slot)
{
    return read_count(self, key, value, slot, EXECUTOR_CAPACITY_MAX);
}

static int read_tokens(reader_t *self, const char *key, json_object *value, void *slot)
{
    return read_count(self, key, value, slot, INT32_MAX);
}

static int read_dollars(reader_t *self, const char *key, json_object *value, void *slot)
{
    double number = reader_number(value);
    *(dollars_t *)slot = (dollars_t){true, number};
    return number >= 0 && number <= INT32_MAX
               ? 0
               : reader_must_be(self, key,
                                "US dollars for a million tokens, as an unquoted number");
}

/* Lists of strings. */

static int read_fallback(reader_t *self, const char *key, json_object *value, void *slot)
{
    if (json_count(value) <= FALLBACK_COUNT_MAX && read_strings(self, key, value, slot) == 0)
        return 0;
    return reader_must_be(self, key,
                          arena_printf(self->arena,
                                       "a list of up to %d models, such as [\"ollama/qwen3\"]",
                                       FALLBACK_COUNT_MAX));
}

static int read_rules(reader_t *self, const char *key, json_object *value, void *slot)
{
    if (read_strings(self, key, value, slot) != 0)
        return -1;
    LIST_EACH (rule, (str_list_t *)slot) {
        if (rule_check(self->arena, *rule, self->err) != 0)
            return err_wrap(self->err, "in \"%s\"", key);
        /* A file's name, or a command's quoted text, may really have such a character. */
        if (typo_lookalike(*rule))
            reader_warn(
                self,
                arena_printf(
                    self->arena,
                    "in \"%s\": the rule \"%s\" has %s, which matches only itself; type it again",
                    key, *rule, typo_lookalike(*rule)));
    }
    return 0;
}

static int read_events(reader_t *self, const char *key, json_object *value, void *slot)
{
    if (read_strings(self, key, value, slot) != 0)
        return -1;
    if (!json_count(value))
        return reader_must_be(self, key, "one event type or more; leave it out to hear them all");
    str_list_t types = {0};
    for (unsigned type = 1; type < EVENT_COUNT; type++)
        *LIST_PUSH(self->arena, &types) = enum_name(&kind_event_type, type);
    LIST_EACH (type, (str_list_t *)slot)
        if (!str_list_has(&types, *type))
            reader_warn(self, arena_printf(self->arena, "in \"%s\": no event has the type \"%s\"%s",
                                           key, *type, typo_hint(self->arena, *type, &types)));
    return 0;
}

/* The parser takes NaN and Infinity, which would be sent as null. */
static int check_finite(json_object *value, int flags, json_object *parent, const char *key,
                        size_t *index, void *context)
{
    (void)flags, (void)parent, (void)key, (void)index, (void)context;
    return !json_is(value, json_type_double) || isfinite(reader_number(value))
               ? JSON_C_VISIT_RETURN_CONTINUE
               : JSON_C_VISIT_RETURN_ERROR;
}

/* Further fields for a provider's requests, less those without which troupe would not work. */
static int read_body(reader_t *self, const char *key, json_object *value, void *slot)
{
    static const char *const own[] = {"model",        "messages", "input", "system",
                                      "instructions", "tools",    "stream"};
    if (!json_is(value, json_type_object))
        return reader_must_be(self, key,
                              "an object of a request's fields, such as {\"temperature\": 0.2}");
    if (json_c_visit(value, 0, check_finite, NULL) != 0)
        return reader_must_be(self, key, "an object with no NaN or Infinity in it");
    LIST_EACH (repeated, &self->repeated)
        if (text_starts(*repeated, reader_key(self, key, "")))
            return reader_check_once(self, *repeated);
    for (size_t i = 0; i < ARRAY_COUNT(own); i++) {
        if (json_object_object_get_ex(value, own[i], NULL))
            reader_warn(self,
                        arena_printf(self->arena, "\"%s\" is ignored, since troupe sets that field",
                                     reader_key(self, key, own[i])));
        json_object_object_del(value, own[i]);
    }
    *(const char **)slot = json_text(self->arena, value);
    return 0;
}

/* An object whose keys are names that the user chose. It becomes a list of structs, each of which
 * starts with its name. */
typedef struct {
    const row_t *rows;
    size_t size;
    bool (*is_name)(const char *name);
    const char *name_form;
} section_t;

#define PLAIN_NAMES name_is_valid, "letters, digits and - _ . only"

static int read_section(reader_t *self, const char *key, json_object *value, any_list_t *list,
                        section_t section)
{
    if (!json_is(value, json_type_object))
        return reader_must_be(self, key, "an object of named entries, such as {\"NAME\": {...}}");
    list->items = arena_alloc(self->arena, section.size * (size_t)json_object_object_length(value));
    json_object_object_foreach (value, name, member) {
        if (!section.is_name(name))
            return err_set(self->err, "in \"%s\": the name \"%s\" must be %s", key, name,
                           section.name_form);
        if (reader_check_once(self, reader_key(self, key, name)) != 0)
            return -1;
        if (!member)
            continue;
        void *entry = list->items + section.size * list->count++;
        *(const char **)entry = name;
        if (read_object(self, reader_key(self, key, name), member, entry, section.rows) != 0)
            return -1;
    }
    return 0;
}

static int read_permissions(reader_t *self, const char *key, json_object *value, void *slot)
{
    static const row_t rows[] = {
        {"allow", read_rules, offsetof(rules_t, allow)},
        {"ask", read_rules, offsetof(rules_t, ask)},
        {"deny", read_rules, offsetof(rules_t, deny)},
        {0},
    };
    return read_object(self, key, value, slot, rows);
}

#define PRICE_ROWS(at)                                                                             \
    {"input", read_dollars, (at) + offsetof(price_t, input)},                                      \
        {"output", read_dollars, (at) + offsetof(price_t, output)},                                \
        {"cached", read_dollars, (at) + offsetof(price_t, cached)},                                \
    {                                                                                              \
        "cache_write", read_dollars, (at) + offsetof(price_t, cache_write)                         \
    }

static int read_price(reader_t *self, const char *key, json_object *value, void *slot)
{
    static const row_t rows[] = {PRICE_ROWS(0), {0}};
    const price_t *price = slot;
    if (read_object(self, key, value, slot, rows) != 0)
        return -1;
    return price->input.known && price->output.known
               ? 0
               : reader_must_be(self, key, "an object with both \"input\" and \"output\"");
}

static int read_long_price(reader_t *self, const char *key, json_object *value, void *slot)
{
    static const row_t rows[] = {
        {"above", read_tokens, offsetof(model_terms_t, long_from)},
        PRICE_ROWS(offsetof(model_terms_t, long_price)),
        {0},
    };
    const model_terms_t *terms = slot;
    if (read_object(self, key, value, slot, rows) != 0)
        return -1;
    return terms->long_from && terms->long_price.input.known && terms->long_price.output.known
               ? 0
               : reader_must_be(self, key, "an object with \"above\", \"input\" and \"output\"");
}

static int read_models(reader_t *self, const char *key, json_object *value, void *slot)
{
    static const row_t rows[] = {
        {"context", read_tokens, offsetof(config_model_t, context)},
        {"output", read_tokens, offsetof(config_model_t, output_max)},
        {"price", read_price, offsetof(config_model_t, price)},
        {"long_price", read_long_price, offsetof(config_model_t, terms)},
        {0},
    };
    section_t section = {rows, sizeof(config_model_t), config_is_model_name, "PROVIDER/NAME"};
    return read_section(self, key, value, slot, section);
}

static int read_providers(reader_t *self, const char *key, json_object *value, void *slot)
{
    static const row_t rows[] = {
        {"base_url", read_url, offsetof(config_provider_t, base_url)},
        {"api", read_api, offsetof(config_provider_t, api)},
        {"key_env", read_variable, offsetof(config_provider_t, key_env)},
        {"key_command", read_command, offsetof(config_provider_t, key_command)},
        {"stall", read_duration, offsetof(config_provider_t, stall_ms)},
        {"retry_for", read_duration_or_0, offsetof(config_provider_t, retry_for_ms)},
        {"headers", read_headers, offsetof(config_provider_t, headers)},
        {"body", read_body, offsetof(config_provider_t, body)},
        {0},
    };
    section_t section = {rows, sizeof(config_provider_t), PLAIN_NAMES};
    return read_section(self, key, value, slot, section);
}

#define PROGRAM_ROWS                                                                               \
    {"command", read_command, offsetof(config_program_t, command)},                                \
        {"args", read_strings, offsetof(config_program_t, args)},                                  \
        {"disabled", read_disabled, offsetof(config_program_t, disabled)},                         \
        {"enabled", read_disabled, offsetof(config_program_t, disabled)},                          \
    {                                                                                              \
        "env", read_env, offsetof(config_program_t, env)                                           \
    }

static int read_programs(reader_t *self, const char *key, json_object *value, void *slot,
                         const row_t *rows, const char *needed)
{
    section_t section = {rows, sizeof(config_program_t), PLAIN_NAMES};
    if (read_section(self, key, value, slot, section) != 0)
        return -1;
    config_program_list_t *programs = slot;
    size_t kept = 0;
    LIST_EACH (program, programs) {
        if (program->disabled && programs == &self->config->servers)
            str_list_add(&self->config->disabled_servers, program->name, self->arena);
        if (program->disabled)
            continue;
        if (!program->command == !program->url)
            return err_set(self->err, "\"%s\" needs %s", reader_key(self, key, program->name),
                           needed);
        programs->items[kept++] = *program;
    }
    programs->count = kept;
    return 0;
}

static int read_servers(reader_t *self, const char *key, json_object *value, void *slot)
{
    static const row_t rows[] = {
        PROGRAM_ROWS,
        {"url", read_url, offsetof(config_program_t, url)},
        {"headers", read_headers, offsetof(config_program_t, headers)},
        {"oauth", read_oauth, offsetof(config_program_t, oauth)},
        {"timeout", read_duration, offsetof(config_program_t, limit_ms)},
        {"type", read_nothing, 0}, /* other programs want it, and entries are copied from them */
        {0},
    };
    return read_programs(self, key, value, slot, rows, "a \"command\" or a \"url\", but not both");
}

static int read_agents(reader_t *self, const char *key, json_object *value, void *slot)
{
    static const row_t rows[] = {PROGRAM_ROWS, {0}};
    return read_programs(self, key, value, slot, rows, "a \"command\"");
}

static int read_hosting(reader_t *self, const char *key, json_object *value, void *slot)
{
    static const row_t rows[] = {
        {"start", read_duration, offsetof(config_hosting_t, start_ms)},
        {"idle", read_duration, offsetof(config_hosting_t, idle_ms)},
        {"ignore_rules", read_flag, offsetof(config_hosting_t, ignore_rules)},
        {0},
    };
    return read_object(self, key, value, slot, rows);
}

static int read_plugins(reader_t *self, const char *key, json_object *value, void *slot)
{
    static const row_t rows[] = {
        PROGRAM_ROWS,
        {"events", read_events, offsetof(config_program_t, events)},
        {0},
    };
    return read_programs(self, key, value, slot, rows, "a \"command\"");
}

static int read_notifier(reader_t *self, const char *key, json_object *value, void *slot)
{
    static const row_t rows[] = {
        {"command", read_command, offsetof(notifier_t, command)},
        {"args", read_strings, offsetof(notifier_t, args)},
        {"url", read_url, offsetof(notifier_t, url)},
        {0},
    };
    const notifier_t *notifier = slot;
    if (read_object(self, key, value, slot, rows) != 0)
        return -1;
    return (notifier->url ? !notifier->command && !notifier->args.count : notifier->command != NULL)
               ? 0
               : reader_must_be(
                     self, key,
                     "an object with either a \"command\" and its \"args\", or a \"url\"");
}

static const row_t top_rows[] = {
    {"model", read_model_name, offsetof(config_t, model)},
    {"fallback", read_fallback, offsetof(config_t, fallback)},
    {"effort", read_effort, offsetof(config_t, effort)},
    {"mode", read_mode, offsetof(config_t, mode)},
    {"executors", read_executors, offsetof(config_t, executors)},
    {"executor_capacity", read_capacity, offsetof(config_t, executor_capacity)},
    {"resume", read_flag, offsetof(config_t, resume)},
    {"thoughts", read_flag, offsetof(config_t, thoughts)},
    {"providers", read_providers, offsetof(config_t, providers)},
    {"models", read_models, offsetof(config_t, models)},
    {"permissions", read_permissions, offsetof(config_t, permissions)},
    {"sandbox", read_sandbox, offsetof(config_t, sandbox)},
    {"limits", read_limits, offsetof(config_t, limits)},
    {"mcpServers", read_servers, offsetof(config_t, servers)},
    {"hooks", read_hooks, offsetof(config_t, hooks)},
    {"agents", read_agents, offsetof(config_t, agents)},
    {"hosting", read_hosting, offsetof(config_t, hosting)},
    {"plugins", read_plugins, offsetof(config_t, plugins)},
    {"notify", read_notifier, offsetof(config_t, notifier)},
    {"web_url", read_url, offsetof(config_t, notifier.web_url)},
    {"$schema", read_nothing, 0},
    {0},
};

/* The file. */

static config_t defaults(const char *path)
{
    return (config_t){
        .path = path, .mode = MODE_ASK, .executors = EXECUTOR_COUNT_DEFAULT, .resume = true};
}

int config_parse(arena_t *arena, const char *path, bytes_t content, config_t *config, err_t *err)
{
    *config = defaults(path);
    json_object *value = NULL;
    reader_t reader = {arena, config, .err = err};
    if (reader_parse(&reader, content, &value) == 0 &&
        read_object(&reader, "", value, config, top_rows) == 0)
        return 0;
    *config = defaults(path);
    return err_wrap(err, "%s", path);
}

int config_read(arena_t *arena, const char *path, config_t *config, err_t *err)
{
    bytes_t content;
    if (file_read(arena, path, CONFIG_SIZE_MAX, &content, err) == 0)
        return config_parse(arena, path, content, config, err);
    *config = defaults(path);
    if (err->number != ENOENT)
        return -1;
    /* A dangling link is an error, since the user believes that its rules are in force. */
    if (lstat(path, &(struct stat){0}) != 0)
        return 0;
    return err_set(err, "%s is a link to a file that is not there; mend the link, or remove it",
                   path);
}

session_mode_t config_mode_for(const config_t *config, const char *agent)
{
    return agent && config->mode == MODE_EDIT ? MODE_ASK : config->mode;
}
