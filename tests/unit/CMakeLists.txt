add_compile_options(-O0) # optimising these tests takes longer than it saves
troupe_subfolders()
