/* The guarantees for replies, their cost, and the notes that the model gets. */
#include "tests/sim/oracle/account.h"

#include "proto/base/text.h"

static void on_checked(account_t *account, const event_t *event)
{
    account->checked = event->seq;
}

static void spend(account_t *root, const event_t *event, double dollars)
{
    if (root->dollars_left > 0 && (root->dollars_left -= dollars) <= 0)
        root->exhausted = event->seq;
}

static void on_discarded(account_t *account, const event_t *event)
{
    spend(account->root, event, event->message_discarded.cost.value);
}

/* Each reply costs a dollar. */
static void pay(account_t *account, const event_t *event)
{
    account_t *root = account->root;
    DEMAND(!root->exhausted || (account->checked && account->checked < root->exhausted),
           "G30: a request was made with the budget spent");
    account->checked = account->interruptions = 0;
    tally.compactions += event->type == EVENT_COMPACTED;
    spend(root, event, 1);
}

static bool tells_of_stop(const event_t *event)
{
    return event->type == EVENT_NOTE && strstr(event->note.text, "The user stopped");
}

/* A stop is told again only if the turn that was told has been rewound or refused. */
static void on_note(account_t *account, const event_t *event)
{
    bool is_due = false;
    LIST_EACH (earlier, &account->events) {
        reason_t reason = earlier->type == EVENT_TURN_ENDED ? earlier->turn_ended.reason : 0;
        if (reason == REASON_USER || reason == REASON_REFUSAL ||
            earlier->type == EVENT_REWIND_ENDED)
            is_due = true;
        else if (tells_of_stop(earlier))
            is_due = false;
    }
    DEMAND(is_due || !tells_of_stop(event), "the model was told twice of one stop");
}

static void on_text(account_t *account, const event_t *event)
{
    const char *before = event->text.offset ? account->text : "";
    DEMAND((int64_t)strlen(before) == event->text.offset, "the pieces of a reply do not join");
    account->text = arena_printf(world.arena, "%s%s", before, event->text.text);
    const sim_reply_t *reply = model_reply(account->text);
    DEMAND(reply && text_starts(reply->text, account->text), "G15: no reply began \"%s\"",
           account->text);
    DEMAND(text_equal(reply->instance, account->lessee) && reply->asked_after >= account->leased,
           "G15: a reply from an earlier epoch was logged");
}

static void on_message_ended(account_t *account, const event_t *event)
{
    const sim_reply_t *reply = account->text ? model_reply(account->text) : NULL;
    DEMAND(account->lessee && reply && text_equal(reply->text, account->text),
           "G9, G15: a reply ended that is not whole");
    DEMAND(account->turns[event->turn].hosted ||
               text_equal(event->message_ended.model,
                          account->turns[event->turn].fell_back ? "sim/spare" : "sim/model"),
           "a reply came from the wrong model");
    tally.unfinished += event->message_ended.unfinished;
    account->text = NULL;
    pay(account, event);
}

check_fn *const reply_checks[EVENT_COUNT] = {
    [EVENT_BUDGET_CHECKED] = on_checked,
    [EVENT_SUMMARY_DRAFTED] = pay,
    [EVENT_COMPACTED] = pay,
    [EVENT_MESSAGE_DISCARDED] = on_discarded,
    [EVENT_NOTE] = on_note,
    [EVENT_TEXT] = on_text,
    [EVENT_MESSAGE_ENDED] = on_message_ended,
};
