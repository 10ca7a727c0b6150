#include "actors/registry/db/summaries.h"

#include "actors/registry/db/catalog.h"
#include "proto/session/session.h"

#include <sys/param.h>

/* Each field is a seq: of the prompt of the earliest turn from which the summary keeps a message,
 * or else of its own, and of the last event of each kind before that prompt, or 0. */
#define SUMMARY_ROW_FIELDS(F)                                                                      \
    F(int64, prompt, REQUIRED)                                                                     \
    F(int64, context, OPTIONAL) F(int64, instructions, OPTIONAL) F(int64, tools, OPTIONAL)
PRIVATE_RECORD(summary_row, SUMMARY_ROW_FIELDS);

static void note(summary_row_t *row, const event_t *event)
{
    if (event->type == EVENT_CONTEXT)
        row->context = MAX(row->context, event->seq);
    else if (event->type == EVENT_TURN_PREPARED && event->turn_prepared.instructions)
        row->instructions = MAX(row->instructions, event->seq);
    else if (event->type == EVENT_TOOLS_LISTED && event->tools_listed.tools)
        row->tools = MAX(row->tools, event->seq);
}

/* Reads back only as far as the previous summary's prompt, so few events are read twice. */
void summaries_index(registry_t *self, const event_t *compacted)
{
    const char *prefix = catalog_prefix(self, TABLE_RECAP, compacted->session);
    const char *last = store_previous(self->store, prefix, NULL, self->scratch);
    summary_row_t row = {0};
    if (last && store_get(self->store, last, &kind_summary_row, &row, self->scratch) == ROW_FOUND &&
        store_key_number(last) == compacted->turn)
        return;
    int64_t known = row.prompt;
    int64_t first = compacted->compacted.since ? compacted->compacted.since : compacted->turn;
    row.prompt = 0;
    for (event_t event = *compacted;
         catalog_event_before(self, compacted->session, &event) && event.seq >= known;) {
        if (event.type == EVENT_DAMAGED)
            return;
        if (row.prompt)
            note(&row, &event);
        else if (event.type == EVENT_PROMPT && event.turn == first && !event.prompt.steer)
            row.prompt = event.seq;
    }
    if (row.prompt)
        store_put(self->store, store_key(self->scratch, prefix, compacted->turn), &kind_summary_row,
                  &row);
}

void summaries_skip(registry_t *self, const follow_msg_t *query, page_msg_t *page)
{
    const char *prefix = catalog_prefix(self, TABLE_RECAP, query->session);
    const char *key = NULL;
    while ((key = store_previous(self->store, prefix, key, self->scratch)) &&
           ranges_contain(&query->rewound, store_key_number(key)))
        continue;
    summary_row_t row;
    if (!key || store_get(self->store, key, &kind_summary_row, &row, self->scratch) != ROW_FOUND)
        return;
    int64_t in_force[] = {row.context, row.instructions, row.tools};
    catalog_sort(in_force, ARRAY_COUNT(in_force), sizeof *in_force, 0);
    for (size_t i = 0; i < ARRAY_COUNT(in_force); i++)
        if (in_force[i] > page->next)
            *LIST_PUSH(self->scratch, &page->events) =
                catalog_event(self, in_force[i], query->session);
    page->next = MAX(page->next, row.prompt - 1);
}
