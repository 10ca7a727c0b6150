#include "proto/policy/hosts.h"

#include "proto/base/text.h"
#include "proto/net/host_pattern.h"
#include "proto/session/rule.h"

#define FETCH "fetch"

/* False for a rule that is not about hosts. One with no pattern is about all of them. */
static bool pattern_of(arena_t *arena, const char *rule, host_pattern_t *pattern)
{
    if (!rule_covers(rule, FETCH))
        return false;
    const char *text = rule_pattern(arena, rule);
    err_t err;
    return host_pattern_parse(arena, text ? text : "*", pattern, &err) == 0;
}

/* The first deny or ask rule for the host, or for the address behind its name. */
static const char *find_restriction(arena_t *arena, const str_list_t *rules,
                                    const destination_t *to)
{
    host_pattern_t pattern;
    LIST_EACH (rule, rules)
        if (pattern_of(arena, *rule, &pattern) &&
            (host_pattern_matches(&pattern, to->host, to->port) ||
             (to->address && host_pattern_matches(&pattern, to->address, to->port))))
            return *rule;
    return NULL;
}

static bool any_allows(arena_t *arena, const str_list_t *rules, const destination_t *to)
{
    host_pattern_t pattern;
    LIST_EACH (rule, rules)
        if (pattern_of(arena, *rule, &pattern) && !(pattern.has_wildcard && to->is_private) &&
            host_pattern_matches(&pattern, to->host, to->port))
            return true;
    return false;
}

static ruling_t ruling_on(arena_t *arena, const policy_t *self, const destination_t *to)
{
    const char *rule = find_restriction(arena, &self->rules.deny, to);
    if (rule)
        return (ruling_t){DECISION_DENY, .rule = rule};
    if ((rule = find_restriction(arena, &self->rules.ask, to)))
        return (ruling_t){DECISION_ASK, .rule = rule};
    bool commands_reach_all =
        self->mode == MODE_AUTO && (!self->sandboxed || self->sandbox.network == NETWORK_HOST);
    if (commands_reach_all || any_allows(arena, &self->rules.allow, to) ||
        any_allows(arena, &self->granted, to))
        return (ruling_t){.decision = DECISION_ALLOW};
    return (ruling_t){DECISION_ASK, .why = to->is_private ? "it is a private address" : NULL};
}

void policy_judge_host(arena_t *arena, const policy_t *self, const destination_t *destination,
                       verdict_t *verdict)
{
    const char *subject = destination_text(arena, destination);
    if (self->sandboxed && self->sandbox.network == NETWORK_OFF) {
        *verdict = (verdict_t){
            DECISION_DENY,
            .reason = arena_printf(arena,
                                   "%s was not reached: the user has turned the sandbox's network "
                                   "off. Do not work around this; go on without it, or tell the "
                                   "user what you need.",
                                   subject)};
        return;
    }
    /* The ports of a private address are unrelated services, so `always` opens only the one. */
    destination_t granted = {destination->host,
                             .port = destination->is_private ? destination->port : 0};
    *verdict = (verdict_t){0};
    ruling_apply(arena, ruling_on(arena, self, destination),
                 ARENA_CONCAT(arena, FETCH " ", subject),
                 rule_exact(arena, FETCH, destination_text(arena, &granted)), verdict);
    ruling_sum_up(arena, FETCH, subject, verdict);
}
