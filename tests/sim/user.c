/* A user of several sessions, who checks that what is acknowledged is on disk (G1) and that what a
 * follower is given is the log, with no gap and nothing twice (G3, G21). */
#include "tests/sim/streams/streams.h"

#include "proto/base/text.h"
#include "proto/bus/follower.h"
#include "proto/session/session.h"

#include <inttypes.h>

typedef struct {
    int number;
    bool is_hosted, is_deleted;
    const char *id; /* NULL until its first prompt is accepted */
    int prompts_sent;
    int prompts_due;
    const char *text; /* of the prompt in flight */
    int64_t turn;     /* of the last one accepted */
    request_t prompting;
    request_t answering;
    request_t stopping;
    request_t pausing;
    request_t updating;
    request_t deleting;
    str_list_t answers;   /* the requests that it has answered */
    const char *answered; /* the last of them */
    int64_t stopped_through;
    alarm_t next_prompt;
    alarm_t next_act;

    follower_t follower;
    session_t *state;
    size_t seen; /* how many of the session's events the follower has passed */
    const char *message;
    buf_t shown;
} tab_t;

static peer_t *peer;
static tab_t tabs[SESSION_COUNT];

static const event_t *saved(const tab_t *tab, event_type_t type,
                            bool (*is_it)(const tab_t *, const event_t *))
{
    const event_t *found = NULL;
    LIST_EACH (event, oracle_events(tab->id)) {
        if (event->type == type && is_it(tab, event)) {
            DEMAND(!found, "G1: a repeat was applied twice, at seq %" PRId64, event->seq);
            found = event;
        }
    }
    return found;
}

/* Following. */

static void on_piece(tab_t *tab, const event_t *piece)
{
    tally.previews += !piece->seq;
    if (!text_equal(tab->message, piece->text.message))
        buf_truncate(&tab->shown, 0);
    tab->message = arena_strdup(world.arena, piece->text.message);
    DEMAND(piece->text.offset == (int64_t)tab->shown.size, "G21: a follower got a gap or a repeat");
    buf_puts(&tab->shown, piece->text.text);
}

static void on_event(void *context, const event_t *event)
{
    tab_t *tab = context;
    if (event->type == EVENT_TEXT)
        on_piece(tab, event);
    if (event_is_piece(event) || !event->seq)
        return;
    const event_list_t *log = oracle_events(tab->id);
    while (tab->seen < log->count && event_is_piece(&log->items[tab->seen]))
        tab->seen++;
    DEMAND(tab->seen < log->count && record_equal(&kind_event, event, &log->items[tab->seen]),
           "G1: a follower heard of seq %" PRId64 ", which is not the next on disk", event->seq);
    tab->seen++;
    if (event->type == EVENT_MESSAGE_ENDED) {
        const sim_reply_t *reply = model_reply(buf_text(&tab->shown));
        DEMAND(reply && text_equal(reply->text, buf_text(&tab->shown)),
               "G21: a follower did not get all of a reply");
    }
}

static void act(void *context);

static void on_head(void *context, const session_t *state)
{
    tab_t *tab = context;
    free(tab->state);
    tab->state = record_clone(&kind_session, state);
    if (!alarm_is_set(&tab->next_act))
        peer_after(peer, &tab->next_act, roll(400), act, tab);
}

static void on_follow_refused(void *context, const refused_msg_t *refusal)
{
    (void)context;
    violated("G1: an acknowledged session cannot be followed: %s", refusal->reason);
}

static void attach(tab_t *tab)
{
    static const follower_ops_t ops = {on_event, on_head, on_follow_refused};
    tab->seen = 0;
    tab->message = NULL;
    follower_start(&tab->follower, peer,
                   &(follow_msg_t){.session = tab->id,
                                   .wait = true,
                                   .live = true,
                                   .standing = chance(50),
                                   .attentive = notifications_are_followed()},
                   &ops, tab);
}

/* Answering and stopping. */

static bool closes_answered(const tab_t *tab, const event_t *event)
{
    return text_equal(event->request_closed.request, tab->answered);
}

static void on_answered(void *context, const envelope_t *in)
{
    tab_t *tab = context;
    const event_t *closed = saved(tab, EVENT_REQUEST_CLOSED, closes_answered);
    DEMAND(closed, "G11: request %s is gone, and was never closed", tab->answered);
    DEMAND((in->msg.type == MSG_DONE) == (closed->request_closed.answer != NULL),
           "G1: the answer to %s got `%s`", tab->answered, in->header.type);
    tally.answered++;
    peer_after(peer, &tab->next_act, roll(400), act, tab);
}

static void on_stopped(void *context, const envelope_t *in)
{
    tab_t *tab = context;
    DEMAND(in->msg.type == MSG_DONE, "a stop was refused");
    /* A stop that changes nothing is not logged: an earlier one may have stopped these turns. */
    for (int64_t turn = 1; turn <= tab->stopped_through; turn++)
        DEMAND(oracle_is_stopped_or_ended(tab->id, turn),
               "G1: an acknowledged stop of turn %" PRId64 " is not on disk", turn);
}

