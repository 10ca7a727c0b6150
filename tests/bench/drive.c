#include "tests/bench/drive.h"

#include "proto/base/hash.h"
#include "tests/bench/model.h"
#include "tests/bench/rig.h"

static const char prompt_text[] =
    "Please look at the failing test in the parser, find out why it rejects an empty list, fix the "
    "cause, and then run all of the tests again to be sure that nothing else has broken.";

struct lane {
    drive_t *drive;
    request_t request;
    follower_t follower;
    const char *session;
    int64_t length; /* of the session, in turns of this lane */
    int64_t turn;   /* the turn that the lane waits for; 0 for none */
    int64_t ended;  /* the latest turn that is done; its end may come before `accepted` */
    double sent_ms;
    alarm_t resuming;
};

static void send_prompt(void *context);

static void finish_if_done(lane_t *lane)
{
    drive_t *self = lane->drive;
    if (!lane->turn || lane->ended < lane->turn)
        return;
    lane->turn = 0;
    samples_add(&self->times, rig_now_ms() - lane->sent_ms);
    self->left--;
    peer_after(rig.peer, &lane->resuming, 0, send_prompt, lane);
}

static void on_event(void *context, const event_t *event)
{
    lane_t *lane = context;
    drive_t *self = lane->drive;
    if (event->type == EVENT_TURN_ENDED && event->turn_ended.status != TURN_COMPLETED)
        rig_fail("a turn did not complete: %s", event->turn_ended.message);
    if (event->type == EVENT_TURN_INTERRUPTED)
        rig_fail("a turn was interrupted");
    if (event->type == EVENT_TOOL_FINISHED && event->tool_finished.status != RESULT_OK)
        rig_fail("a call failed: %s", event->tool_finished.output);
    if (event->type == EVENT_TEXT && self->delays)
        for (const char *token = event->text.text; *token; token += MODEL_TOKEN_SIZE)
            samples_add(self->delays, model_token_age_ms(token));
    if (event->type == self->until) {
        lane->ended = event->turn;
        finish_if_done(lane);
    }
}

static void on_refused(void *context, const refused_msg_t *refusal)
{
    (void)context;
    rig_fail("refused: %s", refusal->reason);
}

static void on_accepted(void *context, const envelope_t *in)
{
    static const follower_ops_t ops = {.on_event = on_event, .on_refused = on_refused};
    lane_t *lane = context;
    if (in->msg.type == MSG_REFUSED)
        on_refused(lane, &in->msg.refused);
    const accepted_msg_t *accepted = &in->msg.accepted;
    lane->turn = accepted->turn;
    if (!lane->session)
        lane->drive->session = lane->session = arena_strdup(rig.arena, accepted->session);
    follow_msg_t query = {lane->session, accepted->after, .wait = true, .live = true,
                          .standing = true};
    if (!lane->follower.query)
        follower_start(&lane->follower, rig.peer, &query, &ops, lane);
    finish_if_done(lane);
}

static void send_prompt(void *context)
{
    lane_t *lane = context;
    drive_t *self = lane->drive;
    if (!self->unsent)
        return;
    self->unsent--;
    if (lane->length && lane->length == self->session_length) {
        follower_stop(&lane->follower);
        *lane = (lane_t){.drive = self};
    }
    lane->length++;
    lane->sent_ms = rig_now_ms();
    msg_t msg = {MSG_PROMPT, .prompt = self->draft.prompt};
    msg.prompt.key = hash_random_id(rig.peer->scratch, RANDOM_KEY_SIZE);
    msg.prompt.session = lane->session;
    peer_ask(rig.peer, &lane->request, NAME_REGISTRY, &msg, &self->draft.secrets, on_accepted,
             lane);
}

void drive_start(drive_t *self)
{
    self->width = self->width ? self->width : 1;
    self->until = self->until ? self->until : EVENT_TURN_ENDED;
    self->left = self->unsent = self->turns;
    self->draft.prompt =
        (prompt_msg_t){.text = prompt_text,
                       .compact = self->compact,
                       .setup = {.model = self->model,
                                 .mode = self->mode,
                                 .sandbox = self->sandboxed ? TOGGLE_ON : TOGGLE_OFF}};
    const char *folder = self->folder ? self->folder : rig.work;
    err_t err;
    if (draft_for_folder(&self->draft, rig.arena, &rig.config, folder, &err) != 0)
        rig_fail("%s", err.text);
    rig_ask(NAME_BROKER, (msg_t){.type = MSG_PING}); /* which also sets the peer's clock */
    self->lanes = arena_alloc(rig.arena, (size_t)self->width * sizeof *self->lanes);
    for (lane_t *lane = self->lanes; lane < self->lanes + self->width; lane++) {
        *lane = (lane_t){.drive = self, .session = self->session};
        send_prompt(lane);
    }
    rig_await(&self->left, "a turn");
}

void drive_stop(drive_t *self)
{
    for (lane_t *lane = self->lanes; lane < self->lanes + self->width; lane++) {
        alarm_cancel(&lane->resuming);
        follower_stop(&lane->follower);
    }
}

drive_t drive(drive_t plan)
{
    drive_start(&plan);
    drive_stop(&plan);
    return plan;
}

double drive_median_ms(int64_t turns, const char *session)
{
    drive_t done = drive(
        (drive_t){.turns = rig.smoke ? 1 : turns, .session = session, .session_length = !session});
    return samples_median(&done.times);
}

enum { FORK_WIDTH = 128 };

typedef struct {
    const char *source;
    int64_t unsent;
    int64_t left;
} filling_t;

typedef struct {
    filling_t *filling;
    request_t request;
} forker_t;

static void fork_next(forker_t *self);

static void on_forked(void *context, const envelope_t *in)
{
    forker_t *self = context;
    if (in->msg.type != MSG_COPIED || !in->msg.copied.session)
        rig_fail("a fork failed: %s", in->msg.type == MSG_REFUSED ? in->msg.refused.reason : "");
    self->filling->left--;
    fork_next(self);
}

/* The forks go into another folder, so that `ls --here` has to find the few that are here. */
static void fork_next(forker_t *self)
{
    if (self->filling->unsent-- <= 0)
        return;
    msg_t msg = {MSG_FORK, .fork = {.key = hash_random_id(rig.peer->scratch, RANDOM_KEY_SIZE),
                                    .session = self->filling->source,
                                    .cwd = rig.folder,
                                    .root = rig.folder}};
    peer_ask(rig.peer, &self->request, NAME_REGISTRY, &msg, NULL, on_forked, self);
}

void drive_forks(const char *session, int64_t count)
{
    filling_t filling = {session, count, count};
    forker_t forkers[FORK_WIDTH] = {0};
    for (size_t i = 0; i < FORK_WIDTH; i++) {
        forkers[i].filling = &filling;
        fork_next(&forkers[i]);
    }
    rig_await(&filling.left, "a fork");
}
