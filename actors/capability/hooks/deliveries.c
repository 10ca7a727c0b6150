#include "actors/capability/hooks/deliveries.h"

#include "proto/base/back_off.h"
#include "proto/base/clock.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/bus/watcher.h"
#include "proto/policy/programs.h"
#include "proto/session/occasions.h"
#include "proto/session/session.h"
#include "store/config/notifier.h"
#include "store/config/redact.h"
#include "store/home/vault.h"
#include "store/project/session_policy.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

/* A claim's id is SESSION.NOTIFICATION-notify-TRY. */
#define INFIX "-notify-"
#define KEY_TROUBLE "notifier"

enum {
    /* Time for a client that follows the job to say so, even if it must first reconnect to a host
     * that has restarted. */
    FOLLOWER_WAIT_MS = 2 * SECOND_MS,
    RETRY_FIRST_MS = SECOND_MS,
    RETRY_MAX_MS = 300 * SECOND_MS,
    COMMAND_TRY_COUNT_MAX = 20, /* an hour's worth */
    POST_TRY_COUNT_MAX = 300,   /* a day's */
    TROUBLE_LIFE_MS = 24 * 3600 * SECOND_MS,
};

#define TROUBLE_FIELDS(F) F(str, text, REQUIRED) F(int64, time, REQUIRED)
PRIVATE_RECORD(trouble, TROUBLE_FIELDS);

struct deliveries {
    actor_t *actor;
    keepers_t *keepers;
    map_t *sessions; /* by session: the first of its sendings */
};

/* One notification. */
typedef struct sending {
    deliveries_t *owner;
    struct sending *next; /* of its session */
    arena_t *arena;
    const char *session;
    int64_t id;
    secrets_t secrets;
    command_spec_t spec;
    const char *flaw; /* why it cannot be tried at all */
    int try_count;
    alarm_t next_try;
    event_t ended; /* once it is over */
    request_t report;
} sending_t;

static const char *prefix_of(const sending_t *self)
{
    return arena_printf(self->owner->actor->scratch, "%s.%" PRId64 INFIX, self->session, self->id);
}

static const char *claim_of(const sending_t *self, int try)
{
    return arena_printf(self->owner->actor->scratch, "%s%d", prefix_of(self), try);
}

static const char *output_of(const sending_t *self)
{
    arena_t *scratch = self->owner->actor->scratch;
    const char *id = claim_of(self, self->try_count);
    return ARENA_CONCAT(scratch, keeper_stream_folder(self->owner->keepers, scratch, id),
                        "/output");
}

static void note_trouble(deliveries_t *self, const char *failure)
{
    actor_t *actor = self->actor;
    if (failure)
        store_put(actor->store, KEY_TROUBLE, &kind_trouble,
                  &(trouble_t){failure, actor->peer->wall_ms});
    else if (store_has(actor->store, KEY_TROUBLE))
        store_delete(actor->store, KEY_TROUBLE);
}

/* A refused report is made again when the session next changes. */
static void report(sending_t *self)
{
    if (self->ended.type && !request_is_open(&self->report))
        watcher_report(self->owner->actor->peer, &self->report,
                       (report_msg_t){self->session, .events = LIST_ONE(&self->ended)});
}

static void end(sending_t *self, const char *failure)
{
    note_trouble(self->owner, failure);
    self->ended =
        (event_t){EVENT_NOTIFICATION_ENDED,
                  .notification_ended = {self->id, .failure = arena_strdup(self->arena, failure)}};
    report(self);
}

static void try_again(void *context);

static void retry_or_end(sending_t *self, const char *failure)
{
    if (self->try_count >=
        (self->secrets.notifier.url ? POST_TRY_COUNT_MAX : COMMAND_TRY_COUNT_MAX)) {
        end(self, failure);
        return;
    }
    note_trouble(self->owner, failure);
    peer_after(self->owner->actor->peer, &self->next_try,
               back_off_ms(RETRY_FIRST_MS, RETRY_MAX_MS, self->try_count - 1), try_again, self);
}

/* Whether the failure is not worth another try. A command that timed out has most likely shown its
 * notification and waited for a click. */
static bool is_final(const sending_t *self, const claim_t *claim)
{
    if (claim_failed_to_start(claim))
        return true;
    if (self->secrets.notifier.url)
        return claim->ending == ENDING_EXITED && claim->code == POSTER_REFUSED;
    return claim->cut == CUT_TIMED_OUT;
}

static void review(sending_t *self)
{
    arena_t *scratch = self->owner->actor->scratch;
    if (self->ended.type || alarm_is_set(&self->next_try))
        return;
    claim_t claim = keeper_inspect(self->owner->keepers, claim_of(self, self->try_count));
    if (claim.phase == CLAIM_RUNNING)
        return;
    if (claim_succeeded(&claim)) {
        end(self, NULL);
        return;
    }
    excerpt_t printed = keeper_read_output(scratch, output_of(self), 0, STDERR_TAIL_READ_SIZE);
    const char *failure = notifier_failure(
        scratch, &self->secrets, command_spec_outcome(&self->spec, &claim, scratch), printed.bytes);
    if (is_final(self, &claim))
        end(self, failure);
    else
        retry_or_end(self, failure);
}

