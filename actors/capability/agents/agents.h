/* The capability that hosts other vendors' agents: a client of the Agent Client Protocol, with one
 * process for each session, under a keeper. Its progress with each agent is a bookmark, which the
 * registry stores together with the events that were read up to there.
 *
 *   agents     processes, their output, and timers     step       a bookmark, and the next one
 *   lifecycle  what to do next with a process or turn  reader     the agent's output, as events
 *   requests   troupe's requests to the agent          responses  the agent's responses to them
 *   calls      its tool calls and permission requests  content    the text and diffs in those
 *   offers     what each agent is known to support */
#pragma once

#include "actors/runtime/actor.h"

extern const behaviour_t agents_behaviour;
