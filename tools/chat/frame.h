/* The live rows, from top to bottom: what is under way, a request or an offer, the user's text, and
 * the status or a hint. */
#pragma once

#include "tools/chat/switcher.h"
#include "tools/chat/term/editor.h"
#include "tools/client/slash_commands.h"

/* The hints that the last key has produced. */
typedef struct {
    const char *remark;
    const char *command;       /* the typed text, if it may be the start of a /command */
    slash_offer_list_t offers; /* the commands of the project and the user */
    str_list_t choices;        /* of a completion */
    str_list_t files;          /* that the text would attach */
    size_t newline_count;      /* in the text */
    bool is_slow;              /* the chat has been busy for a while */
    bool is_told;              /* a dumb terminal has had them, once, in its scrollback */
} hints_t;

/* Draws the live rows. Sets `moves` if they will change with time alone. */
int frame_draw(chat_t *chat, editor_t *editor, switcher_t *switcher, hints_t *hints, bool *moves);
