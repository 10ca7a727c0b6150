troupe_tests(fetch_test shell fetcher)
