#include "actors/capability/agents/guest.h"

#include "actors/capability/agents/letters.h"
#include "proto/base/text.h"
#include "proto/os/log.h"
#include "store/config/agents.h"
#include "store/config/redact.h"
#include "store/home/vault.h"

#include <inttypes.h>

enum {
    READ_SIZE = 256 * KIB, /* for one step, unless a line is longer */
    RELEASE_SIZE_MIN = MIB,
    /* Between two steps that bring nothing but text, so that no token costs a sync of its own. */
    TEXT_PACE_MS = 100,
    RETRY_MS = 1000,
};

/* The process that the bookmark names. */
typedef struct {
    char *id;        /* of its keeper; NULL if there is none */
    int64_t scanned; /* how much of its output has been searched for the ends of lines */
    int64_t whole;   /* the last of those ends */
    int64_t released;
    int64_t delivered; /* the last step whose letters it has been given */
    char *trouble;     /* why it cannot be used, though it may be running */
} instance_t;

typedef struct {
    guests_t *guests;
    work_t *work;
    secrets_t *secrets; /* of the latest hosted turn */
    char *secrets_name;
    instance_t instance;

    request_t relay;
    alarm_t review;
    int64_t relayed_ms;

    alarm_t deadline;
    char *waiting_for; /* names the wait that the deadline bounds */
    bool overdue;
} guest_t;

static void review(void *context);

static peer_t *peer_of(const guest_t *self)
{
    return self->guests->actor->peer;
}

static void review_in(guest_t *self, int64_t delay_ms)
{
    peer_after(peer_of(self), &self->review, delay_ms, review, self);
}

static void instance_clear(instance_t *self)
{
    free(self->id);
    free(self->trouble);
    *self = (instance_t){0};
}

static void guest_free(void *object)
{
    guest_t *self = object;
    map_remove(self->guests->by_session, self->work->session.id);
    request_cancel(&self->relay);
    alarm_cancel(&self->review);
    alarm_cancel(&self->deadline);
    instance_clear(&self->instance);
    free(self->waiting_for);
    free(self->secrets_name);
    free(self->secrets);
    free(self->work);
    free(self);
}

/* The process. */

static void evict(keepers_t *keepers, const char *id)
{
    keeper_stop(keepers, id);
    keeper_remove(keepers, id);
}

static void follow_bookmark(guest_t *self, arena_t *arena)
{
    const bookmark_t *mark = &self->work->bookmark;
    const char *id = arena_printf(arena, "%s.%" PRId64, self->work->session.id, mark->launches);
    if (text_equal(self->instance.id, mark->process.phase ? id : NULL))
        return;
    if (self->instance.id)
        evict(self->guests->keepers, self->instance.id);
    instance_clear(&self->instance);
    self->instance.id = mark->process.phase ? mem_strdup(id) : NULL;
    self->instance.scanned = self->instance.whole = mark->process.offset;
}

static int read_secrets(guest_t *self, arena_t *arena, err_t *err)
{
    const work_t *work = self->work;
    if (!session_is_hosted(&work->session) ||
        (work->secrets && text_equal(self->secrets_name, work->secrets)))
        return 0;
    secrets_t secrets;
    if (vault_get(arena, self->guests->actor->home, work->secrets, &secrets, err) != 0)
        return -1;
    free(self->secrets);
    self->secrets = record_clone(&kind_secrets, &secrets);
    mem_assign(&self->secrets_name, work->secrets);
    return 0;
}

static command_spec_t spec_of(const guest_t *self, arena_t *arena)
{
    return command_spec_of_server(arena, &self->secrets->agent, self->work->session.cwd,
                                  self->secrets);
}

static void give_up(guest_t *self, arena_t *arena, const char *what, const err_t *err)
{
    mem_assign(&self->instance.trouble, arena_printf(arena, "%s: %s", what, err->text));
}

static bool is_of_this_boot(const guest_t *self)
{
    return text_equal(self->work->bookmark.process.boot, keepers_boot(self->guests->keepers));
}

static void launch(guest_t *self, arena_t *arena)
{
    command_spec_t spec = spec_of(self, arena);
    err_t err;
    if (keeper_start(self->guests->keepers, self->instance.id, &spec, &err) != 0)
        give_up(self, arena, "could not start", &err);
}

/* NULL if the turn's secrets are not known. */
static const server_list_t *servers_of(const guest_t *self, arena_t *arena)
{
    if (!self->secrets)
        return NULL;
    server_list_t *servers = arena_alloc(arena, sizeof *servers);
    *servers = letters_servers(arena, self->work, self->secrets, self->guests->actor->home);
    return servers;
}

static void deliver(guest_t *self, arena_t *arena)
{
    const bookmark_t *mark = &self->work->bookmark;
    instance_t *instance = &self->instance;
    err_t err;
    LIST_EACH (letter, &mark->letters) {
        const char *text = letter_text(arena, letter, self->work, servers_of(self, arena));
        if (text && keeper_send(self->guests->keepers, instance->id, letter->number,
                                (bytes_t){text, strlen(text)}, &err) != 0) {
            give_up(self, arena, "could not be written to", &err);
            return;
        }
    }
    instance->delivered = mark->step;
}

