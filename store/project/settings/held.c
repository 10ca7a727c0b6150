/* Keeps in force the restrictions that a command in the sandbox has taken out of a file. */
#include "store/project/settings/file.h"

#include "proto/base/text.h"

static bool has_rule(const project_settings_t *found, const project_rule_t *wanted)
{
    LIST_EACH (rule, &found->rules)
        if (rule->effect == wanted->effect && text_equal(rule->rule, wanted->rule))
            return true;
    return false;
}

str_list_t settings_restore(arena_t *arena, project_settings_t *found,
                            const project_settings_t *old)
{
    str_list_t names = {0};
    LIST_EACH (rule, &old->rules) {
        if (has_rule(found, rule))
            continue;
        *LIST_PUSH(arena, &found->rules) = *rule;
        *LIST_PUSH(arena, &names) =
            ARENA_CONCAT(arena, rule->effect == DECISION_DENY ? "deny " : "ask ", rule->rule);
    }
    LIST_EACH (path, &old->sandbox.hide) {
        if (str_list_has(&found->sandbox.hide, *path))
            continue;
        *LIST_PUSH(arena, &found->sandbox.hide) = *path;
        *LIST_PUSH(arena, &names) = ARENA_CONCAT(arena, "sandbox.hide ", *path);
    }
    network_t network = old->sandbox.network;
    if (network && found->sandbox.network != network && found->sandbox.network != NETWORK_OFF) {
        found->sandbox.network = network;
        *LIST_PUSH(arena, &names) =
            ARENA_CONCAT(arena, "sandbox.network ", enum_name(&kind_network, network));
    }
    return names;
}
