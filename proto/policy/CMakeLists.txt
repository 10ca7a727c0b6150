troupe_library(policy session os)
