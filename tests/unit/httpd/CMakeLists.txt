troupe_tests(httpd_test web)
