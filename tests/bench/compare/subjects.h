/* The agents that are compared, each as its command for one prompt with no terminal. All may run
 * commands without asking, never compact, and have their updates and telemetry turned off. */
#pragma once

#include "proto/base/list.h"

typedef struct {
    const char *home;
    const char *url;     /* of the model, with no path */
    const char *modules; /* the node_modules that has the peers */
    str_list_t argv;     /* without the prompt */
    str_list_t env;
} invocation_t;

typedef struct {
    const char *name;    /* on the command line */
    const char *title;   /* in the table */
    const char *package; /* in npm; NULL for troupe */
    bool sandbox;
    const char *tool;     /* that runs a command */
    const char *argument; /* of the tool, that holds the command */
    /* Writes its config in the home, and adds to `argv` and `env`. */
    void (*set_up)(invocation_t *invocation, bool sandbox);
} subject_t;

enum { SUBJECT_COUNT = 7 };

/* troupe comes before its peers. */
extern const subject_t subjects[SUBJECT_COUNT];

/* The installed version of a peer. */
const char *subject_version(const subject_t *self, const char *modules);
