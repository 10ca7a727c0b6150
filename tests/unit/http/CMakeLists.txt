troupe_tests(http_test http)
