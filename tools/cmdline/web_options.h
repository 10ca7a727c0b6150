/* The options of `troupe web`, which `troupe` checks and the program in tools/web acts on. */
#pragma once

#include "tools/cmdline/options.h"

enum { WEB_PORT_DEFAULT = 7717 };

typedef struct {
    int64_t port; /* -1 if none was given */
    const char *listen;
    bool insecure;
    str_list_t names;
    bool read_only;
    const char *remove;
} web_given_t;

extern web_given_t web_given;
extern const option_t web_options[];

option_fn option_port; /* int64_t */
