troupe_tests(mcp_test mcp)
target_sources(mcp_test PRIVATE ${PROJECT_SOURCE_DIR}/actors/runtime/worker.c)
add_dependencies(mcp_test keeper-3_main)
