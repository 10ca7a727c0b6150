troupe_tests(keeper_test keepers)
add_dependencies(keeper_test keeper-3_main proxy_main)
