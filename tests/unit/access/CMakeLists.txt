troupe_tests(access_test web)
