troupe_tests(hooks_test hooks fuzz)
