troupe_library(support store mock PkgConfig::CRITERION)
add_dependencies(support warden mock-model_main)