static void try_again(void *context)
{
    sending_t *self = context;
    keepers_t *keepers = self->owner->keepers;
    if (self->flaw) {
        end(self, self->flaw);
        return;
    }
    const char *id = claim_of(self, ++self->try_count);
    command_spec_t spec = self->spec;
    spec.output = output_of(self);
    err_t err;
    int result = keeper_start(keepers, id, &spec, &err);
    if (self->try_count > 1)
        keeper_remove(keepers, claim_of(self, self->try_count - 1));
    if (result == 0)
        review(self);
    else
        retry_or_end(self, err.text);
}

static void prepare(sending_t *self, const work_t *work, const notification_t *due)
{
    arena_t *arena = self->arena;
    const home_t *home = self->owner->actor->home;
    secrets_t *secrets = &self->secrets;
    err_t err;
    if (vault_get(arena, home, work->notifier, secrets, &err) != 0)
        self->flaw = arena_strdup(arena, err.text);
    else if (!notifier_is_set(&secrets->notifier))
        self->flaw = "the prompt came with no command or url";
    if (self->flaw)
        return;
    notifier_run_t run = notifier_run(arena, secrets, home_program(arena, home, POSTER_PROGRAM),
                                      self->session, record_copy(arena, &kind_notification, due));
    /* It runs outside the sandbox, so it must not be one that the model has put on the PATH. */
    policy_t policy = session_policy(arena, home, &work->session, &secrets->env);
    policy.sandboxed = session_is_sandboxed(&work->session, NULL);
    run.argv.items[0] = programs_find(arena, &policy, run.argv.items[0]);
    self->spec = (command_spec_t){
        .argv = run.argv, .folder = "/", .input = run.input, .limit_ms = NOTIFIER_LIMIT_MS};
    command_spec_inherit(&self->spec, secrets, arena);
}

/* How many tries earlier instances have begun. */
static int count_tries(const sending_t *self)
{
    const char *prefix = prefix_of(self);
    str_list_t ids = keepers_list(self->owner->keepers, self->owner->actor->scratch);
    long count = 0;
    LIST_EACH (id, &ids)
        if (text_starts(*id, prefix))
            count = MAX(count, strtol(*id + strlen(prefix), NULL, 10));
    return (int)MIN(count, POST_TRY_COUNT_MAX);
}

static int64_t first_wait_ms(const notification_t *due, int64_t wall_ms)
{
    int64_t left_ms = due->wait_ms - MAX(wall_ms - due->time, 0);
    return MAX(left_ms, due->request ? 0 : FOLLOWER_WAIT_MS);
}

static sending_t *sending_new(deliveries_t *owner, const work_t *work, const notification_t *due)
{
    peer_t *peer = owner->actor->peer;
    sending_t *self = mem_alloc(sizeof *self);
    *self = (sending_t){.owner = owner, .arena = arena_new(), .id = due->id};
    self->session = arena_strdup(self->arena, work->session.id);
    prepare(self, work, due);
    self->try_count = count_tries(self);
    if (self->try_count && !self->flaw)
        review(self);
    else
        peer_after(peer, &self->next_try, first_wait_ms(due, peer->wall_ms), try_again, self);
    return self;
}

static void sendings_free(void *first)
{
    for (sending_t *self = first, *next; self; self = next) {
        next = self->next;
        alarm_cancel(&self->next_try);
        request_cancel(&self->report);
        arena_destroy(&self->arena);
        free(self);
    }
}

void deliveries_update(deliveries_t *self, const work_t *work)
{
    const session_t *session = &work->session;
    sending_t *first = map_get(self->sessions, session->id);
    for (sending_t **link = &first, *sending; (sending = *link);) {
        if (session_notification(session, sending->id)) {
            report(sending);
            link = &sending->next;
            continue;
        }
        /* A try that is under way may finish: it may be what has answered the request. */
        if (sending->try_count)
            keeper_remove(self->keepers, claim_of(sending, sending->try_count));
        *link = sending->next;
        sending->next = NULL;
        sendings_free(sending);
    }
    LIST_EACH (due, &session->notifications) {
        sending_t **link = &first;
        while (*link && (*link)->id != due->id)
            link = &(*link)->next;
        if (!*link)
            *link = sending_new(self, work, due);
    }
    if (first)
        map_put(self->sessions, session->id, first);
    else
        map_remove(self->sessions, session->id);
}

bool deliveries_review(deliveries_t *self, const char *id)
{
    if (!strstr(id, INFIX))
        return false;
    sending_t *sending =
        map_get(self->sessions, arena_copy(self->actor->scratch, id, strcspn(id, ".")));
    while (sending && !text_equal(id, claim_of(sending, sending->try_count)))
        sending = sending->next;
    if (sending)
        review(sending);
    else
        keeper_remove(self->keepers, id);
    return true;
}

const char *deliveries_trouble(deliveries_t *self)
{
    actor_t *actor = self->actor;
    trouble_t trouble;
    if (store_get(actor->store, KEY_TROUBLE, &kind_trouble, &trouble, actor->scratch) !=
            ROW_FOUND ||
        actor->peer->wall_ms - trouble.time > TROUBLE_LIFE_MS)
        return NULL;
    return ARENA_CONCAT(actor->scratch, trouble.text, "; try it with `troupe doctor --notify`");
}

deliveries_t *deliveries_new(actor_t *actor, keepers_t *keepers)
{
    deliveries_t *self = mem_alloc(sizeof *self);
    *self = (deliveries_t){actor, keepers, map_new()};
    return self;
}

void deliveries_destroy(deliveries_t **self_p)
{
    deliveries_t *self = *self_p;
    if (!self)
        return;
    map_destroy(&self->sessions, sendings_free);
    free(self);
    *self_p = NULL;
}
