#include "store/config/stray_rules.h"

#include "proto/base/typo.h"
#include "proto/session/rule.h"

#include <ctype.h>
#include <json-c/linkhash.h>
#include <strings.h>

static str_t restricting[] = {"permissions", "deny", "denied", "ask", "disallowedTools"};

static bool is_near(arena_t *arena, const char *name, str_t *names, size_t count)
{
    return *typo_hint(arena, name, &(str_list_t){.items = names, .count = count});
}

/* Below the unknown key itself a near miss is likelier to be another word, as "task" is. */
static bool restricts(arena_t *arena, const char *name, bool is_nested)
{
    for (size_t i = 0; i < ARRAY_COUNT(restricting); i++)
        if (strcasecmp(name, restricting[i]) == 0)
            return true;
    return !is_nested && is_near(arena, name, restricting, ARRAY_COUNT(restricting));
}

static bool has_rules(arena_t *arena, const char *name, json_object *value, bool is_nested)
{
    if (!isalpha((unsigned char)*name) || strncasecmp(name, "allow", strlen("allow")) == 0 ||
        is_near(arena, name, &(str_t){"allow"}, 1))
        return false;
    bool is_object = json_is(value, json_type_object);
    bool is_filled = is_object ? json_object_object_length(value) > 0 : json_count(value) > 0;
    if (is_filled && restricts(arena, name, is_nested))
        return true;
    for (size_t i = 0; i < json_count(value); i++)
        if (has_rules(arena, name, json_at(value, i), is_nested))
            return true;
    if (is_object) {
        json_object_object_foreach (value, inner, member)
            if (has_rules(arena, inner, member, true))
                return true;
    }
    const char *text = json_is(value, json_type_string) ? json_object_get_string(value) : NULL;
    return text && strlen(text) == (size_t)json_object_get_string_len(value) &&
           rule_pattern(arena, text) && rule_check(arena, text, &(err_t){0}) == 0;
}

bool stray_rules_found(arena_t *arena, const char *name, json_object *value)
{
    return has_rules(arena, name, value, false);
}
