# Built only on request, and never installed.
troupe_library(bench client mock http)
target_compile_definitions(bench PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
set_target_properties(bench PROPERTIES EXCLUDE_FROM_ALL ON)
add_executable(load EXCLUDE_FROM_ALL main.c)
set_target_properties(load PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
target_link_libraries(load PRIVATE bench)
set_property(GLOBAL APPEND PROPERTY TROUPE_PROGRAMS load)
add_subdirectory(compare)
