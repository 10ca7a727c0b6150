/* The capability that gives the model the tools of MCP servers. docs/mcp.md describes it. */
#pragma once

#include "actors/runtime/actor.h"

extern const behaviour_t mcp_behaviour;
