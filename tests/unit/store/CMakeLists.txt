troupe_tests(store_test)
