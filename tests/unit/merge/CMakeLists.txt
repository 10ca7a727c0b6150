troupe_tests(merge_test workspace fuzz)
