troupe_tests(proto_test)
