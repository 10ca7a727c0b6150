/* actors/capability/lib/keepers/proxy.h, for commands that make no connection. */
#include "actors/capability/lib/keepers/proxy.h"

host_questions_t proxy_questions(keepers_t *keepers, arena_t *arena, const char *id)
{
    (void)keepers, (void)arena, (void)id;
    return (host_questions_t){0};
}

void proxy_answer(keepers_t *keepers, const char *id, const host_question_t *question,
                  proxy_decision_t decision, const char *refusal)
{
    (void)keepers, (void)id, (void)question, (void)decision, (void)refusal;
}

str_list_t proxy_refusals(keepers_t *keepers, arena_t *arena, const char *id)
{
    (void)keepers, (void)arena, (void)id;
    return (str_list_t){0};
}
