add_executable(acp-agent main.c)
target_link_libraries(acp-agent PRIVATE proto)
