/* Two machines for one test: network namespaces joined by a veth pair, and to nothing else. The
 * test, its host and its model are on the near one. */
#pragma once

#include "tests/support/host.h"

#define NEAR_ADDRESS "192.0.2.1"

/* A HOST_TEST on the near machine. It is skipped without the right to make a namespace, which
 * tools/test gives to any user. */
#define NETWORK_TEST(suite, name)                                                                  \
    static void suite##_##name##_body(void);                                                       \
    Test(suite, name, .timeout = 180)                                                              \
    {                                                                                              \
        network_make();                                                                            \
        host_run_test(suite##_##name##_body);                                                      \
    }                                                                                              \
    static void suite##_##name##_body(void)

/* Like TROUPE_START, on the far machine. */
#define FAR_START(...) network_start_far(LAUNCH(__VA_ARGS__))

void network_make(void);
NEVER_NULL command_t *network_start_far(const launch_t *launch);

/* Gives the far machine a model of its own, at the same URL as the near one's. */
void network_start_far_model(const char *script);

/* Pulls the cable, or puts it back. */
void network_set_cut(bool cut);

/* What `ss` says, with these options, of one machine's sockets to or at the near address. */
NEVER_NULL const char *network_sockets(bool far, const char *options);
