#include "actors/capability/lib/job/rule_set.h"

#include "proto/session/ruling.h"

#include <stdlib.h>

struct rule_set {
    rules_t *rules;
    str_list_t *granted;
    size_t ref_count;
};

static void unref(void *object)
{
    rule_set_release(&(rule_set_t *){object});
}

rules_t rule_set_ref(rule_set_t **latest_p, const work_t *work, arena_t *arena)
{
    arena_t *scratch = arena_new();
    rules_t rules = ruling_gather(scratch, &work->session, &work->settings);
    str_list_t granted = {0};
    LIST_PUSH_ALL(scratch, &granted, &work->session.granted);
    LIST_PUSH_ALL(scratch, &granted, &work->session.granted_here);
    rule_set_t *self = *latest_p;
    if (!self || !record_equal(&kind_rules, self->rules, &rules) ||
        !str_list_equal(self->granted, &granted)) {
        rule_set_release(latest_p);
        self = *latest_p = mem_alloc(sizeof *self);
        *self = (rule_set_t){record_clone(&kind_rules, &rules),
                             record_clone(&kind_str_list, &granted), .ref_count = 1};
    }
    arena_destroy(&scratch);
    self->ref_count++;
    arena_adopt(arena, self, unref);
    return *self->rules;
}

str_list_t rule_set_granted(const rule_set_t *self)
{
    return *self->granted;
}

void rule_set_release(rule_set_t **self_p)
{
    rule_set_t *self = *self_p;
    if (self && --self->ref_count == 0) {
        free(self->rules);
        free(self->granted);
        free(self);
    }
    *self_p = NULL;
}
