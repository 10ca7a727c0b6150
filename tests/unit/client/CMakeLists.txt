troupe_tests(client_test client)
