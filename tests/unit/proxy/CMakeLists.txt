troupe_tests(proxy_test proxy)
add_dependencies(proxy_test proxy_main)
