troupe_library(support store PkgConfig::CRITERION)
