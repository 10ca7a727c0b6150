#include "store/config/stray_rules.h"

#include "proto/base/typo.h"
#include "proto/session/rule.h"

#include <ctype.h>
#include <json-c/linkhash.h>

static str_t restricting[] = {"permissions", "deny", "denied", "ask", "disallowedTools"};

static bool is_near(arena_t *arena, const char *name, str_t *names, size_t count)
{
    return *typo_hint(arena, name, &(str_list_t){.items = names, .count = count});
}

bool stray_rules_found(arena_t *arena, const char *name, json_object *value)
{
    if (!isalpha((unsigned char)*name) || strncasecmp(name, "allow", strlen("allow")) == 0 ||
        is_near(arena, name, &(str_t){"allow"}, 1))
        return false;
    bool is_object = json_is(value, json_type_object);
    bool is_filled = is_object ? json_object_object_length(value) > 0 : json_count(value) > 0;
    if (is_filled && is_near(arena, name, restricting, ARRAY_COUNT(restricting)))
        return true;
    for (size_t i = 0; i < json_count(value); i++)
        if (stray_rules_found(arena, name, json_at(value, i)))
            return true;
    if (is_object) {
        json_object_object_foreach (value, inner, member)
            if (stray_rules_found(arena, inner, member))
                return true;
    }
    const char *text = json_is(value, json_type_string) ? json_object_get_string(value) : NULL;
    return text && strlen(text) == (size_t)json_object_get_string_len(value) &&
           rule_pattern(arena, text) && rule_check(arena, text, &(err_t){0}) == 0;
}
