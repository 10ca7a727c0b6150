/* What the scripted model says. It is no model: it only looks its reply up in a file of JSON.
 *
 * A script is a list of replies. A transcript with N of the model's turns in it gets reply N, from
 * 0, and "done" past the end, so a request that is sent again gets the same reply. The file holds
 * one script, or an object of them: the first whose key occurs in the first prompt is taken, and
 * the key "" occurs in all.
 *
 * A reply is a string, which is its text; or a list of replies, for a conversation's first, second
 * and later attempts at that turn; or an object with any of these, which are sent in this order:
 *
 *   wait      a file, relative to the model's folder; the body starts once it exists
 *   thinking  a string, signed as that API signs it
 *   text      a string
 *   chunks    more text: a list of strings, one delta each, and of {"wait": FILE}
 *   repeat    how many times to send the chunks
 *   delay     milliseconds between two chunks
 *   bash      a command: short for one call of that tool
 *   calls     a list of {"name", "input", "id"}; an input that is a string is sent as it is
 *   usage     {"input", "cached", "output"}, in tokens; 10, 0 and 1 unless given
 *   reason    why the reply ended, in that API's words, such as "length"
 *   refusal   ends the reply as that API's refusal, with this explanation
 *   policy    ends the stream with a policy stop of this code, such as "cyber_policy"
 *
 * and with any of these faults:
 *
 *   status    300 or more: an error with `text` as its message, and with `type` and `code`
 *   headers   an object of more headers
 *   raw       the whole body: a string, or a list of strings and of numbers, which are bytes
 *   split     writes the body this many bytes at a time
 *   cut       closes the connection after this many bytes of the body; true is for all but its
 *             closing events
 *   hang      the same, but leaves the connection open and silent
 *
 * In an object of scripts, the key "$server" is no script. It gives the quirks of a particular
 * server, whose refusals use up no reply:
 *
 *   refuses   a list of what it answers with a 400, in a real server's words:
 *               "summary"         of reasoning, as for an unverified organisation
 *               "chat"            tools in Chat Completions: "use /v1/responses"
 *               "effort"          any effort
 *               "max_tokens"      it wants max_completion_tokens
 *               "stream_options"  that member
 *               "eager_input"     a tool's eager_input_streaming
 *               "roles"           roles that do not alternate; a reply that is put in to make them
 *                                 alternate counts as a turn
 *               "ids"             a call's id that is not nine letters or digits
 *               "images"          any image
 *   afford    a 402, "can only afford N", unless the output is limited to this many tokens
 *   tools     the most tools that it takes
 *   context   its size in tokens, of four bytes each, by which it also counts the input. As
 *             llama-server does, it gives the size at /props and when it refuses a longer request.
 *   drops     true: as Ollama does, it gives the size at /api/ps once it has had a request.
 *             It takes a longer request but loses the prompt, and replies "How can I help?"
 *
 * With any script it refuses what the real APIs do. In Messages that includes an image in an error
 * result, a PNG of too many pixels, and an illegal name for a tool's property. */
#pragma once

#include "proto/base/map.h"
#include "tools/mock-model/api.h"

#define SERVER_KEY "$server"

/* A script file. Set `path`, and leave the rest zeroed. */
typedef struct {
    const char *path;
    arena_t *arena;
    const char *source;
    json_object *root;
    map_t *attempts; /* counts, by conversation and turn */
} script_t;

/* Reads the file again. If it has changed, attempts count from the start. */
int script_refresh(script_t *self, err_t *err);

/* Fills in the response to a transcript that the API has checked. */
void script_respond(script_t *self, const api_t *api, exchange_t *exchange, response_t *response);

/* Fills in a refusal, in the form that all three APIs share. */
void script_refuse(response_t *response, int64_t status, const char *message);
