troupe_tests(fuzz_test fuzz)
