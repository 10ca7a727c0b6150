/* troupe merge: merges a worktree session's branch, and asks about requests that come up meanwhile.
 */
#include "proto/base/text.h"
#include "proto/bus/follower.h"
#include "proto/session/merging/merging.h"
#include "tools/cli/view/prompter.h"
#include "tools/cmdline/cli.h"
#include "tools/cmdline/output.h"
#include "tools/cmdline/request.h"
#include "tools/cmdline/signals.h"

#include <signal.h>

static merge_msg_t given;
static str_list_t rules;

/* A merge that runs a check or prompts the session, and so may ask, or be stopped. */
typedef struct {
    cli_t *cli;
    const session_t *session; /* as it was before */
    client_op_t stop;
    follower_t follower; /* of its requests */
    prompter_t prompter;
    const session_t *waiting; /* its state, if this ends with requests left open */
} long_merge_t;

static void stop_asking(long_merge_t *self)
{
    follower_stop(&self->follower);
    prompter_stop(&self->prompter);
}

static void on_stop_sent(void *context, const msg_t *reply, const err_t *err)
{
    (void)context, (void)reply;
    if (err)
        say(STYLE_NOTE, "The merge could not be stopped: %s", err->text);
}

/* Ctrl-C stops the merge, whose own reply then says how far it got. */
static void on_interrupt(void *context)
{
    long_merge_t *self = context;
    int64_t last = self->session->turn_count;
    stop_asking(self);
    operation_send(&self->stop, &(msg_t){MSG_STOP, .stop = {self->session->id, last, last, false}},
                   NULL);
}

static void on_event(void *context, const event_t *event)
{
    prompter_on_event(&((long_merge_t *)context)->prompter, event);
}

/* Until this merge has started, an open request belongs to other work, and is not asked here. */
static void on_head(void *context, const session_t *state)
{
    long_merge_t *self = context;
    if (state && merge_under_way(state) && !merge_under_way(self->session))
        prompter_update(&self->prompter, state);
}

static void on_refused(void *context, const refused_msg_t *refusal)
{
    (void)refusal;
    stop_asking(context);
}

static void on_no_answer(void *context, const session_t *state)
{
    long_merge_t *self = context;
    self->waiting = record_copy(self->cli->arena, &kind_session, state);
    stop_asking(self);
    operation_stop(&self->cli->operation);
}

static void follow_requests(long_merge_t *self)
{
    static const follower_ops_t ops = {on_event, on_head, on_refused};
    follow_msg_t query = {
        .session = self->session->id, .after = self->session->revision, .wait = true};
    query.types = FOLLOW_TYPES(self->cli->arena, EVENT_REQUEST_OPENED, EVENT_REQUEST_CLOSED);
    follower_start(&self->follower, client_peer(self->cli->client), &query, &ops, self);
}

/* The user has just seen the merge's end, so they need no notification of it. The reply can arrive
 * before the follower has seen that notification, so this marks it as seen. */
static void withdraw_notification(cli_t *cli, const session_t *before)
{
    err_t outcome = cli->err;
    const session_t *now = cli_find(cli, before->id, ".");
    now = now ? now : before;
    LIST_EACH (due, &now->notifications) {
        follow_msg_t query = {.session = now->id, .after = now->revision, .seen = due->id};
        if (due->id > before->revision)
            cli_ask(cli, (msg_t){MSG_FOLLOW, .follow = query}, NULL);
    }
    cli->err = outcome;
}

static int report_end(int result, const msg_t *reply)
{
    if (result == 0 || reply->type != MSG_REFUSED)
        return result;
    /* With a check's output, the reason may be longer than an error can hold. */
    const char *reason = reply->refused.reason;
    say(STYLE_PLAIN, "troupe: %.*s", (int)(strlen(reason) - text_ends(reason, "\n")), reason);
    if (signals_exit_code())
        return signals_exit_code();
    return reply->refused.code == REFUSAL_STOPPED ? EXIT_STOPPED : EXIT_FAILURE;
}

static int follow_merge(cli_t *cli, const session_t *session)
{
    static const operation_ops_t ops = {.on_end = on_stop_sent};
    long_merge_t self = {
        cli, session, .stop = {cli->client, .ops = &ops},
        .prompter = {cli->client, cli->home.config, on_no_answer, .context = &self}};
    if (signals_catch(client_poller(cli->client), SIGALRM, on_interrupt, &self, &cli->err) != 0)
        return -1;
    follow_requests(&self);
    msg_t reply = {0};
    int result = cli_ask(cli, (msg_t){MSG_MERGE, .merge = given}, &reply);
    stop_asking(&self);
    prompter_close(&self.prompter);
    if (self.waiting)
        result = request_report(cli, self.waiting);
    else if (reply.type)
        withdraw_notification(cli, session);
    operation_stop(&self.stop);
    return self.waiting ? result : report_end(result, &reply);
}

static int run_merge(cli_t *cli)
{
    const session_t *session = cli_session(cli);
    if (!session)
        return -1;
    update_msg_t update = {session->id, {.allow = rules}};
    if (rules.count && cli_ask(cli, (msg_t){MSG_UPDATE, .update = update}, NULL) != 0)
        return -1;
    given.session = session->id;
    if (given.terms.check || given.terms.resolve)
        return follow_merge(cli, session);
    msg_t reply = {0};
    return report_end(cli_ask(cli, (msg_t){MSG_MERGE, .merge = given}, &reply), &reply);
}

const command_t command_merge = {
    .name = "merge",
    .operands = "[ID]",
    .operand_max = 1,
    .summary = "Commit a worktree session's changes, and merge its branch",
    .details =
        "It merges into the branch that the repository has checked out. A conflict, a check\n"
        "or a hook that fails, or a change of yours that is in the way leaves it as it was.",
    .example = "troupe merge fix --squash --check 'make test' && troupe rm fix",
    .options =
        (const option_t[]){
            {"message", 'm', "TEXT", option_text, &given.terms.message,
             "The commit's message, in place of the model's account"},
            {"squash", 0, NULL, option_flag, &given.terms.squash,
             "Bring all the work as one commit"},
            {"check", 0, "CMD", option_text, &given.terms.check,
             "Merge only if this passes on the merged files"},
            {"allow", 0, "RULE", option_rules, &rules,
             "Add a rule to the session, as for a host that the check needs"},
            {"resolve", 0, NULL, option_flag, &given.terms.resolve,
             "Have the session settle a conflict, and then merge"},
            {"no-verify", 0, NULL, option_flag, &given.no_verify, "Run none of git's hooks"},
            {0},
        },
    .run = run_merge,
};