/* Does what the bookmark says, and gives how the process then stands. */
static claim_t obey(guest_t *self, arena_t *arena)
{
    const hosted_process_t *process = &self->work->bookmark.process;
    keepers_t *keepers = self->guests->keepers;
    instance_t *instance = &self->instance;
    if (!is_of_this_boot(self))
        return (claim_t){0};
    claim_t claim = keeper_inspect(keepers, instance->id);
    if (claim.phase == CLAIM_BLANK && process->phase == PHASE_GREETING && !process->offset &&
        self->secrets && session_hosted_turn_is_running(&self->work->session)) {
        launch(self, arena);
        claim = keeper_inspect(keepers, instance->id);
    }
    if (claim.phase == CLAIM_STRAYS ||
        (claim.phase == CLAIM_RUNNING && process->phase == PHASE_CLOSING))
        keeper_stop(keepers, instance->id);
    else if (claim.phase == CLAIM_RUNNING && instance->delivered != self->work->bookmark.step)
        deliver(self, arena);
    if (process->offset - instance->released >= RELEASE_SIZE_MIN &&
        keeper_release(keepers, instance->id, process->offset, &(err_t){0}) == 0)
        instance->released = process->offset;
    return claim;
}

static const char *last_words(const guest_t *self, arena_t *arena)
{
    /* Without its secrets, they could not be kept out of the log. */
    if (!self->secrets)
        return "";
    excerpt_t end =
        keeper_stderr_tail(self->guests->keepers, arena, self->instance.id, LAST_WORDS_READ_SIZE);
    const char *text = redact_bytes(arena, self->secrets, end.bytes);
    return redact_last_words(
        arena, &self->secrets->agent,
        redact_servers(arena, servers_of(self, arena), (bytes_t){text, strlen(text)}));
}

static void see_fate(const guest_t *self, arena_t *arena, const claim_t *claim,
                     standing_t *standing)
{
    command_spec_t spec = self->secrets ? spec_of(self, arena) : (command_spec_t){0};
    standing->fate = command_spec_outcome(self->secrets ? &spec : NULL, claim, arena);
    if (claim->ending == ENDING_NO_PROGRAM)
        standing->fate = arena_printf(arena, "%s; %s", standing->fate,
                                      agents_how_to_install(arena, self->work->session.agent));
    standing->by_itself = !claim->cut && claim->ending != ENDING_LOST &&
                          !(claim->ending == ENDING_SIGNALLED && claim->code == SIGKILL);
    standing->delivery =
        keeper_delivery(self->guests->keepers, self->instance.id,
                        self->work->bookmark.process.awaited, is_of_this_boot(self));
}

/* Its output. */

/* Whole lines from the bookmark on. A long line is searched once, and held only when it
 * is whole. */
static bytes_t read_lines(guest_t *self, arena_t *arena, bool *drained)
{
    keepers_t *keepers = self->guests->keepers;
    instance_t *instance = &self->instance;
    int64_t offset = self->work->bookmark.process.offset;
    *drained = false;
    if (instance->whole < offset)
        instance->scanned = instance->whole = offset;
    if (instance->whole - offset < READ_SIZE) {
        bytes_t news =
            keeper_receive(keepers, arena, instance->id, instance->scanned, READ_SIZE).bytes;
        const char *end = memrchr(news.data, '\n', news.size);
        if (end)
            instance->whole = instance->scanned + (end - news.data) + 1;
        instance->scanned += (int64_t)news.size;
        *drained = news.size < READ_SIZE;
    }
    if (instance->scanned - instance->whole > CONTENT_SIZE_MAX)
        mem_assign(
            &instance->trouble,
            arena_printf(arena, "sent a message over the limit of %d MiB", CONTENT_SIZE_MAX / MIB));
    return keeper_receive(keepers, arena, instance->id, offset, (size_t)(instance->whole - offset))
        .bytes;
}

/* The clock. */

static void on_deadline(void *context)
{
    guest_t *self = context;
    self->overdue = true;
    review_in(self, 0);
}

static void keep_deadline(guest_t *self, arena_t *arena)
{
    const bookmark_t *mark = &self->work->bookmark;
    int64_t patience_ms = life_patience_ms(mark);
    const char *wait = arena_printf(arena, "%" PRId64 " %" PRId64 " %" PRId64, mark->launches,
                                    mark->process.awaited, patience_ms);
    if (text_equal(self->waiting_for, wait))
        return;
    mem_assign(&self->waiting_for, wait);
    self->overdue = false;
    alarm_cancel(&self->deadline);
    if (patience_ms)
        peer_after(peer_of(self), &self->deadline, patience_ms, on_deadline, self);
}

/* Steps. */

