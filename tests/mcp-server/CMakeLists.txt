add_executable(mcp-server main.c answer.c)
target_link_libraries(mcp-server PRIVATE proto mock)
