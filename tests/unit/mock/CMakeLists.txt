troupe_tests(mock_test PkgConfig::CURL)
