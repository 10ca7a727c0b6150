/* The capability that hosts other vendors' agents: a client of the Agent Client Protocol, with one
 * process for each session, under a keeper. Its progress with each agent is a bookmark, which the
 * registry stores together with the events that were read up to there.
 *
 *   step       a bookmark, and the next one            offers     what each agent supports
 *   lifecycle  what to do next with a process or turn  reader     the agent's output, as events
 *   requests   troupe's requests to the agent          responses  the agent's responses to them
 *   calls      its tool calls and permission requests
 *
 * This file has all contact with the agents' processes, their streams and the clock. An agent is
 * only sent what a stored bookmark says, and each such action is safe to repeat. */
#include "actors/capability/agents/agents.h"

#include "actors/capability/agents/offers.h"
#include "actors/capability/agents/requests.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/bus/watcher.h"
#include "proto/os/log.h"
#include "proto/session/jobs/time_limit.h"
#include "store/config/agents.h"
#include "store/config/redact.h"
#include "store/home/logins.h"
#include "store/home/vault.h"

#include <inttypes.h>

enum {
    READ_SIZE = 256 * KIB, /* for one step, unless a line is longer */
    RELEASE_SIZE_MIN = MIB,
    /* The least time between two steps that bring only text, so that no token costs a sync. */
    TEXT_PACE_MS = 100,
    RETRY_MS = 1000,
};

typedef struct {
    actor_t *actor;
    keepers_t *keepers;
    map_t *by_session;
    watcher_t watcher;
} agents_t;

/* The process that the bookmark names. */
typedef struct {
    char *id;        /* of its keeper; NULL if there is none */
    int64_t scanned; /* how much of its output has been searched for the ends of lines */
    int64_t whole;   /* the offset after the last complete line */
    int64_t released;
    int64_t delivered; /* the last step whose outgoing messages it has been sent */
    char *trouble;     /* why it cannot be used, though it may be running */
} instance_t;

typedef struct {
    agents_t *agents;
    work_t *work;
    secrets_t *secrets; /* of the latest hosted turn */
    char *secrets_name;
    instance_t instance;

    request_t submission;
    alarm_t review;
    int64_t submitted_ms;

    alarm_t deadline;
    char *waiting_for; /* names the wait that the deadline bounds */
    bool overdue;
    alarm_t time_limit;
} hosted_agent_t;

static void review(void *context);

static peer_t *peer_of(const hosted_agent_t *self)
{
    return self->agents->actor->peer;
}

static void review_in(hosted_agent_t *self, int64_t delay_ms)
{
    peer_after(peer_of(self), &self->review, delay_ms, review, self);
}

static void instance_clear(instance_t *self)
{
    free(self->id);
    free(self->trouble);
    *self = (instance_t){0};
}

static void hosted_agent_free(void *object)
{
    hosted_agent_t *self = object;
    map_remove(self->agents->by_session, self->work->session.id);
    request_cancel(&self->submission);
    alarm_cancel(&self->review);
    alarm_cancel(&self->deadline);
    alarm_cancel(&self->time_limit);
    instance_clear(&self->instance);
    free(self->waiting_for);
    free(self->secrets_name);
    free(self->secrets);
    free(self->work);
    free(self);
}

/* The process. */

static void follow_bookmark(hosted_agent_t *self, arena_t *arena)
{
    const bookmark_t *mark = &self->work->bookmark;
    const char *id = arena_printf(arena, "%s.%" PRId64, self->work->session.id, mark->launches);
    if (text_equal(self->instance.id, mark->process.phase ? id : NULL))
        return;
    if (self->instance.id)
        keeper_discard(self->agents->keepers, self->instance.id);
    instance_clear(&self->instance);
    self->instance.id = mark->process.phase ? mem_strdup(id) : NULL;
    self->instance.scanned = self->instance.whole = mark->process.offset;
}

static int read_secrets(hosted_agent_t *self, arena_t *arena, err_t *err)
{
    const work_t *work = self->work;
    if (!session_is_hosted(&work->session) ||
        (work->secrets && text_equal(self->secrets_name, work->secrets)))
        return 0;
    secrets_t secrets;
    if (vault_get(arena, self->agents->actor->home, work->secrets, &secrets, err) != 0)
        return -1;
    logins_mask(arena, self->agents->actor->home, &secrets);
    free(self->secrets);
    self->secrets = record_clone(&kind_secrets, &secrets);
    mem_assign(&self->secrets_name, work->secrets);
    return 0;
}

