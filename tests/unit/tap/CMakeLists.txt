troupe_tests(tap_test tap)
