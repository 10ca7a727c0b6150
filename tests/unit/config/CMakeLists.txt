troupe_tests(config_test store)
