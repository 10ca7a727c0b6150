troupe_library(keepers keeper store)