static command_spec_t spec_of(const hosted_agent_t *self, arena_t *arena)
{
    return command_spec_of_server(arena, &self->secrets->agent, self->work->session.cwd,
                                  self->secrets);
}

static void give_up(hosted_agent_t *self, arena_t *arena, const char *what, const err_t *err)
{
    mem_assign(&self->instance.trouble, arena_printf(arena, "%s: %s", what, err->text));
}

static bool is_of_this_boot(const hosted_agent_t *self)
{
    return text_equal(self->work->bookmark.process.boot, keepers_boot(self->agents->keepers));
}

static void launch(hosted_agent_t *self, arena_t *arena)
{
    command_spec_t spec = spec_of(self, arena);
    err_t err;
    if (keeper_start(self->agents->keepers, self->instance.id, &spec, &err) != 0)
        give_up(self, arena, "could not start", &err);
}

/* NULL if the turn's secrets are not known. */
static const server_list_t *servers_of(const hosted_agent_t *self, arena_t *arena)
{
    if (!self->secrets)
        return NULL;
    server_list_t *servers = arena_alloc(arena, sizeof *servers);
    *servers = requests_servers(arena, self->work, self->secrets, self->agents->actor->home);
    return servers;
}

static void deliver(hosted_agent_t *self, arena_t *arena)
{
    const bookmark_t *mark = &self->work->bookmark;
    instance_t *instance = &self->instance;
    err_t err;
    LIST_EACH (letter, &mark->letters) {
        const char *text = requests_line(arena, letter, self->work, servers_of(self, arena));
        if (text && keeper_send(self->agents->keepers, instance->id, letter->number,
                                (bytes_t){text, strlen(text)}, &err) != 0) {
            give_up(self, arena, "could not be written to", &err);
            return;
        }
    }
    instance->delivered = mark->step;
}

