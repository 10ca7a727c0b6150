troupe_library(model transcript)
