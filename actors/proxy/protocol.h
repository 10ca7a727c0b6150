/* How a command's proxy and `shell` tell each other of hosts, in the proxy's folder. The proxy
 * writes what is so, and `shell` answers whatever it finds waiting. So a `shell` that takes over
 * from another has nothing to recover, and an answer that comes twice does no harm. */
#pragma once

#include <limits.h>
#include <stdint.h>

/* Files that are replaced whole. The first has a line for each host that waits: HOST:PORT, and then
 * a space and an address if that name has resolved to a private one. The second has a line, for the
 * model, on each of the latest hosts that were not reached for want of permission. */
#define PROXY_WAITING "waiting"
#define PROXY_REFUSED "refused"

/* Such a line, from HOST:PORT and the reason; and the reason if the client stopped waiting. */
#define PROXY_REMARK "The sandbox refused a connection to %.*s. %s"
#define PROXY_UNANSWERED "The user had not yet allowed it when the client gave up or was ended."

/* A FIFO of proxy_answer_t, which the proxy makes before it asks. */
#define PROXY_ANSWERS "answers"

enum {
    PROXY_WAITING_COUNT_MAX = 32,
    PROXY_REFUSED_COUNT_MAX = 8,
    PROXY_QUESTION_SIZE = 320,
    PROXY_REFUSAL_SIZE = 2200,
};

/* A proxy may be older than `shell`, so this is a format. */
typedef struct {
    int32_t is_allowed;
    char question[PROXY_QUESTION_SIZE]; /* a line of PROXY_WAITING */
    char refusal[PROXY_REFUSAL_SIZE];
} proxy_answer_t;

_Static_assert(sizeof(proxy_answer_t) <= PIPE_BUF, "an answer is written whole or not at all");
