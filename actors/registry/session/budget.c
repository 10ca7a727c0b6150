#include "actors/registry/session/budget.h"

#include "actors/registry/db/catalog.h"
#include "actors/registry/session/cascade.h"
#include "proto/base/clock.h"

/* Sums of prices are not exact, and a limit that has been met must not look a hair away. */
#define DOLLARS_SLACK 1e-9

/* Why a session can start no request, or NULL. */
static const char *check_limits(const txn_t *txn, const session_t *payer, int64_t unsaved_ms)
{
    arena_t *scratch = txn->registry->scratch;
    const budget_t *budget = &payer->budget;
    const run_t *run = &txn->session.run;
    int64_t active_ms = payer->active_ms + unsaved_ms;
    if (budget->cost.known && payer->spent.value + DOLLARS_SLACK >= budget->cost.value)
        return arena_printf(scratch,
                            "session %s has spent $%g of its $%g; go on with a higher --max-cost",
                            payer->id, payer->spent.value, budget->cost.value);
    if (budget->cost.known && run->replies && !run->cost.known)
        return "the provider did not say what a reply used, so the limit on cost cannot be kept; "
               "choose another model, or a new session with --max-time";
    if (budget->time_ms.known && active_ms >= budget->time_ms.value)
        return arena_printf(
            scratch, "session %s has worked for %g s of its %g s; go on with a higher --max-time",
            payer->id, (double)active_ms / SECOND_MS, (double)budget->time_ms.value / SECOND_MS);
    return NULL;
}

const char *budget_check(txn_t *txn, event_t checked)
{
    const char *invalid = txn_try(txn, checked);
    if (invalid)
        return invalid;
    /* The sessions above are charged for this transaction's time only once it is saved. */
    int64_t unsaved_ms = txn->session.active_ms - txn->earlier.active_ms;
    session_t payer = txn->session;
    const char *cause = check_limits(txn, &payer, 0);
    while (!cause && payer.parent &&
           catalog_session(txn->registry, payer.parent, &payer) == ROW_FOUND)
        cause = check_limits(txn, &payer, unsaved_ms);
    if (cause)
        txn_end_turn(txn, TURN_STOPPED, REASON_BUDGET, cause);
    return NULL;
}
