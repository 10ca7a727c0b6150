/* troupe merge: bringing a worktree session's work home. */
#include "proto/base/text.h"
#include "tools/cmdline/cli.h"
#include "tools/cmdline/output.h"
#include "tools/cmdline/signals.h"

#include <signal.h>

static merge_msg_t given;
static str_list_t rules;

/* What Ctrl-C sends. The merge's own reply then says how far it got. */
typedef struct {
    client_op_t operation;
    stop_msg_t stop;
} canceller_t;

static void on_stop_sent(void *context, const msg_t *reply, const err_t *err)
{
    (void)context, (void)reply;
    if (err)
        say(STYLE_NOTE, "The merge could not be stopped: %s", err->text);
}

static void on_interrupt(void *context)
{
    canceller_t *self = context;
    operation_send(&self->operation, &(msg_t){MSG_STOP, .stop = self->stop}, NULL);
}

/* The reply may overtake the log's page that has the merge's end, and the notification of it. */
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

static int run_merge(cli_t *cli)
{
    static const operation_ops_t ops = {.on_end = on_stop_sent};
    const session_t *session = cli_session(cli);
    if (!session)
        return -1;
    update_msg_t update = {session->id, {.allow = rules}};
    if (rules.count && cli_ask(cli, (msg_t){MSG_UPDATE, .update = update}, NULL) != 0)
        return -1;
    canceller_t canceller = {{cli->client, .ops = &ops},
                             {session->id, session->turn_count, .last = session->turn_count}};
    if ((given.terms.check || given.terms.resolve) &&
        signals_catch(client_poller(cli->client), SIGALRM, on_interrupt, &canceller, &cli->err) !=
            0)
        return -1;
    given.session = session->id;
    msg_t reply = {0};
    int result = cli_ask(cli, (msg_t){MSG_MERGE, .merge = given}, &reply);
    operation_stop(&canceller.operation);
    if (reply.type && (given.terms.check || given.terms.resolve))
        withdraw_notification(cli, session);
    if (result == 0 || reply.type != MSG_REFUSED)
        return result;
    /* With a check's output, the reason may be longer than an error can hold. */
    const char *reason = reply.refused.reason;
    say(STYLE_PLAIN, "troupe: %.*s", (int)(strlen(reason) - text_ends(reason, "\n")), reason);
    if (signals_exit_code())
        return signals_exit_code();
    return reply.refused.code == REFUSAL_STOPPED ? EXIT_STOPPED : EXIT_FAILURE;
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
