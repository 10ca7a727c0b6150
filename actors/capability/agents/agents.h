/* The capability that hosts outside agents: a client of the Agent Client Protocol, with one process
 * for each session, under a keeper. It stores nothing itself. Where it stands with each agent is a
 * bookmark, which the registry stores together with the events that were read up to there.
 *
 *   guest     one session's process, stream and clock     step      a bookmark, and the next one
 *   life      what to do next with a process or a turn    hearing   what the agent says, as events
 *   calls     its tool calls and permission requests      letters   what is said to it */
#pragma once

#include "actors/runtime/actor.h"

extern const behaviour_t agents_behaviour;
