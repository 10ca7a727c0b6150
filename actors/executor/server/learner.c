#include "actors/executor/server/learner.h"

#include "actors/executor/model/events.h"
#include "actors/executor/server/image_search.h"
#include "actors/executor/server/profile.h"
#include "actors/executor/server/truncation.h"
#include "actors/executor/transcript/history.h"
#include "proto/base/clock.h"
#include "proto/base/text.h"

#include <inttypes.h>
#include <sys/param.h>

#define MINUTE_MS (60 * SECOND_MS)

/* How long a size is trusted. A balance may be topped up and a server restarted, and a size that
 * only a count of tokens has shown may be wrong. */
#define AFFORDED_MS (15 * MINUTE_MS)
#define COUNTED_MS (60 * MINUTE_MS)
#define NAMED_MS (MINUTE_MS * 60 * 24)

enum {
    REPEAT_COUNT_MAX = 24, /* of one request */
    SMALL_CONTEXT = 32768, /* the user is told of a smaller one */
    /* troupe's instructions and tools alone are more. A server that counts fewer tokens has no
     * tokeniser of its own, and so no size to tell. */
    COUNT_MIN = 512,
    TAKEN_MIN = 14 * KIB,  /* every server is supposed to take so much text */
    TAKEN_DELAY_MS = 1000, /* a size is stored this much later, so that quick steps share a sync */
};

struct learner {
    actor_t *actor;
    http_t *http;
    learner_fn *on_reviewed;
    void *context;

    /* The model. */
    char *key;
    int64_t given_context; /* by the config or the table of models, or 0 */
    bool context_is_fresh;
    int64_t taken; /* a new value for the profile's `taken` that is not yet stored, or 0 */
    alarm_t storing;

    /* The latest request. */
    const settings_t *settings;
    const secrets_t *secrets;
    const transcript_t *conversation;
    quirks_t quirks;
    text_size_t sent;
    int64_t count_before;
    bool may_summarise;
    attempt_end_t end;
    bool has_begun;
    probe_t *probe;

    /* That request and its earlier forms. */
    arena_t *arena;
    size_t repeat_count;
    image_search_t images;
    str_list_t notices;
};

#define NOTIFY(self, ...)                                                                          \
    (*LIST_PUSH((self)->arena, &(self)->notices) = arena_printf((self)->arena, __VA_ARGS__))

learner_t *learner_new(actor_t *actor, http_t *http, learner_fn *on_reviewed, void *context)
{
    learner_t *self = mem_alloc(sizeof *self);
    *self = (learner_t){actor, http, on_reviewed, context, .arena = arena_new()};
    return self;
}

static void store_taken(void *context)
{
    learner_t *self = context;
    alarm_cancel(&self->storing);
    if (!self->taken)
        return;
    profile_t profile = profile_get(self->actor, self->key);
    profile.taken = MAX(profile.taken, self->taken);
    profile_put(self->actor, self->key, profile);
    self->taken = 0;
}

void learner_destroy(learner_t **self_p)
{
    learner_t *self = *self_p;
    if (!self)
        return;
    store_taken(self);
    probe_destroy(&self->probe);
    arena_destroy(&self->arena);
    free(self->key);
    free(self);
    *self_p = NULL;
}

/* Using what is known. */

/* The lower of two limits, of which 0 is none. */
static int64_t tighter(int64_t one, int64_t other)
{
    return one > 0 && other > 0 ? MIN(one, other) : MAX(one, other);
}

static quirks_t quirks_in(const lesson_t *lesson)
{
    quirks_t quirks = lesson->quirks;
    quirks.output_max = tighter(quirks.output_max, lesson->afforded);
    return quirks;
}

void learner_apply(learner_t *self, settings_t *settings, const secrets_t *secrets)
{
    if (!settings->model || !secrets->base_url)
        return;
    const char *key = profile_key(self->actor, settings, secrets);
    if (!text_equal(key, self->key))
        store_taken(self);
    mem_assign(&self->key, key);
    self->given_context = settings->context;
    lesson_t known = profile_get(self->actor, self->key).lesson;
    if (known.api && settings->api == API_CHAT)
        settings->api = known.api;
    if (!settings->terms.context_is_set)
        settings->context = tighter(settings->context, known.context);
}

bool learner_doubt_context(learner_t *self)
{
    profile_t profile = profile_get(self->actor, self->key);
    if (self->context_is_fresh || !profile.lesson.context)
        return false;
    self->context_is_fresh = true;
    profile.lesson.context = 0;
    profile_put(self->actor, self->key, profile);
    return true;
}

