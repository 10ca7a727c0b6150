/* The `mcp` actor, which calls the tools of MCP servers. */
#include "actors/capability/mcp/mcp.h"

int main(int argc, char **argv)
{
    return actor_main(argc, argv, &mcp_behaviour);
}
