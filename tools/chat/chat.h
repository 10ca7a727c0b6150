/* The interactive session's connection to the host: it follows one session, and sends what the user
 * asks for. Nothing here waits for the host. While chat_is_busy, the caller must not enter another
 * line. */
#pragma once

#include "tools/chat/detail/meter.h"
#include "tools/chat/dialog.h"
#include "tools/chat/picker.h"
#include "tools/chat/term/screen.h"
#include "tools/chat/transcript.h"
#include "tools/client/mcp/known_prompts.h"
#include "tools/cmdline/run_options.h"

typedef struct {
    cli_t *cli;
    peer_t *peer;
    screen_t screen;
    timeline_t timeline;
    transcript_t transcript;
    subagents_t subagents;
    meter_t meter;
    dialog_t dialog;
    picker_t picker;
    client_op_t operation;
    buf_t output; /* the operation's last line, until it is whole */
    bool shows_diff;

    /* What the command line gave. Its attachments, check and key are for the first prompt alone. */
    draft_t given;
    bool sends_given; /* the prompt being sent has those attachments and that check */

    /* The setup and folder of the session that the first prompt will make. */
    setup_t *setup;
    char *folder;

    session_t *state; /* at the log's head; NULL if there is no session yet */
    follower_t follower;
    known_prompts_t server_prompts;
    char *model; /* The model of the next prompt, or NULL; and the size of its context, or 0. */
    int64_t context_size;
    session_mode_t default_mode;
    effort_t default_effort;
    bool default_sandbox;
    bool has_bubblewrap;  /* bubblewrap has been seen to run */
    char *warnings;       /* the config's, as they were last shown */
    char *draft_warnings; /* likewise, those of a prompt */

    int64_t awaited; /* the revision at which the state will show what was asked for */
    int64_t turn;    /* of the last prompt from here */
    int64_t stopped; /* the last turn that was stopped from here */
    int64_t planned; /* the last turn, if it was seen to complete in mode `plan` */
    bool is_refused; /* the last thing that the user asked for has failed */

    bool is_over;
    int code;
    alarm_t timeout;
} chat_t;

/* With no session, the first prompt makes one. */
void chat_open(chat_t *self, cli_t *cli, const run_given_t *given, const session_t *session);
void chat_close(chat_t *self);

/* Leaves the session, which goes on running. The next prompt makes a new one with the same folder,
 * model and mode. */
void chat_renew(chat_t *self);

/* Leaves the session in the same way for this one, and shows its conversation. */
void chat_resume(chat_t *self, const session_t *session);

bool chat_is_busy(const chat_t *self);

/* Stops waiting for the host. */
void chat_give_up(chat_t *self);

/* Sends the text as a prompt, with the `shell`, `compact` and `setup` of `flags`. While a turn
 * runs, the prompt steers it. */
void chat_send(chat_t *self, const char *text, prompt_msg_t flags);

void chat_answer(chat_t *self, answer_msg_t answer);

/* Whether the session may take these choices. If not, it tells the user why. */
bool chat_may_choose(chat_t *self, const setup_t *setup);

/* Changes those of the session's model, effort, mode, rules and limits that `setup` gives. */
void chat_update(chat_t *self, const setup_t *setup);

/* Runs one of the commands of operations.h on the session, with `operations_given`. */
void chat_operate(chat_t *self, const command_t *command);

/* Asks each MCP server for its status, and shows it. */
void chat_list_servers(chat_t *self);

/* Stops the running turn or check. False if there is none, or it has been stopped already. */
bool chat_stop(chat_t *self);

/* Ends the program with this code, once it is no longer busy. */
void chat_leave(chat_t *self, int code);

/* Tells the user why something was not done. */
PRINTF_LIKE(2) void chat_refuse(chat_t *self, const char *format, ...);

/* Reads the config, and shows its warnings if they are new. */
int chat_config(chat_t *self, arena_t *arena, config_t *config, err_t *err);

/* Reads the config, with the defaults if it has a mistake. The next prompt reports that mistake. */
config_t chat_lenient_config(const chat_t *self, arena_t *arena);

NEVER_NULL const char *chat_folder(const chat_t *self);
session_mode_t chat_mode(const chat_t *self);
effort_t chat_effort(const chat_t *self);
const char *chat_agent(const chat_t *self);

/* Whether the running turn, or else the next prompt, has the sandbox. */
bool chat_is_sandboxed(const chat_t *self);

/* The turn that is running or will run next, or NULL. */
const turn_t *chat_current(const chat_t *self);
