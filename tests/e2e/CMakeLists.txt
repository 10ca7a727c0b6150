add_compile_options(-O0) # optimising these tests takes longer than it saves
troupe_tests(e2e_test client bench)

# So that building the tests builds all that they run.
get_property(programs GLOBAL PROPERTY TROUPE_PROGRAMS)
add_dependencies(e2e_test ${programs} manual_page soak compare)
