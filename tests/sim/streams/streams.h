/* The actors that run the user's own programs: `mcp`, `agents` and `plugins`. Each is in a part of
 * the schedules, with a scripted program behind it.
 *
 *   streams.c  which are in, and their faults     pipes.c   a program's stdin and stdout
 *   server.c   an MCP server                      remote.c  the same over HTTP
 *   agent.c    a hosted agent                     plugin.c  a sound plugin and a broken one
 *
 * The file of each program also checks what is promised of its program. */
#pragma once

#include "actors/capability/lib/keepers/keeper.h"
#include "proto/net/http.h"
#include "proto/net/jsonrpc.h"
#include "tests/sim/sim.h"

typedef struct sim_process sim_process_t;

/* What the keepers of one actor run. */
typedef struct {
    const char *owner;
    void (*start)(sim_process_t *process, const command_spec_t *spec);
    void (*on_message)(sim_process_t *process, const jsonrpc_t *message); /* if it streams */
    bool stays; /* it may still be running when all is finished */
} program_t;

typedef struct {
    int64_t number;
    const char *line;
} pipe_frame_t;

/* A command under a keeper. It lasts as long as the schedule. */
struct sim_process {
    const char *id;
    const char *owner;        /* NULL for one that stands for a request over HTTP */
    const program_t *program; /* NULL for one that only takes time */
    void *own;                /* for the program's use */
    sim_effect_t effect;
    claim_t claim; /* CLAIM_BLANK once it has been removed */
    bool removed;
    const keepers_t *watcher; /* that has started or inspected it last */

    LIST_OF(pipe_frame_t) unread;
    int64_t offered, read; /* the numbers of the last frames */
    LIST_OF(char) output;
};

typedef LIST_OF(sim_process_t *) sim_process_list_t;

/* keepers.c */

/* All that were ever started, in order. */
const sim_process_list_t *keepers_processes(void);
sim_process_t *process_named(const char *id);
void process_exit(sim_process_t *self, int code);

/* Tells its actor that something has changed. */
void process_notify(sim_process_t *self);

/* model.c */

/* A response of the status 200 goes on until it is ended. The chunk is borrowed. */
void exchange_add(exchange_t *self, const char *chunk);
void exchange_end(exchange_t *self);

/* pipes.c */

/* Prints the line, and empties the buffer. */
void process_print(sim_process_t *self, buf_t *line);

/* Each prints one message, from the arguments of its writer in jsonrpc.h. */
#define PRINT_WITH(writer, process, ...)                                                           \
    do {                                                                                           \
        buf_t line_ = {0};                                                                         \
        writer(&line_, __VA_ARGS__);                                                               \
        process_print(process, &line_);                                                            \
    } while (0)
#define PRINT_REQUEST(...) PRINT_WITH(jsonrpc_put_request, __VA_ARGS__)
#define PRINT_NOTIFICATION(...) PRINT_WITH(jsonrpc_put_notification, __VA_ARGS__)
#define PRINT_RESULT(...) PRINT_WITH(jsonrpc_put_result, __VA_ARGS__)
#define PRINT_ERROR(...) PRINT_WITH(jsonrpc_put_error, __VA_ARGS__)

/* Of a server or an agent, whose id begins with it. */
const char *process_session(const sim_process_t *self);

/* streams.c */

/* Sets up the user's programs, and starts the actors that this schedule has. */
void streams_start(void);

/* What the actor with this name runs, or NULL. */
const program_t *streams_program(const char *owner);

/* Judges an event by its session's log so far. */
void streams_judge(const event_list_t *log, const event_t *event);
bool streams_are_done(void);

/* server.c */

#define SERVER_TOOL "mcp__box__act"

extern const program_t server_program;
bool server_is_on(void);
bool server_is_modern(void);
server_list_t server_entries(void);

/* The input of a new call, which tells it from all others. */
const char *server_new_input(void);
void server_judge(const event_list_t *log, const event_t *event);
bool server_is_done(void);
void server_reset(void);

/* remote.c */

#define SERVER_URL "http://box/mcp"

bool remote_is_on(void);

/* Gives the response's status. */
int remote_serve(exchange_t *exchange, const http_request_t *request);

/* Each takes the process that stands for a request. */
void remote_print(sim_process_t *process, const char *line);
void remote_cut(sim_process_t *process);

/* Whether its stream has been cut, or its reader is gone or leaving, and nobody has resumed it. */
bool remote_is_lost(const sim_process_t *process);
void remote_reset(void);

/* agent.c */

#define AGENT_NAME "scripted"

extern const program_t agent_program;
bool agent_is_on(void);

/* One that cannot is not shut down when it is idle, and ends with its session. */
bool agent_can_reopen(void);
void agent_judge(const event_list_t *log, const event_t *event);
void agent_reset(void);

/* plugin.c */

extern const program_t plugin_program;
bool plugins_are_on(void);
str_list_t plugins_names(void);
void plugins_judge(const event_t *event);
bool plugins_are_done(void);

/* Also writes the config that has them. */
void plugins_reset(void);
