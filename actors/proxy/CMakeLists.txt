troupe_library(proxy proto http Threads::Threads)
troupe_program(libexec/troupe/proxy proxy)
