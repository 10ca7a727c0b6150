troupe_tests(policy_test policy)