void learner_prepare(learner_t *self, attempt_input_t *input, const transcript_t *conversation,
                     const session_t *state)
{
    self->settings = input->settings;
    self->secrets = input->secrets;
    self->conversation = conversation;
    self->sent = truncation_measure(input->transcript);
    self->count_before = state->context;
    self->may_summarise = !state->run.compacted && transcript_history(conversation)->past_count;
    lesson_t known = profile_get(self->actor, self->key).lesson;
    input->quirks = self->quirks = quirks_in(&known);
    input->images_left_out = self->images.left_out;
}

/* The size of the context. */

static const char *way_to_more_context(int64_t kind)
{
    return kind == SERVER_OLLAMA      ? "start Ollama with OLLAMA_CONTEXT_LENGTH=65536"
           : kind == SERVER_LLAMA_CPP ? "start llama-server with a larger --ctx-size"
                                      : "raise it on the server (for Ollama, with "
                                        "OLLAMA_CONTEXT_LENGTH), or choose another model";
}

static void tell_of_context(learner_t *self, int64_t kind, int64_t context)
{
    const settings_t *settings = self->settings;
    const char *effect = NULL;
    if (settings->terms.context_is_set && context < settings->context)
        effect = "which is less than its \"context\" in the config";
    else if (!settings->terms.context_is_set && context < SMALL_CONTEXT)
        effect = "so results are cut short and the conversation is summarised often";
    if (effect)
        NOTIFY(self, "%s has a context of only %" PRId64 " tokens, %s; for more, %s.",
               settings->model, context, effect, way_to_more_context(kind));
}

static void learn_context(learner_t *self, profile_t *profile, int64_t context, int64_t life_ms)
{
    self->context_is_fresh |= context > 0;
    if (context <= 0 || context == profile->lesson.context)
        return;
    profile->lesson.context = context;
    profile->context_until = self->actor->peer->wall_ms + life_ms;
    tell_of_context(self, profile->kind, context);
}

/* Returns the size of the context if the server has cut the request down to it, and otherwise 0. */
static int64_t learn_from_count(learner_t *self, profile_t *profile, const usage_t *usage)
{
    if (usage->input > profile->lesson.context)
        profile->lesson.context = 0;
    int64_t known = profile->lesson.context;
    if (known && profile->kind == SERVER_OLLAMA)
        return truncation_is_likely(self->sent, usage, known) ? known : 0;
    if (self->given_context || profile->kind == SERVER_LLAMA_CPP)
        return 0;
    int64_t shown = truncation_context(self->sent, usage, self->count_before);
    if (shown > known)
        learn_context(self, profile, shown, COUNTED_MS);
    return shown ? profile->lesson.context : 0;
}

/* Reviewing a reply. */

static const usage_t *usage_of(const learner_t *self)
{
    return &self->end.events.items->message_ended.usage;
}

static void learn_from_reply(learner_t *self, profile_t *profile)
{
    int64_t cut_to = learn_from_count(self, profile, usage_of(self));
    if (cut_to) {
        const char *failure =
            arena_printf(self->actor->scratch,
                         "%s left out what did not fit its context of %" PRId64 " tokens; %s",
                         self->settings->model, cut_to, way_to_more_context(profile->kind));
        self->end = (attempt_end_t){.failure = failure, .overflow = true};
        NOTIFY(self, "The server left out part of the conversation, so its reply is not used.");
    } else if (self->sent.all > MAX(TAKEN_MIN, profile->taken + profile->taken / 32)) {
        self->taken = MAX(self->taken, self->sent.all);
        if (!alarm_is_set(&self->storing))
            peer_after(self->actor->peer, &self->storing, TAKEN_DELAY_MS, store_taken, self);
    }
}

/* Reviewing a failure. */

/* Quirks only ever tighten, so learning comes to an end. */
static void add_quirks(quirks_t *quirks, const quirks_t *more)
{
#define ADD_flag(name) quirks->name |= more->name;
#define ADD_int64(name) quirks->name = tighter(quirks->name, more->name);
#define ADD(kind, name, presence) ADD_##kind(name)
    QUIRKS_FIELDS(ADD)
}

