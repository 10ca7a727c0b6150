add_executable(mcp-server main.c answer.c)
target_link_libraries(mcp-server PRIVATE proto mock)

add_executable(locked-server locked.c answer.c)
target_link_libraries(locked-server PRIVATE mcp mock)
add_dependencies(mcp-server locked-server)
