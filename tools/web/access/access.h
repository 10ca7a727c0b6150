/* Decides which requests are let in. Whoever has the page can run commands. So each request must
 * name this server and come from its own page, and unless it is for one of the page's files, it
 * must have the token of a paired browser. */
#pragma once

#include "proto/os/alarm.h"
#include "store/home/home.h"
#include "tools/web/http/http.h"

typedef struct access access_t;

typedef struct {
    const char *address; /* --listen: an IP address or localhost. NULL is 127.0.0.1. */
    int port;            /* 0 picks a free one */
    bool insecure;       /* the address may be beyond loopback */
    str_list_t names;    /* --name */
    bool read_only;
} access_options_t;

/* Checks the options, listens as they say, and records the address for `troupe web pair`. The
 * caller owns `*socket`, and gives it to httpd_open. Call access_close after httpd_close. */
access_t *access_open(const home_t *home, const access_options_t *options, poller_t *poller,
                      alarms_t *alarms, int *socket, err_t *err);
void access_close(access_t **self_p);

/* Prints a link with a new code on stdout. A terminal is also told how to use it. */
int access_print_link(access_t *self, err_t *err);

/* Judges a request by its headers. False means that it has been answered: it was refused, or it
 * redeemed a code (POST /api/pair, which has no body). `is_public` is for a GET or HEAD of one of
 * the page's own files, which needs no token. With `read_only`, only those methods are let in. */
bool access_admit(access_t *self, httpd_request_t *request, bool is_public);

/* Whether a request that was let in comes from a browser that can change nothing. */
bool access_is_read_only(const access_t *self, const httpd_request_t *request);

/* Call it when a request ends, however it does. Until then, revoking its device aborts it. */
void access_forget(access_t *self, httpd_request_t *request);

/* `troupe web pair`, for the server at this port; or if `port` is not above 0, for the latest. */
int access_pair_command(const home_t *home, int port, err_t *err);

/* `troupe web devices [--rm ID]`, in which `remove` may be NULL. */
int access_devices_command(const home_t *home, const char *remove, err_t *err);