static void learn(guest_t *self, const work_t *work)
{
    /* The watch and a relay's reply can overtake each other. */
    if (!self->work || (work->session.revision >= self->work->session.revision &&
                        work->bookmark.step >= self->work->bookmark.step)) {
        free(self->work);
        self->work = record_clone(&kind_work, work);
    }
    review_in(self, 0);
}

static void on_relayed(void *context, const envelope_t *in)
{
    guest_t *self = context;
    if (in->msg.type == MSG_RELAYED) {
        learn(self, &in->msg.relayed.work);
    } else if (in->msg.refused.code == REFUSAL_UNKNOWN) {
        if (self->instance.id)
            evict(self->guests->keepers, self->instance.id);
        guest_free(self);
    } else {
        log_line("a step of %s was refused: %s", self->work->session.id, in->msg.refused.reason);
        review_in(self, RETRY_MS);
    }
}

static void relay(guest_t *self, step_t *step)
{
    peer_t *peer = peer_of(self);
    int64_t early_ms = self->relayed_ms + TEXT_PACE_MS - peer->alarms.now_ms;
    if (early_ms > 0 && !step_is_urgent(step) &&
        step->mark.process.offset - self->work->bookmark.process.offset < READ_SIZE / 2) {
        review_in(self, early_ms);
        return;
    }
    self->relayed_ms = peer->alarms.now_ms;
    step->mark.step++;
    const session_t *session = &self->work->session;
    msg_t msg = {MSG_RELAY, .relay = {session->id, session->revision, step->mark, step->events}};
    peer_ask(peer, &self->relay, NAME_REGISTRY, &msg, NULL, on_relayed, self);
}

static void take_step(guest_t *self, arena_t *arena)
{
    standing_t standing = {.boot = keepers_boot(self->guests->keepers), .drained = true};
    bytes_t lines = {0};
    err_t err;
    if (read_secrets(self, arena, &err) != 0)
        standing.lacking = err.text;
    if (self->instance.id) {
        /* First, so that all that it wrote before its end is there to be read. */
        claim_t claim = obey(self, arena);
        if (is_of_this_boot(self) && self->work->bookmark.process.phase != PHASE_CLOSING)
            lines = read_lines(self, arena, &standing.drained);
        if (claim.phase == CLAIM_BLANK || claim.phase == CLAIM_OVER)
            see_fate(self, arena, &claim, &standing);
        standing.has_exited = claim.phase != CLAIM_RUNNING;
        standing.last_words = standing.fate ? last_words(self, arena) : "";
        standing.trouble = self->instance.trouble;
    }
    keep_deadline(self, arena);
    standing.overdue = self->overdue;

    step_t step = step_begin(arena, self->work, self->secrets);
    step.output = home_output(arena, self->guests->actor->home, step.session.id);
    step.servers = lines.size ? servers_of(self, arena) : NULL;
    hearing_take(&step, lines);
    life_decide(&step, &standing);
    if (step_has_news(&step))
        relay(self, &step);
    else if (!standing.drained)
        review_in(self, 1);
}

static void review(void *context)
{
    guest_t *self = context;
    if (request_is_open(&self->relay))
        return;
    arena_t *arena = arena_new();
    follow_bookmark(self, arena);
    if (session_needs(&self->work->session, ROLE_AGENTS))
        take_step(self, arena);
    else
        guest_free(self);
    arena_destroy(&arena);
}

/* All of them. */

static guest_t *owner_of(guests_t *self, const char *id)
{
    return map_get(self->by_session, arena_copy(self->actor->scratch, id, strcspn(id, ".")));
}

static void on_keeper_change(void *context, const char *id)
{
    guest_t *guest = owner_of(context, id);
    if (guest && !alarm_is_set(&guest->review))
        review_in(guest, 0);
}

void guests_update(guests_t *self, const work_t *work)
{
    guest_t *guest = map_get(self->by_session, work->session.id);
    if (!guest) {
        guest = mem_alloc(sizeof *guest);
        guest->guests = self;
        map_put(self->by_session, work->session.id, guest);
    }
    learn(guest, work);
}

void guests_sweep(guests_t *self)
{
    str_list_t ids = keepers_list(self->keepers, self->actor->scratch);
    LIST_EACH (id, &ids) {
        guest_t *guest = owner_of(self, *id);
        if (guest)
            follow_bookmark(guest, self->actor->scratch);
        if (!guest || !text_equal(guest->instance.id, *id))
            evict(self->keepers, *id);
    }
}

int guests_open(guests_t *self, actor_t *actor, err_t *err)
{
    *self = (guests_t){.actor = actor, .by_session = map_new()};
    self->keepers = keepers_open(actor->home, actor->poller, &actor->peer->alarms, NAME_AGENTS,
                                 on_keeper_change, self, err);
    return self->keepers ? 0 : -1;
}

void guests_close(guests_t *self)
{
    map_destroy(&self->by_session, guest_free);
    keepers_close(&self->keepers);
}
