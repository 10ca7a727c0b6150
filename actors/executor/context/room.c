#include "actors/executor/context/room.h"

#include "proto/base/text.h"
#include "proto/session/tools.h"

#include <sys/param.h>

enum {
    MESSAGE_SIZE = 8 * TOKEN_SIZE, /* of the marks around a message, a call or a result */
    RESULTS_PERCENT = 25,          /* of the room that is left, for the results of one reply */
    RESULT_SIZE_MIN = 512,
};

static size_t message_size(size_t text_size, size_t image_count)
{
    return MESSAGE_SIZE + text_size + image_count * IMAGE_SIZE_ESTIMATE;
}

static size_t results_size(const history_entry_t *entry)
{
    size_t size = 0;
    LIST_EACH (tool_call, &entry->calls)
        size += message_size(tool_call->output.size, tool_call->images.count);
    return size;
}

size_t room_fixed_size(const transcript_t *transcript)
{
    const context_event_t *fixed = transcript_context(transcript);
    return strlen(fixed->system) + strlen(fixed->tools);
}

size_t room_entries_size(const transcript_t *transcript, size_t first, size_t end)
{
    size_t size = 0;
    for (size_t i = first; i < end; i++) {
        const history_entry_t *entry = &transcript_history(transcript)->entries.items[i];
        size += message_size(entry->text.size, entry->images.count) + results_size(entry);
        LIST_EACH (tool_call, &entry->calls)
            size += message_size(strlen(tool_call->input), 0);
    }
    return size;
}

size_t room_request_size(const transcript_t *transcript, const session_t *state, size_t count)
{
    const history_t *history = transcript_history(transcript);
    size_t replied_count = history_replied_count(history);
    size_t counted = replied_count ? (size_t)state->context * TOKEN_SIZE : 0;
    if (replied_count && replied_count <= count)
        counted += results_size(&history->entries.items[replied_count - 1]) +
                   room_entries_size(transcript, replied_count, count);
    size_t measured = room_fixed_size(transcript) + room_entries_size(transcript, 0, count);
    return MAX(counted, measured);
}

size_t room_left(const transcript_t *transcript, int64_t context)
{
    size_t size = (size_t)context * TOKEN_SIZE;
    size_t fixed = room_fixed_size(transcript);
    return size > fixed ? size - fixed : 0;
}

void room_share(event_list_t *events, const transcript_t *transcript, int64_t context)
{
    if (context <= 0)
        return;
    /* An edit or a plan is answered in a few lines, so it takes nothing from the other calls. */
    size_t count = 0;
    LIST_EACH (event, events)
        count += event->type == EVENT_TOOL_CALLED &&
                 tool_named(event->tool_called.name)->act != ACT_EDIT &&
                 !text_equal(event->tool_called.name, "plan");
    size_t room = room_left(transcript, context) * RESULTS_PERCENT / 100 / MAX(count, 1);
    LIST_EACH (event, events)
        if (event->type == EVENT_TOOL_CALLED && room < RESULT_SIZE_MAX)
            event->tool_called.room = (int64_t)MAX(room, RESULT_SIZE_MIN);
}
