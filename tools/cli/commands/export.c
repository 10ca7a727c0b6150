/* troupe export: a session's events as they stood when it was asked for. The first line gives the
 * seq of the last, by which an import knows that none has been cut off. */
#include "tools/cmdline/cli.h"
#include "tools/cmdline/output.h"

typedef struct {
    cli_t *cli;
    int64_t through;
    const char *name; /* as it is now, which an import takes from the first line */
    follower_t follower;
    int code;
} export_t;

static void on_event(void *context, const event_t *event)
{
    export_t *self = context;
    event_t line = *event;
    if (line.type == EVENT_SESSION_CREATED) {
        line.session_created.through = self->through;
        line.session_created.name = self->name;
    }
    if (line.type == EVENT_DAMAGED)
        self->code = err_set(&self->cli->err, "%s", line.damaged.text);
    else
        out_json(&kind_event, &line);
    if (self->code || line.seq >= self->through)
        follower_stop(&self->follower);
}

static void on_refused(void *context, const refused_msg_t *refusal)
{
    export_t *self = context;
    self->code = err_set(&self->cli->err, "%s", refusal->reason);
}

static int run(cli_t *cli)
{
    static const follower_ops_t ops = {.on_event = on_event, .on_refused = on_refused};
    const session_t *session = cli_session(cli);
    if (!session)
        return -1;
    export_t self = {.cli = cli, .through = session->revision, .name = session->name};
    follower_start(&self.follower, client_peer(cli->client),
                   &(follow_msg_t){.session = session->id}, &ops, &self);
    while (follower_is_running(&self.follower) && self.code == 0)
        if (cli_step(cli) != 0)
            self.code = -1;
    follower_stop(&self.follower);
    return self.code;
}

const command_t command_export = {
    .name = "export",
    .operands = "[ID]",
    .operand_max = 1,
    .summary = "Print a session as JSON lines, for `troupe import`",
    .details = "It holds all that was said, read and printed, but no key and no environment.",
    .example = "troupe export fix > fix.jsonl",
    .run = run,
};
