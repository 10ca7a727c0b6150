troupe_tests(executor_test executor http)
