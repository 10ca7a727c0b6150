/* The slash commands of an open session: those that the editor is offered, and the two that are
 * troupe's own. A hosted agent's session has none, since what is typed goes to the agent. */
#pragma once

#include "tools/acp/op.h"
#include "tools/client/draft.h"
#include "tools/client/mcp/known_prompts.h"

typedef struct {
    char *told;        /* the list that the editor was last sent, as JSON */
    bool has_prompted; /* the editor has sent a prompt */
    known_prompts_t prompts;
    bool is_undoing; /* the next rewind in the log is one that /undo reports */
} commands_t;

/* Sends the list of commands. Call it when a session is opened. */
void commands_offer(open_session_t *open);

/* Sends the list again if it has changed. Call it at each prompt. */
void commands_refresh(open_session_t *open);

/* Takes the MCP prompts of a `tools.listed` as commands. */
void commands_learn(open_session_t *open, const event_t *event);

/* Looks for MCP prompts in the log, for a session that is opened with no replay. */
void commands_find_prompts(open_session_t *open);

void commands_clear(commands_t *self);

/* Turns a draft that says /compact into a compaction. Any other stays as it is. */
void commands_read_compact(const open_session_t *open, draft_t *draft);

/* Returns whether the draft says /undo. If so, this takes the op over and answers it. */
bool commands_take_undo(op_t *op, const draft_t *draft);
