troupe_library(capability runtime)
