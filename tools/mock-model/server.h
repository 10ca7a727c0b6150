/* A small HTTP/1.1 server on loopback that can pace, split, stall or cut a response anywhere. */
#pragma once

#include "proto/base/json.h"

typedef struct {
    arena_t *arena;     /* lasts until the response is over */
    int64_t connection; /* 1, 2, ... */
    const char *method;
    const char *path;
    json_object *headers; /* by their names in lower case */
    bytes_t body;
} request_t;

/* Before the body's byte at `offset`: lets time pass, then waits for a file if one is named. */
typedef struct {
    size_t offset;
    int64_t delay_ms;
    const char *file;
} pause_t;

typedef enum { THEN_END, THEN_CUT, THEN_HANG } then_t;

typedef struct {
    int64_t status;
    buf_t headers; /* whole lines */
    buf_t body;
    LIST_OF(pause_t) pauses;
    size_t split; /* the most bytes of the body in one write; 0 for any number */
    then_t then;
    /* Optional: after the body, appends more at this pace, until the client hangs up. */
    void (*drip)(buf_t *out);
    int64_t drip_ms;
} response_t;

typedef struct {
    void (*respond)(void *context, const request_t *request, response_t *response);
    /* The client has hung up before the response's end. Optional. */
    void (*abandoned)(void *context);
    void *context;
} service_t;

/* Prints the server's URL on stdout, and returns only if it cannot serve. Port 0 is any. The
 * process is made to die with its parent. */
int server_run(const service_t *service, uint16_t port, err_t *err);

/* A listener on loopback, or -1. A *port of 0 is any, and becomes the one that was chosen. */
int server_listen(uint16_t *port, err_t *err);

/* Serves on a listener that the caller has made, which must not block. */
_Noreturn void server_serve(const service_t *service, int listener);
