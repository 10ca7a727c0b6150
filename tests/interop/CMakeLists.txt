troupe_tests(interop_test)

get_property(programs GLOBAL PROPERTY TROUPE_PROGRAMS)
add_dependencies(interop_test ${programs})
