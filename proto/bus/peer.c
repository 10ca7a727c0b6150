#include "proto/bus/peer.h"

#include "proto/base/text.h"
#include "proto/os/log.h"

#include <assert.h>
#include <stdarg.h>

enum {
    /* The timer is a fallback: requests are also repeated at once when their receiver returns. */
    REPEAT_FIRST_MS = 1000,
    REPEAT_MAX_MS = 16000,
    /* A large request takes a while to arrive, and a repeat of it would only be in its way. */
    SIZE_PER_MS = 4 * KIB,
    UNSAVED_REPEAT_MS = 200,
    UNSAVED_COUNT_MAX = 3,
    UNDECODABLE_COUNT_MAX = 3,
};

static size_t hash_id(const void *id)
{
    return (size_t) * (const int64_t *)id;
}

static int compare_ids(const void *one, const void *other)
{
    return *(const int64_t *)one != *(const int64_t *)other;
}

peer_t *peer_new(const char *name, const char *instance, int64_t first_id)
{
    peer_t *self = mem_alloc(sizeof *self);
    self->name = mem_strdup(name);
    self->instance = mem_strdup(instance);
    self->scratch = arena_new();
    self->requests_by_id = mem_check(zhashx_new());
    zhashx_set_key_hasher(self->requests_by_id, hash_id);
    zhashx_set_key_comparator(self->requests_by_id, compare_ids);
    zhashx_set_key_duplicator(self->requests_by_id, NULL);
    zhashx_set_key_destructor(self->requests_by_id, NULL);
    TAILQ_INIT(&self->requests);
    self->last_id = first_id;
    return self;
}

void peer_destroy(peer_t **self_p)
{
    peer_t *self = *self_p;
    if (!self)
        return;
    while (!TAILQ_EMPTY(&self->requests))
        request_cancel(TAILQ_FIRST(&self->requests));
    alarms_free(&self->alarms);
    zhashx_destroy(&self->requests_by_id);
    outbox_free(&self->outbox);
    arena_destroy(&self->scratch);
    free(self->instance);
    free(self->name);
    free(self);
    *self_p = NULL;
}

void peer_after(peer_t *self, alarm_t *alarm, int64_t delay_ms, alarm_fn *fire, void *context)
{
    alarm_set(alarm, &self->alarms, delay_ms, fire, context);
}

zmsg_t *peer_take(peer_t *self)
{
    packet_t *packet = outbox_take(&self->outbox);
    zmsg_t *message = packet ? frames_copy(packet->frames) : NULL;
    packet_release(&packet);
    return message;
}

void peer_tell(peer_t *self, const char *to, const msg_t *msg)
{
    outbox_add(&self->outbox, packet_new((header_t){.to = to, .from = self->name}, msg, NULL));
}

zmsg_t *peer_hello(const peer_t *self, const char *role, int64_t pid)
{
    return envelope_pack((header_t){.to = NAME_BROKER, .from = self->name},
                         &(msg_t){MSG_HELLO, .hello = {role, pid, self->capacity, .bundles = true}},
                         NULL);
}

void peer_reply(peer_t *self, const header_t *asked, const msg_t *msg, const secrets_t *secrets)
{
    header_t header = {.to = asked->from, .from = self->name, .re = asked->id};
    if (asked->id)
        outbox_add(&self->outbox, packet_new(header, msg, secrets));
}

void caller_set(caller_t *self, const header_t *asked)
{
    mem_assign(&self->from, asked->from);
    self->id = asked->id;
}

header_t caller_header(const caller_t *self)
{
    return (header_t){.from = self->from, .id = self->id};
}

void peer_done(peer_t *self, const header_t *asked)
{
    peer_reply(self, asked, &(msg_t){.type = MSG_DONE}, NULL);
}

void peer_refuse(peer_t *self, const header_t *asked, refusal_t code, const char *format, ...)
{
    char reason[sizeof(err_t)];
    va_list args;
    va_start(args, format);
    vsnprintf(reason, sizeof reason, format, args);
    va_end(args);
    const char *text = text_repaired(self->scratch, reason, strlen(reason));
    peer_reply(self, asked, &(msg_t){MSG_REFUSED, .refused = {code, text}}, NULL);
}

static void transmit(void *context)
{
    request_t *request = context;
    outbox_add(&request->peer->outbox, packet_share(request->packet));
    peer_after(request->peer, &request->alarm,
               request->wait_ms + (int64_t)frames_size(request->packet->frames) / SIZE_PER_MS,
               transmit, request);
    if (request->wait_ms < REPEAT_MAX_MS)
        request->wait_ms *= 2;
}

void peer_ask(peer_t *self, request_t *request, const char *to, const msg_t *msg,
              const secrets_t *secrets, receive_fn *on_reply, void *context)
{
    request_cancel(request);
    header_t header = {.to = to, .from = self->name, .id = ++self->last_id};
    *request = (request_t){
        .peer = self,
        .id = header.id,
        .packet = packet_new(header, msg, secrets),
        .wait_ms = REPEAT_FIRST_MS,
        .on_reply = on_reply,
        .context = context,
    };
    TAILQ_INSERT_TAIL(&self->requests, request, link);
    int taken = zhashx_insert(self->requests_by_id, &request->id, request);
    assert(!taken); /* a reply is matched to its request by the id alone */
    transmit(request);
}

