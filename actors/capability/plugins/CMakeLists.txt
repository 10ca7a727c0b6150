troupe_program(libexec/troupe/plugins runtime keepers runtime_main)
