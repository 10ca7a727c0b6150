troupe_tests(registry_test registry)
