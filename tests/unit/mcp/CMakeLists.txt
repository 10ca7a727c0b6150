troupe_tests(mcp_test mcp)
