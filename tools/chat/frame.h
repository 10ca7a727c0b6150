/* The live rows, from top to bottom: what is under way, a request or an offer, the user's text, and
 * the status or a hint. */
#pragma once

#include "tools/chat/switcher.h"
#include "tools/chat/term/editor.h"
#include "tools/client/slash_commands.h"

/* What the last key has given rise to. */
typedef struct {
    const char *remark;
    const char *command;       /* the text, if it may be the start of one */
    slash_offer_list_t offers; /* the project's and the user's, which it may also start */
    str_list_t choices;        /* of a completion */
    str_list_t files;          /* that the text would attach */
    size_t newline_count;      /* in the text */
    bool is_slow;              /* the chat has been busy for a while */
    bool is_told;              /* to a dumb terminal, which gets them once, in its past */
} hints_t;

/* Sets `moves` if time alone will change it. */
int frame_draw(chat_t *chat, editor_t *editor, switcher_t *switcher, hints_t *hints, bool *moves);
