# Built only on request, and never installed.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(soak EXCLUDE_FROM_ALL ${sources})
set_target_properties(soak PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/soak)
target_link_libraries(soak PRIVATE client mock)
get_property(programs GLOBAL PROPERTY TROUPE_PROGRAMS)
list(REMOVE_ITEM programs load)
add_dependencies(soak ${programs} acp-agent mcp-server)
