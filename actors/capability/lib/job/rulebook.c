#include "actors/capability/lib/job/rulebook.h"

#include <stdlib.h>

struct rulebook {
    rules_t *rules;
    str_list_t *granted;
    size_t user_count;
};

static void add(arena_t *arena, str_list_t *rules, const str_list_t *more)
{
    LIST_EACH (rule, more)
        *LIST_PUSH(arena, rules) = *rule;
}

static rules_t gather(arena_t *arena, const work_t *work)
{
    rules_t rules = {0};
    add(arena, &rules.allow, &work->settings.rules.allow);
    add(arena, &rules.allow, &work->session.allow);
    add(arena, &rules.ask, &work->settings.rules.ask);
    add(arena, &rules.deny, &work->settings.rules.deny);
    add(arena, &rules.deny, &work->session.deny);
    return rules;
}

static void give_back(void *object)
{
    rulebook_release(&(rulebook_t *){object});
}

rules_t rulebook_lend(rulebook_t **latest_p, const work_t *work, arena_t *arena)
{
    arena_t *scratch = arena_new();
    rules_t rules = gather(scratch, work);
    rulebook_t *self = *latest_p;
    if (!self || !record_equal(&kind_rules, self->rules, &rules) ||
        !str_list_equal(self->granted, &work->session.granted)) {
        rulebook_release(latest_p);
        self = *latest_p = mem_alloc(sizeof *self);
        *self = (rulebook_t){record_clone(&kind_rules, &rules),
                             record_clone(&kind_str_list, &work->session.granted), .user_count = 1};
    }
    arena_destroy(&scratch);
    self->user_count++;
    arena_adopt(arena, self, give_back);
    return *self->rules;
}

str_list_t rulebook_granted(const rulebook_t *self)
{
    return *self->granted;
}

void rulebook_release(rulebook_t **self_p)
{
    rulebook_t *self = *self_p;
    if (self && --self->user_count == 0) {
        free(self->rules);
        free(self->granted);
        free(self);
    }
    *self_p = NULL;
}
