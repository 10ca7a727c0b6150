troupe_tests(project_test)
