#include "actors/registry/db/summaries.h"

#include "actors/registry/db/catalog.h"
#include "proto/session/session.h"

/* Each is a seq: of the turn's prompt, and of the last event of a kind before that, or 0. */
#define RECAP_FIELDS(F)                                                                            \
    F(int64, prompt, REQUIRED)                                                                     \
    F(int64, context, OPTIONAL) F(int64, instructions, OPTIONAL) F(int64, tools, OPTIONAL)
PRIVATE_RECORD(recap, RECAP_FIELDS);

static void keep_latest(int64_t *latest, int64_t seq)
{
    if (seq > *latest)
        *latest = seq;
}

static void note(recap_t *recap, const event_t *event)
{
    if (event->type == EVENT_CONTEXT)
        keep_latest(&recap->context, event->seq);
    else if (event->type == EVENT_TURN_PREPARED && event->turn_prepared.instructions)
        keep_latest(&recap->instructions, event->seq);
    else if (event->type == EVENT_TOOLS_LISTED && event->tools_listed.tools)
        keep_latest(&recap->tools, event->seq);
}

/* It reads back only as far as the recap before, so each event is read for one of them. */
void summaries_index(registry_t *self, const event_t *compacted)
{
    const char *prefix = catalog_prefix(self, "recap", compacted->session);
    const char *last = store_previous(self->store, prefix, NULL, self->scratch);
    recap_t recap = {0};
    if (last && store_get(self->store, last, &kind_recap, &recap, self->scratch) == ROW_FOUND &&
        store_key_number(last) == compacted->turn)
        return;
    int64_t known = recap.prompt;
    recap.prompt = 0;
    for (event_t event = *compacted;
         catalog_event_before(self, compacted->session, &event) && event.seq > known;) {
        if (event.type == EVENT_DAMAGED)
            return;
        if (recap.prompt)
            note(&recap, &event);
        else if (event.type == EVENT_PROMPT && event.turn == compacted->turn && !event.prompt.steer)
            recap.prompt = event.seq;
    }
    if (recap.prompt)
        store_put(self->store, store_key(self->scratch, prefix, compacted->turn), &kind_recap,
                  &recap);
}

static int by_seq(const void *one, const void *other)
{
    int64_t difference = *(const int64_t *)one - *(const int64_t *)other;
    return (difference > 0) - (difference < 0);
}

void summaries_skip(registry_t *self, const follow_msg_t *query, page_msg_t *page)
{
    const char *prefix = catalog_prefix(self, "recap", query->session);
    const char *key = NULL;
    while ((key = store_previous(self->store, prefix, key, self->scratch)) &&
           ranges_contain(&query->rewound, store_key_number(key)))
        continue;
    recap_t recap;
    if (!key || store_get(self->store, key, &kind_recap, &recap, self->scratch) != ROW_FOUND)
        return;
    int64_t standing[] = {recap.context, recap.instructions, recap.tools};
    qsort(standing, ARRAY_COUNT(standing), sizeof *standing, by_seq);
    for (size_t i = 0; i < ARRAY_COUNT(standing); i++)
        if (standing[i] > page->next)
            *LIST_PUSH(self->scratch, &page->events) =
                catalog_event(self, standing[i], query->session);
    keep_latest(&page->next, recap.prompt - 1);
}
