/* Stands in for the broker, and is worse than the real one. In a storm it also repeats and reorders
 * messages. It passes on what an instance sends after a later one has taken its name, except for
 * `workspace`. */
#include "tests/sim/sim.h"

#include "proto/base/text.h"

typedef struct {
    const char *to;
    const char *from_instance;
    zmsg_t *frames; /* NULL once it is delivered or lost */
    bool is_from_workspace;
} in_flight_t;

static LIST_OF(in_flight_t *) packets;
static const char *latest_workspace; /* its instance, alive or not */

static void trace_packet(const in_flight_t *packet)
{
    envelope_t in;
    err_t err;
    if (!world.tracing || envelope_open(world.arena, frames_of(packet->frames), &in, &err) != 0)
        return;
    buf_t body = {0};
    record_put_json(&body, &kind_msg, &in.msg);
    trace("%s %s > %s: %s %.300s", in.header.from, packet->from_instance, packet->to,
          in.header.type, buf_text(&body));
    buf_free(&body);
}

/* `workspace` has no epoch, and is fenced by the broker: that passes nothing on from an instance
 * once it has heard from a later one, and keeps the order of what it has passed on. So no report
 * reaches the registry after a successor has heard what is due. */
static bool is_fenced(const in_flight_t *packet)
{
    return packet->is_from_workspace && packet->from_instance != latest_workspace;
}

static void arrive(void *context)
{
    in_flight_t *packet = context;
    node_t *to = node_named(packet->to);
    if (to && packet->frames && !is_fenced(packet)) {
        trace_packet(packet);
        zlistx_add_end(to->inbox, packet->frames);
        packet->frames = NULL;
    }
    zmsg_destroy(&packet->frames);
}

static void launch(const char *to, const char *from_instance, zmsg_t *frames)
{
    in_flight_t *packet = arena_alloc(world.arena, sizeof *packet);
    *packet = (in_flight_t){arena_strdup(world.arena, to), from_instance, frames,
                            *from_instance && text_equal(world.running->name, NAME_WORKSPACE)};
    *LIST_PUSH(world.arena, &packets) = packet;
    world_after(world.stormy && chance(5) ? roll(chance(20) ? 5000 : 100) : roll(2), arrive,
                packet);
}

static void transmit(const char *to, const char *from_instance, zmsg_t *frames)
{
    if (world.stormy && chance(2)) {
        tally.dropped++;
        zmsg_destroy(&frames);
        return;
    }
    if (world.stormy && chance(4)) {
        tally.repeated++;
        launch(to, from_instance, zmsg_dup(frames));
    }
    launch(to, from_instance, frames);
}

static member_t member_of(const node_t *node)
{
    return (member_t){node->name, node->behaviour->role, 0, node->instance, 0};
}

static zmsg_t *welcome(const char *to, int64_t re)
{
    msg_t msg = {.type = MSG_WELCOME};
    for (const node_t *node = world.nodes; node < world.nodes + SIM_NODE_COUNT_MAX; node++)
        if (node->alive && node->behaviour && !node->zombie)
            *LIST_PUSH(world.arena, &msg.welcome.actors) = member_of(node);
    return envelope_pack((header_t){.to = to, .from = NAME_BROKER, .re = re}, &msg, NULL);
}

void network_join(node_t *node)
{
    if (text_equal(node->name, NAME_WORKSPACE))
        latest_workspace = node->instance;
    transmit(node->name, "", welcome(node->name, 0));
    for (const node_t *other = world.nodes;
         node->behaviour && other < world.nodes + SIM_NODE_COUNT_MAX; other++)
        if (other->alive && other != node && !other->zombie)
            transmit(other->name, "",
                     envelope_pack((header_t){.to = other->name, .from = NAME_BROKER},
                                   &(msg_t){MSG_ARRIVED, .arrived = {member_of(node)}}, NULL));
}

void network_send(void *link)
{
    node_t *node = link;
    for (zmsg_t *frames; (frames = peer_take(node->actor.peer));) {
        header_t header;
        err_t err;
        DEMAND(envelope_open_header(node->actor.peer->scratch, frames_of(frames), &header, &err) ==
                   0,
               "%s", err.text);
        if (!text_equal(header.to, NAME_BROKER)) {
            transmit(header.to, node->instance, frames);
            continue;
        }
        DEMAND(text_equal(header.type, "roster"), "the broker was sent %s", header.type);
        transmit(node->name, "", welcome(node->name, header.id));
        zmsg_destroy(&frames);
    }
}

void network_lose_all(void)
{
    LIST_EACH (packet, &packets)
        zmsg_destroy(&(*packet)->frames);
    memset(&packets, 0, sizeof packets);
}

void network_restart_broker(void)
{
    trace("the broker restarts");
    network_lose_all();
    for (node_t *node = world.nodes; node < world.nodes + SIM_NODE_COUNT_MAX; node++)
        if (node->alive && !node->zombie)
            network_join(node);
}
