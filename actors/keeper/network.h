/* The network namespace that a session's commands share. No process holds it but their keepers, so
 * it goes with the last of them. They find each other by POSIX locks on one empty file, which the
 * kernel drops with a keeper that dies:
 *
 *   byte 0   a write lock, held from the search for a peer until the keeper has a namespace
 *   byte N   a read lock, by each keeper whose descriptor N is the namespace */
#pragma once

#include "proto/wire/types.h"

typedef struct {
    int locks;
    int namespace; /* -1 until a peer's is found, or bubblewrap has made one */
} peers_t;

/* What the keeper's parameters ask for. */
network_t network_kind(void);

/* Looks for a peer's namespace, if the network is shared. With none, later keepers wait for this
 * one's network_share. -1 and errno if it cannot tell, or is stopped meanwhile. */
int network_find(peers_t *self);

/* Offers to peers the namespace in which this socket was made, if the network is shared. -1 and
 * errno if it cannot. */
int network_share(peers_t *self, int socket);

/* Each gives a second address to the loopback of the network in which this socket was made. With
 * only the usual ones, getaddrinfo's AI_ADDRCONFIG finds not even localhost in a given family. */
void network_add_ipv4(int socket);
void network_add_ipv6(int socket);

/* Moves this process there. One that lacks the privilege first goes into the user namespace that
 * owns it, where it has every capability and may have another uid. There is no way back. -1 and
 * errno if it cannot. */
int network_enter(int namespace);
