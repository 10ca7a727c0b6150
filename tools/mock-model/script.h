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
 *
 * and with any of these faults:
 *
 *   status    300 or more: an error with `text` as its message, and with `type` and `code`
 *   headers   an object of more headers
 *   raw       the whole body: a string, or a list of strings and of numbers, which are bytes
 *   split     writes the body this many bytes at a time
 *   cut       closes the connection after this many bytes of the body; true is for all but its
 *             closing events
 *   hang      the same, but leaves the connection open and silent */
#pragma once

#include "proto/base/map.h"
#include "tools/mock-model/api.h"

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
