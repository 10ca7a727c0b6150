# The real actors, with this folder's files in place of their edges: http, keeper, worker and git.
troupe_tests(sim_test registry coordinator executor shell files hooks workspace mcp agents plugins)
file(GLOB parts CONFIGURE_DEPENDS */*.c)
target_sources(sim_test PRIVATE ${parts})

# The linker wraps each function for which a file here declares a WRAPPER.
get_target_property(sources sim_test SOURCES)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
foreach(source ${sources})
  file(STRINGS ${source} names REGEX "^WRAPPER")
  string(REGEX MATCHALL "[a-z][a-z0-9_]*" names "${names}")
  list(TRANSFORM names PREPEND LINKER:--wrap=)
  target_link_options(sim_test PRIVATE ${names})
endforeach()