/* Starts, stops or writes to the process as the bookmark says, and returns its keeper's claim. */
static claim_t reconcile(hosted_agent_t *self, arena_t *arena)
{
    const hosted_process_t *process = &self->work->bookmark.process;
    keepers_t *keepers = self->agents->keepers;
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

static const char *stderr_tail(const hosted_agent_t *self, arena_t *arena)
{
    /* Without the secrets, stderr cannot be redacted. */
    if (!self->secrets)
        return "";
    excerpt_t end =
        keeper_stderr_tail(self->agents->keepers, arena, self->instance.id, STDERR_TAIL_READ_SIZE);
    const char *text = redact_bytes(arena, self->secrets, end.bytes);
    return redact_stderr_tail(
        arena, &self->secrets->agent,
        redact_servers(arena, servers_of(self, arena), (bytes_t){text, strlen(text)}));
}

static void read_exit(const hosted_agent_t *self, arena_t *arena, const claim_t *claim,
                      process_status_t *status)
{
    command_spec_t spec = self->secrets ? spec_of(self, arena) : (command_spec_t){0};
    status->exit_result = command_spec_outcome(self->secrets ? &spec : NULL, claim, arena);
    if (claim->ending == ENDING_NO_PROGRAM)
        status->exit_result = arena_printf(arena, "%s; %s", status->exit_result,
                                           agents_how_to_install(arena, self->work->session.agent));
    status->by_itself = !claim->cut && claim->ending != ENDING_LOST &&
                        !(claim->ending == ENDING_SIGNALLED && claim->code == SIGKILL);
    status->delivery = keeper_delivery(self->agents->keepers, self->instance.id,
                                       self->work->bookmark.process.awaited, is_of_this_boot(self));
}

/* The process's output. */

/* The complete lines after the bookmark. A long line is scanned only once, and is loaded only when
 * it is complete. */
static bytes_t read_lines(hosted_agent_t *self, arena_t *arena, bool *drained)
{
    keepers_t *keepers = self->agents->keepers;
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

/* Timeouts. */

static void on_deadline(void *context)
{
    hosted_agent_t *self = context;
    self->overdue = true;
    review_in(self, 0);
}

static void keep_deadline(hosted_agent_t *self, arena_t *arena)
{
    const bookmark_t *mark = &self->work->bookmark;
    int64_t timeout_ms = lifecycle_timeout_ms(mark);
    const char *wait = arena_printf(arena, "%" PRId64 " %" PRId64 " %" PRId64, mark->launches,
                                    mark->process.awaited, timeout_ms);
    if (text_equal(self->waiting_for, wait))
        return;
    mem_assign(&self->waiting_for, wait);
    self->overdue = false;
    alarm_cancel(&self->deadline);
    if (timeout_ms)
        peer_after(peer_of(self), &self->deadline, timeout_ms, on_deadline, self);
}

/* Whether the turn may have used up the session's --max-time. If not, it looks again when it may.
 */
static bool watch_time_limit(hosted_agent_t *self)
{
    peer_t *peer = peer_of(self);
    maybe_t deadline = session_hosted_deadline(&self->work->session);
    alarm_cancel(&self->time_limit);
    if (deadline.known && deadline.value > peer->wall_ms)
        peer_after(peer, &self->time_limit, deadline.value - peer->wall_ms, review, self);
    return deadline.known && deadline.value <= peer->wall_ms;
}

/* Steps. */

static void update_work(hosted_agent_t *self, const work_t *work)
{
    /* The watch and the reply to a step can overtake each other. */
    if (!self->work || (work->session.revision >= self->work->session.revision &&
                        work->bookmark.step >= self->work->bookmark.step)) {
        free(self->work);
        self->work = record_clone(&kind_work, work);
    }
    review_in(self, 0);
}

static void on_submitted(void *context, const envelope_t *in)
{
    hosted_agent_t *self = context;
    if (in->msg.type == MSG_RELAYED) {
        update_work(self, &in->msg.relayed.work);
    } else if (in->msg.refused.code == REFUSAL_UNKNOWN) {
        if (self->instance.id)
            keeper_discard(self->agents->keepers, self->instance.id);
        hosted_agent_free(self);
    } else {
        log_line("a step of %s was refused: %s", self->work->session.id, in->msg.refused.reason);
        review_in(self, RETRY_MS);
    }
}

static void submit(hosted_agent_t *self, step_t *step)
{
    peer_t *peer = peer_of(self);
    int64_t early_ms = self->submitted_ms + TEXT_PACE_MS - peer->alarms.now_ms;
    if (early_ms > 0 && !step_is_urgent(step) &&
        step->mark.process.offset - self->work->bookmark.process.offset < READ_SIZE / 2) {
        review_in(self, early_ms);
        return;
    }
    assert(!request_is_open(&self->submission) && step->mark.step == self->work->bookmark.step);
    self->submitted_ms = peer->alarms.now_ms;
    step->mark.step++;
    const session_t *session = &self->work->session;
    msg_t msg = {MSG_RELAY, .relay = {session->id, session->revision, step->mark, step->events}};
    peer_ask(peer, &self->submission, NAME_REGISTRY, &msg, NULL, on_submitted, self);
}

static void take_step(hosted_agent_t *self, arena_t *arena)
{
    process_status_t status = {.boot = keepers_boot(self->agents->keepers), .drained = true};
    bytes_t lines = {0};
    err_t err;
    if (read_secrets(self, arena, &err) != 0)
        status.secrets_error = err.text;
    if (self->instance.id) {
        /* Inspect before reading, so that an exit is never seen ahead of the output before it. */
        claim_t claim = reconcile(self, arena);
        if (is_of_this_boot(self) && self->work->bookmark.process.phase != PHASE_CLOSING)
            lines = read_lines(self, arena, &status.drained);
        if (claim.phase == CLAIM_BLANK || claim.phase == CLAIM_OVER)
            read_exit(self, arena, &claim, &status);
        status.has_exited = claim.phase != CLAIM_RUNNING;
        status.stderr_tail = status.exit_result ? stderr_tail(self, arena) : "";
        status.trouble = self->instance.trouble;
    }
    keep_deadline(self, arena);
    status.overdue = self->overdue;

    step_t step = step_begin(arena, self->work, self->secrets);
    actor_t *actor = self->agents->actor;
    hosted_phase_t phase = step.mark.process.phase;
    step.output = home_output(arena, actor->home, step.session.id);
    step.editor_servers = step.session.servers;
    if (step.editor_servers && phase <= PHASE_READY &&
        vault_get(arena, actor->home, step.editor_servers, &(secrets_t){0}, &(err_t){0}) != 0)
        step.editor_servers = NULL;
    step.servers = lines.size ? servers_of(self, arena) : NULL;
    reader_take(&step, lines);
    if (self->secrets && phase == PHASE_GREETING && step.mark.process.phase == PHASE_OPENING)
        offers_save(actor, self->secrets, &step.mark.process);
    status.takes_no_images = self->secrets && !phase && offers_exclude_images(actor, self->secrets);
    lifecycle_decide(&step, &status);
    bool is_time_up = watch_time_limit(self);
    if (is_time_up)
        step_end_message(&step);
    if (step_has_changes(&step) || is_time_up)
        submit(self, &step);
    else if (!status.drained)
        review_in(self, 1);
}

static void review(void *context)
{
    hosted_agent_t *self = context;
    if (request_is_open(&self->submission))
        return;
    arena_t *arena = arena_new();
    follow_bookmark(self, arena);
    if (session_needs(&self->work->session, ROLE_AGENTS))
        take_step(self, arena);
    else
        hosted_agent_free(self);
    arena_destroy(&arena);
}

/* The actor. */

static hosted_agent_t *owner_of(agents_t *self, const char *id)
{
    return map_get(self->by_session, arena_copy(self->actor->scratch, id, strcspn(id, ".")));
}

static void on_keeper_change(void *context, const char *id)
{
    hosted_agent_t *agent = owner_of(context, id);
    if (agent && !alarm_is_set(&agent->review))
        review_in(agent, 0);
}

static void on_work(void *state, const work_t *work)
{
    agents_t *self = state;
    hosted_agent_t *agent = map_get(self->by_session, work->session.id);
    if (!agent) {
        agent = mem_alloc(sizeof *agent);
        agent->agents = self;
        map_put(self->by_session, work->session.id, agent);
    }
    update_work(agent, work);
}

/* Ends the processes that no session owns. */
static void on_caught_up(void *state)
{
    agents_t *self = state;
    str_list_t ids = keepers_list(self->keepers, self->actor->scratch);
    LIST_EACH (id, &ids) {
        hosted_agent_t *agent = owner_of(self, *id);
        if (agent)
            follow_bookmark(agent, self->actor->scratch);
        if (!agent || !text_equal(agent->instance.id, *id))
            keeper_discard(self->keepers, *id);
    }
}

static void on_find_offers(void *state, const envelope_t *in)
{
    actor_t *actor = ((agents_t *)state)->actor;
    msg_t reply = {MSG_AGENT_OFFERS, .agent_offers = {offers_exclude_images(actor, &in->secrets)}};
    peer_reply(actor->peer, &in->header, &reply, NULL);
}

/* The agents' processes keep running under their keepers. */
static void destroy(void *state)
{
    agents_t *self = state;
    watcher_stop(&self->watcher);
    map_destroy(&self->by_session, hosted_agent_free);
    keepers_close(&self->keepers);
    free(self);
}

static void *start(actor_t *actor, err_t *err)
{
    static const watcher_ops_t watching = {on_work, on_caught_up};
    agents_t *self = mem_alloc(sizeof *self);
    *self = (agents_t){.actor = actor, .by_session = map_new()};
    self->keepers = keepers_open(actor->home, actor->poller, &actor->peer->alarms, NAME_AGENTS,
                                 on_keeper_change, self, err);
    if (!self->keepers) {
        destroy(self);
        return NULL;
    }
    watcher_start(&self->watcher, actor->peer, ROLE_AGENTS, &watching, self);
    return self;
}

const behaviour_t agents_behaviour = {
    .role = NAME_AGENTS,
    .format = 1,
    .start = start,
    .destroy = destroy,
    .handlers[MSG_FIND_OFFERS] = on_find_offers,
};
