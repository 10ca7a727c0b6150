#include "actors/registry/db/account.h"

#include "actors/registry/db/catalog.h"
#include "proto/base/text.h"
#include "proto/session/session.h"

enum { EVENT_COUNT_MAX = 50000, REPLY_SIZE_MAX = 8 * KIB, ACCOUNT_SIZE_MAX = 32 * KIB };

/* A completed turn, as far as the log has been read back. */
typedef struct {
    int64_t turn;
    const char *message; /* its last reply that has text */
    str_list_t pieces;   /* of that reply, the last first */
    const char *after;   /* its second restore point */
    bool changed_nothing;
    bool was_woken;
    bool settled_conflict;
} turn_account_t;
typedef LIST_OF(turn_account_t) turn_account_list_t;

static void note(arena_t *arena, turn_account_t *turn, const event_t *event)
{
    if (event->type == EVENT_MESSAGE_ENDED && !turn->pieces.count) {
        turn->message = event->message_ended.message;
    } else if (event->type == EVENT_TEXT && text_equal(event->text.message, turn->message)) {
        *LIST_PUSH(arena, &turn->pieces) = event->text.text;
    } else if (event->type == EVENT_TURN_RECORDED && !turn->after) {
        turn->after = event->turn_recorded.tree;
    } else if (event->type == EVENT_TURN_SAVED) {
        turn->changed_nothing = turn->after && text_equal(turn->after, event->turn_saved.tree);
    } else if (event->type == EVENT_PROMPT && !event->prompt.steer) {
        turn->was_woken = event_is_wake_up(event);
        turn->settled_conflict = text_equal(event->prompt.origin, ORIGIN_MERGE);
    }
}

/* The completed turns since the last merge that are not rewound, the latest first. */
static turn_account_list_t read_turns(registry_t *self, const session_t *session)
{
    turn_account_list_t turns = {0};
    event_t event = {0};
    for (int i = 0; i < EVENT_COUNT_MAX && catalog_event_before(self, session->id, &event); i++) {
        if (event.type == EVENT_MERGE_ENDED && !event.merge_ended.failure)
            break;
        if (event.type == EVENT_TURN_ENDED && event.turn_ended.status == TURN_COMPLETED &&
            !ranges_contain(&session->reverted, event.turn))
            LIST_PUSH(self->scratch, &turns)->turn = event.turn;
        for (size_t k = turns.count; k > 0 && turns.items[k - 1].turn <= event.turn; k--)
            if (turns.items[k - 1].turn == event.turn)
                note(self->scratch, &turns.items[k - 1], &event);
    }
    return turns;
}

const char *account_of_work(registry_t *self, const session_t *session)
{
    turn_account_list_t turns = read_turns(self, session);
    buf_t account = {0};
    while (turns.count && account.size < ACCOUNT_SIZE_MAX) {
        turn_account_t *turn = &turns.items[--turns.count];
        if (turn->settled_conflict || (turn->changed_nothing && !turn->was_woken) ||
            !turn->pieces.count)
            continue;
        buf_t reply = {0};
        while (turn->pieces.count)
            buf_puts(&reply, turn->pieces.items[--turn->pieces.count]);
        size_t size = reply.size;
        const char *text = buf_finish(&reply, self->scratch);
        buf_add(&account, text, size > REPLY_SIZE_MAX ? text_floor(text, REPLY_SIZE_MAX) : size);
        buf_puts(&account, "\n\n");
    }
    return account.size ? buf_finish(&account, self->scratch) : NULL;
}
