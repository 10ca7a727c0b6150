#include "actors/keeper/network.h"

#include "actors/keeper/child.h"
#include "actors/keeper/env.h"
#include "proto/base/clock.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/ipv6.h>
#include <linux/nsfs.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { SEARCH_TIMEOUT_MS = 30 * SECOND_MS, RETRY_US = 500, LOOPBACK_INDEX = 1 };

network_t network_kind(void)
{
    return (network_t)strtol(env_value(KEEPER_ENV_NETWORK), NULL, 10);
}

static bool set_lock(const peers_t *self, short type, off_t byte)
{
    return fcntl(self->locks, F_SETLK,
                 &(struct flock){.l_type = type, .l_start = byte, .l_len = 1}) == 0;
}

static struct flock any_peer(const peers_t *self)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = 1};
    fcntl(self->locks, F_GETLK, &lock);
    return lock;
}

static void offer(peers_t *self, int namespace)
{
    self->namespace = namespace;
    set_lock(self, F_RDLCK, namespace);
    set_lock(self, F_UNLCK, 0);
}

/* False if it must be tried again, since another keeper is searching or the peer is exiting. */
static bool search(peers_t *self)
{
    if (!set_lock(self, F_WRLCK, 0))
        return false;
    struct flock peer = any_peer(self);
    if (peer.l_type == F_UNLCK)
        return true;
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%ld", peer.l_pid, (long)peer.l_start);
    int namespace = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (namespace < 0)
        return false;
    /* No new peer can come meanwhile, so a lock that is still there proves whose pid that was. */
    struct flock after = any_peer(self);
    if (after.l_type != F_UNLCK && after.l_pid == peer.l_pid)
        offer(self, namespace);
    else
        close(namespace);
    return self->namespace >= 0;
}

int network_find(peers_t *self)
{
    if (network_kind() != NETWORK_ASK && network_kind() != NETWORK_OFF)
        return 0;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/network", env_value(KEEPER_ENV_PEERS));
    self->locks = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (self->locks < 0)
        return -1;
    for (int64_t deadline_ms = clock_steady_ms() + SEARCH_TIMEOUT_MS; !search(self);
         usleep(RETRY_US))
        if (clock_steady_ms() > deadline_ms || child_is_unwanted())
            return -1;
    return 0;
}

int network_share(peers_t *self, int socket)
{
    if (self->locks < 0 || self->namespace >= 0)
        return 0;
    int namespace = ioctl(socket, SIOCGSKNS);
    if (namespace < 0)
        return -1;
    offer(self, namespace);
    return 0;
}

void network_add_ipv4(int socket)
{
    struct ifreq alias = {.ifr_name = "lo:1"};
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK + 1)}};
    memcpy(&alias.ifr_addr, &address, sizeof address);
    ioctl(socket, SIOCSIFADDR, &alias);
}

void network_add_ipv6(int socket)
{
    struct in6_ifreq link_local = {.ifr6_addr.s6_addr = {0xfe, 0x80, [15] = 1},
                                   .ifr6_prefixlen = 128,
                                   .ifr6_ifindex = LOOPBACK_INDEX};
    ioctl(socket, SIOCSIFADDR, &link_local);
}

int network_enter(int namespace)
{
    if (setns(namespace, CLONE_NEWNET) == 0)
        return 0;
    int owner = ioctl(namespace, NS_GET_USERNS);
    if (owner < 0 || setns(owner, CLONE_NEWUSER) != 0)
        return -1;
    close(owner);
    return setns(namespace, CLONE_NEWNET);
}
