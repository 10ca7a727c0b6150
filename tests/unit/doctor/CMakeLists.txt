troupe_tests(doctor_test doctor)