static secrets_t secrets(void)
{
    static model_route_t spare = {.base_url = "http://spare/v1"};
    return (secrets_t){.base_url = "http://model/v1",
                       .key = "key",
                       .routes = LIST_ONE(&spare),
                       .hooks = hooks_commands(),
                       .servers = server_entries(),
                       .agent = {.name = AGENT_NAME, .command = "agent"},
                       .notifier.command = "/notifier"};
}

static settings_t settings(const tab_t *tab)
{
    static fallback_t spare = {"sim/spare", API_CHAT, .price = {{true, 1e6}, {true, 0}, {0}, {0}}};
    return (settings_t){.model = "sim/model",
                        .fallbacks = LIST_ONE(&spare),
                        .hooks = tab->is_hosted ? (hook_list_t){0} : hooks_settings(),
                        .notifies = notifications_are_on(),
                        .servers = server_is_on(),
                        .idle_ms = 1000,
                        .api = API_CHAT,
                        .price = {{true, 1e6}, {true, 0}, {0}, {0}},
                        .no_resume = tab->number == 0 && world.seed % 4 == 0};
}

static void answer(tab_t *tab, const call_t *call)
{
    static const char *const answers[] = {ANSWER_ALLOW,   ANSWER_ALLOW,  ANSWER_ALLOW,
                                          ANSWER_SESSION, ANSWER_ALWAYS, ANSWER_DENY};
    tab->answered = arena_strdup(world.arena, call->request);
    str_list_add(&tab->answers, tab->answered, world.arena);
    const char *choice = answers[roll(ARRAY_COUNT(answers))];
    if (tab->is_hosted || strstr(call->summary, "a hook asks"))
        choice = text_equal(choice, ANSWER_DENY) ? choice : ANSWER_ALLOW; /* it offers no rule */
    msg_t msg = {MSG_ANSWER, .answer = {tab->id, tab->answered, choice,
                                        chance(50) ? "because" : NULL, .settings = settings(tab)}};
    secrets_t private = secrets();
    peer_ask(peer, &tab->answering, NAME_REGISTRY, &msg, &private, on_answered, tab);
}

static void on_deleted(void *context, const envelope_t *in)
{
    tab_t *tab = context;
    tab->is_deleted = in->msg.type == MSG_DONE || in->msg.refused.code == REFUSAL_UNKNOWN;
    if (!tab->is_deleted)
        attach(tab);
}

/* A hosted agent that cannot reopen its conversation runs until its session is deleted. */
static bool is_to_be_deleted(const tab_t *tab)
{
    return tab->is_hosted && !agent_can_reopen();
}

static bool has_more_to_send(const tab_t *tab)
{
    return tab->prompts_sent < tab->prompts_due || request_is_open(&tab->prompting) ||
           request_is_open(&tab->answering) || request_is_open(&tab->stopping);
}

static void delete_when_idle(tab_t *tab)
{
    if (request_is_open(&tab->deleting) || tab->is_deleted)
        return;
    if (has_more_to_send(tab) || tab->state->turn_count < tab->turn) {
        peer_after(peer, &tab->next_act, 1000, act, tab);
        return;
    }
    follower_stop(&tab->follower);
    peer_ask(peer, &tab->deleting, NAME_REGISTRY,
             &(msg_t){MSG_DELETE_SESSION, .delete_session = {.session = tab->id}}, NULL, on_deleted,
             tab);
}

static void act(void *context)
{
    tab_t *tab = context;
    const session_t *state = tab->state;
    if (is_to_be_deleted(tab) && !session_is_busy(state)) {
        delete_when_idle(tab);
        return;
    }
    if (session_is_busy(state) && !request_is_open(&tab->stopping) &&
        chance(state->script.id ? 10 : 3)) {
        tab->stopped_through = state->turn_count;
        msg_t stop = {MSG_STOP, .stop = {tab->id, 1, state->turn_count, chance(50)}};
        peer_ask(peer, &tab->stopping, NAME_REGISTRY, &stop, NULL, on_stopped, tab);
    }
    call_list_t requests = session_requests(state, world.arena);
    LIST_EACH (call, &requests)
        if (!request_is_open(&tab->answering) && !str_list_has(&tab->answers, call->request))
            answer(tab, call);
    if (state->turns.count && chance(state->paused ? 20 : 3)) {
        msg_t pause = {MSG_PAUSE, .pause = {tab->id, 1 + roll(3000)}};
        msg_t unpause = {MSG_UNPAUSE, .unpause = {.session = tab->id}};
        peer_ask(peer, &tab->pausing, NAME_REGISTRY, state->paused ? &unpause : &pause, NULL, NULL,
                 NULL);
    }
    if (world.stormy && chance(10)) {
        msg_t update = {MSG_UPDATE, .update = {tab->id,
                                               {.mode = chance(60) ? MODE_AUTO : MODE_ASK,
                                                .sandbox = chance(70) ? TOGGLE_ON : TOGGLE_OFF}}};
        if (tab->is_hosted)
            update.update.setup.sandbox = toggle_none;
        peer_ask(peer, &tab->updating, NAME_REGISTRY, &update, NULL, NULL, NULL);
    }
    if (world.stormy && !tab->is_hosted && chance(state->recording.turn ? 15 : 5))
        forks_make(peer, state);
    if (world.stormy && chance(state->turns.count ? 3 : state->worktree.base ? 80 : 40))
        workspace_ask(peer, state, settings(tab), secrets());
    if (chance(2))
        attach(tab);
}

