troupe_tests(keeper_test keeper)
add_dependencies(keeper_test keeper-2_main)
