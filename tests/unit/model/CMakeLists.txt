troupe_tests(model_test model)
