/* A scripted MCP server, which appends its start and each message that it gets to NAME.jsonl.
 *
 *   mcp-server FOLDER NAME [TRAIT...]
 *
 *   http      serves on loopback, and prints its URL; without it, on stdio
 *   modern    speaks only 2026-07-28
 *   noisy     prints a line on stdout, and 300 KB on stderr, before it answers
 *   mute      never answers
 *   stubborn  outlives the end of its input, and SIGTERM
 *
 * If NAME.tools is in the folder, it has the results of `tools/list`: "first", and the others by
 * cursor. Otherwise there is one tool, `echo`. A call is answered "NAME/TOOL says TEXT", and its
 * arguments can change that:
 *
 *   text      the TEXT                       variable  say this variable's value instead
 *   padding   add this many dots             answer    the "result" or "error", as it is
 *   wait      first wait for this file       progress  and meanwhile tell of progress
 *   ask       first send this request        state     first want the call again, with this state
 *   params    of that request                inputs    and with these `inputRequests` answered
 *   then      on stdio, send this request after the answer
 *   exit      print this on stderr, and exit
 *   cut       over HTTP, hang up before the answer
 *   resumable over HTTP, give the stream an event id
 *
 * With NAME.prompts, which is the same for `prompts/list`, it has prompts. One is "PROMPT with
 * ARGUMENTS", unless NAME.prompt has the result. Its arguments `wait` and `state` act as a call's.
 *
 * It makes the file `answered` when it gets a response. On stdio it takes its request back when the
 * file `retract` is made. Over HTTP, if there is a file `pushed`, a GET stream gives that message
 * once `push` is made.
 *
 * Its instructions are $INSTRUCTIONS.
 *
 * Over HTTP, a session expires when the file `expire` is made. */
#pragma once

#include "proto/base/list.h"
#include "proto/net/jsonrpc.h"

typedef struct {
    const char *name;
    str_list_t traits;
} mock_t;

/* Appends a line, from a json_format template. */
void mock_record(const mock_t *self, const char *template, ...);

/* Appends the line that answers a request. */
void mock_answer(const mock_t *self, const jsonrpc_t *request, buf_t *out, arena_t *arena);
