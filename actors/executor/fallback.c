#include "actors/executor/fallback.h"

#include "proto/base/text.h"
#include "proto/session/kinds/stand_in.h"

static bool exists(int64_t place, const settings_t *settings, const secrets_t *secrets)
{
    return place > 0 && (size_t)place <= settings->fallbacks.count &&
           (size_t)place <= secrets->routes.count;
}

void fallback_apply(int64_t place, settings_t *settings, secrets_t *secrets)
{
    if (!exists(place, settings, secrets))
        return;
    stand_in_model(&settings->fallbacks.items[place - 1], settings);
    stand_in_route(&secrets->routes.items[place - 1], secrets);
}

const char *fallback_model(const lease_t *lease, int64_t place)
{
    const settings_t *own = &lease->grant->settings;
    return exists(place, own, lease->granted_secrets) ? own->fallbacks.items[place - 1].model
                                                      : own->model;
}

/* A limit on cost cannot be kept with a model that has no price. */
int64_t fallback_next(const lease_t *lease)
{
    const settings_t *own = &lease->grant->settings;
    const run_t *run = &lease->state->run;
    bool needs_price = lease->state->budget.cost.known || lease->grant->cost_limited;
    if (run->went_back)
        return 0;
    for (int64_t place = run->fallback + 1; exists(place, own, lease->granted_secrets); place++) {
        const fallback_t *fallback = &own->fallbacks.items[place - 1];
        bool has_price = fallback->price.input.known && fallback->price.output.known;
        if (!text_equal(fallback->model, own->model) && (has_price || !needs_price))
            return place;
    }
    return 0;
}
