pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

# A Criterion program, tests/bin/NAME in the build, from this folder's C files. It may run any program
# of the build, which it finds under BUILD_FOLDER.
function(troupe_tests name)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  add_executable(${name} ${sources})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_link_libraries(${name} PRIVATE support ${ARGN})
endfunction()

add_compile_definitions(BUILD_FOLDER="${PROJECT_BINARY_DIR}" SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
troupe_subfolders()