void request_amend(request_t *self, const msg_t *msg)
{
    assert(request_is_open(self));
    packet_t *old = self->packet;
    self->packet =
        packet_new((header_t){.to = old->to, .from = self->peer->name, .id = self->id}, msg, NULL);
    packet_release(&old);
    self->wait_ms = REPEAT_FIRST_MS;
    peer_after(self->peer, &self->alarm, self->wait_ms, transmit, self);
}

void request_cancel(request_t *self)
{
    if (!self->peer)
        return;
    zhashx_delete(self->peer->requests_by_id, &self->id);
    TAILQ_REMOVE(&self->peer->requests, self, link);
    alarm_cancel(&self->alarm);
    packet_release(&self->packet);
    *self = (request_t){0};
}

bool request_is_open(const request_t *self)
{
    return self->peer;
}

/* Repeats the open requests to one name, or with NULL all of them, oldest first. */
static void repeat_requests(peer_t *self, const char *to)
{
    request_t *request;
    TAILQ_FOREACH (request, &self->requests, link) {
        if (!to || text_equal(request->packet->to, to)) {
            request->wait_ms = REPEAT_FIRST_MS;
            request->unreachable = false;
            transmit(request);
        }
    }
}

static bool leaves_open(const msg_t *reply)
{
    return reply->type == MSG_PREVIEW || (reply->type == MSG_PAGE && reply->page.open) ||
           (reply->type == MSG_CHANGES && reply->changes.open);
}

/* The open request that a message answers, or NULL. The sender is checked because ids can be
 * guessed, and a remote peer must not answer in another's place. */
static request_t *request_of(peer_t *self, const header_t *reply)
{
    request_t *request = zhashx_lookup(self->requests_by_id, &reply->re);
    bool is_answer = request && (text_equal(reply->from, request->packet->to) ||
                                 text_equal(reply->from, NAME_BROKER));
    return is_answer ? request : NULL;
}

static void on_reply(peer_t *self, const envelope_t *in)
{
    request_t *request = request_of(self, &in->header);
    if (!request)
        return;
    request->unreachable = in->msg.type == MSG_UNREACHABLE;
    self->has_missed |= request->unreachable;
    if (request->unreachable)
        return;
    if (in->msg.type == MSG_REFUSED && in->msg.refused.code == REFUSAL_UNSAVED &&
        (self->retries_forever || ++request->unsaved_count < UNSAVED_COUNT_MAX)) {
        request->wait_ms = REPEAT_FIRST_MS;
        peer_after(self, &request->alarm, UNSAVED_REPEAT_MS, transmit, request);
        return;
    }
    if (in->msg.type == MSG_REFUSED && request->outlasts_refusal) {
        if (!request->was_refused)
            log_line("%s has refused a request, which will be repeated: %s", in->header.from,
                     in->msg.refused.reason);
        request->was_refused = true;
        return;
    }
    receive_fn *callback = request->on_reply;
    void *context = request->context;
    if (!leaves_open(&in->msg))
        request_cancel(request);
    if (callback)
        callback(context, in);
}

/* An actor logs the fault and keeps repeating its request, since an upgrade that is under way will
 * cure it. A client, whose user would wait for ever, soon gets a refusal with the cause. */
static void on_undecodable_reply(peer_t *self, const header_t *header, const err_t *err)
{
    request_t *request = request_of(self, header);
    if (!request)
        return;
    const char *reason = arena_printf(
        self->scratch,
        "cannot read the reply of %s: %s; if troupe has been upgraded, run `troupe restart` and "
        "start this program again",
        header->from, text_repaired(self->scratch, err->text, strlen(err->text)));
    request->undecodable_count++;
    if (self->retries_forever && request->undecodable_count == 1)
        log_line("%s", reason);
    else if (!self->retries_forever && request->undecodable_count == UNDECODABLE_COUNT_MAX)
        on_reply(self, &(envelope_t){.header = *header,
                                     .msg = {MSG_REFUSED, .refused = {REFUSAL_INVALID, reason}}});
}

static void on_broker_message(peer_t *self, const msg_t *msg)
{
    if (msg->type == MSG_WELCOME) {
        self->mismatch = (err_t){0};
        self->welcomed = true;
        self->may_bundle = msg->welcome.bundles;
        repeat_requests(self, NULL);
    } else if (msg->type == MSG_ARRIVED) {
        repeat_requests(self, msg->arrived.actor.name);
    } else if (msg->type == MSG_SUPERSEDED) {
        self->superseded = true;
    } else if (msg->type == MSG_REFUSED && msg->refused.code == REFUSAL_DENIED) {
        err_set(&self->denial, "%s", msg->refused.reason);
    }
}

void peer_receive(peer_t *self, frames_t frames)
{
    envelope_t in;
    err_t err;
    if (envelope_open(self->scratch, frames, &in, &err) != 0) {
        /* The broker forwards only its own version, so the mismatch is with the broker. */
        if (in.header.v != WIRE_VERSION)
            self->mismatch = err;
        else if (in.header.re)
            on_undecodable_reply(self, &in.header, &err);
        else if (name_is_valid(in.header.from))
            peer_refuse(self, &in.header, REFUSAL_INVALID, "%s", err.text);
        return;
    }
    if (in.header.re) {
        on_reply(self, &in);
    } else if (in.msg.type == MSG_PING) {
        peer_reply(self, &in.header, &(msg_t){MSG_PONG, .pong = {self->instance}}, NULL);
    } else {
        if (text_equal(in.header.from, NAME_BROKER))
            on_broker_message(self, &in.msg);
        if (self->on_message)
            self->on_message(self->context, &in);
    }
}
