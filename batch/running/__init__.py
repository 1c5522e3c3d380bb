"""Does a study's missing runs, in this process or on workers."""