/* Prompting. */

static void prompt(void *context);

static bool is_prompt_in_flight(const tab_t *tab, const event_t *event)
{
    return text_equal(event->prompt.text, tab->text);
}

static void on_accepted(void *context, const envelope_t *in)
{
    tab_t *tab = context;
    const accepted_msg_t *accepted = &in->msg.accepted;
    DEMAND(in->msg.type == MSG_ACCEPTED, "a prompt was refused: %s", in->msg.refused.reason);
    bool is_first = !tab->id;
    if (is_first)
        tab->id = arena_strdup(world.arena, accepted->session);
    const event_t *event = saved(tab, EVENT_PROMPT, is_prompt_in_flight);
    DEMAND(event && event->turn == accepted->turn &&
               accepted->turn >= (event->prompt.steer ? 1 : tab->turn + 1),
           "G1: \"%s\" was acknowledged as turn %" PRId64 ", and is not on disk as that", tab->text,
           accepted->turn);
    if (!event->prompt.steer)
        tab->turn = accepted->turn;
    if (is_first)
        attach(tab);
    if (tab->prompts_sent < tab->prompts_due)
        peer_after(peer, &tab->next_prompt, roll(2500), prompt, tab);
}

static void prompt(void *context)
{
    tab_t *tab = context;
    tab->text = arena_printf(world.arena, "job %d.%d", tab->number, ++tab->prompts_sent);
    msg_t msg = {MSG_PROMPT,
                 .prompt = {
                     .key = tab->text,
                     .session = tab->id,
                     .setup = {.cwd = world.home.folder, .mode = chance(60) ? MODE_AUTO : MODE_ASK},
                     .settings = settings(tab),
                     .text = tab->text,
                     .plugins = plugins_names(),
                     .shell = chance(10),
                     .unattended = chance(10),
                 }};
    msg.prompt.settings.sandbox.state = chance(25) ? TOGGLE_OFF : toggle_none;
    msg.prompt.setup.agent = tab->is_hosted ? AGENT_NAME : NULL;
    bool is_for_model = !msg.prompt.shell && !tab->is_hosted;
    msg.prompt.steer = is_for_model && chance(25);
    msg.prompt.compact = is_for_model && !msg.prompt.steer && chance(10);
    if (!msg.prompt.shell && !msg.prompt.steer && !msg.prompt.compact && chance(20))
        msg.prompt.check = (check_t){"check", .rounds_max = 1 + roll(3)};
    msg.prompt.versioned = tab->number == 2;
    if (msg.prompt.versioned && !tab->id) {
        msg.prompt.setup.name = VERSIONED_NAME;
        msg.prompt.setup.root = world.home.folder;
        msg.prompt.setup.worktree = chance(60);
        msg.prompt.setup.script = msg.prompt.setup.worktree && chance(50) ? "set up" : NULL;
    }
    if (tab->number == 1 && !tab->id)
        msg.prompt.setup.budget.cost = (dollars_t){true, (double)(1 + roll(8))};
    secrets_t private = secrets();
    peer_ask(peer, &tab->prompting, NAME_REGISTRY, &msg, &private, on_accepted, tab);
}

void user_start(void)
{
    streams_start();
    peer = node_start("user", NULL)->actor.peer;
    rewrites_start(peer);
    for (int i = 0; i < SESSION_COUNT; i++) {
        tabs[i] = (tab_t){
            .number = i, .is_hosted = i == 0 && agent_is_on(), .prompts_due = 1 + (int)roll(3)};
        peer_after(peer, &tabs[i].next_prompt, roll(1000), prompt, &tabs[i]);
    }
}

bool user_is_done(void)
{
    for (const tab_t *tab = tabs; tab < tabs + SESSION_COUNT; tab++) {
        if (has_more_to_send(tab) || tab->is_deleted != is_to_be_deleted(tab))
            return false;
        const event_list_t *log = oracle_events(tab->id);
        if (!tab->is_deleted && tab->follower.cursor != log->items[log->count - 1].seq)
            return false;
    }
    return forks_are_done() && workspace_is_done();
}

void user_stop(void)
{
    for (tab_t *tab = tabs; tab < tabs + SESSION_COUNT; tab++) {
        follower_stop(&tab->follower);
        buf_free(&tab->shown);
        free(tab->state);
    }
}
