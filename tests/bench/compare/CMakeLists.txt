# Built only on request, and never installed.
find_package(Threads REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(compare EXCLUDE_FROM_ALL ${sources})
set_target_properties(compare PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
target_link_libraries(compare PRIVATE bench Threads::Threads)