/* True if the next request will differ from the one that was refused. */
static bool learn_from_refusal(learner_t *self, profile_t *profile)
{
    const settings_t *settings = self->settings;
    lesson_t lesson = self->end.lesson, *known = &profile->lesson;
    learn_context(self, profile, lesson.context, NAMED_MS);

    if (lesson.quirks.no_max_effort &&
        (settings->effort != EFFORT_MAX || self->quirks.no_max_effort))
        lesson.quirks.no_effort = true;
    if (settings->effort && lesson.quirks.no_effort && !known->quirks.no_effort)
        NOTIFY(self, "%s refuses the effort, and so is sent none.", settings->model);
    else if (lesson.quirks.no_max_effort && !known->quirks.no_max_effort && settings->effort)
        NOTIFY(self, "%s refuses the effort max, and so is sent high.", settings->model);
    add_quirks(&known->quirks, &lesson.quirks);

    if (lesson.afforded && !known->afforded)
        NOTIFY(self, "The balance allows %s only %" PRId64 " tokens a reply; add credit for more.",
               settings->model, lesson.afforded);
    if (lesson.afforded) {
        known->afforded = lesson.afforded;
        profile->afforded_until = self->actor->peer->wall_ms + AFFORDED_MS;
    }

    bool moves = lesson.api && settings->api == API_CHAT;
    if (moves)
        known->api = lesson.api;
    quirks_t obeyed = self->quirks, taught = quirks_in(&lesson);
    add_quirks(&obeyed, &taught);
    return moves || !record_equal(&kind_quirks, &obeyed, &self->quirks);
}

/* An unexplained refusal of a request that is larger than any the server has taken may be an
 * overflow. If it is not, the request for a summary fails too, and nothing is lost. */
static bool may_be_too_long(const learner_t *self, const profile_t *profile)
{
    int64_t taken = MAX(MAX(profile->taken, self->taken), TAKEN_MIN);
    return self->end.unexplained && self->may_summarise && self->sent.all > taken + taken / 8;
}

static void review(learner_t *self, profile_t *profile)
{
    attempt_end_t *end = &self->end;
    bool repeats = false;
    if (!end->failure) {
        learn_from_reply(self, profile);
    } else {
        bool differs = learn_from_refusal(self, profile);
        repeats =
            !self->has_begun && self->repeat_count++ < REPEAT_COUNT_MAX &&
            (differs || image_search_next(&self->images, self->arena, self->conversation, end));
        end->overflow |= may_be_too_long(self, profile);
    }
    profile_put(self->actor, self->key, *profile);
    self->on_reviewed(self->context, repeats ? NULL : end);
}

static void on_probed(void *context, probe_result_t result)
{
    learner_t *self = context;
    probe_destroy(&self->probe);
    profile_t profile = profile_get(self->actor, self->key);
    /* A server that has never answered is not waited for again. */
    if (result.kind || !profile.kind)
        profile.kind = result.kind ? result.kind : SERVER_OTHER;
    learn_context(self, &profile, result.context, NAMED_MS);
    review(self, &profile);
}

/* Ollama names the size only once the model is loaded, and a restart may change it, so a server
 * that names one is asked after each reply. Any other is asked once. */
static bool is_worth_probing(const learner_t *self, const profile_t *profile)
{
    bool names_one = profile->kind > SERVER_OTHER || text_starts(self->settings->model, "ollama/");
    if (self->end.failure)
        return names_one && self->end.overflow && !self->end.lesson.context;
    return names_one ||
           (!profile->kind && !self->given_context && usage_of(self)->input >= COUNT_MIN &&
            probe_is_self_hosted(self->actor->scratch, self->secrets->base_url));
}

void learner_review(learner_t *self, const attempt_end_t *end, bool has_begun)
{
    self->end = *end;
    self->has_begun = has_begun;
    profile_t profile = profile_get(self->actor, self->key);
    if (is_worth_probing(self, &profile))
        self->probe = probe_start(self->http, &self->actor->peer->alarms, self->settings,
                                  self->secrets, (server_kind_t)profile.kind, on_probed, self);
    else
        review(self, &profile);
}

/* Concluding. */

static void insert(arena_t *arena, event_list_t *events, size_t at, event_t event)
{
    (void)LIST_PUSH(arena, events);
    memmove(events->items + at + 1, events->items + at, (events->count - 1 - at) * sizeof event);
    events->items[at] = event;
}

void learner_conclude(learner_t *self, event_list_t *events, size_t first)
{
    arena_t *scratch = self->actor->scratch;
    if (self->images.left_out.count && !self->end.failure) {
        str_list_t digests = {0};
        LIST_EACH (digest, &self->images.left_out)
            *LIST_PUSH(scratch, &digests) = arena_strdup(scratch, *digest);
        insert(scratch, events, first++,
               (event_t){EVENT_IMAGES_DROPPED, .images_dropped = {digests}});
        NOTIFY(self, "%s left out from now on, since %s",
               digests.count == 1 ? "An image is"
                                  : arena_printf(scratch, "%zu images are", digests.count),
               text_line(scratch, self->images.cause, CAUSE_SIZE_MAX));
    }
    first += first < events->count && events->items[first].type == EVENT_MESSAGE_ENDED;
    LIST_EACH (notice, &self->notices)
        insert(scratch, events, first++, notice_event(arena_strdup(scratch, *notice)));
    self->repeat_count = 0;
    self->images = (image_search_t){0};
    self->notices = (str_list_t){0};
    arena_clear(self->arena);
}
